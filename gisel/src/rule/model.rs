//! A checked rule: what the matcher runs and the prover proves.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::checks::Checks;
use super::compiled::{Code, Leaf};
use super::expr::Expr;
use super::selection;
use crate::build::Numeric;
use crate::diagnostic::{Source, Span};
use crate::mir::{Flags, Kind, Llt, MemFlags, Name, Opcode, Predicate, Slot, Traits};

/// The most instructions in one `match`.
pub const MAX_NODES: usize = 16;
/// The most operands and results in one `match`.
pub const MAX_VARIABLES: usize = 64;

/// Which pass runs a rule.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum RuleKind {
    /// A `Rule`, for the combiner.
    Combine,
    /// A `Lowering`, for the legalizer.
    Lowering,
    /// A `Pattern`, for the selector.
    Pattern,
}

/// One instance of a rule: the record in the file, with one choice of its `for` values.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rule {
    /// The record's name, which its instances share.
    pub name: Name,
    /// The `for` values, as in `G_ZEXT, s8`; empty without `for`.
    pub instance: String,
    /// Its place among the record's instances.
    pub instance_index: u32,
    /// Its file's name without folders or `.ron`.
    pub group: Name,
    /// Which pass runs it.
    pub kind: RuleKind,
    /// The named matcher of which this `Pattern` is one alternative.
    pub defines: Option<Name>,
    /// Higher goes first.
    pub priority: i32,
    /// Whether its booleans may be wider than `s1`.
    pub wide_booleans: bool,
    /// A hash of the instance's terms, apart from layout, comments and examples.
    pub fingerprint: u64,
    /// Its file.
    #[serde(skip, default = "no_source")]
    pub source: Arc<Source>,
    /// The whole record.
    pub span: Span,
    /// What it matches.
    #[doc(hidden)]
    pub pattern: Pattern,
    /// The conditions that all cases share.
    #[doc(hidden)]
    pub when: Vec<Condition>,
    /// The replacements, of which the first possible one is taken.
    #[doc(hidden)]
    pub cases: Vec<Case>,
    /// The pattern as a list of checks, made when it is first tried.
    #[serde(skip)]
    pub(super) checks: OnceLock<Checks>,
    /// The code that a build script wrote for it, and its first leaf there.
    #[serde(skip)]
    pub(super) code: Option<(&'static Code, Leaf)>,
}

fn no_source() -> Arc<Source> {
    static EMPTY: std::sync::LazyLock<Arc<Source>> = std::sync::LazyLock::new(|| Source::new("", ""));
    Arc::clone(&EMPTY)
}

impl Rule {
    /// A rule with no pattern, in whose scope an example's terms are worked out.
    pub(super) fn empty() -> Rule {
        Rule {
            name: Name::new(""),
            instance: String::new(),
            instance_index: 0,
            group: Name::new(""),
            kind: RuleKind::Combine,
            defines: None,
            priority: 0,
            wide_booleans: true,
            fingerprint: 0,
            source: no_source(),
            span: Span::default(),
            pattern: Pattern::default(),
            when: Vec::new(),
            cases: Vec::new(),
            checks: OnceLock::new(),
            code: None,
        }
    }

    /// Among the rules of one set, that with the lower rank wins, and then that which comes first.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        Reverse((self.priority, if self.kind == RuleKind::Pattern { self.pattern.size() } else { 0 }))
    }

    /// The name with the instance, as in `trunc_of_ext[G_ZEXT]`.
    pub fn title(&self) -> String {
        if self.instance.is_empty() {
            self.name.to_string()
        } else {
            format!("{}[{}]", self.name, self.instance)
        }
    }

    /// The text at `span` of its file.
    pub fn text(&self, span: Span) -> &str {
        &self.source.text()[span.range()]
    }
}

/// An operand or result in a [`Pattern`], by its index in [`Pattern::variables`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Var(pub u8);

/// An instruction in a [`Pattern`], by its index in [`Pattern::nodes`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct NodeId(pub u8);

impl NodeId {
    /// The outermost instruction.
    pub const ROOT: NodeId = NodeId(0);
}

/// A `match`: an acyclic graph of instructions. Every operand is a variable, named or not, and a name that
/// is repeated is one variable.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pattern {
    /// The instructions. The first is the root, unless there is a `subject`.
    pub nodes: Vec<Node>,
    /// Their operands and results.
    pub variables: Vec<Variable>,
    /// For a selection pattern that starts from a value instead of an instruction, that value.
    pub subject: Option<Var>,
}

impl Pattern {
    /// The node `id`.
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[usize::from(id.0)]
    }

    /// The variable `var`.
    #[inline]
    pub fn variable(&self, var: Var) -> &Variable {
        &self.variables[usize::from(var.0)]
    }

    /// Every variable.
    pub fn vars(&self) -> impl Iterator<Item = Var> + use<> {
        (0..self.variables.len() as u8).map(Var)
    }

    /// The variables directly beneath `var`.
    pub fn inputs(&self, var: Var) -> &[Var] {
        match &self.variable(var).form {
            Form::Result(node, _) | Form::Instruction(node) => &self.node(*node).args,
            Form::Splat(scalar) => std::slice::from_ref(scalar),
            _ => &[],
        }
    }

    /// How much it says: the measure by which a larger selection pattern wins.
    pub fn size(&self) -> usize {
        let weight = |variable: &Variable| match variable.form {
            Form::Int(_) | Form::Float(_) => 3,
            Form::Const | Form::Lanes | Form::Splat(_) => 2,
            Form::Imm(Some(_)) | Form::Predicate(Some(_)) | Form::Mask(Some(_)) => 1,
            _ => 0,
        };
        2 * self.nodes.len() + self.variables.iter().map(weight).sum::<usize>()
    }
}

/// One matched instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// Its opcode.
    pub opcode: Opcode,
    /// The flags that it must have. It may have others.
    pub flags: Flags,
    /// Its results.
    pub results: Vec<Var>,
    /// Its arguments.
    pub args: Vec<Var>,
    /// Its term.
    pub span: Span,
}

impl Node {
    /// The first of the two arguments that also match the other way round. In a compare, the predicate is
    /// then swapped.
    #[inline]
    pub fn commutes_at(&self) -> Option<usize> {
        let at = match self.opcode {
            Opcode::G_ICMP | Opcode::G_FCMP => 1,
            opcode if opcode.has(Traits::COMMUTATIVE) => 0,
            _ => return None,
        };
        (at == 1 || self.args[0] != self.args[1]).then_some(at)
    }

    /// Its results and arguments, each with what the opcode table says of it.
    pub fn operands(&self) -> impl Iterator<Item = (Var, Slot)> {
        let info = self.opcode.info();
        let results = self.results.iter().enumerate().map(|(index, &var)| (var, info.def_slot(index)));
        results.chain(self.args.iter().enumerate().map(|(index, &var)| (var, info.use_slot(index))))
    }

    /// Its first result or argument of `kind`.
    pub(crate) fn operand_of(&self, kind: Kind) -> Option<Var> {
        let has_kind =
            |slot| matches!(slot, Slot::Reg(index) if self.opcode.info().kinds[usize::from(index)] == kind);
        self.operands().find_map(|(var, slot)| has_kind(slot).then_some(var))
    }
}

/// One operand or result of a pattern.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variable {
    /// What the rule calls it.
    pub name: Option<Name>,
    /// What it must be.
    pub form: Form,
    /// The type that it must have.
    pub ty: Option<Llt>,
    /// The first variable that the opcode table gives the same type; maybe itself.
    pub class: Var,
    /// Where it is first written.
    pub span: Span,
}

/// What a variable must be.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum Form {
    /// Any register.
    Any,
    /// This result of a matched instruction.
    Result(NodeId, u8),
    /// A constant or splat whose bits read as this number, signed or unsigned.
    Int(i128),
    /// A constant or splat that is exactly this float.
    Float(f64),
    /// Any constant or splat.
    Const,
    /// Any constant, or a vector of constants.
    Lanes,
    /// A vector with this register in every lane.
    Splat(Var),
    /// An immediate: this one, or any.
    Imm(Option<i64>),
    /// A predicate: this one, or any.
    Predicate(Option<Predicate>),
    /// A shuffle mask: this one, or any.
    Mask(Option<Vec<Option<u32>>>),
    /// A block, a symbol or another operand that a rule can only pass on.
    Opaque,
    /// No operand, but a root that has no result.
    Instruction(NodeId),
}

impl Form {
    /// Whether it is a virtual register.
    pub fn is_register(&self) -> bool {
        self.is_constant() || matches!(self, Form::Any | Form::Result(..) | Form::Splat(_))
    }

    /// Whether it is a register whose bits are known.
    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(self, Form::Int(_) | Form::Float(_) | Form::Const | Form::Lanes)
    }
}

/// One entry of `when`, or one that a case implies.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Condition {
    /// What must be true.
    pub expr: Expr,
    /// Whether it reads a `Lanes` constant, and so must be true in every lane.
    pub per_lane: bool,
    /// Its term.
    pub span: Span,
}

/// One replacement, with the conditions that are its own.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// What must hold.
    pub when: Vec<Condition>,
    /// What it builds.
    pub action: Action,
    /// Its `apply` term.
    pub span: Span,
}

/// What a case builds.
#[derive(Debug, Serialize, Deserialize)]
pub enum Action {
    /// Generic instructions.
    Rewrite(Rewrite),
    /// Target instructions.
    Select(selection::Program),
}

/// The generic instructions that replace a root.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rewrite {
    /// How to find each type that it builds.
    pub types: Vec<Expr>,
    /// What it builds, each after what it uses.
    pub steps: Vec<Step>,
    /// The value for each of the root's results; none for one that must be unused.
    pub results: Vec<Option<Origin>>,
}

impl Rewrite {
    /// Whether it replaces the conditional branch at the root of `pattern` with another kind, or with none.
    #[inline]
    pub(crate) fn drops_edge(&self, pattern: &Pattern) -> bool {
        let builds = |wanted| {
            self.steps
                .iter()
                .any(|step| matches!(step.product, Product::Instruction { opcode, .. } if opcode == wanted))
        };
        pattern.nodes.first().is_some_and(|root| root.opcode == Opcode::G_BRCOND)
            && (builds(Opcode::G_BR) || !builds(Opcode::G_BRCOND))
    }
}

/// An entry of [`Rewrite::types`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct TypeId(pub u32);

/// Where a register that a rewrite uses comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Origin {
    /// From the match.
    Matched(Var),
    /// From an earlier step.
    Built {
        /// The index in [`Rewrite::steps`].
        step: u16,
        /// Which of its results.
        result: u8,
    },
}

/// One thing that a rewrite builds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// What it is.
    pub product: Product,
    /// The types of its results.
    pub results: Vec<TypeId>,
    /// The matched instruction before which it goes: the root, or the load that it replaces.
    pub site: NodeId,
    /// Its term.
    pub span: Span,
}

/// What a step makes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Product {
    /// A constant, or a vector of them.
    Constant {
        /// Its lanes.
        value: ConstantValue,
        /// Whether its lanes can differ.
        per_lane: bool,
        /// How it is spelt.
        numeric: Numeric,
    },
    /// A vector with one register in every lane.
    Splat(Origin),
    /// An instruction.
    Instruction {
        /// Its opcode.
        opcode: Opcode,
        /// Its arguments.
        args: Vec<Argument>,
        /// The flags that it always has.
        flags: Flags,
        /// The flags that it has under a condition.
        optional_flags: Vec<(Flags, Condition)>,
        /// Its memory operand.
        access: Option<Access>,
    },
    /// An argument of an example's function. No rule has one.
    Input(Name),
}

impl Product {
    /// The expressions that it is worked out from, apart from its types.
    pub(crate) fn expressions(&self) -> Vec<&Expr> {
        match self {
            Product::Constant { value, .. } => match value {
                ConstantValue::Number(expr) | ConstantValue::Bits(expr) | ConstantValue::Bool(expr) => {
                    vec![expr]
                }
                ConstantValue::Float(_) => Vec::new(),
            },
            Product::Instruction { args, optional_flags, access, .. } => {
                let args = args.iter().filter_map(|arg| match arg {
                    Argument::Imm(expr) | Argument::Predicate(expr) | Argument::Mask(expr) => Some(expr),
                    Argument::Reg(_) | Argument::Opaque(_) => None,
                });
                let mut all: Vec<_> = args.chain(optional_flags.iter().map(|(_, flag)| &flag.expr)).collect();
                if let Some(Access::Part(_, offset, ty)) = access {
                    all.extend([offset, ty]);
                }
                all
            }
            Product::Splat(_) | Product::Input(_) => Vec::new(),
        }
    }
}

/// The bits of a built constant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ConstantValue {
    /// A number, which must fit the type.
    Number(Expr),
    /// Bits, which must have the type's width.
    Bits(Expr),
    /// A truth value, with the target's boolean contents if it is wider than `s1`.
    Bool(Expr),
    /// A float, which the type must hold exactly.
    Float(f64),
}

/// One argument of a built instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Argument {
    /// A register.
    Reg(Origin),
    /// A number.
    Imm(Expr),
    /// A predicate.
    Predicate(Expr),
    /// A shuffle mask.
    Mask(Expr),
    /// A matched block or symbol.
    Opaque(Var),
}

/// The memory operand of a built instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Access {
    /// That of a matched instruction.
    Like(NodeId),
    /// A part of it, by byte offset and type.
    Part(NodeId, Expr, Expr),
    /// A new one, in an example.
    New(MemFlags, TypeId),
}
