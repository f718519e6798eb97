//! The combiner: it erases, folds, merges and rewrites instructions until none of that applies.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::worklist::{Reason, Worklist};
use super::{Cause, Context, Failure, Pass};
use crate::analysis::{Answer, accesses_around};
use crate::build::{Builder, Numeric, Regs};
use crate::diagnostic::Diagnostic;
use crate::mir::{Change, Inst, Llt, Opcode, Position, Properties, Traits};
use crate::rule::{Editor, Entry, Query, Root, RuleId, Shelf, Subject, Turn};
use crate::{semantics, text};

/// A function has fuel for this many rules for each instruction that it starts with, and for [`SPARE_FUEL`].
const FUEL: usize = 32;
const SPARE_FUEL: usize = 2000;
/// The last rules before the fuel runs out are taken to be the cycle.
const CYCLE_WINDOW: usize = 64;
/// Removing dead blocks can fold more branches, and takes a walk of the whole function each time.
const MAX_PRUNINGS: usize = 32;

/// The `combine` pass.
pub(super) struct Combine;

impl Pass for Combine {
    fn name(&self) -> &str {
        "combine"
    }

    fn run(&self, cx: &mut Context<'_>) -> Result<(), Failure> {
        if cx.editor.b.f.header.properties.intersects(Properties::REG_BANK_SELECTED | Properties::SELECTED) {
            return Ok(());
        }
        let changed = Reason::change(cx.matcher.book().depth());
        let (sweep, reason, size) = match cx.uncombined.take() {
            Some(uncombined) => (uncombined, changed, 0),
            None => {
                let (sweep, size) = first_sweep(cx);
                (sweep, Reason::change(0), size)
            }
        };
        if sweep.is_empty() {
            cx.uncombined = Some(sweep);
            return Ok(());
        }
        let fuel = FUEL * sweep.len().max(size) + SPARE_FUEL;
        let worklist = Worklist::new(sweep, reason, cx.editor.b.f.inst_capacity());
        cx.editor.b.f.keep_journal(true);
        let mut combiner = Combiner {
            cx,
            worklist,
            changes: Vec::with_capacity(32),
            changed,
            fuel,
            last: VecDeque::new(),
            strayed: false,
            rerouted: false,
        };
        let (outcome, strayed) = (combiner.run(), combiner.strayed);
        cx.editor.b.f.keep_journal(false);
        cx.uncombined = Some(Vec::new());
        outcome?;
        // Folding while building can leave a constant that no rule asked for and the target lacks.
        if strayed { cx.legalize() } else { Ok(()) }
    }
}

/// Merges and erases constants, before anything has been told of their users. Returns the other instructions that
/// may be dead or that something may rewrite, and how many there were in all.
fn first_sweep(cx: &mut Context<'_>) -> (Vec<Inst>, usize) {
    let (b, turns) = (&mut cx.editor.b, cx.matcher.book().turns());
    b.f.prefetch();
    let room = b.f.inst_capacity() + 1;
    let (mut lists, mut ends) = (vec![Inst::from_u32(0); 3 * room + 1], [0, room, 2 * room, 3 * room]);
    for inst in b.f.insts() {
        let turn = turns[b.f.opcode(inst).row()] as usize;
        lists[ends[turn]] = inst;
        ends[turn] += usize::from(turn != Turn::Never as usize);
    }
    let (constants, copies, rest) = (0..ends[0], room..ends[1], 2 * room..ends[2]);
    b.expect_twins(constants.len() / 2 + rest.len());
    for &inst in &lists[constants.clone()] {
        if b.f.is_dead(inst) {
            b.erase(inst);
        } else if cx.observer.as_mut().is_none_or(|observer| observer.may_rewrite())
            && b.merge_with_twin(inst)
            && let Some(observer) = &mut cx.observer
        {
            observer.rewrote(Cause::Merge, inst, b.f);
        }
    }
    let size = copies.len() + rest.len();
    lists.copy_within(copies.clone(), 0);
    lists.copy_within(rest, copies.len());
    lists.truncate(size);
    (lists, size + constants.len())
}

struct Combiner<'c, 'a> {
    cx: &'c mut Context<'a>,
    worklist: Worklist,
    changes: Vec<Change>,
    /// A change, as far as the deepest pattern sees it.
    changed: Reason,
    fuel: usize,
    last: VecDeque<RuleId>,
    /// Whether a legalized function has gained an illegal instruction.
    strayed: bool,
    /// Whether a branch has been rewritten, which may have cut blocks off.
    rerouted: bool,
}

impl Combiner<'_, '_> {
    fn run(&mut self) -> Result<(), Failure> {
        for _ in 0..MAX_PRUNINGS {
            self.drain()?;
            if !std::mem::take(&mut self.rerouted) {
                break;
            }
            super::unreachable::prune(&mut self.cx.editor.b);
            self.settle();
        }
        self.drain()
    }

    fn drain(&mut self) -> Result<(), Failure> {
        while let Some((inst, reason)) = self.worklist.pop() {
            let b = &mut self.cx.editor.b;
            if !b.f.is_live(inst) {
                continue;
            }
            if b.f.is_dead(inst) {
                b.erase(inst);
                self.settle();
                continue;
            }
            let (opcode, next) = (b.f.opcode(inst), b.f.next_inst(inst));
            let cause = self.rewrite(inst, opcode, reason);
            if let Some(reason) = reason.for_users() {
                self.spread(inst, reason);
            }
            if let Some(cause) = cause {
                self.follow_up(cause, inst, opcode, next)?;
            }
        }
        Ok(())
    }

    /// Queues the users that can see into `inst`.
    #[inline(never)]
    fn spread(&mut self, inst: Inst, reason: Reason) {
        let (f, sight) = (&*self.cx.editor.b.f, self.cx.matcher.book().sight());
        let Some(watchers) = sight.watchers(f.opcode(inst)).filter(|_| f.is_live(inst)) else { return };
        for reg in f.result_regs(inst) {
            for user in f.users(reg).filter(|&user| watchers.contains(f.opcode(user))) {
                self.worklist.push(user, reason);
            }
        }
    }

    /// Queues what the rewriting of `inst` may have made possible. It had `opcode`, and stood before `next`.
    #[inline(never)]
    fn follow_up(
        &mut self,
        cause: Cause,
        inst: Inst,
        opcode: Opcode,
        next: Option<Inst>,
    ) -> Result<(), Failure> {
        let f = &*self.cx.editor.b.f;
        if opcode.has(Traits::STORES)
            && let Some(place) = [Some(inst), next].into_iter().flatten().find(|&inst| f.is_live(inst))
        {
            accesses_around(f, place).for_each(|access| self.worklist.push(access, Reason::change(0)));
        }
        self.rerouted |= f.opcode(inst).has(Traits::TERMINATOR);
        if f.is_live(inst) {
            self.worklist.push(inst, Reason::change(0));
        }
        self.settle();
        if let Some(observer) = &mut self.cx.observer {
            observer.rewrote(cause, inst, self.cx.editor.b.f);
        }
        if let Cause::Rule(id, _) = cause { self.burn(id, inst) } else { Ok(()) }
    }

    #[inline]
    fn rewrite(&mut self, inst: Inst, opcode: Opcode, reason: Reason) -> Option<Cause> {
        let Context { editor, matcher, observer, .. } = &mut *self.cx;
        let rules = matcher.book().root(opcode);
        if !rules.is_open || observer.as_mut().is_some_and(|observer| !observer.may_rewrite()) {
            return None;
        }
        if reason == Reason::DEMAND {
            return native(editor, rules, inst);
        }
        let f = &*editor.b.f;
        if rules.folds
            && f.arg_regs(inst).all(|arg| Builder::may_be_constant(f.maker(arg)))
            && fold(editor, inst)
        {
            return Some(Cause::Fold);
        }
        if rules.merges && editor.b.merge_with_twin(inst) {
            return Some(Cause::Merge);
        }
        if let Some(observer) = observer {
            observer.searching(Shelf::Combines, Subject::Inst(inst), &mut editor.query());
        }
        let Editor { b, analyses, setting } = editor;
        if rules.has_combines
            && matcher.has_combines(rules, &mut Query::new(b.f, analyses, setting), inst)
            && let Some((id, case)) = matcher.rewrite_by_candidate(b, analyses, setting, inst)
        {
            return Some(Cause::Rule(id, case));
        }
        native(editor, rules, inst)
    }

    /// Reads the journal: erases what has died, and queues what may now be rewritten.
    #[inline(never)]
    fn settle(&mut self) {
        let Editor { b, analyses, setting } = &mut self.cx.editor;
        let (worklist, changed) = (&mut self.worklist, self.changed);
        while !b.f.journal().is_empty() {
            b.f.take_journal(&mut self.changes);
            for &change in &self.changes {
                analyses.observe_apart(b.f, change, &mut |inst, answer| {
                    worklist.push(inst, if answer == Answer::Demand { Reason::DEMAND } else { changed });
                });
                match change {
                    Change::Inserted(inst) | Change::Modified(inst) if !b.f.is_live(inst) => {}
                    Change::Inserted(inst) if b.f.is_dead(inst) => b.erase(inst),
                    Change::Inserted(inst) | Change::Modified(inst) => {
                        worklist.push(inst, changed);
                        self.strayed |=
                            setting.legalized && super::legalization::is_illegal(setting, b.f, inst);
                    }
                    Change::LostUse(reg) => match b.f.def(reg) {
                        Some(def) if b.f.is_dead(def) => b.erase(def),
                        Some(def) if b.f.use_count(reg) <= 1 && !b.f.opcode(def).has(Traits::CONSTANT) => {
                            worklist.push(def, changed);
                            b.f.users(reg).for_each(|user| worklist.push(user, changed));
                        }
                        _ => {}
                    },
                }
            }
        }
    }

    #[inline(never)]
    fn burn(&mut self, id: RuleId, inst: Inst) -> Result<(), Failure> {
        self.fuel -= 1;
        if self.fuel < CYCLE_WINDOW && !self.last.contains(&id) {
            self.last.push_back(id);
        }
        if self.fuel > 0 {
            return Ok(());
        }
        let (f, book) = (&*self.cx.editor.b.f, self.cx.matcher.book());
        let titles: Vec<_> = self.last.iter().map(|&id| format!("`{}`", book.entry(id).title())).collect();
        let message = format!(
            "combining `{}` doesn't end; these rules keep firing: {}",
            f.header.name,
            titles.join(", ")
        );
        let diagnostic =
            self.last.iter().fold(text::locate(f, inst, Diagnostic::error(message)), |diagnostic, &id| {
                match book.entry(id) {
                    Entry::Rule(rule) => diagnostic.see(&rule.source, rule.span, "this rule is in the cycle"),
                    Entry::Native(_) => diagnostic,
                }
            });
        Err(Failure::OutOfFuel(diagnostic))
    }
}

/// Offers `inst` to each native combine that looks at its opcode, until one fires.
#[inline(always)]
fn native(editor: &mut Editor<'_>, rules: &Root, inst: Inst) -> Option<Cause> {
    let natives = &rules.natives;
    if !natives.is_empty() {
        (editor.b.position, editor.b.location) = (Position::Before(inst), editor.b.f.debug_location(inst));
    }
    for &(id, native) in natives {
        if (native.apply)(editor, inst) {
            return Some(Cause::Rule(id, 0));
        }
    }
    None
}

/// Replaces `inst` by constants, if its arguments are constants.
#[inline(never)]
fn fold(editor: &mut Editor<'_>, inst: Inst) -> bool {
    let Editor { b, setting, .. } = editor;
    let (opcode, args) = (b.f.opcode(inst), b.f.args(inst));
    let types: SmallVec<[Llt; 2]> = b.f.result_regs(inst).map(|reg| b.f.ty(reg)).collect();
    let Some(values) = semantics::fold(b.f, &b.machine, opcode, b.f.flags(inst), &types, args) else {
        return false;
    };
    let numerics: SmallVec<[Numeric; 2]> =
        types.iter().enumerate().map(|(i, &ty)| b.numeric(opcode, i, ty, args)).collect();
    let maker = |numeric| if numeric == Numeric::Float { Opcode::G_FCONSTANT } else { Opcode::G_CONSTANT };
    if !types.iter().zip(&numerics).all(|(&ty, &numeric)| setting.may_build_constant(maker(numeric), ty)) {
        return false;
    }
    b.before(inst);
    let constants: Regs =
        (0..types.len()).map(|index| b.lanes(types[index], numerics[index], &values[index])).collect();
    b.replace(inst, &constants);
    true
}
