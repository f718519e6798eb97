//! The builder: it makes generic instructions at a position, folding constants and merging duplicates.

mod shorthand;
mod twins;

use smallvec::{SmallVec, smallvec};

use crate::mir::{
    Bits, Constraint, Flags, FloatFormat, Function, Inst, InstSpec, Kind, Llt, Machine, MemAccess, Opcode,
    Operand, Position, Reg, RegLabel, Slot, Text, Traits,
};
use crate::semantics;
use twins::{Computation, Twins};

/// The results of one instruction.
pub type Regs = SmallVec<[Reg; 4]>;

/// `reg` alone.
#[inline(always)]
pub(crate) fn one(reg: Reg) -> Regs {
    Regs::from_buf_and_len([reg; 4], 1)
}

/// Whether a constant is a `G_CONSTANT` or a `G_FCONSTANT`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, serde::Serialize, serde::Deserialize)]
pub enum Numeric {
    /// An integer or a pointer.
    Int,
    /// A float.
    Float,
}

/// Makes instructions in one function. What it returns may be a constant or an existing value.
///
/// ```
/// use gisel::build::Builder;
/// use gisel::mir::{Function, Llt, Machine, Opcode};
/// let mut f = Function::new("f");
/// let mut b = Builder::new(&mut f, Machine::default());
/// let (two, three) = (b.int(Llt::S32, 2), b.int(Llt::S32, 3));
/// assert_eq!(b.binary(Opcode::G_ADD, two, three), b.int(Llt::S32, 5));
/// ```
#[non_exhaustive]
pub struct Builder<'f> {
    /// The function.
    pub f: &'f mut Function,
    /// The conventions by which constants fold.
    pub machine: Machine,
    /// Where the next instruction goes.
    pub position: Position,
    /// The debug location that it gets.
    pub location: Text,
    twins: Twins,
}

impl<'f> Builder<'f> {
    /// A builder at the end of `f`, which gets a block if it has none.
    pub fn new(f: &'f mut Function, machine: Machine) -> Builder<'f> {
        let last = f.last_block().unwrap_or_else(|| f.append_block());
        Builder { f, machine, position: Position::End(last), location: Text::EMPTY, twins: Twins::default() }
    }

    /// Builds before `inst` from now on, or after the phis if it is one, with its debug location.
    #[inline]
    pub fn before(&mut self, inst: Inst) -> &mut Self {
        self.position =
            if self.f.opcode(inst).is_phi() { self.f.after(inst) } else { Position::Before(inst) };
        self.location = self.f.debug_location(inst);
        self
    }

    /// Builds at `position` from now on.
    #[inline]
    pub fn at(&mut self, position: Position) -> &mut Self {
        self.position = position;
        self
    }

    /// Inserts exactly `spec`: nothing is folded or merged.
    #[inline]
    pub fn insert(&mut self, spec: InstSpec<'_>) -> Inst {
        self.f.insert(self.position, spec.located(self.location))
    }

    /// Inserts exactly this instruction, as the new definition of `results`.
    pub fn define(&mut self, opcode: Opcode, results: &[Reg], args: &[Operand]) -> Inst {
        let results: SmallVec<[Operand; 4]> = results.iter().map(|&reg| reg.into()).collect();
        self.insert(InstSpec::new(opcode, &results, args))
    }

    /// The results of `opcode` on `args`, which have the types `results`.
    pub fn values(&mut self, opcode: Opcode, flags: Flags, results: &[Llt], args: &[Operand]) -> Regs {
        match self.folded(opcode, flags, results, args) {
            Some(constants) => constants,
            None => self.merged(opcode, flags, results, args),
        }
    }

    /// The one result of `opcode` on `args`, which has type `ty`.
    #[inline]
    pub fn value(&mut self, opcode: Opcode, ty: Llt, args: &[Operand]) -> Reg {
        self.values(opcode, Flags::empty(), &[ty], args)[0]
    }

    /// The results of a memory access, which is never folded or merged.
    pub fn access(&mut self, opcode: Opcode, results: &[Llt], args: &[Operand], access: MemAccess) -> Regs {
        self.fresh(InstSpec::new(opcode, &[], args).accesses(&[access]), results).1
    }

    /// Whether folding gives `opcode` a constant made by another instruction. A vector of constants is
    /// already one, and a barrier keeps its constant opaque.
    #[inline]
    pub(crate) fn can_fold(opcode: Opcode) -> bool {
        Computation::is_repeatable(opcode)
            && !opcode.has(Traits::CONSTANT)
            && !matches!(
                opcode,
                Opcode::G_BUILD_VECTOR
                    | Opcode::G_SPLAT_VECTOR
                    | Opcode::G_CONSTANT_FOLD_BARRIER
                    | Opcode::G_PHI
            )
    }

    /// Whether an instruction with `opcode` may be a constant that folding can read.
    #[inline]
    pub(crate) fn may_be_constant(opcode: Opcode) -> bool {
        use Opcode as Op;
        matches!(
            opcode,
            Op::G_CONSTANT | Op::G_FCONSTANT | Op::G_IMPLICIT_DEF | Op::G_BUILD_VECTOR | Op::G_SPLAT_VECTOR
        )
    }

    fn folded(&mut self, opcode: Opcode, flags: Flags, results: &[Llt], args: &[Operand]) -> Option<Regs> {
        if !Builder::can_fold(opcode) {
            return None;
        }
        let values = semantics::fold(self.f, &self.machine, opcode, flags, results, args)?;
        let constants = results.iter().zip(&values).enumerate().map(|(index, (&ty, lanes))| {
            let numeric = self.numeric(opcode, index, ty, args);
            self.lanes(ty, numeric, lanes)
        });
        Some(constants.collect())
    }

    /// How to spell result `index` of `opcode`, of type `ty`, once it is a constant.
    pub(crate) fn numeric(&self, opcode: Opcode, index: usize, ty: Llt, args: &[Operand]) -> Numeric {
        let is_float = |reg: Reg| {
            let lane = self.f.def_by(reg, Opcode::G_BUILD_VECTOR).map_or(reg, |vector| self.f.arg(vector, 0));
            self.f.ty(lane) == ty.element() && self.f.def_by(lane, Opcode::G_FCONSTANT).is_some()
        };
        let Slot::Reg(type_index) = opcode.info().def_slot(index) else { return Numeric::Int };
        match opcode.info().kinds[usize::from(type_index)] {
            Kind::Float => Numeric::Float,
            Kind::Any | Kind::Vector if args.iter().filter_map(|arg| arg.reg()).any(is_float) => {
                Numeric::Float
            }
            _ => Numeric::Int,
        }
    }

    fn merged(&mut self, opcode: Opcode, flags: Flags, results: &[Llt], args: &[Operand]) -> Regs {
        let spec = InstSpec::new(opcode, &[], args).flags(flags);
        if results.is_empty() || !Computation::is_repeatable(opcode) || opcode.is_phi() {
            return self.fresh(spec, results).1;
        }
        let block = self.f.block_at(self.position);
        let computation = Computation { opcode, block, results: (results[0], results.len()), args };
        let key = computation.key();
        let fits = |&twin: &Inst| {
            let mut regs = self.f.result_regs(twin).zip(results);
            regs.all(|(reg, &ty)| self.f.ty(reg) == ty && self.f.constraint(reg) == Constraint::None)
        };
        // The instruction at the position is about to be replaced, so it is nobody's twin.
        let twin = self.twins.find(self.f, key, &computation).filter(fits);
        if let Some(twin) = twin.filter(|&twin| self.position != Position::Before(twin)) {
            self.share(twin, flags, self.position);
            return if results.len() == 1 {
                one(self.f.result(twin, 0))
            } else {
                self.f.result_regs(twin).collect()
            };
        }
        let (inst, regs) = self.fresh(spec, results);
        self.twins.remember(key, inst);
        regs
    }

    fn fresh(&mut self, spec: InstSpec<'_>, results: &[Llt]) -> (Inst, Regs) {
        let location = if spec.opcode.has(Traits::CONSTANT) { Text::EMPTY } else { self.location };
        let spec = spec.located(location);
        if let &[ty] = results {
            let reg = self.f.new_reg(ty);
            return (self.f.insert(self.position, InstSpec { results: &[reg.into()], ..spec }), one(reg));
        }
        let (types, mut regs, mut results) = (results, Regs::new(), SmallVec::<[Operand; 2]>::new());
        for &ty in types {
            let reg = self.f.new_reg(ty);
            regs.push(reg);
            results.push(reg.into());
        }
        (self.f.insert(self.position, InstSpec { results: &results, ..spec }), regs)
    }

    /// Makes `twin` stand in for an instruction with `flags` at `position`.
    #[inline]
    fn share(&mut self, twin: Inst, flags: Flags, position: Position) {
        self.f.set_flags(twin, self.f.flags(twin) & flags);
        let home = self.f.block_of(twin);
        if home == self.f.block_at(position) {
            if matches!(position, Position::Before(next) if self.f.precedes(next, twin)) {
                self.f.move_inst(twin, position);
            }
        } else if let Some(entry) = self.f.entry().filter(|&entry| entry != home) {
            let start = self.f.after_phis(entry);
            self.f.move_inst(twin, start);
        }
    }

    /// Whether an instruction with `opcode` can have a twin.
    pub(crate) fn can_merge(opcode: Opcode) -> bool {
        Computation::is_repeatable(opcode)
    }

    /// Replaces `inst`, which [can merge](Self::can_merge), by an instruction that computes the same values. If the
    /// builder has seen none, it remembers `inst` for later ones.
    #[inline(always)]
    pub(crate) fn merge_with_twin(&mut self, inst: Inst) -> bool {
        self.twins.find_or_remember(self.f, inst).is_some_and(|twin| self.merge(inst, twin))
    }

    /// Replaces `inst` by `twin`, unless their results differ in type or constraint.
    #[inline(never)]
    fn merge(&mut self, inst: Inst, twin: Inst) -> bool {
        let describe = |result: &Operand| result.reg().map(|reg| (self.f.ty(reg), self.f.constraint(reg)));
        if self.f.results(twin).iter().zip(self.f.results(inst)).any(|(a, b)| describe(a) != describe(b)) {
            return false;
        }
        self.share(twin, self.f.flags(inst), Position::Before(inst));
        for index in 0..self.f.results(inst).len() {
            self.replace_value(self.f.result(inst, index), self.f.result(twin, index));
        }
        self.erase(inst);
        true
    }

    /// Makes room to remember `count` instructions.
    pub(crate) fn expect_twins(&mut self, count: usize) {
        self.twins.reserve(count);
    }

    /// Makes the users of `old` read `new`. A new register inherits the old one's name.
    pub fn replace_value(&mut self, old: Reg, mut new: Reg) {
        let constraint = self.f.constraint(old);
        if constraint != Constraint::None && constraint != self.f.constraint(new) {
            let copy = self.f.new_reg(self.f.ty(old));
            self.f.set_constraint(copy, constraint);
            self.define(Opcode::COPY, &[copy], &[new.into()]);
            new = copy;
        }
        if self.f.label(new) == RegLabel::Fresh {
            self.f.set_label(new, self.f.label(old));
            self.f.set_label(old, RegLabel::Fresh);
        }
        self.f.replace_uses(old, new);
    }

    /// Erases `inst`, and makes the users of its results read `values`.
    pub fn replace(&mut self, inst: Inst, values: &[Reg]) {
        for (index, &value) in values.iter().enumerate() {
            self.replace_value(self.f.result(inst, index), value);
        }
        self.erase(inst);
    }

    /// Erases `inst`, stepping past it if it is where the builder stands.
    #[inline]
    pub fn erase(&mut self, inst: Inst) {
        if self.position == Position::Before(inst) {
            self.position =
                self.f.next_inst(inst).map_or(Position::End(self.f.block_of(inst)), Position::Before);
        }
        self.f.erase(inst);
    }

    /// A constant of type `ty`, with one entry of `lanes` for each lane or one for all. A lane without
    /// bits is undef.
    pub fn lanes(&mut self, ty: Llt, numeric: Numeric, lanes: &[Option<Bits>]) -> Reg {
        if lanes.iter().all(Option::is_none) {
            return self.undef(ty);
        }
        if let [Some(bits)] = lanes {
            return self.repeated(ty, numeric, bits);
        }
        let scalar = |lane: &Option<Bits>| match lane {
            Some(bits) => self.scalar(ty.element(), numeric, bits),
            None => self.undef(ty.element()),
        };
        let scalars: Regs = lanes.iter().map(scalar).collect();
        self.combine(ty, &scalars)
    }

    /// `bits` in every lane of `ty`.
    pub(crate) fn repeated(&mut self, ty: Llt, numeric: Numeric, bits: &Bits) -> Reg {
        let scalar = self.scalar(ty.element(), numeric, bits);
        self.splat(ty, scalar)
    }

    fn scalar(&mut self, ty: Llt, numeric: Numeric, bits: &Bits) -> Reg {
        debug_assert_eq!(bits.width(), ty.width());
        let literal = self.f.intern_bits(bits);
        let is_float = numeric == Numeric::Float && ty.is_scalar();
        let (opcode, operand) = match is_float.then(|| FloatFormat::of_width(bits.width())).flatten() {
            Some(format) => (Opcode::G_FCONSTANT, Operand::Float(format, literal)),
            None => (Opcode::G_CONSTANT, Operand::Int(literal)),
        };
        self.merged(opcode, Flags::empty(), &[ty], &[operand])[0]
    }

    /// `scalar` in every lane of `ty`; itself if `ty` is no vector.
    pub fn splat(&mut self, ty: Llt, scalar: Reg) -> Reg {
        if !ty.is_vector() && self.f.ty(scalar) == ty {
            return scalar;
        } else if ty.is_scalable() {
            return self.value(Opcode::G_SPLAT_VECTOR, ty, &[scalar.into()]);
        }
        let lanes: Regs = smallvec![scalar; ty.lanes() as usize];
        self.combine(ty, &lanes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn duplicates_merge_with_the_flags_that_they_share() {
        let mut f = Function::new("f");
        let mut b = Builder::new(&mut f, Machine::default());
        let [x, y] = [(); 2].map(|()| Operand::from(b.value(Opcode::G_READCYCLECOUNTER, Llt::S64, &[])));
        let first = b.values(Opcode::G_ADD, Flags::NSW | Flags::NUW, &[Llt::S64], &[x, y])[0];
        let second = b.values(Opcode::G_ADD, Flags::NUW, &[Llt::S64], &[y, x])[0];
        assert_eq!(first, second);
        assert_eq!(b.f.flags(b.f.def(first).unwrap()), Flags::NUW);
        assert_ne!(b.value(Opcode::G_SUB, Llt::S64, &[x, y]), b.value(Opcode::G_SUB, Llt::S64, &[y, x]));
    }

    #[test]
    fn a_constant_may_be_wider_than_any_input() {
        let mut f = Function::new("f");
        let mut b = Builder::new(&mut f, Machine::default());
        let wide = Llt::scalar(2 * Llt::MAX_WIDTH);
        let (two, three) = (b.int(wide, 2), b.int(wide, 3));
        let product = b.binary(Opcode::G_MUL, two, three);
        assert_eq!(f.bits(f.literal(product).unwrap()), Bits::new(wide.width(), 6));
    }

    #[test]
    fn a_constant_shared_between_blocks_moves_to_the_entry() {
        let mut f = Function::new("f");
        let [entry, left, right] = [(); 3].map(|()| f.append_block());
        let mut b = Builder::new(&mut f, Machine::default());
        let [first, second] = [left, right].map(|block| b.at(Position::End(block)).int(Llt::S8, 7));
        assert_eq!(first, second);
        assert_eq!(f.block_of(f.def(first).unwrap()), entry);
    }
}
