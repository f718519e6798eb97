//! Addressing modes: `segment:[base + index * scale + displacement]`, for memory operands and for LEA.

use std::ops::Range;

use gisel::mir::{Block, Flags, Function, Inst, Llt, Opcode, Operand, Referent, Reg, Symbol, Traits};
use gisel::name;
use gisel::pass::select::{Refusal, Selector};

use super::{number, register, symbols};

/// The small code model keeps every symbol this far from the end of the range of a displacement.
const MAX_SYMBOL_OFFSET: i64 = 1 << 24;
/// The frame layout adds an object's offset to a displacement, so this leaves room for that.
const DISPLACEMENTS: Range<i64> = -(1 << 30)..1 << 30;
/// The most constant additions and casts that one part of an address is followed through.
const MAX_STEPS: usize = 6;

/// A value as `base + index * factor * scale + displacement`.
#[derive(Clone, Copy, Default)]
struct Mode {
    base: Option<Reg>,
    index: Option<Reg>,
    scale: i64,
    /// 1, or else 3, 5 or 9, which takes an LEA of its own.
    factor: i64,
    displacement: i64,
}

/// Finds the mode of one value.
struct Matcher<'a> {
    f: &'a Function,
    /// An instruction in another block stays there. It may be outside a loop, and folding it would keep its
    /// operands alive all the way here.
    block: Block,
    /// For LEA, the value itself. Any other sum that has more readers is then left as it is.
    computed: Option<Reg>,
    mode: Mode,
}

impl Matcher<'_> {
    fn new(f: &Function, block: Block, value: Reg, is_computed: bool) -> Matcher<'_> {
        let mut this = Matcher { f, block, computed: is_computed.then_some(value), mode: Mode::default() };
        (this.mode.scale, this.mode.factor) = (1, 1);
        this.split(value);
        this
    }

    #[inline]
    fn constant(&self, reg: Reg) -> Option<i64> {
        self.f.literal(reg)?.to_i64()
    }

    #[inline]
    fn local_def(&self, reg: Reg) -> Option<Inst> {
        self.f.def(reg).filter(|&def| self.f.block_of(def) == self.block)
    }

    /// The two terms of `reg`, if it is a sum.
    #[inline(always)]
    fn terms(&self, reg: Reg) -> Option<(Reg, Reg)> {
        let is_sum = matches!(self.f.def_opcode(reg)?, Opcode::G_PTR_ADD | Opcode::G_ADD | Opcode::G_OR);
        if is_sum { self.terms_of_sum(reg) } else { None }
    }

    #[inline(never)]
    fn terms_of_sum(&self, reg: Reg) -> Option<(Reg, Reg)> {
        let (f, def) = (self.f, self.f.def(reg)?);
        if f.opcode(def) == Opcode::G_OR && !f.flags(def).contains(Flags::DISJOINT)
            || self.computed.is_some_and(|value| value != reg && !f.has_one_use(reg))
        {
            return None;
        }
        let (left, right) = (f.arg(def, 0), f.arg(def, 1));
        let is_fixed = || self.constant(right).is_some() && self.symbol(left).is_some();
        (f.block_of(def) == self.block || is_fixed()).then_some((left, right))
    }

    /// The integer that `reg` is as a pointer, or the reverse.
    #[inline]
    fn uncast(&self, reg: Reg) -> Option<Reg> {
        let is_cast = matches!(self.f.def_opcode(reg)?, Opcode::G_INTTOPTR | Opcode::G_PTRTOINT);
        if is_cast { self.local_def(reg).map(|def| self.f.arg(def, 0)) } else { None }
    }

    #[inline]
    fn symbol(&self, reg: Reg) -> Option<Symbol> {
        let is_address = matches!(
            self.f.def_opcode(reg)?,
            Opcode::G_FRAME_INDEX
                | Opcode::G_GLOBAL_VALUE
                | Opcode::G_CONSTANT_POOL
                | Opcode::G_BLOCK_ADDR
                | Opcode::G_JUMP_TABLE
        );
        if is_address { self.f.symbol(self.f.args(self.f.def(reg)?)[0]) } else { None }
    }

    #[inline]
    fn displace(&mut self, bytes: i64, scale: i64) -> bool {
        let sum = bytes.checked_mul(scale).and_then(|bytes| bytes.checked_add(self.mode.displacement));
        let fitting = sum.filter(|sum| DISPLACEMENTS.contains(sum));
        self.mode.displacement = fitting.unwrap_or(self.mode.displacement);
        fitting.is_some()
    }

    /// Moves the constant terms of `reg`, which counts `scale` times, to the displacement. It gives the rest.
    #[inline]
    fn peel(&mut self, mut reg: Reg, scale: i64) -> Reg {
        for _ in 0..MAX_STEPS {
            reg = match self.terms(reg) {
                Some((rest, term))
                    if self.constant(term).is_some_and(|bytes| self.displace(bytes, scale)) =>
                {
                    rest
                }
                Some(_) => break,
                None if let Some(same) = self.uncast(reg) => same,
                None => break,
            };
        }
        reg
    }

    /// `reg` as a value times a factor and a scale of 2, 4 or 8.
    #[inline(always)]
    fn scaled(&self, reg: Reg) -> Option<(Reg, i64, i64)> {
        let is_product = matches!(self.f.def_opcode(reg)?, Opcode::G_SHL | Opcode::G_MUL);
        if is_product { self.factors(reg) } else { None }
    }

    #[inline(never)]
    fn factors(&self, reg: Reg) -> Option<(Reg, i64, i64)> {
        let (f, def) = (self.f, self.local_def(reg)?);
        let times = match f.opcode(def) {
            Opcode::G_SHL => 1 << self.constant(f.arg(def, 1)).filter(|amount| (1..=3).contains(amount))?,
            Opcode::G_MUL if f.has_one_use(reg) => {
                self.constant(f.arg(def, 1)).filter(|times| (2..=72).contains(times))?
            }
            _ => return None,
        };
        let (factor, scale) = (times >> times.trailing_zeros(), times & -times);
        (matches!(factor, 1 | 3 | 5 | 9) && matches!(scale, 2 | 4 | 8))
            .then(|| (f.arg(def, 0), factor, scale))
    }

    fn set_index(&mut self, reg: Reg) {
        let (index, factor, scale) = self.scaled(reg).unwrap_or((reg, 1, 1));
        self.mode.index = Some(self.peel(index, factor * scale));
        (self.mode.factor, self.mode.scale) = (factor, scale);
    }

    #[inline]
    fn split(&mut self, value: Reg) {
        let rest = self.peel(value, 1);
        if let Some((left, right)) = self.terms(rest) {
            let (left, right) = (self.peel(left, 1), self.peel(right, 1));
            let is_swapped =
                self.scaled(right).is_none() && (self.scaled(left).is_some() || self.symbol(right).is_some());
            let (base, index) = if is_swapped { (right, left) } else { (left, right) };
            self.mode.base = Some(base);
            self.set_index(index);
        } else if self.scaled(rest).is_some() {
            self.set_index(rest);
            // Without a base the displacement always takes four bytes.
            if (self.mode.factor, self.mode.scale) == (1, 2) {
                (self.mode.base, self.mode.scale) = (self.mode.index, 1);
            }
        } else {
            let integer = self.f.def_by(rest, Opcode::G_INTTOPTR).map_or(rest, |cast| self.f.arg(cast, 0));
            if !self.constant(integer).is_some_and(|bytes| self.displace(bytes, 1)) {
                self.mode.base = Some(rest);
            }
        }
    }
}

/// Whether the sum `value` takes more than one addition, so that LEA is the better way to compute it.
pub(super) fn wants_lea(f: &Function, value: Reg) -> bool {
    let Some(def) = f.def(value).filter(|_| !f.ty(value).is_vector() && f.ty(value).width() >= 16) else {
        return false;
    };
    let matcher = Matcher::new(f, f.block_of(def), value, true);
    let Mode { base, index, scale, displacement, .. } = matcher.mode;
    let parts =
        [base.is_some(), index.is_some(), scale > 1, displacement != 0].into_iter().filter(|&part| part);
    base != Some(value) && (parts.count() > 2 || base.is_some_and(|base| matcher.symbol(base).is_some()))
}

/// Whether the address `pointer` has no index in `block`.
pub(super) fn is_one_register(f: &Function, block: Block, pointer: Reg) -> bool {
    Matcher::new(f, block, pointer, false).mode.index.is_none()
}

/// The five operands for the address `value`.
pub(super) fn operands(
    cx: &mut Selector<'_>,
    value: Reg,
    is_computed: bool,
) -> Result<[Operand; 5], Refusal> {
    let f = cx.function();
    let mut segment = match f.ty(value).address_space().filter(|_| !is_computed) {
        Some(256) => Operand::phys(name!("gs")),
        Some(257) => Operand::phys(name!("fs")),
        Some(258) => Operand::phys(name!("ss")),
        _ => Operand::no_reg(),
    };
    let matcher = Matcher::new(f, f.block_of(cx.root()), value, is_computed);
    let Mode { base, index, scale, factor, displacement } = matcher.mode;
    let is_stack_pointer = base.is_some_and(|base| is_stack_pointer(f, base, cx.root()));
    let variable = base
        .filter(|_| !is_computed && segment == Operand::no_reg())
        .and_then(|base| symbols::thread_variable(f, base));
    let mut offset = Operand::Imm(displacement);
    let base = match (base, base.and_then(|base| matcher.symbol(base))) {
        (
            _,
            Some(symbol @ Symbol { referent: Referent::Stack(_) | Referent::FixedStack(_), offset: 0, .. }),
        ) => cx.function_mut().intern_symbol(symbol),
        (_, Some(symbol))
            if index.is_none()
                && symbols::is_near(cx.module(), symbol.referent)
                && let Some(symbol) = displaced(symbol, displacement) =>
        {
            offset = cx.function_mut().intern_symbol(symbol);
            Operand::phys(name!("rip"))
        }
        _ if is_stack_pointer => Operand::phys(name!("rsp")),
        _ if let Some(variable) = variable
            && let Some(relative) = symbols::from_thread_pointer(cx, variable, displacement)? =>
        {
            (offset, segment) = (relative.1, Operand::phys(name!("fs")));
            relative.0
        }
        (Some(base), _) => cx.register(base, name!("gr64"))?,
        (None, _) => Operand::no_reg(),
    };
    let mut index = index.map_or(Ok(Operand::no_reg()), |index| cx.register(index, name!("gr64_nosp")))?;
    if factor > 1 {
        let product = [index, Operand::Imm(factor - 1), index, Operand::Imm(0), Operand::no_reg()];
        let product = cx.emit(name!("LEA64r"), &product, None)?[0];
        index = cx.register(product, name!("gr64_nosp"))?;
    }
    Ok([base, Operand::Imm(scale), index, offset, segment])
}

/// Whether `reg` is a copy of the stack pointer that still equals it at `inst`. llc turns the stores of a call's
/// arguments into pushes only if they share one base.
#[inline]
fn is_stack_pointer(f: &Function, reg: Reg, inst: Inst) -> bool {
    f.def_by(reg, Opcode::COPY).filter(|&copy| f.args(copy) == [Operand::phys(name!("rsp"))]).is_some_and(
        |copy| {
            let later = std::iter::successors(f.next_inst(copy), |&inst| f.next_inst(inst));
            let may_move_it =
                |&other: &Inst| f.has_effects(other) || matches!(f.results(other), [Operand::Phys(..)]);
            let mut later = later.filter(|&other| !f.opcode(other).has(Traits::DEBUG)).take(MAX_STEPS);
            later.find(|other| *other == inst || may_move_it(other)) == Some(inst)
        },
    )
}

/// `symbol` plus `bytes`, if one relocation can say that.
pub(super) fn displaced(symbol: Symbol, bytes: i64) -> Option<Symbol> {
    let offset = symbol.offset.checked_add(bytes)?;
    let takes_offset = matches!(symbol.referent, Referent::Global(_) | Referent::ConstantPool(_));
    (offset == 0 || takes_offset && offset.abs() < MAX_SYMBOL_OFFSET).then_some(Symbol { offset, ..symbol })
}

/// The address `base + displacement`.
#[inline]
pub(super) fn based(base: Operand, displacement: Operand) -> [Operand; 5] {
    let none = Operand::no_reg();
    [base, Operand::Imm(1), none, displacement, none]
}

/// The address `value` as a register and a displacement, if it is plain that no more can be made of it. Most are so.
#[inline(always)]
fn register_and_displacement(f: &Function, root: Inst, value: Reg) -> Option<(Reg, i64)> {
    let (base, bytes) = match f.def_by(value, Opcode::G_PTR_ADD) {
        Some(sum) if f.block_of(sum) == f.block_of(root) => {
            let &[Operand::Reg(base, _), Operand::Reg(term, _)] = f.args(sum) else { return None };
            (base, f.literal(term)?.to_i64()?)
        }
        _ => (value, 0),
    };
    let is_opaque = match f.maker(base) {
        Opcode::G_LOAD | Opcode::PHI | Opcode::G_SELECT => true,
        Opcode::G_PTR_ADD => {
            f.block_of(f.def(base)?) != f.block_of(root)
                && !f.maker(f.def_args(base)[0].reg()?).has(Traits::CONSTANT)
        }
        Opcode::COPY => !matches!(*f.def_args(base), [Operand::Phys(name, _)] if name == name!("rsp")),
        _ => false,
    };
    (is_opaque && f.ty(value) == Llt::P0 && DISPLACEMENTS.contains(&bytes)).then_some((base, bytes))
}

pub(super) fn addr(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let value = register(args[0])?;
    let address = match register_and_displacement(cx.function(), cx.root(), value) {
        Some((base, bytes)) => based(cx.register(base, name!("gr64"))?, Operand::Imm(bytes)),
        None => operands(cx, value, false)?,
    };
    cx.give(&address);
    Ok(())
}

pub(super) fn sum(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    operands(cx, register(args[0])?, true).map(|address| cx.give(&address))
}

pub(super) fn scaled(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let index = cx.register(register(args[1])?, name!("gr64_nosp"))?;
    let base = if args[0] == args[1] { index } else { cx.register(register(args[0])?, name!("gr64"))? };
    let scale = Operand::Imm(number(cx, args[2])?);
    cx.give(&[base, scale, index, Operand::Imm(0), Operand::no_reg()]);
    Ok(())
}

/// The limits on displacements and offsets leave room for the few bytes that patterns add.
pub(super) fn displace(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let misuse = || Refusal::new("`Displaced` takes an address and a 32-bit number");
    let (address, &[bytes]) = args.split_first_chunk::<5>().ok_or_else(misuse)? else { return Err(misuse()) };
    let (mut address, bytes) =
        (*address, i64::from(i32::try_from(number(cx, bytes)?).map_err(|_| misuse())?));
    address[3] = match cx.function().symbol(args[3]) {
        Some(symbol) => cx.function_mut().intern_symbol(Symbol { offset: symbol.offset + bytes, ..symbol }),
        None => Operand::Imm(number(cx, args[3])? + bytes),
    };
    cx.give(&address);
    Ok(())
}
