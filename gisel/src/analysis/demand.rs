//! The bits and lanes of a value that its users need.
//!
//! Nothing is remembered but that the question was asked: the first user nearly always needs everything,
//! so asking again is cheaper than keeping an answer true.

use super::cache::{Analyses, Marks};
use super::lanes::{Lanes, lanes_of_arg};
use crate::mir::{Bits, Flags, Function, Inst, Opcode, Reg, Shape, Traits};

/// How many users deep a question looks.
const MAX_DEPTH: u32 = 4;
/// The most uses that a value can have for less than all of it to be demanded.
const MAX_USES: u32 = 4;

/// What a user with a poison flag, such as `nuw`, demands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FlagPolicy {
    /// Every bit, since any could make the flag false.
    Keep,
    /// What it would without the flag. Whoever acts on the answer drops the flags of
    /// [`Analyses::partial_users`].
    Drop,
}

/// Whether an instruction with `opcode` may need only some bits of an argument.
#[inline]
fn may_demand_less(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::G_TRUNC
            | Opcode::G_ZEXT
            | Opcode::G_SEXT
            | Opcode::G_ANYEXT
            | Opcode::G_SEXT_INREG
            | Opcode::G_AND
            | Opcode::G_OR
            | Opcode::G_XOR
            | Opcode::G_ADD
            | Opcode::G_SUB
            | Opcode::G_MUL
            | Opcode::G_SHL
            | Opcode::G_LSHR
            | Opcode::G_ASHR
            | Opcode::G_SELECT
            | Opcode::G_STORE
    )
}

/// The bits of argument `index` on which the `demanded` bits of `inst`'s result depend, flags aside. A
/// store has no result, and ignores `demanded`.
pub fn demanded_of_arg(f: &Function, inst: Inst, index: usize, demanded: &Bits) -> Bits {
    let (opcode, ty) = (f.opcode(inst), f.ty(f.arg(inst, index)));
    let width = ty.width();
    let constant = |index| f.splat_literal(f.arg(inst, index)).map(|literal| f.bits(literal));
    let up_to_highest = || Bits::low_mask(width, width - demanded.leading_zeros());
    // The bits from `kept` up are copies of the one below them.
    let extended = |kept: u32| {
        let sign = Bits::new(width, (!demanded.lshr(kept).is_zero()).into()).shl(kept - 1);
        demanded.zext_or_trunc(width).and(&Bits::low_mask(width, kept)).or(&sign)
    };
    match (opcode, index) {
        (Opcode::G_TRUNC | Opcode::G_ZEXT | Opcode::G_ANYEXT | Opcode::G_XOR, _)
        | (Opcode::G_SELECT, 1 | 2) => demanded.zext_or_trunc(width),
        (Opcode::G_SEXT, _) => extended(width),
        (Opcode::G_SEXT_INREG, _) => {
            let kept = f.args(inst)[1].imm().filter(|kept| (1..width.into()).contains(kept));
            kept.map_or(Bits::ones(width), |kept| extended(kept as u32))
        }
        (Opcode::G_AND, _) => constant(1 - index).map_or(demanded.clone(), |mask| demanded.and(&mask)),
        (Opcode::G_OR, _) => constant(1 - index).map_or(demanded.clone(), |set| demanded.and(&set.not())),
        (Opcode::G_ADD | Opcode::G_SUB | Opcode::G_MUL, _) => up_to_highest(),
        (Opcode::G_SHL | Opcode::G_LSHR | Opcode::G_ASHR, 0) => {
            match (opcode, constant(1).map(|amount| amount.to_amount()).filter(|&amount| amount < width)) {
                (Opcode::G_SHL, Some(amount)) => demanded.lshr(amount),
                (Opcode::G_SHL, None) => up_to_highest(),
                (Opcode::G_LSHR, Some(amount)) => demanded.shl(amount),
                (_, Some(amount)) => extended(width - amount).shl(amount),
                (_, None) => Bits::ones(width).shl(demanded.trailing_zeros()),
            }
        }
        (Opcode::G_STORE, 0) => match f.accesses(inst) {
            [access] if ty.is_scalar() && access.bytes() > 0 => Bits::low_mask(width, access.bytes() * 8),
            _ => Bits::ones(width),
        },
        _ => Bits::ones(width),
    }
}

impl Analyses {
    /// The bits of each lane of `reg` that any user needs. The others may take any value but poison.
    #[inline]
    pub fn demanded_bits(&mut self, f: &Function, reg: Reg) -> Bits {
        self.demanded_bits_with(f, reg, FlagPolicy::Keep)
    }

    /// [`Analyses::demanded_bits`], with a choice about users' flags.
    #[inline]
    pub fn demanded_bits_with(&mut self, f: &Function, reg: Reg, policy: FlagPolicy) -> Bits {
        self.bits_within(f, reg, policy, MAX_DEPTH)
    }

    fn bits_within(&mut self, f: &Function, reg: Reg, policy: FlagPolicy, depth: u32) -> Bits {
        let width = f.ty(reg).width();
        let allows = |user| {
            may_demand_less(f.opcode(user))
                && (policy == FlagPolicy::Drop || !f.flags(user).intersects(Flags::POISON))
        };
        if !self.may_look_at_users(f, reg, depth) || !f.users(reg).all(allows) {
            return Bits::ones(width);
        }
        let mut demanded = Bits::zero(width);
        for place in f.uses(reg) {
            let of_result = match f.result_regs(place.inst).next() {
                Some(result) => self.bits_within(f, result, policy, depth - 1),
                None => Bits::ones(width),
            };
            demanded = demanded.or(&demanded_of_arg(f, place.inst, place.index, &of_result));
            if demanded.is_ones() {
                break;
            }
        }
        demanded
    }

    /// Adds to `users` each instruction that may see other argument bits once the bits of `reg` that are
    /// not demanded under [`FlagPolicy::Drop`] change.
    pub fn partial_users(&mut self, f: &Function, reg: Reg, users: &mut Vec<Inst>) {
        self.partial_users_within(f, reg, MAX_DEPTH, users);
    }

    fn partial_users_within(&mut self, f: &Function, reg: Reg, depth: u32, users: &mut Vec<Inst>) {
        if !self.bits_within(f, reg, FlagPolicy::Drop, depth).is_ones() {
            for user in f.users(reg) {
                users.push(user);
                f.result_regs(user).for_each(|result| self.partial_users_within(f, result, depth - 1, users));
            }
        }
    }

    /// The lanes of `reg` that any user needs. The others may take any value, poison too.
    pub fn demanded_lanes(&mut self, f: &Function, reg: Reg) -> Lanes {
        self.lanes_within(f, reg, MAX_DEPTH)
    }

    fn lanes_within(&mut self, f: &Function, reg: Reg, depth: u32) -> Lanes {
        let ty = f.ty(reg);
        if ty.is_scalable() || !ty.is_vector() || !self.may_look_at_users(f, reg, depth) {
            return Lanes::ones(ty.lanes());
        }
        let mut demanded = Lanes::zero(ty.lanes());
        for place in f.uses(reg) {
            let opcode = f.opcode(place.inst);
            let effects = Traits::MAY_TRAP | Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS;
            let (&[result], false) = (f.results(place.inst), opcode.has(effects) || !opcode.is_generic())
            else {
                return Lanes::ones(ty.lanes());
            };
            let Some(result) = result.reg() else { return Lanes::ones(ty.lanes()) };
            let of_result = self.lanes_within(f, result, depth - 1);
            demanded = demanded.or(&match opcode.info().shape {
                Shape::Lanewise | Shape::Widening | Shape::Narrowing | Shape::Select => of_result,
                _ => lanes_of_arg(f, place.inst, place.index, &of_result),
            });
            if demanded.is_ones() {
                break;
            }
        }
        demanded
    }

    /// Has the definition of `reg` revisited when its users change, provided that they are few.
    #[inline]
    pub fn watch_users(&mut self, reg: Reg) {
        self.entries[reg].marks.insert(Marks::DEMANDED);
    }

    #[inline]
    fn may_look_at_users(&mut self, f: &Function, reg: Reg, depth: u32) -> bool {
        depth > 0 && {
            self.watch_users(reg);
            (1..=MAX_USES).contains(&f.use_count(reg))
        }
    }

    /// Revisits the definitions whose demand was asked for and depended on the users of `reg`.
    #[inline(always)]
    pub(super) fn demand_changed(&mut self, f: &Function, reg: Reg, revisit: &mut impl FnMut(Inst)) {
        if self.entries[reg].marks.contains(Marks::DEMANDED) && f.use_count(reg) <= MAX_USES {
            self.forget_demands(f, reg, revisit);
        }
    }

    #[inline(never)]
    fn forget_demands(&mut self, f: &Function, reg: Reg, revisit: &mut impl FnMut(Inst)) {
        self.stack.push(reg);
        while let Some(reg) = self.stack.pop() {
            if self.entries[reg].marks.contains(Marks::DEMANDED) {
                self.entries[reg].marks.remove(Marks::DEMANDED);
                if let Some(def) = f.def(reg) {
                    revisit(def);
                    self.stack.extend(f.arg_regs(def));
                }
            }
        }
    }
}
