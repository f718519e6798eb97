//! The instruction selector.
