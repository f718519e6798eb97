//! Formulas as SMT-LIB text, over bit-vectors or over the integers. Every name in it is made here.

use std::fmt::Write;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::formula::{Node, Op, Term, Terms};
use crate::mir::{FloatFormat, IntPredicate};
use crate::semantics::{BinaryOp as B, Domain, Encoding, FloatOp, Rounding};

/// One question for the solver.
pub(super) struct Query {
    pub logic: &'static str,
    /// The declarations and the assertion.
    pub text: String,
    /// The unknowns, each with its name there.
    pub unknowns: Vec<(Term, String)>,
}

/// How terms wider than a bit are spelt. A term of one bit is always a `Bool`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Theory {
    BitVectors,
    /// Numbers modulo a power of two. What is not arithmetic is left unknown, so only `unsat` can be trusted.
    Integers,
}

struct Printer<'a> {
    t: &'a Terms,
    theory: Theory,
    names: FxHashMap<Term, String>,
    declarations: String,
    /// What must hold of the names that stand for float results and for bounded integers.
    constraints: String,
}

/// The question whether the [lowered](Terms::lower) `formula` can be true for every value of `bound`.
pub(super) fn query(t: &Terms, formula: Term, theory: Theory, bound: &[Term]) -> Query {
    let (names, declarations, constraints) = Default::default();
    let mut printer = Printer { t, theory, names, declarations, constraints };
    let (mut body, mut binders, mut unknowns) = (String::new(), String::new(), Vec::new());
    let (mut depth, mut floats) = (0, false);
    for (index, term) in t.beneath(&[formula]).into_iter().enumerate() {
        let (node, mut name) = (t.node(term), format!("t{index}"));
        match (&node.op, theory) {
            (Op::Constant(bits), _) if node.width == 1 => name = bits.bit(0).to_string(),
            (Op::Constant(bits), Theory::Integers) => name = bits.to_unsigned().to_string(),
            (Op::Constant(bits), _) => name = format!("(_ bv{} {})", bits.to_unsigned(), node.width),
            (Op::Unknown(_), _) if bound.contains(&term) => {
                binders += &format!("({name} {})", printer.sort(node.width))
            }
            (Op::Unknown(_), _) => {
                printer.declare(&name, node.width);
                unknowns.push((term, name.clone()));
            }
            (Op::Float(op), Theory::BitVectors) => {
                floats = true;
                printer.float(&name, *op, &node);
            }
            _ => match printer.expression(&node) {
                Some(expression) => {
                    depth += 1;
                    let _ = writeln!(body, "(let (({name} {expression}))");
                }
                None => printer.declare(&name, node.width),
            },
        }
        printer.names.insert(term, name);
    }
    let _ =
        write!(body, "(and true {} {}){}", printer.constraints, printer.names[&formula], ")".repeat(depth));
    if !binders.is_empty() {
        body = format!("(forall ({binders}) {body})");
    }
    let logic = match theory {
        Theory::Integers => "QF_NIA",
        _ if floats => "QF_BVFP",
        _ if binders.is_empty() => "QF_BV",
        _ => "BV",
    };
    Query { logic, text: format!("{}(assert {body})\n", printer.declarations), unknowns }
}

fn power(exponent: u32) -> BigUint {
    BigUint::from(1u8) << exponent
}

impl Printer<'_> {
    fn sort(&self, width: u32) -> String {
        match self.theory {
            _ if width == 1 => "Bool".to_owned(),
            Theory::BitVectors => format!("(_ BitVec {width})"),
            Theory::Integers => "Int".to_owned(),
        }
    }

    fn declare(&mut self, name: &str, width: u32) {
        let _ = writeln!(self.declarations, "(declare-const {name} {})", self.sort(width));
        if self.theory == Theory::Integers && width > 1 {
            let _ = write!(self.constraints, "(<= 0 {name}) (< {name} {}) ", power(width));
        }
    }

    /// `term` as a bit-vector or a number, even if it has one bit.
    fn wide(&self, term: Term) -> String {
        let name = &self.names[&term];
        match self.theory {
            _ if self.t.width(&term) > 1 => name.clone(),
            Theory::BitVectors => format!("(ite {name} #b1 #b0)"),
            Theory::Integers => format!("(ite {name} 1 0)"),
        }
    }

    fn expression(&self, node: &Node) -> Option<String> {
        let name = |index: usize| &self.names[&node.args[index]];
        let connective = match node.op {
            Op::Choose => return Some(format!("(ite {} {} {})", name(0), name(1), name(2))),
            Op::Compare(IntPredicate::Eq) => "=",
            Op::Binary(B::And) if node.width == 1 => "and",
            Op::Binary(B::Or) if node.width == 1 => "or",
            Op::Binary(B::Xor) if node.width == 1 && name(1) == "true" => {
                return Some(format!("(not {})", name(0)));
            }
            Op::Binary(B::Xor) if node.width == 1 => "xor",
            _ => {
                let (text, one) = match self.theory {
                    Theory::BitVectors => (self.bit_vector(node)?, "#b1"),
                    Theory::Integers => (self.integer(node)?, "1"),
                };
                let is_bit = node.width == 1 && !matches!(node.op, Op::Compare(_));
                return Some(if is_bit { format!("(= {text} {one})") } else { text });
            }
        };
        Some(format!("({connective} {} {})", name(0), name(1)))
    }

    fn bit_vector(&self, node: &Node) -> Option<String> {
        let function = match node.op {
            Op::Binary(op) => format!("bv{op:?}").to_lowercase(),
            Op::Compare(predicate) => format!("bv{}", predicate.keyword()),
            Op::Extract(low) => format!("(_ extract {} {low})", low + node.width - 1),
            Op::Concat => "concat".to_owned(),
            Op::SignExtend => format!("(_ sign_extend {})", node.width - self.t.width(&node.args[0])),
            _ => return None,
        };
        Some(format!(
            "({function} {})",
            node.args.iter().map(|&arg| self.wide(arg)).collect::<Vec<_>>().join(" ")
        ))
    }

    /// `term` read as signed. Extensions and products that can't wrap are spelt without their wrapping.
    fn signed(&self, term: Term) -> String {
        let (node, x) = (self.t.node(term), self.wide(term));
        match (&node.op, node.args.as_slice()) {
            _ if self.t.leading_zeros(term) > 0 => x,
            (Op::SignExtend, &[inner]) => self.signed(inner),
            (Op::Binary(B::Mul), &[a, b]) if self.signed_bits(a) + self.signed_bits(b) <= node.width => {
                format!("(* {} {})", self.signed(a), self.signed(b))
            }
            _ => format!("(ite (< {x} {}) {x} (- {x} {}))", power(node.width - 1), power(node.width)),
        }
    }

    fn signed_bits(&self, term: Term) -> u32 {
        let node = self.t.node(term);
        match node.op {
            Op::SignExtend => self.t.width(&node.args[0]),
            Op::Constant(bits) => (node.width + 1 - bits.abs().leading_zeros()).min(node.width),
            _ => node.width,
        }
    }

    fn integer(&self, node: &Node) -> Option<String> {
        let (first, last) = (*node.args.first()?, *node.args.last()?);
        let (a, b, size) = (self.wide(first), self.wide(last), power(node.width));
        let (signed_a, signed_b) = (self.signed(first), self.signed(last));
        let wrap = |text: String| format!("(mod {text} {size})");
        let magnitude = |op: &str| format!("({op} (abs {signed_a}) (abs {signed_b}))");
        Some(match node.op {
            Op::Compare(IntPredicate::Ult) => format!("(< {a} {b})"),
            Op::Compare(_) => format!("(< {signed_a} {signed_b})"),
            Op::Extract(low) => wrap(format!("(div {a} {})", power(low))),
            Op::Concat => format!("(+ (* {a} {}) {b})", power(self.t.width(&last))),
            Op::SignExtend => format!("(ite (< {signed_a} 0) (+ {signed_a} {size}) {signed_a})"),
            Op::Binary(B::Add) => format!("(ite (< (+ {a} {b}) {size}) (+ {a} {b}) (- (+ {a} {b}) {size}))"),
            Op::Binary(B::Sub) => format!("(ite (< {a} {b}) (+ (- {a} {b}) {size}) (- {a} {b}))"),
            Op::Binary(B::Mul) if self.t.leading_zeros(first) + self.t.leading_zeros(last) >= node.width => {
                format!("(* {a} {b})")
            }
            Op::Binary(B::Mul) if self.signed_bits(first) < node.width => {
                wrap(format!("(* {signed_a} {signed_b})"))
            }
            Op::Binary(B::Mul) => wrap(format!("(* {a} {b})")),
            Op::Binary(B::UDiv) => format!("(ite (= {b} 0) (- {size} 1) (div {a} {b}))"),
            Op::Binary(B::URem) => format!("(ite (= {b} 0) {a} (mod {a} {b}))"),
            Op::Binary(B::SDiv) => {
                let quotient = format!("(ite (= {b} 0) (- 1) {})", magnitude("div"));
                wrap(format!("(ite (= (< {signed_a} 0) (< {signed_b} 0)) {quotient} (- {quotient}))"))
            }
            Op::Binary(B::SRem) => {
                let rest = magnitude("mod");
                wrap(format!("(ite (= {b} 0) {a} (ite (< {signed_a} 0) (- {rest}) {rest}))"))
            }
            Op::Binary(B::Xor) if self.t.known_bits(&last)?.is_ones() => format!("(- {b} {a})"),
            _ => return None,
        })
    }

    /// Declares `name` as the bits of a float operation. SMT-LIB has no function from floats to bits.
    fn float(&mut self, name: &str, op: FloatOp, node: &Node) {
        let convert = |function: &str, width: u32| {
            let precision = FloatFormat::of_width(width).map_or(0, FloatFormat::precision);
            format!("(_ {function} {} {precision})", width - precision)
        };
        let mode = |rounding| match rounding {
            Rounding::TiesToEven => "RNE",
            Rounding::TiesToAway => "RNA",
            Rounding::TowardZero => "RTZ",
            Rounding::TowardPositive => "RTP",
            Rounding::TowardNegative => "RTN",
        };
        let width = node.width;
        let function = match op {
            FloatOp::Integral(rounding) => format!("fp.roundToIntegral {}", mode(rounding)),
            FloatOp::Convert(rounding) => format!("{} {}", convert("to_fp", width), mode(rounding)),
            FloatOp::FromInt(signed) => {
                format!("{} RNE", convert(if signed { "to_fp" } else { "to_fp_unsigned" }, width))
            }
            FloatOp::ToInt(signed) => format!("(_ fp.to_{}bv {width}) RTZ", if signed { 's' } else { 'u' }),
            _ => format!("fp.{op:?}").to_lowercase() + " RNE",
        };
        let operand = |arg: &Term| match op {
            FloatOp::FromInt(_) => self.wide(*arg),
            _ => format!("({} {})", convert("to_fp", self.t.width(arg)), self.wide(*arg)),
        };
        let result = format!("({function} {})", node.args.iter().map(operand).collect::<Vec<_>>().join(" "));
        self.declare(name, width);
        let _ = match Encoding::of_width(width).filter(|_| !matches!(op, FloatOp::ToInt(_))) {
            Some(encoding) => {
                let (value, nan) =
                    (format!("({} {name})", convert("to_fp", width)), encoding.quiet_nan().to_unsigned());
                writeln!(
                    self.constraints,
                    "(= {value} {result}) (=> (fp.isNaN {value}) (= {name} (_ bv{nan} {width})))"
                )
            }
            None if width == 1 => writeln!(self.constraints, "(= {name} (= {result} #b1))"),
            None => writeln!(self.constraints, "(= {name} {result})"),
        };
    }
}
