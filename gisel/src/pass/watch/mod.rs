//! Observers for rule authors and for CI.

mod count;

pub use count::Counter;
