//! The legality table: which instructions a target can select, and what to do about the others.
//!
//! A [`Table`] is read from RON. [`Table::for_features`] fixes the CPU and gives a [`Legality`], which
//! answers queries. This module decides; `pass::legalize` acts.
//!
//! ```
//! use gisel::diagnostic::Source;
//! use gisel::legality::{Action, Table};
//! use gisel::mir::{Features, Llt, Opcode};
//!
//! let text = "(version: 1, groups: [
//!     (for: [G_ADD], rows: [(types: [s32], do: Legal), (do: Widen(0, s32))]),
//! ])";
//! let legality = Table::parse(&[Source::new("tiny.ron", text)])?.for_features(&Features::default());
//! let types = |ty| [ty, Llt::UNTYPED, Llt::UNTYPED];
//! assert!(legality.is_legal(Opcode::G_ADD, &types(Llt::S32), None));
//! assert_eq!(legality.query(Opcode::G_ADD, &types(Llt::S8), None).action, Action::Widen(0, Llt::S32));
//! # Ok::<(), gisel::diagnostic::Diagnostic>(())
//! ```

mod action;
mod condition;
mod parse;
mod precompile;
mod query;
mod sets;
mod table;
#[cfg(test)]
mod tests;

pub use action::Action;
pub use condition::splat_source;
pub use precompile::precompile_files;
pub use query::{Decision, Legality};
pub use table::{Entry, EntryId, Table};
