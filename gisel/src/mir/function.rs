//! A function: the arenas of instructions, registers and blocks, and the ways to read them.
//!
//! The submodules own the order of instructions, the use lists, editing and the pooled operands.

mod edit;
mod layout;
mod pools;
mod uses;

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;

pub use edit::{Change, InstSpec};
pub use layout::Position;
pub use uses::Use;

use super::{
    Arity, Block, Flags, Header, Inst, Llt, MAX_TYPES, MemAccess, Name, Opcode, Operand, Reg, Slot, Text,
    Traits, Types,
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

#[derive(Clone, Debug)]
struct RegData {
    ty: Llt,
    constraint: Constraint,
    label: RegLabel,
    def: PackedOption<Inst>,
    uses: uses::UseList,
}

#[derive(Clone, Debug)]
struct InstData {
    opcode: Opcode,
    flags: Flags,
    /// The operands are `first..first + count` in the pool, results first.
    first: u32,
    count: u32,
    defs: u32,
    first_access: u32,
    accesses: u32,
    debug_location: Text,
    annotations: Text,
    links: layout::Links,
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
    /// One for each of `operands`.
    use_links: Vec<uses::UseLink>,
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
        self.operands.reserve(3 * count);
        self.use_links.reserve(3 * count);
    }

    /// One more than the highest instruction index, for sizing side tables.
    #[inline]
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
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
            constraint: Constraint::None,
            label: RegLabel::Fresh,
            def: None.into(),
            uses: uses::UseList::EMPTY,
        })
    }

    /// The type of `reg`.
    #[inline]
    pub fn ty(&self, reg: Reg) -> Llt {
        self.regs[reg].ty
    }

    /// Gives `reg` another type.
    #[inline]
    pub fn set_ty(&mut self, reg: Reg, ty: Llt) {
        self.regs[reg].ty = ty;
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
        self.def(reg).filter(|&def| self.opcode(def) == opcode)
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
        let data = &self.insts[inst];
        &self.operands[data.first as usize..][..data.count as usize]
    }

    /// The operands before the `=`.
    #[inline]
    pub fn results(&self, inst: Inst) -> &[Operand] {
        let data = &self.insts[inst];
        &self.operands[data.first as usize..][..data.defs as usize]
    }

    /// The operands after the opcode.
    #[inline]
    pub fn args(&self, inst: Inst) -> &[Operand] {
        let data = &self.insts[inst];
        &self.operands[(data.first + data.defs) as usize..(data.first + data.count) as usize]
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
        &self.accesses[data.first_access as usize..][..data.accesses as usize]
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
        let info = self.opcode(inst).info();
        let mut types = [Llt::UNTYPED; MAX_TYPES];
        let results = info.defs.iter().zip(self.results(inst));
        for (slot, operand) in results.chain(info.uses.iter().zip(self.args(inst))) {
            if let (&Slot::Reg(index), &Operand::Reg(reg, _)) = (slot, operand) {
                types[usize::from(index)] = self.ty(reg);
            }
        }
        types
    }

    /// The number of repeated operands, as [`Opcode::check_types`] takes it.
    pub fn pieces(&self, inst: Inst) -> usize {
        if self.opcode(inst).info().arity == Arity::RepeatDefs {
            self.results(inst).len()
        } else {
            self.args(inst).len()
        }
    }

    /// Whether `inst` may change memory or other state, or is ordered against something that does.
    /// No memory access moves across such an instruction.
    #[inline]
    pub fn has_effects(&self, inst: Inst) -> bool {
        let traits = self.opcode(inst).info().traits;
        traits.intersects(Traits::STORES | Traits::SIDE_EFFECTS)
            || traits.contains(Traits::LOADS)
                && !matches!(self.accesses(inst), [access] if access.is_simple())
    }

    /// Whether `inst` can be erased: it has results, nothing uses them, and it does nothing else.
    #[inline]
    pub fn is_dead(&self, inst: Inst) -> bool {
        let results = self.results(inst);
        !results.is_empty()
            && results.iter().all(|result| result.reg().is_some_and(|reg| self.use_count(reg) == 0))
            && !self.has_effects(inst)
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
