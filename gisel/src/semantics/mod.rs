//! What each opcode means, written once for known and for symbolic values.
//!
//! [`evaluate`] is that definition. Over [`Concrete`] values it folds constants ([`fold`]), over values
//! with unspecified bits it [interprets](interpret) functions, and over formulas it feeds the prover.

pub(crate) mod access;
mod arithmetic;
mod domain;
mod encoding;
mod evaluate;
mod execution;
mod float;
mod fold;
mod ieee;
mod integer;
pub mod interpret;
pub(crate) mod linkage;
mod permission;
mod structure;
mod value;

#[doc(hidden)]
pub use arithmetic::Arithmetic;
#[doc(hidden)]
pub use domain::{BinaryOp, Concrete, Count, Domain};
#[doc(hidden)]
pub use encoding::Encoding;
#[doc(hidden)]
pub use evaluate::{Arg, Evaluation, Operation, Unmodelled, evaluate};
#[doc(hidden)]
pub use execution::{Execution, FloatOp, Freedom, Rounding};
pub(crate) use float::reads_noncanonical;
#[doc(hidden)]
pub use fold::{Folded, fold};
pub(crate) use ieee::to_double;
#[doc(hidden)]
pub use value::{Lane, Value};
