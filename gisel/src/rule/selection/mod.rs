//! The `apply` side of a selection pattern, and the instruction table that it is checked against.
//!
//! Both are plain data, so that a build script can compile them. [`crate::pass::select`] runs them.

mod input;
mod options;
mod program;
mod reader;
mod recipe;
mod signature;
mod specimen;
mod table;
mod units;

#[doc(hidden)]
pub use input::Input;
pub(crate) use options::{Limit, Options};
pub use program::Program;
pub(crate) use program::{Instruction, Key, Node};
pub(crate) use recipe::Recipe;
pub use table::{ClassId, InstructionSet};
pub(crate) use table::{Form, Kinds, Place};
pub(crate) use units::Units;
