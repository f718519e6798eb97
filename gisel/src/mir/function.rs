//! A function: the arenas of instructions, registers and blocks, and the ways to read them.
//!
//! The submodules own the order of instructions, the use lists, editing and the pooled operands.

mod census;
mod edit;
mod layout;
mod pools;
mod prefetch;
mod uses;

use std::ops::Range;

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;

pub(crate) use census::Typing;
pub use edit::{Change, InstSpec};
pub use layout::Position;
pub use uses::Use;

use super::opcode::Typed;
use super::{
    Arity, Block, Flags, Header, Inst, Literal, Llt, MemAccess, Name, Opcode, Operand, Reg, Text, Traits,
    Types,
};

/// Where a virtual register may live.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Constraint {
    /// Anywhere: `_`.
    #[default]
    None,
    /// In a register bank. MIR spells banks and classes alike, so the reader takes a name on a typed
    /// register for a bank, and the target knows better.
    Bank(Name),
    /// In a register class.
    Class(Name),
}

/// What MIR text calls a virtual register.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum RegLabel {
    /// Nothing yet: the printer gives it a free number.
    #[default]
    Fresh,
    /// `%7`.
    Number(u32),
    /// `%sum`.
    Named(Name),
}

/// It is as large as a cache line, and repeats what most questions about a definition end with.
#[derive(Clone, Debug)]
#[repr(align(64))]
struct RegData {
    ty: Llt,
    /// The [`Llt::code`] of `ty`.
    code: u8,
    constraint: Constraint,
    label: RegLabel,
    def: PackedOption<Inst>,
    /// The opcode of `def`, or [`Opcode::NONE`].
    maker: Opcode,
    /// The operand of `def` if that is a `G_CONSTANT` or a `G_FCONSTANT`, or else [`Literal::NONE`].
    literal: Literal,
    uses: uses::UseList,
}

#[derive(Clone, Debug)]
#[repr(align(64))]
struct InstData {
    opcode: Opcode,
    flags: Flags,
    /// The results start here in the pool of operands, and the arguments follow them.
    first: u32,
    defs: u32,
    args: u32,
    first_access: u32,
    accesses: u32,
    memory: Memory,
    debug_location: Text,
    annotations: Text,
    links: layout::Links,
}

const _: () = assert!(size_of::<RegData>() == 64 && size_of::<InstData>() == 64);

/// What an instruction repeats of its memory operands.
#[derive(Clone, Copy, Debug, Default)]
struct Memory {
    /// The [`Llt::code`] of the type of the first; that of no type if there is none.
    code: u8,
    /// Whether there is just one, which is [`MemAccess::is_simple`].
    is_simple: bool,
}

impl Memory {
    #[inline(always)]
    fn of(accesses: &[MemAccess]) -> Memory {
        let Some(first) = accesses.first() else { return Memory::default() };
        // An access of unknown size must not pass for none.
        let code = if first.ty == Llt::UNTYPED { Llt::COMMON.len() as u8 } else { first.ty.code() };
        Memory { code, is_simple: accesses.len() == 1 && first.is_simple() }
    }
}

impl InstData {
    #[inline(always)]
    fn has_effects(&self) -> bool {
        let traits = self.opcode.traits();
        traits.intersects(Traits::STORES | Traits::SIDE_EFFECTS)
            | (traits.contains(Traits::LOADS) & !self.memory.is_simple)
    }

    #[inline]
    fn slots(&self) -> Range<usize> {
        self.first as usize..self.arg_slots().end
    }

    #[inline]
    fn result_slots(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.defs as usize
    }

    #[inline]
    fn arg_slots(&self) -> Range<usize> {
        let start = self.result_slots().end;
        start..start + self.args as usize
    }
}

/// An edge of the control-flow graph.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Successor {
    /// Where it leads.
    pub block: Block,
    /// Its probability out of 2³¹, where one is given.
    pub probability: Option<u32>,
}

/// What a block has beside its instructions.
#[derive(Clone, Debug, Default)]
pub struct BlockInfo {
    /// The `N` in `bb.N`; the printer gives a block without one a free number.
    pub number: Option<u32>,
    /// What follows the number in its label, such as `.entry (align 16)`.
    pub label: Text,
    /// What follows `liveins:`.
    pub live_ins: Text,
    /// Its outgoing edges.
    pub successors: Vec<Successor>,
}

#[derive(Clone, Debug, Default)]
struct BlockData {
    info: BlockInfo,
    first: PackedOption<Inst>,
    last: PackedOption<Inst>,
    previous: PackedOption<Block>,
    next: PackedOption<Block>,
}

/// A machine function in SSA form. Definitions and uses stay up to date through every edit.
///
/// ```
/// use gisel::mir::{Function, InstSpec, Llt, Opcode, Position};
/// let mut f = Function::new("double");
/// let entry = f.append_block();
/// let (x, sum) = (f.new_reg(Llt::S32), f.new_reg(Llt::S32));
/// f.insert(Position::End(entry), InstSpec::new(Opcode::G_IMPLICIT_DEF, &[x.into()], &[]));
/// let add = f.insert(Position::End(entry), InstSpec::new(Opcode::G_ADD, &[sum.into()], &[x.into(), x.into()]));
/// assert_eq!((f.def(sum), f.use_count(x)), (Some(add), 2));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its name, properties, frame and tables.
    pub header: Header,
    insts: PrimaryMap<Inst, InstData>,
    regs: PrimaryMap<Reg, RegData>,
    blocks: PrimaryMap<Block, BlockData>,
    first_block: PackedOption<Block>,
    last_block: PackedOption<Block>,
    operands: Vec<Operand>,
    /// At least one for each of `operands`.
    use_links: Vec<uses::UseLink>,
    /// Whether there has ever been a debug instruction.
    has_debug_uses: bool,
    census: census::Census,
    accesses: Vec<MemAccess>,
    pools: pools::Pools,
    journal: Option<Vec<Change>>,
    history: Option<Vec<Inst>>,
}

impl Function {
    /// A function with no blocks.
    pub fn new(name: impl Into<String>) -> Function {
        Function { header: Header { name: name.into(), ..Header::default() }, ..Function::default() }
    }

    /// Makes room for about `count` more instructions.
    pub fn reserve(&mut self, count: usize) {
        self.insts.reserve(count);
        self.regs.reserve(count);
        self.operands.reserve(4 * count);
        self.use_links.reserve(4 * count);
        self.accesses.reserve(count / 4);
    }

    /// One more than the highest instruction index, for sizing side tables.
    #[inline]
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// The instructions that were inserted since [`Self::inst_capacity`] gave `capacity`, and that are still there.
    #[inline]
    pub fn insts_since(&self, capacity: usize) -> impl Iterator<Item = Inst> {
        (capacity as u32..self.insts.len() as u32).map(Inst::from_u32).filter(|&inst| self.is_live(inst))
    }

    /// Every register that was ever made, in that order.
    #[inline]
    pub fn regs(&self) -> impl ExactSizeIterator<Item = Reg> + use<> {
        self.regs.keys()
    }

    /// One more than the highest block index, for sizing side tables.
    #[inline]
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// A register of type `ty`, with no definition yet.
    #[inline]
    pub fn new_reg(&mut self, ty: Llt) -> Reg {
        self.regs.push(RegData {
            ty,
            code: ty.code(),
            literal: Literal::NONE,
            constraint: Constraint::None,
            label: RegLabel::Fresh,
            def: None.into(),
            maker: Opcode::NONE,
            uses: uses::UseList::EMPTY,
        })
    }

    /// The type of `reg`.
    #[inline]
    pub fn ty(&self, reg: Reg) -> Llt {
        self.regs[reg].ty
    }

    /// The [`Llt::code`] of the type of `reg`.
    #[inline]
    pub(crate) fn type_code(&self, reg: Reg) -> usize {
        usize::from(self.regs[reg].code % 8)
    }

    /// Gives `reg` another type.
    #[inline]
    pub fn set_ty(&mut self, reg: Reg, ty: Llt) {
        let data = &mut self.regs[reg];
        (data.ty, data.code) = (ty, ty.code());
    }

    /// The bank or class of `reg`.
    #[inline]
    pub fn constraint(&self, reg: Reg) -> Constraint {
        self.regs[reg].constraint
    }

    /// Gives `reg` a bank or class.
    #[inline]
    pub fn set_constraint(&mut self, reg: Reg, constraint: Constraint) {
        self.regs[reg].constraint = constraint;
    }

    /// What MIR text calls `reg`.
    #[inline]
    pub fn label(&self, reg: Reg) -> RegLabel {
        self.regs[reg].label
    }

    /// Sets what MIR text calls `reg`.
    #[inline]
    pub fn set_label(&mut self, reg: Reg, label: RegLabel) {
        self.regs[reg].label = label;
    }

    /// The instruction that defines `reg`: the last one inserted, while a rewrite leaves two.
    #[inline]
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        self.regs[reg].def.expand()
    }

    /// The instruction that defines `reg`, if it has `opcode`.
    #[inline]
    pub fn def_by(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        let data = &self.regs[reg];
        if data.maker == opcode { data.def.expand() } else { None }
    }

    /// The opcode of the instruction that defines `reg`.
    #[inline]
    pub fn def_opcode(&self, reg: Reg) -> Option<Opcode> {
        Some(self.maker(reg)).filter(|&opcode| opcode != Opcode::NONE)
    }

    /// The same, or an opcode that no instruction has.
    #[doc(hidden)]
    #[inline]
    pub fn maker(&self, reg: Reg) -> Opcode {
        self.regs[reg].maker
    }

    /// The arguments of the instruction that defines `reg`; none without one.
    #[inline]
    pub fn def_args(&self, reg: Reg) -> &[Operand] {
        self.insts
            .get(self.regs[reg].def.expand().unwrap_or(Inst::NONE))
            .map_or(&[], |data| &self.operands[data.arg_slots()])
    }

    /// The opcode of `inst`.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst].opcode
    }

    /// The flags of `inst`.
    #[inline]
    pub fn flags(&self, inst: Inst) -> Flags {
        self.insts[inst].flags
    }

    /// The results of `inst`, then its arguments.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts[inst].slots()]
    }

    /// Operand `index`, counting results first. `inst` must have that many.
    #[inline]
    pub(crate) fn operand(&self, inst: Inst, index: usize) -> &Operand {
        debug_assert!(index < self.operands(inst).len());
        &self.operands[self.insts[inst].first as usize + index]
    }

    /// The operands before the `=`.
    #[inline]
    pub fn results(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts[inst].result_slots()]
    }

    /// How many those are.
    #[inline]
    pub(crate) fn result_count(&self, inst: Inst) -> usize {
        self.insts[inst].defs as usize
    }

    /// The operands after the opcode.
    #[inline]
    pub fn args(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts[inst].arg_slots()]
    }

    /// The virtual registers among the results.
    #[inline]
    pub fn result_regs(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Reg> {
        self.results(inst).iter().filter_map(|operand| operand.reg())
    }

    /// The virtual registers among the arguments.
    #[inline]
    pub fn arg_regs(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Reg> {
        self.args(inst).iter().filter_map(|operand| operand.reg())
    }

    /// Result `index`.
    ///
    /// # Panics
    /// Unless it is a virtual register, as the verifier ensures where the opcode table says so.
    #[inline]
    #[track_caller]
    pub fn result(&self, inst: Inst, index: usize) -> Reg {
        self.results(inst)[index].reg().expect("the result is a virtual register")
    }

    /// Argument `index`.
    ///
    /// # Panics
    /// Unless it is a virtual register, as the verifier ensures where the opcode table says so.
    #[inline]
    #[track_caller]
    pub fn arg(&self, inst: Inst, index: usize) -> Reg {
        self.args(inst)[index].reg().expect("the argument is a virtual register")
    }

    /// The memory operands of `inst`.
    #[inline]
    pub fn accesses(&self, inst: Inst) -> &[MemAccess] {
        let data = &self.insts[inst];
        &self.accesses[data.first_access as usize..data.first_access as usize + data.accesses as usize]
    }

    /// The size of the one memory operand of `inst`, unless that is volatile, atomic or of unknown size.
    #[inline]
    pub(crate) fn simple_bytes(&self, inst: Inst) -> Option<u32> {
        const BYTES: [u32; 8] = {
            let (mut bytes, mut code) = ([0; 8], 0);
            while code < Llt::COMMON.len() {
                bytes[code] = Llt::COMMON[code].size().div_ceil(8);
                code += 1;
            }
            bytes
        };
        let memory = self.insts[inst].memory;
        match BYTES[usize::from(memory.code % 8)] {
            _ if !memory.is_simple => None,
            0 => self
                .accesses(inst)
                .first()
                .filter(|a| !a.ty.is_scalable())
                .map(MemAccess::bytes)
                .filter(|&n| n > 0),
            bytes => Some(bytes),
        }
    }

    /// What follows `debug-location`.
    #[inline]
    pub fn debug_location(&self, inst: Inst) -> Text {
        self.insts[inst].debug_location
    }

    /// The other items after the operands, such as `pcsections !3`.
    #[inline]
    pub fn annotations(&self, inst: Inst) -> Text {
        self.insts[inst].annotations
    }

    /// The type at each of the opcode's type indices.
    #[inline]
    pub fn types(&self, inst: Inst) -> Types {
        let (data, [first, second, third]) = (&self.insts[inst], self.opcode(inst).summary().typed);
        let (operands, defs) = (&self.operands[data.slots()], data.defs as usize);
        let ty =
            |typed: Typed| match operands.get(usize::from(typed.index) + usize::from(typed.is_arg) * defs) {
                Some(&Operand::Reg(reg, _)) if typed.index != Typed::NOWHERE.index => self.ty(reg),
                _ => Llt::UNTYPED,
            };
        [ty(first), ty(second), ty(third)]
    }

    /// The number of repeated operands, as [`Opcode::check_types`] takes it.
    pub fn pieces(&self, inst: Inst) -> usize {
        if self.opcode(inst).info().arity == Arity::RepeatDefs {
            self.results(inst).len()
        } else {
            self.args(inst).len()
        }
    }

    /// The intrinsic that `inst` calls.
    #[inline]
    pub(crate) fn intrinsic(&self, inst: Inst) -> Option<super::Name> {
        match *self.args(inst) {
            [Operand::Intrinsic(name), ..] => Some(name),
            _ => None,
        }
    }

    /// Whether `inst` may change memory or other state, or is ordered against something that does.
    /// No memory access moves across such an instruction.
    #[inline]
    pub fn has_effects(&self, inst: Inst) -> bool {
        self.insts[inst].has_effects()
    }

    /// Whether `inst` can be erased: it has results, nothing uses them, and it does nothing else.
    #[inline(always)]
    pub fn is_dead(&self, inst: Inst) -> bool {
        let data = &self.insts[inst];
        data.defs > 0
            && self.is_unused(&self.operands[data.first as usize])
            && !data.has_effects()
            && (data.defs == 1 || self.are_results_unused(inst))
    }

    #[inline(always)]
    fn is_unused(&self, result: &Operand) -> bool {
        matches!(*result, Operand::Reg(reg, _) if self.use_count(reg) == 0)
    }

    #[cold]
    fn are_results_unused(&self, inst: Inst) -> bool {
        self.results(inst).iter().all(|result| self.is_unused(result))
    }

    /// The number, label and edges of `block`.
    #[inline]
    pub fn block(&self, block: Block) -> &BlockInfo {
        &self.blocks[block].info
    }

    /// The number, label and edges of `block`, to change.
    #[inline]
    pub fn block_mut(&mut self, block: Block) -> &mut BlockInfo {
        &mut self.blocks[block].info
    }

    /// The blocks that control can reach from `block` in one step.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator {
        self.block(block).successors.iter().map(|successor| successor.block)
    }
}
