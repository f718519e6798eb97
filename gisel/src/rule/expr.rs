//! Checked expressions, and the values that they have once an instruction is matched.

use serde::{Deserialize, Serialize};

use super::function::Builtin;
use super::model::{NodeId, Var};
use crate::mir::{Bits, Flags, Inst, Llt, Name, Opcode, Operand, Predicate, Reg};

/// What kind of thing an expression is.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Sort {
    /// A truth value.
    Bool,
    /// An exact integer.
    Number,
    /// A constant of some type.
    Bits,
    /// A type.
    Type,
    /// A compare's predicate.
    Predicate,
    /// A shuffle mask.
    Mask,
    /// A matched register, or a root without a result.
    Value,
    /// A string.
    Text,
    /// A matched block or symbol.
    Operand,
}

impl Sort {
    /// Each sort with its name in an `Extern` record and its description in a message.
    pub(super) const ALL: [(Sort, &str, &str); 9] = [
        (Sort::Bool, "Bool", "a boolean"),
        (Sort::Number, "Number", "a number"),
        (Sort::Bits, "Bits", "a constant's bits"),
        (Sort::Type, "Type", "a type"),
        (Sort::Predicate, "Predicate", "a predicate"),
        (Sort::Mask, "Mask", "a shuffle mask"),
        (Sort::Value, "Value", "a matched value"),
        (Sort::Text, "Text", "a string"),
        (Sort::Operand, "Operand", "a block or symbol"),
    ];

    /// What it is, for a message.
    pub fn describe(self) -> &'static str {
        Sort::ALL[self as usize].2
    }
}

/// An expression. The loader has resolved overloads and made conversions explicit, so whoever evaluates
/// one knows its sort.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Expr {
    /// A literal truth value.
    Bool(bool),
    /// A literal number.
    Number(i128),
    /// A literal type.
    Type(Llt),
    /// A literal predicate.
    Predicate(Predicate),
    /// A literal string.
    Text(Name),
    /// A shuffle mask, from one number for each lane; a negative one is poison.
    Mask(Box<[Expr]>),
    /// A matched operand: as a type its type, and as bits its constant.
    Var(Var),
    /// A literal float, as bits of a type that holds it exactly.
    Float(f64, Box<Expr>),
    /// A built-in function.
    Call(Builtin, Box<[Expr]>),
    /// A condition and two alternatives.
    If(Box<[Expr; 3]>),
    /// Whether a matched instruction has all these flags.
    HasFlags(NodeId, Flags),
    /// Whether an opcode is legal at these types, and then this memory type.
    Legal(Opcode, Box<[Expr]>),
    /// A function that the target answers.
    Extern(Name, Box<[(Expr, Sort)]>),
}

impl Expr {
    /// `function` of `args`.
    pub fn call<const N: usize>(function: Builtin, args: [Expr; N]) -> Expr {
        Expr::Call(function, args.into())
    }

    /// Whether `test` holds of this expression or of one inside it.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self)
            || match self {
                Expr::Mask(args) | Expr::Call(_, args) | Expr::Legal(_, args) => {
                    args.iter().any(|e| e.any(test))
                }
                Expr::If(parts) => parts.iter().any(|part| part.any(test)),
                Expr::Float(_, ty) => ty.any(test),
                Expr::Extern(_, args) => args.iter().any(|(arg, _)| arg.any(test)),
                _ => false,
            }
    }
}

/// The value of an expression in one match.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Value {
    /// Of [`Sort::Bool`].
    Bool(bool),
    /// Of [`Sort::Number`].
    Number(i128),
    /// Of [`Sort::Bits`].
    Bits(Bits),
    /// Of [`Sort::Type`].
    Type(Llt),
    /// Of [`Sort::Predicate`].
    Predicate(Predicate),
    /// Of [`Sort::Mask`].
    Mask(Vec<Option<u32>>),
    /// Of [`Sort::Value`].
    Reg(Reg),
    /// Of [`Sort::Value`], for a root without a result.
    Inst(Inst),
    /// Of [`Sort::Text`].
    Text(Name),
    /// Of [`Sort::Operand`].
    Operand(Operand),
}

/// The signature of a function that a target answers, from an `Extern` record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extern {
    /// What rules call it.
    pub name: Name,
    /// The sorts of its arguments.
    pub params: Vec<Sort>,
    /// The sort of its result.
    pub result: Sort,
}
