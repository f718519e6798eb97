//! Use lists, threaded through the operand pool. Debug instructions have lists of their own, so they
//! never count as users.

use std::hint::select_unpredictable;
use std::iter::successors;

use super::{Change, Function, RegData};
use crate::mir::{Inst, Literal, Opcode, Operand, Reg, RegFlags, Traits};

const END: u32 = u32::MAX;
/// How many links are made ahead of their operands.
const SPARE_LINKS: usize = 64;

/// The heads of a register's lists: real uses, then debug uses.
#[derive(Clone, Debug)]
pub(super) struct UseList {
    heads: [u32; 2],
    count: u32,
}

impl UseList {
    pub(super) const EMPTY: UseList = UseList { heads: [END; 2], count: 0 };

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }
}

/// An operand's owner, and its neighbours in its register's list.
#[derive(Clone, Copy, Debug)]
pub(super) struct UseLink {
    inst: Inst,
    previous: u32,
    next: u32,
}

impl UseLink {
    pub(super) const UNUSED: UseLink = UseLink { inst: Inst::NONE, previous: END, next: END };
}

/// One place where a register is read.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Use {
    /// The reader.
    pub inst: Inst,
    /// Which of its arguments it is.
    pub index: usize,
}

impl Function {
    /// How many arguments read `reg`.
    #[inline]
    pub fn use_count(&self, reg: Reg) -> u32 {
        self.regs[reg].uses.count
    }

    /// Whether exactly one argument reads `reg`.
    #[inline]
    pub fn has_one_use(&self, reg: Reg) -> bool {
        self.use_count(reg) == 1
    }

    /// The arguments that read `reg`, newest first.
    #[inline]
    pub fn uses(&self, reg: Reg) -> impl Iterator<Item = Use> {
        self.use_slots(reg).map(|slot| {
            let inst = self.use_links[slot].inst;
            Use { inst, index: slot - self.insts[inst].arg_slots().start }
        })
    }

    /// The instructions that read `reg`, once for each argument.
    #[inline]
    pub fn users(&self, reg: Reg) -> impl Iterator<Item = Inst> {
        self.use_slots(reg).map(|slot| self.use_links[slot].inst)
    }

    #[inline]
    fn use_slots(&self, reg: Reg) -> impl Iterator<Item = usize> {
        let slot = |link: u32| (link != END).then_some(link as usize);
        successors(slot(self.regs[reg].uses.heads[0]), move |&at| slot(self.use_links[at].next))
    }

    /// Makes every reader of `old` read `new`.
    pub fn replace_uses(&mut self, old: Reg, new: Reg) {
        if old != new {
            for debug in [false, true].into_iter().take(1 + usize::from(self.has_debug_uses)) {
                self.rewrite_uses(old, debug, |operand| match operand {
                    Operand::Reg(_, mut mode) => {
                        mode.flags.remove(RegFlags::KILLED);
                        Operand::Reg(new, mode)
                    }
                    other => other,
                });
            }
            self.record(Change::LostUse(old));
        }
    }

    /// Tells debug instructions that the registers which lost their definition have no value.
    pub fn drop_dangling_debug_uses(&mut self) {
        if !self.has_debug_uses {
            return;
        }
        for reg in self.regs() {
            if self.regs[reg].uses.heads[1] != END && self.def(reg).is_none() {
                self.rewrite_uses(reg, true, |_| Operand::no_reg());
            }
        }
    }

    fn rewrite_uses(&mut self, reg: Reg, debug: bool, rewrite: impl Fn(Operand) -> Operand) {
        loop {
            let slot = self.regs[reg].uses.heads[usize::from(debug)];
            if slot == END {
                return;
            }
            self.unlink_use(reg, slot, debug);
            let (inst, operand) = (self.use_links[slot as usize].inst, rewrite(self.operands[slot as usize]));
            self.operands[slot as usize] = operand;
            if let Some(new) = operand.reg() {
                self.link_use(inst, new, slot, debug);
            }
            if !debug {
                self.record(Change::Modified(inst));
            }
        }
    }

    /// Appends the operands of `inst` to the pool.
    #[inline(always)]
    pub(super) fn add_operands(&mut self, inst: Inst, opcode: Opcode, results: &[Operand], args: &[Operand]) {
        for &result in results {
            self.operands.push(result);
            self.attach(inst, opcode, 0, result, true);
        }
        let first = self.operands.len() as u32;
        self.operands.extend_from_slice(args);
        if self.use_links.len() < self.operands.len() {
            self.use_links.resize(self.operands.len() + SPARE_LINKS, UseLink::UNUSED);
        }
        for (slot, &arg) in (first..).zip(args) {
            self.attach(inst, opcode, slot, arg, false);
        }
        self.note(inst, opcode);
    }

    /// Takes the operands of `inst` out of their lists, and shows `lost` each register that loses a real use.
    #[inline(always)]
    pub(super) fn detach_operands_with(&mut self, inst: Inst, mut lost: impl FnMut(&RegData)) {
        let data = &self.insts[inst];
        let (opcode, results, args) = (data.opcode, data.result_slots(), data.arg_slots());
        for slot in results {
            self.detach(inst, opcode, slot as u32, true, &mut lost);
        }
        for slot in args {
            self.detach(inst, opcode, slot as u32, false, &mut lost);
        }
    }

    /// Enters `operand`, which is at `slot` and belongs to `inst`, as its register's definition or as a use.
    #[inline(always)]
    pub(super) fn attach(
        &mut self,
        inst: Inst,
        opcode: Opcode,
        slot: u32,
        operand: Operand,
        is_result: bool,
    ) {
        let Operand::Reg(reg, mode) = operand else { return };
        if is_result || mode.flags.contains(RegFlags::DEF) {
            let data = &mut self.regs[reg];
            (data.def, data.maker, data.literal) = (inst.into(), opcode, Literal::NONE);
        } else if opcode.has(Traits::DEBUG) {
            self.has_debug_uses = true;
            self.link_use(inst, reg, slot, true);
        } else {
            self.link_use(inst, reg, slot, false);
        }
    }

    /// Undoes [`Self::attach`].
    #[inline(always)]
    pub(super) fn detach(
        &mut self,
        inst: Inst,
        opcode: Opcode,
        slot: u32,
        is_result: bool,
        lost: &mut impl FnMut(&RegData),
    ) {
        let Operand::Reg(reg, mode) = self.operands[slot as usize] else { return };
        if is_result || mode.flags.contains(RegFlags::DEF) {
            let data = &mut self.regs[reg];
            if data.def == inst.into() {
                (data.def, data.maker, data.literal) = (None.into(), Opcode::NONE, Literal::NONE);
            }
        } else if opcode.has(Traits::DEBUG) {
            self.unlink_use(reg, slot, true);
        } else {
            lost(self.unlink_use(reg, slot, false));
            self.record(Change::LostUse(reg));
        }
    }

    #[inline(always)]
    fn link_use(&mut self, inst: Inst, reg: Reg, slot: u32, debug: bool) {
        let (list, links) = (&mut self.regs[reg].uses, &mut self.use_links[..]);
        list.count += u32::from(!debug);
        let next = std::mem::replace(&mut list.heads[usize::from(debug)], slot);
        // Without a neighbour, the link takes the write itself.
        links[select_unpredictable(next == END, slot, next) as usize].previous = slot;
        links[slot as usize] = UseLink { inst, previous: END, next };
    }

    #[inline(always)]
    fn unlink_use(&mut self, reg: Reg, slot: u32, debug: bool) -> &RegData {
        let (data, links) = (&mut self.regs[reg], &mut self.use_links[..]);
        let UseLink { previous, next, .. } = links[slot as usize];
        data.uses.count -= u32::from(!debug);
        let head = &mut data.uses.heads[usize::from(debug)];
        *head = select_unpredictable(previous == END, next, *head);
        links[select_unpredictable(previous == END, slot, previous) as usize].next = next;
        links[select_unpredictable(next == END, slot, next) as usize].previous = previous;
        data
    }
}
