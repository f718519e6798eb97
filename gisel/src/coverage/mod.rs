//! Hit counts and their file format.
