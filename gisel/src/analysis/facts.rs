//! What is known of an instruction's result, given what is known of its arguments.

use super::fp_classes::{self, FpClasses};
use super::known_bits::{KnownBits, low_bits};
use super::poison::can_create_poison;
use crate::mir::{
    BooleanContents, Flags, Function, Inst, Kind, Machine, Opcode, Operand, Referent, Reg, Traits,
};

/// The most arguments that an instruction can have for them to be consulted.
const MAX_ARGS: usize = 256;

/// All that is known of one register.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Facts {
    pub bits: KnownBits,
    /// How many of the top bits equal the sign bit, itself included.
    pub sign_bits: u32,
    pub classes: FpClasses,
    pub never_zero: bool,
    pub never_poison: bool,
}

impl From<KnownBits> for Facts {
    #[inline]
    fn from(bits: KnownBits) -> Facts {
        let sign_bits = bits.leading_zeros().max(bits.leading_ones()).max(1);
        Facts { bits, sign_bits, classes: FpClasses::all(), never_zero: bits.ones != 0, never_poison: false }
    }
}

impl Facts {
    #[inline]
    pub fn unknown(width: u32) -> Facts {
        let bits = KnownBits::unknown(width);
        Facts { bits, sign_bits: 1, classes: FpClasses::all(), never_zero: false, never_poison: false }
    }

    /// The facts of `reg` if it is a constant, which take no search to find.
    #[inline]
    pub fn of_constant(f: &Function, reg: Reg) -> Option<Facts> {
        let (literal, width) = (f.splat_literal(reg)?, f.ty(reg).width());
        let value = match literal.to_i64() {
            _ if literal.width() != width => None,
            Some(value) => Some(i128::from(value) as u128),
            None => f.bits(literal).to_u128(),
        };
        let bits = value.map_or(KnownBits::unknown(width), |value| KnownBits::exactly(width, value));
        Some(Facts { classes: FpClasses::of_bits(bits), never_poison: true, ..bits.into() })
    }

    /// What holds of a value that is one or the other.
    #[inline]
    pub fn either(self, other: Facts) -> Facts {
        Facts {
            bits: self.bits.either(other.bits),
            sign_bits: self.sign_bits.min(other.sign_bits),
            classes: self.classes | other.classes,
            never_zero: self.never_zero && other.never_zero,
            never_poison: self.never_poison && other.never_poison,
        }
    }

    #[inline]
    fn with_sign_bits(self, count: u32) -> Facts {
        Facts { sign_bits: self.sign_bits.max(count.min(self.bits.width())), ..self }
    }

    #[inline]
    fn non_zero_if(self, condition: bool) -> Facts {
        Facts { never_zero: self.never_zero || condition, ..self }
    }
}

/// Whether the facts of `inst`'s results depend on those of its arguments. Phis go their own way.
#[inline]
pub(super) fn consults_args(f: &Function, inst: Inst) -> bool {
    let opcode = f.opcode(inst);
    (opcode.is_generic() || opcode == Opcode::COPY)
        && opcode != Opcode::G_PHI
        && !opcode.has(Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS)
        && f.args(inst).len() <= MAX_ARGS
}

/// The facts of `reg`, a result of `inst`, given those that `of` has for the arguments.
pub(super) fn derive(
    machine: &Machine,
    f: &Function,
    inst: Inst,
    reg: Reg,
    of: &impl Fn(Reg) -> Facts,
) -> Facts {
    let (opcode, ty) = (f.opcode(inst), f.ty(reg));
    let unknown = Facts::unknown(ty.width());
    if !consults_args(f, inst) {
        let loaded = f.accesses(inst).first().map(|access| access.ty).filter(|memory| {
            memory.same_lanes(ty)
                && (1..ty.width()).contains(&memory.width())
                && memory.width().is_multiple_of(8)
        });
        return match (opcode, loaded) {
            (Opcode::G_ZEXTLOAD, Some(memory)) => {
                KnownBits::at_most(ty.width(), low_bits(memory.width())).into()
            }
            (Opcode::G_SEXTLOAD, Some(memory)) => unknown.with_sign_bits(ty.width() - memory.width() + 1),
            _ => unknown,
        };
    }
    let arg = |index| of(f.arg(inst, index));
    let mut facts = match opcode {
        Opcode::G_CONSTANT | Opcode::G_FCONSTANT => return Facts::of_constant(f, reg).unwrap_or(unknown),
        Opcode::COPY => {
            return match f.args(inst) {
                &[Operand::Reg(source, mode)] if mode.sub.is_none() && f.ty(source) == ty => of(source),
                _ => unknown,
            };
        }
        Opcode::G_FREEZE if arg(0).never_poison => return arg(0),
        Opcode::G_FREEZE => return Facts { never_poison: true, ..unknown },
        // With `nsz`, a zero may come out with either sign.
        Opcode::G_SELECT if f.flags(inst).contains(Flags::NSZ) => unknown,
        Opcode::G_SELECT => arg(1).either(arg(2)),
        Opcode::G_INSERT_VECTOR_ELT | Opcode::G_INSERT_SUBVECTOR => arg(0).either(arg(1)),
        Opcode::G_EXTRACT_VECTOR_ELT | Opcode::G_EXTRACT_SUBVECTOR => arg(0),
        Opcode::G_BUILD_VECTOR | Opcode::G_CONCAT_VECTORS => {
            f.arg_regs(inst).map(of).reduce(Facts::either).unwrap_or(unknown)
        }
        Opcode::G_SPLAT_VECTOR | Opcode::G_UNMERGE_VALUES if f.ty(f.arg(inst, 0)).width() == ty.width() => {
            arg(0)
        }
        Opcode::G_SHUFFLE_VECTOR => {
            let Operand::Mask(mask) = f.args(inst)[2] else { return unknown };
            let lanes = f.ty(f.arg(inst, 0)).lanes();
            let reads = |second| f.mask(mask).iter().flatten().any(|&lane| (lane >= lanes) == second);
            let sources = [false, true].into_iter().filter(|&second| reads(second));
            sources.map(|second| arg(second.into())).reduce(Facts::either).unwrap_or(unknown)
        }
        _ if is_boolean(f, inst, reg) => match machine.booleans(ty) {
            BooleanContents::Undefined => unknown,
            BooleanContents::ZeroOrOne => KnownBits::at_most(ty.width(), 1).into(),
            BooleanContents::ZeroOrAllOnes => unknown.with_sign_bits(ty.width()),
        },
        _ if opcode.info().kinds.first() == Some(&Kind::Float) => fp_classes::derive(f, inst, reg, of),
        _ if ty.width() > KnownBits::MAX_WIDTH => unknown,
        _ if f.arg_regs(inst).any(|arg| f.ty(arg).width() > KnownBits::MAX_WIDTH) => unknown,
        _ => integer(f, inst, reg, of).unwrap_or(unknown),
    };
    facts.never_poison = f.arg_regs(inst).all(|arg| of(arg).never_poison) && !can_create_poison(f, inst);
    facts
}

fn is_boolean(f: &Function, inst: Inst, reg: Reg) -> bool {
    let kinds = f.opcode(inst).info().kinds;
    f.result_regs(inst).zip(kinds).any(|(result, &kind)| result == reg && kind == Kind::Bool)
}

/// The facts of an integer or pointer of at most 128 bits.
fn integer(f: &Function, inst: Inst, reg: Reg, of: &impl Fn(Reg) -> Facts) -> Option<Facts> {
    let (opcode, flags, width) = (f.opcode(inst), f.flags(inst), f.ty(reg).width());
    let unknown = Facts::unknown(width);
    let arg = |index: usize| f.args(inst).get(index).and_then(|arg| arg.reg()).map_or(unknown, of);
    let (x, y) = (arg(0), arg(1));
    let (a, b) = (x.bits, y.bits);
    let immediate = || u32::try_from(f.args(inst)[1].imm()?).ok().filter(|bits| (1..=width).contains(bits));
    let at_most = |limit: u128| KnownBits::at_most(width, limit);
    let shared_sign_bits = x.sign_bits.min(y.sign_bits);
    let keeps_sign = |condition: bool| u32::from(condition && flags.contains(Flags::NSW));
    let no_wrap = flags.intersects(Flags::NUW | Flags::NSW);
    let facts = |bits: KnownBits| Facts::from(bits);
    Some(match opcode {
        Opcode::G_AND => facts(a.and(b)).with_sign_bits(shared_sign_bits),
        Opcode::G_PTRMASK if b.width() == width => facts(a.and(b)),
        Opcode::G_OR => {
            facts(a.or(b)).with_sign_bits(shared_sign_bits).non_zero_if(x.never_zero || y.never_zero)
        }
        Opcode::G_XOR => facts(a.xor(b)).with_sign_bits(shared_sign_bits),
        Opcode::G_ADD | Opcode::G_UADDO | Opcode::G_SADDO => {
            facts(a.add(b, false).with_leading_zeros(keeps_sign(a.is_non_negative() && b.is_non_negative())))
                .with_sign_bits(shared_sign_bits - 1)
                .non_zero_if(flags.contains(Flags::NUW) && (x.never_zero || y.never_zero))
        }
        Opcode::G_PTR_ADD if b.width() == width => facts(a.add(b, false)),
        Opcode::G_SUB | Opcode::G_USUBO | Opcode::G_SSUBO => {
            let negates_bit = a.max() == 0 && b.max() <= 1;
            let limit = if flags.contains(Flags::NUW) { a.max() } else { u128::MAX };
            facts(a.sub(b).both(at_most(limit))).with_sign_bits(if negates_bit {
                width
            } else {
                shared_sign_bits - 1
            })
        }
        Opcode::G_MUL | Opcode::G_UMULO | Opcode::G_SMULO => {
            facts(a.mul(b).with_leading_zeros(keeps_sign(a.is_non_negative() && b.is_non_negative())))
                .with_sign_bits((x.sign_bits + y.sign_bits).saturating_sub(width + 1))
                .non_zero_if(no_wrap && x.never_zero && y.never_zero)
        }
        Opcode::G_UMULH => facts(unknown.bits.with_leading_zeros(a.leading_zeros() + b.leading_zeros())),
        Opcode::G_UDIV => facts(at_most(a.max() / b.ones.max(1))),
        Opcode::G_UREM => facts(at_most(a.max().min(b.max().saturating_sub(1)))),
        Opcode::G_SDIV if b.is_non_negative() => {
            facts(unknown.bits.with_leading_zeros(a.leading_zeros())).with_sign_bits(x.sign_bits)
        }
        Opcode::G_SREM => facts(unknown.bits.with_leading_zeros(a.leading_zeros()))
            .with_sign_bits(x.sign_bits.max(y.sign_bits)),
        Opcode::G_SHL | Opcode::G_LSHR | Opcode::G_ASHR => shift(opcode, flags, x, b)?,
        Opcode::G_ROTL | Opcode::G_ROTR | Opcode::G_FSHL | Opcode::G_FSHR => {
            let rotates = matches!(opcode, Opcode::G_ROTL | Opcode::G_ROTR);
            let (low, amount) = if rotates { (a, b) } else { (b, arg(2).bits) };
            let bits = amount.value().map_or(unknown.bits, |amount| {
                let amount = (amount % u128::from(width)) as u32;
                let left =
                    if matches!(opcode, Opcode::G_ROTL | Opcode::G_FSHL) { amount } else { width - amount };
                a.shl(left).or(low.lshr(width - left))
            });
            facts(bits).non_zero_if(rotates && x.never_zero)
        }
        Opcode::G_UBFX => {
            let field = low_bits(arg(2).bits.value()?.try_into().ok()?);
            facts(
                b.value()
                    .map_or(unknown.bits, |_| a.lshr(b.min_amount()))
                    .and(KnownBits::exactly(width, field)),
            )
        }
        Opcode::G_SBFX => {
            let field = u32::try_from(arg(2).bits.value()?).ok()?;
            unknown.with_sign_bits(width.checked_sub(field)? + 1)
        }
        Opcode::G_ZEXT | Opcode::G_PTRTOINT | Opcode::G_INTTOPTR => {
            let bits = a.with_leading_zeros(flags.contains(Flags::NNEG).into()).zext(width);
            facts(bits).non_zero_if(x.never_zero && width >= a.width())
        }
        Opcode::G_SEXT => {
            facts(a.sext(width)).with_sign_bits(x.sign_bits + width - a.width()).non_zero_if(x.never_zero)
        }
        Opcode::G_ANYEXT => facts(a.resize(width)).non_zero_if(x.never_zero),
        Opcode::G_TRUNC => facts(a.resize(width))
            .with_sign_bits((x.sign_bits + width).saturating_sub(a.width()))
            .non_zero_if(no_wrap && x.never_zero),
        Opcode::G_SEXT_INREG | Opcode::G_ASSERT_SEXT => {
            let kept = immediate()?;
            facts(a.resize(kept).sext(width)).with_sign_bits(x.sign_bits.max(width - kept + 1))
        }
        Opcode::G_ASSERT_ZEXT => facts(a.with_leading_zeros(width - immediate()?)),
        Opcode::G_ASSERT_ALIGN => facts(a.both(aligned(width, f.args(inst)[1].imm()?.try_into().ok()?))),
        Opcode::G_FRAME_INDEX => {
            let symbol = f.symbol(f.args(inst)[0])?;
            let Referent::Stack(index) = symbol.referent else { return None };
            facts(aligned(
                width,
                f.header.frame.objects.get(index as usize)?.align.max(1) | symbol.offset as u64,
            ))
        }
        Opcode::G_UMIN => facts(a.either(b).both(at_most(a.max().min(b.max()))))
            .with_sign_bits(shared_sign_bits)
            .non_zero_if(x.never_zero && y.never_zero),
        Opcode::G_UMAX => x.either(y).non_zero_if(x.never_zero || y.never_zero),
        Opcode::G_SMIN => x.either(y),
        Opcode::G_SMAX => {
            facts(a.either(b).with_leading_zeros((a.is_non_negative() || b.is_non_negative()).into()))
                .with_sign_bits(shared_sign_bits)
        }
        Opcode::G_USUBSAT => facts(at_most(a.max())),
        Opcode::G_ABS => {
            facts(KnownBits::new(width, low_bits(a.trailing_zeros()), 0).with_leading_zeros(x.sign_bits - 1))
                .non_zero_if(x.never_zero)
        }
        Opcode::G_BSWAP if width.is_multiple_of(8) => {
            facts(a.reversed(u128::swap_bytes)).non_zero_if(x.never_zero)
        }
        Opcode::G_BITREVERSE => facts(a.reversed(u128::reverse_bits)).non_zero_if(x.never_zero),
        Opcode::G_CTPOP => facts(at_most(a.max().count_ones().into())),
        Opcode::G_CTLZ | Opcode::G_CTTZ => facts(at_most((a.width() - u32::from(x.never_zero)).into())),
        Opcode::G_CTLZ_ZERO_UNDEF | Opcode::G_CTTZ_ZERO_UNDEF => facts(at_most((a.width() - 1).into())),
        Opcode::G_SCMP | Opcode::G_UCMP => unknown.with_sign_bits(width - 1),
        Opcode::G_MERGE_VALUES => {
            let pieces = f.arg_regs(inst).rev().map(|piece| of(piece).bits.zext(width));
            facts(pieces.reduce(|high, low| high.shl(a.width()).or(low))?)
        }
        Opcode::G_UNMERGE_VALUES if f.ty(f.arg(inst, 0)).is_scalar() && f.ty(reg).is_scalar() => {
            let place = f.result_regs(inst).position(|result| result == reg)? as u32;
            facts(a.lshr(place * width).resize(width))
        }
        _ => return None,
    })
}

fn aligned(width: u32, align: u64) -> KnownBits {
    KnownBits::new(width, low_bits(align.max(1).trailing_zeros()), 0)
}

fn shift(opcode: Opcode, flags: Flags, value: Facts, amount: KnownBits) -> Option<Facts> {
    let (bits, width, least) = (value.bits, value.bits.width(), amount.min_amount());
    if least >= width {
        return None;
    }
    let most = amount.max().min((width - 1).into()) as u32;
    let by = |amount| match opcode {
        Opcode::G_SHL => bits.shl(amount),
        Opcode::G_LSHR => bits.lshr(amount),
        _ => bits.ashr(amount),
    };
    let mut shifted = by(least);
    if least != most {
        // Over a range of amounts, only the runs of known bits at the two ends survive.
        let ends = |run: fn(KnownBits) -> u32| run(shifted).min(run(by(most)));
        let low = bits.trailing_zeros().min(shifted.trailing_zeros()).saturating_sub(most);
        let low = if opcode == Opcode::G_SHL { shifted.trailing_zeros() } else { low };
        let high = match opcode {
            Opcode::G_SHL => bits.leading_zeros().saturating_sub(most),
            _ => ends(KnownBits::leading_zeros),
        };
        shifted = KnownBits::new(width, low_bits(low), 0).with_leading_zeros(high);
    }
    let loses_nothing = flags.intersects(Flags::NUW | Flags::NSW | Flags::EXACT);
    let facts = Facts::from(shifted).non_zero_if(loses_nothing && value.never_zero);
    Some(match opcode {
        Opcode::G_SHL => {
            facts.with_sign_bits(value.sign_bits.saturating_sub(most)).non_zero_if(bits.ones & 1 == 1)
        }
        Opcode::G_ASHR => facts.with_sign_bits(value.sign_bits + least),
        _ => facts,
    })
}
