//! The rule language: loading RON into checked rules, evaluating them, and finding those that match.

pub mod eval;
mod expr;
pub mod function;
mod load;
mod model;
pub mod plan;
pub mod selection;
mod set;
mod term;

pub use expr::{Expr, Extern, Sort, Value};
pub use function::Builtin;
pub use load::{SPECIAL_FORMS, prelude_names};
pub use model::{
    Access, Action, Argument, Case, Condition, ConstantValue, Form, Node, NodeId, Origin, Pattern, Product,
    Rewrite, Rule, RuleKind, Step, TypeId, Var, Variable,
};
pub use set::{RuleSet, read_sources};
pub use term::{Fault, Term, TermKind};
