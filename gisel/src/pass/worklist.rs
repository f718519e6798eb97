//! The instructions that the combiner has yet to look at.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;

use crate::mir::Inst;

/// Why an instruction waits. A greater reason includes the lesser ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reason(u8);

impl Reason {
    const NONE: Reason = Reason(0);
    /// What its users need of it may have changed.
    pub(super) const DEMAND: Reason = Reason(1);

    /// It or its operands may have changed. The `radius` is how many users away a pattern may be rooted and still
    /// see that. A change spreads that far and no further.
    #[inline]
    pub(super) const fn change(radius: u8) -> Reason {
        Reason(radius + 2)
    }

    /// The reason for a user that can see it, if there is one.
    #[inline]
    pub(super) fn for_users(self) -> Option<Reason> {
        (self > Reason::change(0)).then(|| Reason(self.0 - 1))
    }
}

/// A sweep through a list of instructions, interrupted by those that a rewrite has touched.
pub(super) struct Worklist {
    sweep: std::vec::IntoIter<Inst>,
    touched: VecDeque<Inst>,
    /// By instruction.
    reasons: Vec<Reason>,
}

impl Worklist {
    pub(super) fn new(sweep: Vec<Inst>, reason: Reason, capacity: usize) -> Worklist {
        let mut reasons = vec![Reason::NONE; capacity + capacity / 2];
        sweep.iter().for_each(|inst| reasons[inst.index()] = reason);
        Worklist { sweep: sweep.into_iter(), touched: VecDeque::with_capacity(32), reasons }
    }

    #[inline]
    pub(super) fn push(&mut self, inst: Inst, reason: Reason) {
        if inst.index() >= self.reasons.len() {
            self.reasons.resize(2 * inst.index() + 1, Reason::NONE);
        }
        let state = &mut self.reasons[inst.index()];
        if *state == Reason::NONE {
            self.touched.push_back(inst);
        }
        *state = (*state).max(reason);
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Inst, Reason)> {
        loop {
            let inst = self.touched.pop_front().or_else(|| self.sweep.next())?;
            // A sweep may name an instruction twice.
            match std::mem::replace(&mut self.reasons[inst.index()], Reason::NONE) {
                Reason::NONE => {}
                reason => return Some((inst, reason)),
            }
        }
    }
}
