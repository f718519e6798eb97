//! x86's byte-moving instructions, each described by where the bytes of its result come from.

use super::mask::{Byte, HALF, Mask, Source};

/// The immediate that leaves four lanes where they are.
pub(super) const IDENTITY: u8 = 0xe4;

/// One instruction with its immediate or constant. A `unit` is a lane's size and `by` a distance, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Step {
    /// PSHUFD.
    Dwords(u8),
    /// PSHUFLW and PSHUFHW, of which one that changes nothing is left out.
    Words([u8; 2]),
    /// PSHUFB.
    Bytes([u8; 2 * HALF]),
    /// PUNPCKL and PUNPCKH.
    Unpack {
        unit: usize,
        high: bool,
    },
    Shufps(u8),
    /// PALIGNR. The second operand is the low one.
    Align(usize),
    ShiftLeft {
        unit: usize,
        by: usize,
    },
    ShiftRight {
        unit: usize,
        by: usize,
    },
    /// PSRA. A shift by the whole lane leaves its sign.
    ShiftSigned {
        unit: usize,
        by: usize,
    },
    /// PCMPGTB of zero and the operand.
    Signs,
    /// MOVSS and MOVSD.
    MoveLow(usize),
    /// MOVQ.
    KeepLowQword,
    /// The bytes in `second` come from the second operand.
    Blend {
        unit: usize,
        second: u32,
    },
    /// The same by POR, so each operand must be zero wherever the other counts.
    Or {
        second: u32,
    },
    And {
        keep: u32,
    },
    /// PACKSS and PACKUS into lanes of `unit` bytes. They saturate, so each wide lane must fit already.
    Pack {
        unit: usize,
        signed: bool,
    },
    /// PMOVSX and PMOVZX.
    Extend {
        from: usize,
        to: usize,
        signed: bool,
    },
    Broadcast(usize),
    /// PINSR of a scalar source.
    Insert {
        unit: usize,
        lane: usize,
        source: u8,
    },
    Insertps {
        from: usize,
        to: usize,
    },
    /// VINSERTI128 of the second operand above the first.
    Concat,
    /// VEXTRACTI128.
    UpperHalf,
    /// VPERM2I128.
    Halves(u8),
    /// VPERMQ.
    Qwords(u8),
    /// VPERMD.
    AnyDwords([u8; 8]),
}

/// Where one byte of an instruction's result comes from.
#[derive(Clone, Copy)]
pub(super) enum Wire {
    /// A byte of an operand, by the number of each.
    Operand(usize, usize),
    /// The sign of a byte of the first operand.
    Sign(usize),
    Fixed(Byte),
}

/// The two-bit field `slot` of an immediate.
fn pick(immediate: u8, slot: usize) -> usize {
    usize::from(immediate >> (2 * slot) & 3)
}

impl Step {
    /// About twice its micro-operations, and one more if it loads a constant or crosses halves.
    pub(super) fn cost(self, size: usize) -> u32 {
        match self {
            Step::Extend { .. } | Step::Broadcast(_) if size > HALF => 3,
            Step::Words(halves) => halves.iter().filter(|&&half| half != IDENTITY).map(|_| 2).sum(),
            Step::Blend { unit: 1, .. } => 5,
            Step::AnyDwords(_) => 4,
            Step::Bytes(_) | Step::And { .. } | Step::Signs | Step::Insert { .. } => 3,
            Step::Concat | Step::UpperHalf | Step::Halves(_) | Step::Qwords(_) => 3,
            _ => 2,
        }
    }

    /// Whether it does useful work when both its operands are one register.
    pub(super) fn may_repeat_operand(self) -> bool {
        matches!(self, Step::Unpack { .. } | Step::Shufps(_) | Step::Align(_) | Step::Pack { .. })
    }

    pub(super) fn wire(self, place: usize) -> Wire {
        const ZERO: Wire = Wire::Fixed(Byte::ZERO);
        let (half, at) = (place & HALF, place % HALF);
        let first = |index| Wire::Operand(0, index);
        match self {
            Step::Dwords(immediate) => first(half + 4 * pick(immediate, at / 4) + at % 4),
            Step::Words(halves) => first((place & !7) + 2 * pick(halves[at / 8], at % 8 / 2) + at % 2),
            Step::Bytes(control) if control[place] >= 0x80 => ZERO,
            Step::Bytes(control) => first(half + usize::from(control[place])),
            Step::Unpack { unit, high } => {
                let lane = at >> unit.trailing_zeros();
                Wire::Operand(lane % 2, half + 8 * usize::from(high) + lane / 2 * unit + (at & (unit - 1)))
            }
            Step::Shufps(immediate) => Wire::Operand(at / 8, half + 4 * pick(immediate, at / 4) + at % 4),
            Step::Align(by) => Wire::Operand(usize::from(at + by < HALF), half + (at + by) % HALF),
            Step::ShiftLeft { unit, by } if at & (unit - 1) < by => ZERO,
            Step::ShiftLeft { by, .. } => first(place - by),
            Step::ShiftRight { unit, by } | Step::ShiftSigned { unit, by }
                if (at & (unit - 1)) + by < unit =>
            {
                first(place + by)
            }
            Step::ShiftRight { .. } => ZERO,
            Step::ShiftSigned { unit, .. } => Wire::Sign(place | (unit - 1)),
            Step::Signs => Wire::Sign(place),
            Step::MoveLow(unit) => Wire::Operand(usize::from(place < unit), place),
            Step::KeepLowQword if place >= 8 => ZERO,
            Step::And { keep } if keep >> place & 1 == 0 => ZERO,
            Step::KeepLowQword | Step::And { .. } => first(place),
            Step::Blend { second, .. } | Step::Or { second } => {
                Wire::Operand((second >> place & 1) as usize, place)
            }
            Step::Pack { unit, .. } => Wire::Operand(at / 8, half + 2 * (at % 8) - (at & (unit - 1))),
            Step::Extend { from, to, signed } => {
                match ((place >> to.trailing_zeros()) * from, place & (to - 1)) {
                    (start, offset) if offset < from => first(start + offset),
                    (start, _) if signed => Wire::Sign(start + from - 1),
                    _ => ZERO,
                }
            }
            Step::Broadcast(unit) => first(place & (unit - 1)),
            Step::Insert { unit, lane, source } if place / unit == lane => {
                Wire::Fixed(Byte::Of(source, (place % unit) as u8))
            }
            Step::Insertps { from, to } if place / 4 == to => Wire::Operand(1, 4 * from + place % 4),
            Step::Insert { .. } | Step::Insertps { .. } => first(place),
            Step::Concat => Wire::Operand(place / HALF, at),
            Step::UpperHalf => first(HALF + at),
            Step::Halves(immediate) => match usize::from(immediate) >> (half / 4) & 0xf {
                choice @ 0..4 => Wire::Operand(choice / 2, choice % 2 * HALF + at),
                _ => ZERO,
            },
            Step::Qwords(immediate) => first(8 * pick(immediate, place / 8) + place % 8),
            Step::AnyDwords(control) => first(4 * usize::from(control[place / 4]) + place % 4),
        }
    }

    /// Whether it may give `mask` from sources as they are. A no is certain, and much quicker than [`Self::pull_back`].
    pub(super) fn may_suffice(self, mask: &Mask, sources: &[Source]) -> bool {
        mask.0.iter().enumerate().all(|(place, &byte)| match byte {
            Byte::Of(source, wanted) if let Wire::Operand(_, index) = self.wire(place) => {
                usize::from(sources[usize::from(source)].canonical(index) ^ wanted) % HALF == 0
            }
            _ => true,
        })
    }

    /// What its operands must be for its result to satisfy `mask`, if any will do.
    pub(super) fn pull_back(self, mask: &Mask, sources: &[Source]) -> Option<[Mask; 2]> {
        let mut operands = [Mask::UNDEFINED; 2];
        for (place, byte) in mask.defined() {
            let (operand, index) = match self.wire(place) {
                Wire::Operand(operand, index) => (operand, index),
                Wire::Fixed(fixed) if fixed == byte => continue,
                Wire::Sign(index) if byte.sign(sources) == byte => {
                    let signed =
                        if let Byte::SignOf(source, at) = byte { Byte::Of(source, at) } else { byte };
                    operands[0].require(index, signed)?;
                    continue;
                }
                _ => return None,
            };
            operands[operand].require(index, byte)?;
            match self {
                Step::Or { .. } => operands[1 - operand].require(index, Byte::ZERO)?,
                Step::Pack { unit, signed } => {
                    let top = Some(mask.0[place | (unit - 1)]).filter(|&top| top != Byte::Undefined);
                    let excess = if signed { top?.sign(sources) } else { Byte::ZERO };
                    let start = (index | (unit - 1)) + 1;
                    (start..start + unit).try_for_each(|index| operands[operand].require(index, excess))?;
                }
                _ => {}
            }
        }
        Some(operands)
    }
}
