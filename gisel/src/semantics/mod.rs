//! What each opcode means, written once for known and for symbolic values.

mod domain;

pub use domain::{BinaryOp, Concrete, Count, Domain};
