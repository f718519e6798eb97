//! The rule language and its matcher.

mod term;

pub use term::{Fault, Term, TermKind};
