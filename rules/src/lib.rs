//! The built-in combines and lowerings.
