//! A rule's expressions as Rust. Bits are a `Word`, and a number is an `i128`.
//!
//! The code stands in a function that returns an `Option`, and a `?` in it leaves the rule to the interpreter.

use indexmap::IndexSet;

use super::path::{Holder, Path, predicate_code, type_code};
use crate::mir::MAX_TYPES;
use crate::rule::eval::node_of;
use crate::rule::function::Param;
use crate::rule::{Builtin, Condition, Expr, Form, NodeId, Pattern, Sort, Var};

/// The code for each function, with `#0` for its first argument. One that is missing is left to the interpreter.
const FUNCTIONS: &[(Builtin, &str)] = {
    use Builtin as B;
    &[
        (B::Not, "(!#0)"),
        (B::And, "(#0 && #1)"),
        (B::Or, "(#0 || #1)"),
        (B::Xor, "(#0 != #1)"),
        (B::EqBools, "(#0 == #1)"),
        (B::EqNumbers, "(#0 == #1)"),
        (B::EqBitsNumber, "#0.is(#1)"),
        (B::EqNumberBits, "#1.is(#0)"),
        (B::EqBits, "#0.equals(#1)?"),
        (B::EqTypes, "(#0 == #1)"),
        (B::EqPredicates, "is_spelt_alike(#0, #1)"),
        (B::Identical, "(#0 == #1)"),
        (B::Lt, "(#0 < #1)"),
        (B::Le, "(#0 <= #1)"),
        (B::Gt, "(#0 > #1)"),
        (B::Ge, "(#0 >= #1)"),
        (B::Holds, "#1.compare(#0, #2)?"),
        (B::IsPow2, "is_power_of_two(#0)"),
        (B::AddBits, "#0.plus(#1)?"),
        (B::SubBits, "#0.minus(#1)?"),
        (B::MulBits, "#0.times(#1)?"),
        (B::DivBits, "#0.udiv(#1)?"),
        (B::RemBits, "#0.urem(#1)?"),
        (B::AndBits, "#0.and(#1)?"),
        (B::OrBits, "#0.or(#1)?"),
        (B::XorBits, "#0.xor(#1)?"),
        (B::NotBits, "#0.complement()"),
        (B::ShlBits, "#0.lshl(#1)"),
        (B::LShr, "#0.lshr(#1)"),
        (B::AShr, "#0.ashr(#1)"),
        (B::ZExt, "Word::wrap(#0.unsigned(), #1)?"),
        (B::SExt, "Word::wrap(#0.signed(), #1)?"),
        (B::Wrap, "Word::wrap(#0, #1)?"),
        (B::Add, "#0.checked_add(#1)?"),
        (B::Sub, "#0.checked_sub(#1)?"),
        (B::Mul, "#0.checked_mul(#1)?"),
        (B::Div, "#0.checked_div(#1)?"),
        (B::Rem, "#0.checked_rem(#1)?"),
        (B::Shl, "shifted(#0, #1)?"),
        (B::Unsigned, "#0.unsigned()"),
        (B::Signed, "#0.signed()"),
        (B::Ctlz, "#0.leading_zeros()"),
        (B::Cttz, "#0.trailing_zeros()"),
        (B::Ctpop, "#0.count_ones()"),
        (B::Log2, "log2(#0)?"),
        (B::Element, "#0.element()"),
        (B::Scalar, "Llt::scalar(width(#0)?)"),
        (B::WithWidth, "#0.with_width(width(#1)?)"),
        (B::WithElement, "#0.with_element(#1)"),
        (B::AmountType, "q.setting.machine.shift_amount_type(#0)"),
        (B::IndexType, "q.setting.machine.index_type()"),
        (B::Width, "i128::from(#0.width())"),
        (B::LaneCount, "i128::from(#0.lanes())"),
        (B::IsVector, "#0.is_vector()"),
        (B::IsScalable, "#0.is_scalable()"),
        (B::IsPointer, "#0.has_pointers()"),
        (B::Inverse, "#0.inverse()"),
        (B::Swapped, "#0.swapped()"),
        (B::Outcomes, "i128::from(#0.outcomes().bits())"),
        (B::IsSigned, "matches!(#0, Predicate::Int(p) if p.is_signed())"),
        (B::KnownZeros, "q.word_fact(BitsFact::KnownZeros, #0)?"),
        (B::KnownOnes, "q.word_fact(BitsFact::KnownOnes, #0)?"),
        (B::FpClasses, "q.word_fact(BitsFact::FpClasses, #0)?"),
        (B::SignBits, "i128::from(q.analyses.sign_bits(f, #0))"),
        (B::NeverZero, "q.analyses.never_zero(f, #0)"),
        (B::NeverPoison, "q.analyses.never_poison(f, #0)"),
        (B::OneUse, "f.has_one_use(#0)"),
        (B::OneLocalUse, "q.has_one_local_use(#0)"),
        (B::TestedForZero, "q.is_tested_for_zero(#0)"),
        (B::Unused, "(f.use_count(#0) == 0)"),
        (B::IsConst, "has_constant_lanes(f, #0)"),
        (B::IsFloatConst, "q.is_float_constant(#0)"),
        (B::MemType, "Some(access(f, #0)?.ty).filter(|&ty| ty != Llt::UNTYPED)?"),
        (B::MemAlign, "i128::from(access(f, #0)?.align())"),
        (B::IsSimple, "access(f, #0)?.is_simple()"),
        (B::IsAtomic, "access(f, #0)?.ordering.is_some()"),
        (B::LittleEndian, "(q.setting.machine.endianness == Endianness::Little)"),
        (B::HasLegality, "q.ask(Question::HasLegality)"),
        (B::Legalized, "q.ask(Question::Legalized)"),
        (B::Feature, "q.ask(Question::Feature(#0))"),
        (B::OptSize, "q.ask(Question::OptSize)"),
        (B::MinSize, "q.ask(Question::MinSize)"),
    ]
};

/// What the code reads of a match.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Parameter {
    Variable(Var),
    Node(NodeId),
}

/// The expressions of one function, whose parameters are found on the way.
pub(super) struct Scope<'a> {
    pattern: &'a Pattern,
    parameters: IndexSet<Parameter>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(pattern: &'a Pattern) -> Scope<'a> {
        Scope { pattern, parameters: IndexSet::new() }
    }

    /// The function's parameters, and the arguments for them at the end of `path`.
    pub(super) fn parameters(&self, path: &Path) -> (String, String) {
        let pairs = self.parameters.iter().enumerate().map(|(index, parameter)| {
            let (ty, argument) = match *parameter {
                Parameter::Node(node) => ("Inst", &path.nodes[usize::from(node.0)]),
                Parameter::Variable(var) => (
                    ["Reg", "Predicate", "Operand"][Holder::of(&self.pattern.variable(var).form) as usize],
                    &path.variables[usize::from(var.0)],
                ),
            };
            (format!("v{index}: {ty}, "), format!("{argument}, "))
        });
        pairs.unzip()
    }

    fn parameter(&mut self, parameter: Parameter) -> String {
        format!("v{}", self.parameters.insert_full(parameter).0)
    }

    /// `var`, if the code holds it as `holder`.
    fn variable(&mut self, var: Var, holder: Holder) -> Option<String> {
        let form = &self.pattern.variable(var).form;
        (Holder::of(form) == holder && !matches!(form, Form::Instruction(_)))
            .then(|| self.parameter(Parameter::Variable(var)))
    }

    pub(super) fn condition(&mut self, condition: &Condition) -> String {
        let pattern = self.pattern;
        let lanes =
            pattern.vars().filter(|&var| condition.per_lane && pattern.variable(var).form == Form::Lanes);
        let scalars: String =
            lanes.map(|var| format!("f.literal({})?; ", self.parameter(Parameter::Variable(var)))).collect();
        let holds = self.expr(&condition.expr, Sort::Bool).unwrap_or_else(|| "None::<bool>?".to_owned());
        format!("({{ {scalars}{holds} }})")
    }

    /// The `Input` that `expr` is to a pattern's `apply`.
    pub(super) fn input(&mut self, expr: &Expr, sort: Sort) -> Option<String> {
        Some(match (expr, sort) {
            (Expr::Extern(..), _) => format!("Input::of(&{})?", self.value(expr, sort)?),
            (&Expr::Var(var), _) if let Form::Instruction(node) = self.pattern.variable(var).form => {
                format!("Input::Inst({})", self.parameter(Parameter::Node(node)))
            }
            (_, Sort::Value) => format!("Input::Operand({}.into())", self.expr(expr, sort)?),
            (_, Sort::Operand) => format!("Input::Operand({})", self.expr(expr, sort)?),
            (_, Sort::Predicate) => format!("Input::Operand(Operand::Predicate({}))", self.expr(expr, sort)?),
            (_, Sort::Bits) => format!("Input::Operand(Operand::Int({}.literal()))", self.expr(expr, sort)?),
            (_, Sort::Number) => format!("Input::number({})?", self.expr(expr, sort)?),
            (_, Sort::Type) => format!("Input::Type({})", self.expr(expr, sort)?),
            _ => format!("Input::of(&{})?", self.value(expr, sort)?),
        })
    }

    /// `expr` as a `Value`.
    fn value(&mut self, expr: &Expr, sort: Sort) -> Option<String> {
        Some(match (expr, sort) {
            (Expr::Extern(name, args), _) => {
                let args: Option<Vec<_>> = args.iter().map(|(arg, sort)| self.value(arg, *sort)).collect();
                let (args, name) = (args?.join(", "), name.as_str());
                format!("{{ let args = [{args}]; q.setting.externs?.call(name!({name:?}), &args, q)? }}")
            }
            (&Expr::Var(var), _) if let Form::Instruction(node) = self.pattern.variable(var).form => {
                format!("Value::Inst({})", self.parameter(Parameter::Node(node)))
            }
            (_, Sort::Bits | Sort::Mask) => return None,
            (_, Sort::Value) => format!("Value::Reg({})", self.expr(expr, sort)?),
            _ => format!("Value::{sort:?}({})", self.expr(expr, sort)?),
        })
    }

    fn expr(&mut self, expr: &Expr, sort: Sort) -> Option<String> {
        Some(match expr {
            Expr::Bool(value) => value.to_string(),
            Expr::Number(value) => format!("({value}i128)"),
            Expr::Type(ty) => type_code(*ty),
            Expr::Predicate(predicate) => predicate_code(*predicate),
            Expr::Text(text) => format!("name!({:?})", text.as_str()),
            &Expr::Var(var) => match sort {
                Sort::Type => format!("f.ty({})", self.variable(var, Holder::Reg)?),
                Sort::Bits => format!("word(f, {})?", self.variable(var, Holder::Reg)?),
                Sort::Number => format!("i128::from(immediate({})?)", self.variable(var, Holder::Operand)?),
                Sort::Predicate => self.variable(var, Holder::Predicate)?,
                Sort::Value => self.variable(var, Holder::Reg)?,
                Sort::Operand => self.variable(var, Holder::Operand)?,
                _ => return None,
            },
            Expr::Call(function, args) => self.call(*function, args)?,
            Expr::If(parts) => {
                let condition = self.expr(&parts[0], Sort::Bool)?;
                format!(
                    "(if {condition} {{ {} }} else {{ {} }})",
                    self.expr(&parts[1], sort)?,
                    self.expr(&parts[2], sort)?
                )
            }
            Expr::HasFlags(node, flags) => {
                format!(
                    "(f.flags({}).bits() & {1:#x} == {1:#x})",
                    self.parameter(Parameter::Node(*node)),
                    flags.bits()
                )
            }
            Expr::Legal(opcode, args) if opcode.index().is_some() => {
                let mut types: Vec<_> =
                    args.iter().map(|arg| self.expr(arg, Sort::Type)).collect::<Option<_>>()?;
                let memory = types.split_off(opcode.info().kinds.len()).pop();
                let memory = memory.map_or("None".to_owned(), |memory| format!("Some({memory})"));
                types.resize(MAX_TYPES, "Llt::UNTYPED".to_owned());
                format!("q.setting.is_legal(Opcode::{opcode}, &[{}], {memory})", types.join(", "))
            }
            Expr::Extern(..) if sort == Sort::Bool => {
                format!(
                    "(match {} {{ Value::Bool(holds) => holds, _ => return None }})",
                    self.value(expr, sort)?
                )
            }
            _ => return None,
        })
    }

    fn call(&mut self, function: Builtin, args: &[Expr]) -> Option<String> {
        let &(_, template) = FUNCTIONS.iter().find(|entry| entry.0 == function)?;
        let arg = |(arg, &param): (&Expr, &Param)| match (arg, param) {
            (&Expr::Var(var), Param::Access) => {
                Some(self.parameter(Parameter::Node(node_of(self.pattern, var)?)))
            }
            // The loader leaves only the `Unsigned` that converts bits.
            _ if function == Builtin::Unsigned => self.expr(arg, Sort::Bits),
            _ => self.expr(arg, param.sort()?),
        };
        let args: Vec<_> = args.iter().zip(function.signature().params).map(arg).collect::<Option<_>>()?;
        let mut parts = template.split('#');
        let start = parts.next()?.to_owned();
        parts.try_fold(start, |code, part| {
            let (digit, rest) = part.split_at(1);
            Some(code + args.get(digit.parse::<usize>().ok()?)? + rest)
        })
    }
}
