//! The results that `contract`, `reassoc` and `arcp` allow beside the strict one.
//!
//! These flags make no two expressions equal. They let an instruction look through an operand that has
//! the flag too, and choose among a few ways of computing the pair. So a lane remembers its [`Origin`].

use std::sync::Arc;

use super::evaluate::Call;
use super::{Arithmetic, Domain, Encoding, Execution, FloatOp, Freedom, Lane, Rounding};
use crate::mir::Flags;

/// Whether an instruction has each flag that two must share.
pub(super) struct Permissions<D: Domain> {
    contract: D::Bool,
    reassoc: D::Bool,
}

impl<D: Execution> Permissions<D> {
    pub fn of(call: &Call<'_, D>) -> Self {
        Permissions { contract: call.has(Flags::CONTRACT), reassoc: call.has(Flags::REASSOC) }
    }
}

/// The sum or product that a lane was rounded from.
pub(super) struct Origin<D: Domain> {
    op: FloatOp,
    flags: Permissions<D>,
    operands: [Lane<D>; 2],
    /// The most origins on a path below this one. Bounding it keeps a loop's chain from growing.
    depth: u8,
}

const MAX_DEPTH: u8 = 2;

/// A result, and whether the flags allow it.
type Way<D> = (<D as Domain>::Bool, <D as Domain>::Bits);

/// Whether the instruction takes up a permission.
pub(super) fn taken<D: Execution>(d: &D) -> D::Bool {
    d.bit(&d.arbitrary(Freedom::Permission, 1), 0)
}

/// One of `ways`, of which the first is the strict one.
fn pick<D: Execution>(d: &D, mut ways: Vec<Way<D>>) -> D::Bits {
    let (_, strict) = ways.remove(0);
    ways.iter().fold(strict, |rest, (allowed, way)| d.choose(&d.and(allowed, &taken(d)), way, &rest))
}

fn primitive<D: Execution>(d: &D, op: FloatOp, args: &[&D::Bits]) -> D::Bits {
    d.float(op, args, d.width(args[0]))
}

fn is_possible<D: Domain>(d: &D, condition: &D::Bool) -> bool {
    d.known_truth(condition) != Some(false)
}

fn origin<D: Domain>(lane: &Lane<D>, op: FloatOp) -> Option<&Origin<D>> {
    lane.origin.as_deref().filter(|origin| origin.op == op)
}

fn remember<D: Domain>(
    d: &D,
    bits: D::Bits,
    op: FloatOp,
    flags: &Permissions<D>,
    from: [&Lane<D>; 2],
) -> Lane<D> {
    let origin = is_possible(d, &d.or(&flags.contract, &flags.reassoc)).then(|| {
        let operands = from.map(|lane| Lane {
            origin: lane.origin.clone().filter(|origin| origin.depth < MAX_DEPTH),
            ..lane.clone()
        });
        let below = operands.iter().filter_map(|lane| Some(lane.origin.as_ref()?.depth + 1)).max();
        let flags = Permissions { contract: flags.contract.clone(), reassoc: flags.reassoc.clone() };
        Arc::new(Origin { op, flags, operands, depth: below.unwrap_or(0) })
    });
    Lane { origin, ..Lane::defined(d, bits) }
}

/// The ways to compute `a op b` in that grouping.
fn contractions<D: Execution>(
    d: &D,
    op: FloatOp,
    flags: &Permissions<D>,
    a: &Lane<D>,
    b: &Lane<D>,
) -> Vec<Way<D>> {
    let fused =
        [(a, b), (b, a)].into_iter().filter(|_| op == FloatOp::Add).filter_map(|(product, addend)| {
            let Origin { flags: inner, operands: [x, y], .. } = origin(product, FloatOp::Mul)?;
            let allowed =
                Some(d.and(&flags.contract, &inner.contract)).filter(|allowed| is_possible(d, allowed))?;
            Some((allowed, primitive(d, FloatOp::Fma, &[&x.bits, &y.bits, &addend.bits])))
        });
    std::iter::once((d.truth(true), primitive(d, op, &[&a.bits, &b.bits]))).chain(fused).collect()
}

fn associative<D: Execution>(
    d: &D,
    op: FloatOp,
    flags: &Permissions<D>,
    a: &Lane<D>,
    b: &Lane<D>,
) -> Lane<D> {
    let mut ways = contractions(d, op, flags, a, b);
    for (inner, outer) in [(a, b), (b, a)] {
        let Some(Origin { flags: inner, operands: [x, y], .. }) = origin(inner, op) else { continue };
        let allowed = d.and(&flags.reassoc, &inner.reassoc);
        for (kept, moved) in [(x, y), (y, x)].into_iter().filter(|_| is_possible(d, &allowed)) {
            for (first, regrouped) in contractions(d, op, flags, moved, outer) {
                let whole = contractions(d, op, flags, kept, &Lane::defined(d, regrouped)).into_iter();
                ways.extend(
                    whole.map(|(second, bits)| (d.all([allowed.clone(), first.clone(), second]), bits)),
                );
            }
        }
    }
    remember(d, pick(d, ways), op, flags, [a, b])
}

pub(super) fn divide<D: Execution>(
    call: &Call<'_, D>,
    encoding: Encoding,
    a: &D::Bits,
    b: &D::Bits,
) -> Lane<D> {
    let d = call.d;
    let mut ways = vec![(d.truth(true), primitive(d, FloatOp::Div, &[a, b]))];
    if call.may_have(Flags::ARCP) {
        let reciprocal = primitive(d, FloatOp::Div, &[&d.constant(encoding.power_of_two(0)), b]);
        ways.push((call.has(Flags::ARCP), primitive(d, FloatOp::Mul, &[a, &reciprocal])));
    }
    Lane::defined(d, pick(d, ways))
}

pub(super) fn add<D: Execution>(d: &D, flags: &Permissions<D>, a: &Lane<D>, b: &Lane<D>) -> Lane<D> {
    associative(d, FloatOp::Add, flags, a, b)
}

pub(super) fn multiply<D: Execution>(d: &D, flags: &Permissions<D>, a: &Lane<D>, b: &Lane<D>) -> Lane<D> {
    associative(d, FloatOp::Mul, flags, a, b)
}

/// `a * b + c`, rounded once if `fused` and else twice. To a user with `reassoc` it is a sum.
pub(super) fn multiply_add<D: Execution>(
    d: &D,
    flags: &Permissions<D>,
    fused: bool,
    lanes: &[Lane<D>],
) -> Lane<D> {
    let (a, b, c) = (&lanes[0], &lanes[1], &lanes[2]);
    let product = primitive(d, FloatOp::Mul, &[&a.bits, &b.bits]);
    let bits = if fused {
        primitive(d, FloatOp::Fma, &[&a.bits, &b.bits, &c.bits])
    } else {
        primitive(d, FloatOp::Add, &[&product, &c.bits])
    };
    let contractible = Permissions { contract: d.truth(true), reassoc: flags.reassoc.clone() };
    let product = remember(d, product, FloatOp::Mul, &contractible, [a, b]);
    remember(d, bits, FloatOp::Add, flags, [&product, c])
}

/// `-lane`. A product stays one, with a factor negated.
pub(super) fn negate<D: Execution>(d: &D, encoding: Encoding, lane: &Lane<D>) -> Lane<D> {
    let bits = encoding.negate(d, &lane.bits);
    match &lane.origin {
        Some(origin) if origin.op == FloatOp::Mul => {
            let [x, y] = &origin.operands;
            remember(d, bits, origin.op, &origin.flags, [&negate(d, encoding, x), y])
        }
        _ => Lane::defined(d, bits),
    }
}

/// `lane` in a wider format. Its origin may be computed in that format too.
pub(super) fn extend<D: Execution>(d: &D, lane: &Lane<D>, width: u32) -> Lane<D> {
    let bits = d.float(FloatOp::Convert(Rounding::TiesToEven), &[&lane.bits], width);
    match &lane.origin {
        Some(origin) => {
            let [x, y] = origin.operands.each_ref().map(|operand| extend(d, operand, width));
            remember(d, bits, origin.op, &origin.flags, [&x, &y])
        }
        None => Lane::defined(d, bits),
    }
}
