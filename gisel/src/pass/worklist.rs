//! The instructions that the combiner has yet to look at.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;

use crate::mir::Inst;

/// A sweep through a list of instructions, interrupted by those that a rewrite has touched.
///
/// Each waiting instruction has a *radius*: how many users away a pattern may be rooted and still see what
/// changed in it. A change spreads that far and no further.
pub(super) struct Worklist {
    sweep: std::vec::IntoIter<Inst>,
    touched: VecDeque<Inst>,
    /// For each instruction, 0 unless it waits, and then its radius plus 1.
    waiting: Vec<u8>,
}

impl Worklist {
    pub(super) fn new(sweep: Vec<Inst>, radius: u8, capacity: usize) -> Worklist {
        let mut waiting = vec![0; capacity];
        sweep.iter().for_each(|inst| waiting[inst.index()] = radius + 1);
        Worklist { sweep: sweep.into_iter(), touched: VecDeque::new(), waiting }
    }

    #[inline]
    pub(super) fn push(&mut self, inst: Inst, radius: u8) {
        if inst.index() >= self.waiting.len() {
            self.waiting.resize(2 * inst.index() + 1, 0);
        }
        let state = &mut self.waiting[inst.index()];
        if *state == 0 {
            self.touched.push_back(inst);
        }
        *state = (*state).max(radius + 1);
    }

    /// The next instruction, with its radius.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Inst, u8)> {
        let inst = self.touched.pop_front().or_else(|| self.sweep.next())?;
        Some((inst, std::mem::take(&mut self.waiting[inst.index()]).saturating_sub(1)))
    }
}
