//! Checking that a pattern's instructions read nothing before it is set.
//!
//! Loading can't tell: a matcher that reads the value which it is given is right for a branch on that value, and wrong
//! for the instruction that defines it. Patterns that a build script has compiled are taken on trust, for speed.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Refusal, Selector};
use crate::mir::{Inst, Operand, Reg, RegFlags};
use crate::rule::selection::Units;

/// How far selection had come before a pattern was sought. A constant is made in the midst of its reader's pattern.
#[derive(Clone, Copy)]
pub(super) struct Start {
    first_inst: usize,
    first_pattern: usize,
}

impl Selector<'_> {
    #[inline(always)]
    pub(super) fn start(&self) -> Start {
        Start { first_inst: self.f.inst_capacity(), first_pattern: self.unaudited.len() }
    }

    /// Checks the instructions since `start`, which are to define `results` in place of `matched`.
    #[inline(always)]
    pub(super) fn audit(&mut self, start: Start, matched: Inst, results: &[Reg]) -> Result<(), Refusal> {
        if self.unaudited.len() == start.first_pattern {
            Ok(())
        } else {
            self.audit_now(start, matched, results)
        }
    }

    #[cold]
    fn audit_now(&mut self, start: Start, matched: Inst, results: &[Reg]) -> Result<(), Refusal> {
        let (book, problem) = (self.matcher.book(), self.unset_read(matched, start.first_inst, results));
        let patterns = self.unaudited.drain(start.first_pattern..).map(|id| book.entry(id));
        let Some(problem) = problem else { return Ok(()) };
        let names: Vec<_> = patterns.map(|pattern| format!("`{}`", pattern.title())).collect();
        self.report();
        Err(Refusal::of_faulty_rule(format!("the pattern {} {problem}", names.join(" with "))))
    }

    fn unset_read(&self, matched: Inst, first: usize, results: &[Reg]) -> Option<String> {
        let f = &*self.f;
        let circular = || Some("reads the value that it is to compute".to_owned());
        if results.iter().any(|&reg| f.def(reg) == Some(matched) && f.use_count(reg) > 0) {
            return circular();
        }
        let mut waiting: SmallVec<[Inst; 8]> = self.emitted().filter(|inst| inst.index() >= first).collect();
        let mut written = Units::empty();
        while let Some(&inst) = waiting.last() {
            let mut makers = f.arg_regs(inst).filter_map(|reg| f.def(reg));
            if makers.any(|maker| maker == matched || waiting.contains(&maker)) {
                return circular();
            }
            for operand in f.args(inst) {
                if let Operand::Phys(name, mode) = *operand
                    && !mode.flags.intersects(RegFlags::DEF | RegFlags::UNDEF)
                    && !written.contains(self.physical.units(name))
                {
                    return Some(format!("has `{}` read `${name}` without setting it", f.opcode(inst)));
                }
            }
            let effects = self.physical.effects(f, inst);
            // LLVM carries only the condition into the blocks that it makes.
            if self.set.splitting.contains(&f.opcode(inst)) {
                written &= effects.reads;
            }
            written |= effects.writes;
            waiting.pop();
        }
        None
    }
}
