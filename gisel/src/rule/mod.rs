//! The rule language: loading RON into checked rules, evaluating them, and finding those that match.

mod bind;
mod book;
mod editor;
pub mod eval;
mod example;
mod expr;
pub mod function;
mod load;
mod matcher;
mod model;
mod native;
pub mod plan;
pub mod selection;
mod set;
mod setting;
mod term;
mod tree;

pub use bind::{Bindings, Mismatch, Subject};
pub use book::{Entry, RuleBook, RuleId, Shelf};
pub use editor::Editor;
pub use example::{Example, Expectation, Records};
pub use expr::{Expr, Extern, Sort, Value};
pub use function::Builtin;
pub use load::{SPECIAL_FORMS, prelude_names};
pub use matcher::{Match, Matcher, Miss, Query};
pub use model::{
    Access, Action, Argument, Case, Condition, ConstantValue, Form, Node, NodeId, Origin, Pattern, Product,
    Rewrite, Rule, RuleKind, Step, TypeId, Var, Variable,
};
pub use native::Native;
pub use set::{RuleSet, precompile_folders, read_sources};
pub use setting::{Externs, Hardware, Setting, SizeGoal};
pub use term::{Fault, Term, TermKind};
