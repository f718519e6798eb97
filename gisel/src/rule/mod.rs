//! The rule language: loading RON into checked rules, evaluating them, and finding those that match.

mod bind;
mod book;
mod checks;
#[doc(hidden)]
pub mod compiled;
mod editor;
#[doc(hidden)]
pub mod eval;
mod example;
mod expr;
mod forest;
#[doc(hidden)]
pub mod function;
mod generate;
mod load;
mod matcher;
mod model;
mod native;
#[doc(hidden)]
pub mod plan;
mod query;
pub mod selection;
mod set;
mod setting;
mod sight;
mod term;
mod tree;
mod word;

pub use bind::Subject;
#[doc(hidden)]
pub use bind::{Bindings, Mismatch};
pub use book::{Entry, RuleBook, RuleId, Shelf};
pub(crate) use book::{Linked, Patterns, Root};
pub use editor::Editor;
#[doc(hidden)]
pub use example::{Example, Expectation, Records};
pub use expr::Value;
#[doc(hidden)]
pub use expr::{Expr, Extern, Sort};
#[doc(hidden)]
pub use function::Builtin;
#[doc(hidden)]
pub use load::{SPECIAL_FORMS, find_files, prelude_names};
pub use load::{precompile_folders, read_sources};
#[doc(hidden)]
pub use matcher::{Match, Matcher, Miss};
#[doc(hidden)]
pub use model::{
    Access, Action, Argument, Case, Condition, ConstantValue, Form, Node, NodeId, Origin, Pattern, Product,
    Rewrite, Step, TypeId, Var, Variable,
};
pub use model::{Rule, RuleKind};
pub use native::Native;
pub use query::Query;
pub use set::RuleSet;
pub use setting::{Externs, Hardware, Setting, SizeGoal};
pub(crate) use sight::Turn;
#[doc(hidden)]
pub use term::{Fault, Term, TermKind};
