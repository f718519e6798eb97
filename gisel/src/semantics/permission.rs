//! The results that `contract`, `reassoc` and `arcp` allow beside the strict one.
//!
//! These flags make no two expressions equal. They let an instruction look through an operand that has
//! the flag too, and choose among a few ways of computing the pair. So a lane remembers its [`Origin`].

use std::sync::Arc;

use super::{Arithmetic, Domain, Encoding, Execution, FloatOp, Freedom, Lane, Rounding};
use crate::mir::Flags;

/// The sum or product that a lane was rounded from.
pub(super) struct Origin<D: Domain> {
    op: FloatOp,
    flags: Flags,
    operands: [Lane<D>; 2],
    /// The most origins on a path below this one. Bounding it keeps a loop's chain from growing.
    depth: u8,
}

const MAX_DEPTH: u8 = 2;

/// Whether the instruction takes up a permission.
pub(super) fn taken<D: Execution>(d: &D) -> D::Bool {
    d.bit(&d.arbitrary(Freedom::Permission, 1), 0)
}

/// One of `ways`, of which the first is the strict one.
fn pick<D: Execution>(d: &D, mut ways: Vec<D::Bits>) -> D::Bits {
    let strict = ways.remove(0);
    ways.iter().fold(strict, |rest, way| d.choose(&taken(d), way, &rest))
}

fn primitive<D: Execution>(d: &D, op: FloatOp, args: &[&D::Bits]) -> D::Bits {
    d.float(op, args, d.width(args[0]))
}

/// The operands of `lane`, if it came from an `op` that shares `permission` with `flags`.
fn operands<D: Domain>(
    lane: &Lane<D>,
    op: FloatOp,
    flags: Flags,
    permission: Flags,
) -> Option<&[Lane<D>; 2]> {
    let origin = lane.origin.as_ref()?;
    (origin.op == op && (origin.flags & flags).contains(permission)).then_some(&origin.operands)
}

fn remember<D: Domain>(d: &D, bits: D::Bits, op: FloatOp, flags: Flags, from: [&Lane<D>; 2]) -> Lane<D> {
    let origin = flags.intersects(Flags::CONTRACT | Flags::REASSOC).then(|| {
        let operands = from.map(|lane| Lane {
            origin: lane.origin.clone().filter(|origin| origin.depth < MAX_DEPTH),
            ..lane.clone()
        });
        let below = operands.iter().filter_map(|lane| Some(lane.origin.as_ref()?.depth + 1)).max();
        Arc::new(Origin { op, flags, operands, depth: below.unwrap_or(0) })
    });
    Lane { origin, ..Lane::defined(d, bits) }
}

/// The ways to compute `a op b` in that grouping.
fn contractions<D: Execution>(d: &D, op: FloatOp, flags: Flags, a: &Lane<D>, b: &Lane<D>) -> Vec<D::Bits> {
    let fused =
        [(a, b), (b, a)].into_iter().filter(|_| op == FloatOp::Add).filter_map(|(product, addend)| {
            let [x, y] = operands(product, FloatOp::Mul, flags, Flags::CONTRACT)?;
            Some(primitive(d, FloatOp::Fma, &[&x.bits, &y.bits, &addend.bits]))
        });
    std::iter::once(primitive(d, op, &[&a.bits, &b.bits])).chain(fused).collect()
}

fn associative<D: Execution>(d: &D, op: FloatOp, flags: Flags, a: &Lane<D>, b: &Lane<D>) -> Lane<D> {
    let mut ways = contractions(d, op, flags, a, b);
    for (inner, outer) in [(a, b), (b, a)] {
        let Some([x, y]) = operands(inner, op, flags, Flags::REASSOC) else { continue };
        for (kept, moved) in [(x, y), (y, x)] {
            for regrouped in contractions(d, op, flags, moved, outer) {
                ways.extend(contractions(d, op, flags, kept, &Lane::defined(d, regrouped)));
            }
        }
    }
    remember(d, pick(d, ways), op, flags, [a, b])
}

pub(super) fn add<D: Execution>(d: &D, flags: Flags, a: &Lane<D>, b: &Lane<D>) -> Lane<D> {
    associative(d, FloatOp::Add, flags, a, b)
}

pub(super) fn multiply<D: Execution>(d: &D, flags: Flags, a: &Lane<D>, b: &Lane<D>) -> Lane<D> {
    associative(d, FloatOp::Mul, flags, a, b)
}

pub(super) fn divide<D: Execution>(
    d: &D,
    flags: Flags,
    encoding: Encoding,
    a: &D::Bits,
    b: &D::Bits,
) -> Lane<D> {
    let mut ways = vec![primitive(d, FloatOp::Div, &[a, b])];
    if flags.contains(Flags::ARCP) {
        let reciprocal = primitive(d, FloatOp::Div, &[&d.constant(encoding.power_of_two(0)), b]);
        ways.push(primitive(d, FloatOp::Mul, &[a, &reciprocal]));
    }
    Lane::defined(d, pick(d, ways))
}

/// `a * b + c`, rounded once if `fused` and else twice. To a user with `reassoc` it is a sum.
pub(super) fn multiply_add<D: Execution>(d: &D, flags: Flags, fused: bool, lanes: &[Lane<D>]) -> Lane<D> {
    let (a, b, c) = (&lanes[0], &lanes[1], &lanes[2]);
    let product = primitive(d, FloatOp::Mul, &[&a.bits, &b.bits]);
    let bits = if fused {
        primitive(d, FloatOp::Fma, &[&a.bits, &b.bits, &c.bits])
    } else {
        primitive(d, FloatOp::Add, &[&product, &c.bits])
    };
    let product = remember(d, product, FloatOp::Mul, flags | Flags::CONTRACT, [a, b]);
    remember(d, bits, FloatOp::Add, flags, [&product, c])
}

/// `-lane`. A product stays one, with a factor negated.
pub(super) fn negate<D: Execution>(d: &D, encoding: Encoding, lane: &Lane<D>) -> Lane<D> {
    let bits = encoding.negate(d, &lane.bits);
    match &lane.origin {
        Some(origin) if origin.op == FloatOp::Mul => {
            let [x, y] = &origin.operands;
            remember(d, bits, origin.op, origin.flags, [&negate(d, encoding, x), y])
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
            remember(d, bits, origin.op, origin.flags, [&x, &y])
        }
        None => Lane::defined(d, bits),
    }
}
