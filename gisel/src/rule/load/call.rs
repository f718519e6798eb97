//! Checking calls in expressions: overloads, the target's functions, and the forms with their own syntax.

use super::expand::prelude_names;
use super::scope::{Scope, Typed};
use super::syntax;
use crate::mir::{Kind, Llt, Name, Traits};
use crate::rule::function::{Param, SIGNATURES, Signature};
use crate::rule::{Builtin, Expr, Extern, Fault, Sort, Term};

/// The functions that are not in the table, since their arguments are not all expressions.
pub const SPECIAL_FORMS: [&str; 7] = ["If", "In", "HasFlags", "Legal", "Allowed", "NeverIn", "Float"];

/// The most arguments of a function that takes any number.
const MAX_ARGUMENTS: usize = 32;

/// The names in `NeverIn`.
const FP_CLASSES: [(&str, u16); 12] = [
    ("nan", 0x003),
    ("snan", 0x001),
    ("inf", 0x204),
    ("pinf", 0x200),
    ("ninf", 0x004),
    ("zero", 0x060),
    ("pzero", 0x040),
    ("nzero", 0x020),
    ("subnormal", 0x090),
    ("normal", 0x108),
    ("positive", 0x3c0),
    ("negative", 0x03c),
];

/// The type of a set of floating-point classes.
const FP_CLASS_SET: Expr = Expr::Type(Llt::scalar(10));

impl Scope<'_> {
    pub(super) fn call(&mut self, term: &Term, head: Name, args: &[Term]) -> Result<Typed, Fault> {
        if let Some(function) = self.externs.iter().find(|function| function.name == head) {
            return self.external(term, function, args);
        }
        if args.len() > MAX_ARGUMENTS {
            return Err(term.fault(format!("a function takes at most {MAX_ARGUMENTS} arguments")));
        }
        let boolean = |expr| Ok(Typed::new(expr, Sort::Bool));
        match head.as_str() {
            "If" => self.choice(term),
            "In" => {
                let [subject, first, rest @ ..] = args else {
                    return Err(term.fault("expected `In(value, option, ...)`"));
                };
                let mut equals = |option| {
                    let pair = [self.expr(subject)?, self.expr(option)?];
                    self.resolve(option, "Eq", &pair).map(|equal| equal.expr)
                };
                let first = equals(first)?;
                boolean(
                    rest.iter()
                        .try_fold(first, |any, option| Ok(Expr::call(Builtin::Or, [any, equals(option)?])))?,
                )
            }
            "HasFlags" => {
                let [node, flags] = term.exactly("HasFlags(instruction, [flag, ...])")?;
                boolean(Expr::HasFlags(self.node(node)?, syntax::flags(flags)?))
            }
            "Legal" => boolean(self.legal(term, args)?),
            "Allowed" => {
                let unknown = Expr::call(Builtin::Not, [Expr::call(Builtin::HasLegality, [])]);
                boolean(Expr::call(Builtin::Or, [unknown, self.legal(term, args)?]))
            }
            "NeverIn" => {
                let [value, classes] = term.exactly("NeverIn(value, [class, ...])")?;
                let mask = classes
                    .items()
                    .iter()
                    .try_fold(0, |all, class| fp_class(class).map(|bits| all | bits))?;
                let mask = Expr::call(Builtin::Wrap, [Expr::Number(mask.into()), FP_CLASS_SET]);
                let possible = Expr::call(Builtin::FpClasses, [self.param(value, Param::Value)?]);
                let overlap = Expr::call(Builtin::AndBits, [possible, mask]);
                boolean(Expr::call(Builtin::EqBitsNumber, [overlap, Expr::Number(0)]))
            }
            "Float" => {
                let [value, ty] = term.exactly("Float(literal, type)")?;
                let value =
                    syntax::float(value, Kind::Float).ok_or_else(|| value.fault("expected a float"))?;
                let ty = self.param(ty, Param::Type)?;
                Ok(Typed { expr: Expr::Float(value, Box::new(ty.clone())), sort: Sort::Bits, ty: Some(ty) })
            }
            name => self.builtin(term, name, args),
        }
    }

    fn builtin(&mut self, term: &Term, name: &str, args: &[Term]) -> Result<Typed, Fault> {
        if !SIGNATURES.iter().any(|signature| signature.name == name) {
            if name.starts_with("G_") {
                return Err(term.fault("an instruction can't be part of an expression"));
            }
            let known =
                SIGNATURES.iter().map(|signature| signature.name).chain(SPECIAL_FORMS).chain(prelude_names());
            let known = known.chain(self.externs.iter().map(|function| function.name.as_str()));
            return Err(term.fault(format!("there is no function `{name}`")).suggest(Name::new(name), known));
        }
        let args = args.iter().map(|arg| self.expr(arg)).collect::<Result<Vec<_>, _>>()?;
        match &args[..] {
            [first, rest @ ..] if rest.len() > 1 && matches!(name, "And" | "Or" | "Xor" | "Add" | "Mul") => {
                rest.iter()
                    .try_fold(first.clone(), |sum, next| self.resolve(term, name, &[sum, next.clone()]))
            }
            args => self.resolve(term, name, args),
        }
    }

    /// The first overload of `name` that takes `args`.
    fn resolve(&self, term: &Term, name: &str, args: &[Typed]) -> Result<Typed, Fault> {
        let overloads = || SIGNATURES.iter().filter(|signature| signature.name == name);
        for signature in overloads().filter(|signature| signature.params.len() == args.len()) {
            let pairs = || signature.params.iter().copied().zip(args);
            let mut shared = pairs().filter(|&(param, arg)| param == Param::Same && self.has_bits(arg));
            let first = shared.next().and_then(|(_, arg)| arg.ty.as_ref());
            let converted = pairs().map(|(param, arg)| self.convert(arg, param, first));
            let Some(converted) = converted.collect::<Option<Vec<_>>>() else { continue };
            if shared.any(|(_, arg)| arg.ty.as_ref().map(lane_type) != first.map(lane_type)) {
                let help = "resize one with `ZExt(c, type)` or `SExt(c, type)`, or read both as numbers with `Unsigned(c)`";
                return Err(term
                    .fault(format!("the constants in this `{name}` may differ in width"))
                    .help(help));
            }
            return Ok(applied(signature, converted, args));
        }
        let list = |parts: Vec<&str>| format!("({})", parts.join(", "));
        let given = list(
            args.iter()
                .map(|arg| if self.has_bits(arg) { Sort::Bits } else { arg.sort }.describe())
                .collect(),
        );
        let takes: Vec<_> =
            overloads().map(|s| list(s.params.iter().map(|param| param.describe()).collect())).collect();
        Err(term
            .fault(format!("`{name}` can't take {given}"))
            .help(format!("it takes {}", takes.join(", or "))))
    }

    fn choice(&mut self, term: &Term) -> Result<Typed, Fault> {
        let [condition, then, otherwise] = term.exactly("If(condition, then, otherwise)")?;
        let (condition, a, b) =
            (self.param(condition, Param::Bool)?, self.expr(then)?, self.expr(otherwise)?);
        let (sort, param, ty) = match [&a, &b].map(|arm| arm.ty.as_ref().filter(|_| self.has_bits(arm))) {
            [Some(x), Some(y)] if lane_type(x) == lane_type(y) => (Sort::Bits, Param::Same, Some(x)),
            // Wrapping a number to the other arm's type could lose its value.
            [Some(_), _] | [_, Some(_)] => (Sort::Number, Param::Number, None),
            _ if matches!(a.sort, Sort::Value | Sort::Operand | Sort::Text) => {
                return Err(term.fault("`If` can't choose between matched values").help("write `cases`"));
            }
            _ => (a.sort, Param::for_sort(a.sort), None),
        };
        let arms = [condition, self.require(then, &a, param, ty)?, self.require(otherwise, &b, param, ty)?];
        Ok(Typed { expr: Expr::If(Box::new(arms)), sort, ty: ty.cloned() })
    }

    fn legal(&mut self, term: &Term, args: &[Term]) -> Result<Expr, Fault> {
        let Some((name, types)) = args.split_first().and_then(|(name, types)| Some((name.word()?, types)))
        else {
            return Err(term.fault("expected `Legal(OPCODE, type, ...)`"));
        };
        let opcode = syntax::opcode(&args[0], name)?;
        let count = opcode.info().kinds.len();
        if types.len() != count && !(types.len() == count + 1 && opcode.has(Traits::LOADS | Traits::STORES)) {
            return Err(term.fault(format!("{opcode} has {count} type indices; give a type for each")));
        }
        Ok(Expr::Legal(opcode, types.iter().map(|ty| self.param(ty, Param::Type)).collect::<Result<_, _>>()?))
    }

    fn external(&mut self, term: &Term, function: &Extern, args: &[Term]) -> Result<Typed, Fault> {
        if args.len() != function.params.len() {
            return Err(term.fault(format!("`{}` takes {} arguments", function.name, function.params.len())));
        }
        let args = args.iter().zip(&function.params).map(|(arg, &sort)| {
            let typed = self.expr(arg)?;
            Ok((
                if typed.sort == sort {
                    typed.expr
                } else {
                    self.require(arg, &typed, Param::for_sort(sort), None)?
                },
                sort,
            ))
        });
        Ok(Typed::new(Expr::Extern(function.name, args.collect::<Result<_, Fault>>()?), function.result))
    }
}

/// `signature` applied to `converted`, which were `args`.
fn applied(signature: &Signature, mut converted: Vec<Expr>, args: &[Typed]) -> Typed {
    let ty = match (signature.builtin, signature.result) {
        // Converting the argument has done all that these do.
        (Builtin::Type | Builtin::Unsigned, sort) => return Typed::new(converted.remove(0), sort),
        (Builtin::FpClasses, _) => Some(FP_CLASS_SET),
        (_, Sort::Bits) => match signature.params.iter().rposition(|&param| param == Param::Type) {
            Some(index) => Some(converted[index].clone()),
            None => args.iter().find_map(|arg| arg.ty.clone()),
        },
        _ => None,
    };
    Typed { expr: Expr::Call(signature.builtin, converted.into()), sort: signature.result, ty }
}

/// `ty` without the steps that keep the width of a lane.
fn lane_type(ty: &Expr) -> &Expr {
    match ty {
        Expr::Call(Builtin::Element | Builtin::WithLanes, args) => lane_type(&args[0]),
        _ => ty,
    }
}

fn fp_class(term: &Term) -> Result<u16, Fault> {
    let word = term.text()?;
    FP_CLASSES.iter().find(|(name, _)| *name == word).map(|&(_, bits)| bits).ok_or_else(|| {
        let names = FP_CLASSES.map(|(name, _)| name);
        term.fault(format!("there is no class `{word}`"))
            .help(format!("the classes are {}", names.join(", ")))
    })
}
