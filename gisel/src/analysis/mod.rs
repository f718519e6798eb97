//! Facts about control flow, values and memory.

pub mod dominators;
