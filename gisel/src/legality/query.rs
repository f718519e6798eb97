//! Queries against a table for one CPU.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::action::Step;
use super::condition::Condition;
use super::sets::Scope;
use super::{Action, EntryId, Table};
use crate::mir::{Features, Function, Inst, Llt, Machine, Opcode, Types, Typing};

/// The memo has `1 << MEMO_BITS` slots. A large program asks a few hundred different questions.
const MEMO_BITS: u32 = 11;
/// How many slots an answer may be away from its hash.
const PROBES: usize = 8;

/// What the table says of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Decision {
    /// What to do.
    pub action: Action,
    /// The row that says so, unless none matched or the opcode is not generic.
    pub entry: Option<EntryId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Question {
    opcode: Opcode,
    types: Types,
    memory: Llt,
}

impl Question {
    #[inline(always)]
    fn about(f: &Function, inst: Inst) -> Question {
        let types = f.types(inst);
        let memory = f.accesses(inst).first().map_or(types[0], |access| access.ty);
        Question { opcode: f.opcode(inst), types, memory }
    }

    #[inline]
    fn slot(&self) -> usize {
        let [first, second, third] = self.types.map(Llt::key);
        let mixed =
            first ^ second.rotate_left(11) ^ third.rotate_left(23) ^ self.memory.key().rotate_left(31);
        ((mixed ^ self.opcode.key() << 48).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MEMO_BITS)) as usize
    }
}

#[derive(Clone, Copy)]
struct Answer {
    /// The decision when no row's `when` holds.
    decision: Decision,
    /// Whether a row with a `when` comes before that one.
    conditional: bool,
}

/// A [`Table`] for one set of CPU features. Threads share it.
pub struct Legality {
    table: Table,
    features: Features,
    /// For each opcode, whether a row calls it legal.
    ever_legal: [bool; Opcode::COUNT],
    memo: Box<[OnceLock<(Question, Answer)>]>,
    /// By opcode, a bit for each typing at which it has been found legal whatever its operands are.
    plain: Box<[[AtomicU64; Typing::COUNT / 64]; Opcode::COUNT + 1]>,
}

impl fmt::Debug for Legality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Legality").field("features", &self.features).finish_non_exhaustive()
    }
}

impl Legality {
    pub(super) fn new(table: Table, features: Features) -> Legality {
        let mut ever_legal = [true; Opcode::COUNT];
        for (is_legal, opcode) in
            ever_legal.iter_mut().zip(Opcode::all()).filter(|(_, opcode)| opcode.is_generic())
        {
            *is_legal = table.rows(opcode).iter().any(|&id| matches!(table.entry(id).step, Step::Legal));
        }
        let is_generic = |row| row < Opcode::COPY.row();
        Legality {
            table,
            features,
            ever_legal,
            memo: (0..(1 << MEMO_BITS) + PROBES).map(|_| OnceLock::new()).collect(),
            plain: Box::new(std::array::from_fn(|row| {
                [(); _].map(|()| AtomicU64::new(if is_generic(row) { 0 } else { u64::MAX }))
            })),
        }
    }

    /// The table.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The CPU's features.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The target's conventions.
    #[inline]
    pub fn machine(&self) -> &Machine {
        self.table.machine()
    }

    /// Whether `opcode` is legal at `types`, whatever its operands are. `memory` is the type that it
    /// accesses; without one, a load or store accesses the whole of its value.
    #[inline]
    pub fn is_legal(&self, opcode: Opcode, types: &Types, memory: Option<Llt>) -> bool {
        self.query(opcode, types, memory).action == Action::Legal
    }

    /// Whether any row calls `opcode` legal.
    #[inline]
    pub(crate) fn is_ever_legal(&self, opcode: Opcode) -> bool {
        opcode.index().is_none_or(|index| self.ever_legal[index])
    }

    /// Whether a register can hold a value of type `ty`, which is so if `G_IMPLICIT_DEF` is legal there.
    #[inline]
    pub fn is_register_type(&self, ty: Llt) -> bool {
        self.is_legal(Opcode::G_IMPLICIT_DEF, &[ty, Llt::UNTYPED, Llt::UNTYPED], None)
    }

    /// The first row without a `when` that applies to `opcode` at `types`.
    #[inline]
    pub fn query(&self, opcode: Opcode, types: &Types, memory: Option<Llt>) -> Decision {
        self.answer(&Question { opcode, types: *types, memory: memory.unwrap_or(types[0]) }).decision
    }

    /// The rows with a `when` that come before the one which [`Self::query`] finds.
    pub fn exceptions(&self, opcode: Opcode, types: &Types, memory: Option<Llt>) -> Vec<Decision> {
        let question = Question { opcode, types: *types, memory: memory.unwrap_or(types[0]) };
        let nth = |index: usize| {
            let mut passed = 0..;
            self.search(&question, |_| passed.next() == Some(index))
        };
        let otherwise = self.search(&question, |_| false);
        (0..).map(nth).take_while(|&decision| decision != otherwise).collect()
    }

    /// The first row that applies to `inst`.
    #[inline(always)]
    pub fn decide(&self, f: &Function, inst: Inst) -> Decision {
        let question = Question::about(f, inst);
        let answer = self.answer(&question);
        if answer.conditional {
            self.search(&question, |condition| condition.holds(f, inst))
        } else {
            answer.decision
        }
    }

    /// Whether `inst` is not generic, or is typed like an instruction that [`Self::note_plain`] was told of. It is
    /// several times as quick as [`Self::decide`].
    #[inline(always)]
    pub(crate) fn is_plain(&self, f: &Function, inst: Inst) -> bool {
        let index = f.typing(inst).index();
        self.plain[f.opcode(inst).row()][index / 64].load(Relaxed) >> (index % 64) & 1 == 1
    }

    /// Has [`Self::is_plain`] know `inst`, if its opcode and typing alone make it legal.
    pub(crate) fn note_plain(&self, f: &Function, inst: Inst) {
        let (opcode, typing) = (f.opcode(inst), f.typing(inst));
        if typing.is_common() && opcode.has_typing() {
            let answer = self.answer(&Question::about(f, inst));
            let bit = u64::from(!answer.conditional && answer.decision.action == Action::Legal)
                << (typing.index() % 64);
            self.plain[opcode.row()][typing.index() / 64].fetch_or(bit, Relaxed);
        }
    }

    /// Whether other operands of the same types might change the decision on `inst`.
    #[inline]
    pub(crate) fn is_conditional(&self, f: &Function, inst: Inst) -> bool {
        !self.is_plain(f, inst) && self.answer(&Question::about(f, inst)).conditional
    }

    #[inline]
    fn answer(&self, question: &Question) -> Answer {
        match self.memo[question.slot()].get() {
            Some((asked, answer)) if asked == question => *answer,
            _ => self.remember(question),
        }
    }

    #[inline(never)]
    fn remember(&self, question: &Question) -> Answer {
        let work_out = || {
            let mut conditional = false;
            let decision = self.search(question, |_| {
                conditional = true;
                false
            });
            Answer { decision, conditional }
        };
        let slots = self.memo[question.slot()..][..PROBES].iter();
        let mut known = slots.map(|slot| slot.get_or_init(|| (*question, work_out())));
        known.find(|(asked, _)| asked == question).map_or_else(work_out, |&(_, answer)| answer)
    }

    #[inline(never)]
    fn search(&self, question: &Question, mut holds: impl FnMut(&Condition) -> bool) -> Decision {
        if !question.opcode.is_generic() {
            return Decision { action: Action::Legal, entry: None };
        }
        let scope = Scope { sets: &self.table.0.sets, features: &self.features, types: &question.types };
        for &id in self.table.rows(question.opcode) {
            let entry = self.table.entry(id);
            if entry.types.iter().zip(question.types).all(|(&set, ty)| scope.contains(set, ty))
                && entry.memory.is_none_or(|set| scope.contains(set, question.memory))
                && entry.needs.iter().all(|&feature| self.features.has(feature))
                && let Some(action) = entry.step.action(&scope)
                && entry.when.as_ref().is_none_or(&mut holds)
            {
                return Decision { action, entry: Some(id) };
            }
        }
        let reason = crate::name!("no row of the legality table applies to it");
        Decision { action: Action::Unsupported(reason), entry: None }
    }
}
