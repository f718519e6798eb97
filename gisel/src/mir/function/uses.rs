//! Use lists, threaded through the operand pool. Debug instructions have lists of their own, so they
//! never count as users.

use std::hint::select_unpredictable;
use std::iter::successors;

use cranelift_entity::EntityRef;

use super::{Change, Function, RegData};
use crate::mir::{Inst, Literal, Opcode, Operand, Reg, RegFlags, Traits};

const END: u32 = u32::MAX;
/// How many links are made ahead of their operands.
const SPARE_LINKS: usize = 128;

/// The heads of a register's lists: real uses, then debug uses.
#[derive(Clone, Debug)]
pub(super) struct UseList {
    heads: [u32; 2],
    count: u32,
}

impl UseList {
    pub(super) const EMPTY: UseList = UseList { heads: [END; 2], count: 0 };
}

/// An operand's owner, and its neighbours in its register's list.
#[derive(Clone, Copy, Debug)]
pub(super) struct UseLink {
    pub(super) inst: Inst,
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
        if old == new {
            return;
        }
        self.move_uses(old, new, false);
        if self.has_debug_uses {
            self.move_uses(old, new, true);
        }
        self.record(Change::LostUse(old));
    }

    #[inline(always)]
    fn move_uses(&mut self, old: Reg, new: Reg, debug: bool) {
        let list = &mut self.regs[old].uses;
        let mut slot = std::mem::replace(&mut list.heads[usize::from(debug)], END);
        list.count *= u32::from(debug);
        while slot != END {
            let UseLink { inst, next, .. } = self.use_links[slot as usize];
            if let Operand::Reg(reg, mode) = &mut self.operands[slot as usize] {
                *reg = new;
                mode.flags.remove(RegFlags::KILLED);
            }
            self.lists().0.link(inst, new, slot, debug);
            if !debug {
                self.record(Change::Modified(inst));
            }
            slot = next;
        }
    }

    /// Tells debug instructions that the registers which lost their definition have no value.
    pub fn drop_dangling_debug_uses(&mut self) {
        if !self.has_debug_uses {
            return;
        }
        for data in self.regs.values_mut().filter(|data| data.def.is_none()) {
            let mut slot = std::mem::replace(&mut data.uses.heads[1], END);
            while slot != END {
                self.operands[slot as usize] = Operand::no_reg();
                slot = self.use_links[slot as usize].next;
            }
        }
    }

    #[inline(always)]
    pub(super) fn lists(&mut self) -> (Lists<'_>, &[Operand], &mut Option<Vec<Change>>) {
        let lists = Lists { regs: self.regs.values_mut().into_slice(), links: &mut self.use_links };
        (lists, &self.operands, &mut self.journal)
    }

    /// Appends the operands of `inst` to the pool.
    #[inline(always)]
    pub(super) fn add_operands(&mut self, inst: Inst, opcode: Opcode, results: &[Operand], args: &[Operand]) {
        for result in results {
            self.operands.extend_from_slice(std::slice::from_ref(result));
            if let Operand::Reg(reg, _) = *result {
                self.regs[reg].define(inst, opcode);
            }
        }
        let (first, debug) = (self.operands.len() as u32, opcode.has(Traits::DEBUG));
        self.operands.extend_from_slice(args);
        if self.use_links.len() < self.operands.len() {
            self.add_links();
        }
        if debug {
            self.attach_debug_args(inst, opcode, first, args);
        } else {
            let mut lists = self.lists().0;
            for (slot, arg) in (first..).zip(args) {
                lists.attach(inst, opcode, slot, arg, false);
            }
        }
        self.note(inst, opcode);
    }

    #[inline(never)]
    fn attach_debug_args(&mut self, inst: Inst, opcode: Opcode, first: u32, args: &[Operand]) {
        self.has_debug_uses = true;
        for (slot, arg) in (first..).zip(args) {
            self.lists().0.attach(inst, opcode, slot, arg, true);
        }
    }

    #[cold]
    fn add_links(&mut self) {
        while self.use_links.len() < self.operands.len() {
            self.use_links.extend_from_slice(&[UseLink::UNUSED; SPARE_LINKS]);
        }
    }

    /// Takes the operands of `inst` out of their lists.
    pub(super) fn detach_operands(&mut self, inst: Inst) {
        let data = &self.insts[inst];
        let (debug, slots, first_arg) =
            (data.opcode.has(Traits::DEBUG), data.slots(), data.first + data.defs);
        let (mut lists, operands, journal) = self.lists();
        for (slot, operand) in (slots.start as u32..).zip(&operands[slots]) {
            if let Some((reg, _)) = lists.detach(inst, slot, operand, slot < first_arg, debug)
                && let Some(journal) = journal
            {
                journal.push(Change::LostUse(reg));
            }
        }
    }

    /// The same for an instruction that is not for debugging, with no word to the journal. Adds to `orphans` each
    /// generic instruction that defines an argument which now has no use.
    #[inline(always)]
    pub(super) fn detach_operands_into(&mut self, inst: Inst, orphans: &mut Vec<Inst>) {
        let (slots, first_arg) = (self.insts[inst].slots(), self.insts[inst].arg_slots().start as u32);
        let (mut lists, operands, _) = self.lists();
        for (slot, operand) in (slots.start as u32..).zip(&operands[slots]) {
            if let Some((_, data)) = lists.detach(inst, slot, operand, slot < first_arg, false)
                && data.uses.count == 0
                && data.maker.is_generic()
                && let Some(def) = data.def.expand()
            {
                orphans.push(def);
            }
        }
    }
}

impl RegData {
    #[inline(always)]
    pub(super) fn define(&mut self, inst: Inst, opcode: Opcode) {
        (self.def, self.maker, self.literal) = (inst.into(), opcode, Literal::NONE);
    }
}

/// What use lists are made of. As slices, they stay in machine registers through a loop that writes to them.
pub(super) struct Lists<'f> {
    regs: &'f mut [RegData],
    links: &'f mut [UseLink],
}

impl Lists<'_> {
    /// Enters `arg`, which is at `slot` and belongs to `inst`, as a use or as its register's definition.
    #[inline(always)]
    pub(super) fn attach(&mut self, inst: Inst, opcode: Opcode, slot: u32, arg: &Operand, debug: bool) {
        match *arg {
            Operand::Reg(reg, mode) if mode.flags.contains(RegFlags::DEF) => {
                self.regs[reg.index()].define(inst, opcode)
            }
            Operand::Reg(reg, _) => self.link(inst, reg, slot, debug),
            _ => {}
        }
    }

    /// Undoes that, or the entering of a result. Returns the register if it has lost a real use.
    #[inline(always)]
    pub(super) fn detach(
        &mut self,
        inst: Inst,
        slot: u32,
        operand: &Operand,
        is_result: bool,
        debug: bool,
    ) -> Option<(Reg, &RegData)> {
        let Operand::Reg(reg, mode) = *operand else { return None };
        let (data, links) = (&mut self.regs[reg.index()], &mut *self.links);
        if is_result || mode.flags.contains(RegFlags::DEF) {
            if data.def == inst.into() {
                (data.def, data.maker, data.literal) = (None.into(), Opcode::NONE, Literal::NONE);
            }
            return None;
        }
        let UseLink { previous, next, .. } = links[slot as usize];
        data.uses.count -= u32::from(!debug);
        let head = &mut data.uses.heads[usize::from(debug)];
        *head = select_unpredictable(previous == END, next, *head);
        links[select_unpredictable(previous == END, slot, previous) as usize].next = next;
        links[select_unpredictable(next == END, slot, next) as usize].previous = previous;
        (!debug).then_some((reg, data))
    }

    #[inline(always)]
    fn link(&mut self, inst: Inst, reg: Reg, slot: u32, debug: bool) {
        let list = &mut self.regs[reg.index()].uses;
        list.count += u32::from(!debug);
        let next = std::mem::replace(&mut list.heads[usize::from(debug)], slot);
        // Without a neighbour, the link takes the write itself.
        self.links[select_unpredictable(next == END, slot, next) as usize].previous = slot;
        self.links[slot as usize] = UseLink { inst, previous: END, next };
    }
}
