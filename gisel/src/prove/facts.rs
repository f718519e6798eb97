//! What the answers of analyses promise about matched values. This is the contract that the analyses are
//! tested against; an answer that is not listed here promises nothing.

use indexmap::IndexSet;

use super::formula::{Term, Terms};
use super::matching::{Asked, Match};
use super::trace::{Handle, Trace};
use crate::mir::{Flags, Opcode as O};
use crate::rule::eval::{BitsFact, Environment, Fact};
use crate::rule::{Form, Var};
use crate::semantics::{Arithmetic, Count, Domain, Encoding, Lane, Value};

/// The flags that change what `opcode` computes.
pub(super) fn meaningful_flags(opcode: O) -> Flags {
    match opcode {
        O::G_ADD | O::G_SUB | O::G_MUL | O::G_SHL | O::G_TRUNC => Flags::NUW | Flags::NSW,
        O::G_UDIV | O::G_SDIV | O::G_LSHR | O::G_ASHR => Flags::EXACT,
        O::G_OR => Flags::DISJOINT,
        O::G_ZEXT | O::G_UITOFP => Flags::NNEG,
        O::G_ICMP => Flags::SAMESIGN,
        O::G_PTR_ADD => Flags::NUW | Flags::NUSW | Flags::INBOUNDS,
        _ if opcode == O::G_SELECT || opcode.has_floats() => Flags::NNAN | Flags::NINF | Flags::NSZ,
        _ => Flags::empty(),
    }
}

/// Leaves open the flags of the instructions beneath each value that an analysis was asked about. Its answer may
/// rest on a flag that the rule doesn't mention, and then says nothing where that flag is broken.
pub(super) fn admit_flags(m: &mut Match<'_>) {
    let pattern = &m.rule.pattern;
    let analysed = m.answers.keys().filter_map(|asked| match *asked {
        Asked::Fact(Fact::NeverZero, var) | Asked::Bits(_, var) | Asked::SignBits(var) => Some(var),
        _ => None,
    });
    let (mut beneath, mut next): (IndexSet<Var>, _) = (analysed.collect(), 0);
    while let Some(&var) = beneath.get_index(next) {
        if let Form::Result(node, _) = pattern.variable(var).form {
            m.has_flags(node, meaningful_flags(pattern.node(node).opcode));
        }
        beneath.extend(pattern.inputs(var));
        next += 1;
    }
}

/// Adds to `premises` what each answer says of each value that its register has had, and to `hints` the
/// answers that a perfect analysis would give.
pub(super) fn assume(
    m: &Match<'_>,
    trace: &Trace,
    seen: &[(Var, Handle)],
    premises: &mut Vec<Term>,
    hints: &mut Vec<(Term, Term)>,
) {
    let t = m.t;
    for (&asked, &answer) in &m.answers {
        let (Asked::Fact(_, var) | Asked::Bits(_, var) | Asked::SignBits(var)) = asked else { continue };
        let values: Vec<&Value<Terms>> =
            seen.iter().filter(|(seen, _)| *seen == var).map(|(_, handle)| trace.value(*handle)).collect();
        let Some(first) = values.first() else { continue };
        for (lane, same) in values.iter().flat_map(|value| value.lanes.iter().zip(&first.lanes)) {
            premises.extend(promise(t, asked, answer, lane, same));
        }
        let lanes = || first.lanes.iter().map(|lane| lane.bits);
        let common = |a: Term, b: Term| t.bit_and(&a, &b);
        let best = match asked {
            Asked::Bits(BitsFact::KnownZeros, _) => lanes().map(|bits| t.bit_not(&bits)).reduce(common),
            Asked::Bits(BitsFact::KnownOnes, _) => lanes().reduce(common),
            Asked::Bits(BitsFact::FpClasses, _) => Encoding::of_width(first.ty.width()).map(|encoding| {
                let has = |class: u32| {
                    t.any(lanes().map(|bits| encoding.is_in_class(t, &bits, &t.int(10, 1 << class))))
                };
                t.join(&(0..10).map(has).collect::<Vec<_>>())
            }),
            Asked::SignBits(_) => lanes()
                .map(|bits| t.bit_xor(&bits, &t.ashr(&bits, &t.like(&bits, -1))))
                .reduce(|a, b| t.bit_or(&a, &b))
                .map(|all| {
                    t.sub(
                        &t.zext_or_trunc(&t.count(Count::LeadingZeros, &all), t.width(&answer)),
                        &t.like(&answer, 1),
                    )
                }),
            _ => None,
        };
        hints.extend(best.map(|best| (answer, best)));
    }
}

/// What `answer` promises of `lane`. `same` is that lane at the register's first use.
fn promise(t: &Terms, asked: Asked, answer: Term, lane: &Lane<Terms>, same: &Lane<Terms>) -> Option<Term> {
    let bits = &lane.bits;
    // The order follows from the bits, but is all that a proof over the integers can use.
    let includes = |more: &Term, fewer: &Term| {
        t.and(&t.is_zero(&t.bit_and(&t.bit_not(more), fewer)), &t.not(&t.ult(more, fewer)))
    };
    let holds = match asked {
        Asked::Fact(Fact::NeverPoison, _) => {
            return Some(t.implies(answer, t.and(&t.not(&lane.poison), &t.equal(bits, &same.bits))));
        }
        Asked::Fact(Fact::NeverZero, _) => t.implies(answer, t.is_nonzero(bits)),
        Asked::Bits(BitsFact::KnownZeros, _) => includes(&t.bit_not(&answer), bits),
        Asked::Bits(BitsFact::KnownOnes, _) => includes(bits, &answer),
        Asked::Bits(BitsFact::FpClasses, _) => {
            Encoding::of_width(t.width(bits))?.is_in_class(t, bits, &answer)
        }
        Asked::SignBits(_) => {
            let top = t.bit_not(&t.lshr(&t.like(bits, -1), &t.zext_or_trunc(&answer, t.width(bits))));
            let steps = t.bit_xor(bits, &t.shl(bits, &t.like(bits, 1)));
            t.is_zero(&t.bit_and(&steps, &top))
        }
        _ => return None,
    };
    Some(t.or(&lane.poison, &holds))
}
