//! The combiner: it erases, folds, merges and rewrites instructions until none of that applies.

use std::collections::VecDeque;
use std::iter::successors;

use smallvec::SmallVec;

use super::worklist::Worklist;
use super::{Cause, Context, Failure, Pass};
use crate::build::{Builder, Numeric, Regs};
use crate::diagnostic::Diagnostic;
use crate::mir::{Change, Function, Inst, Llt, Opcode, Properties, Traits};
use crate::rule::{Editor, Entry, RuleId, Shelf, Subject};
use crate::{semantics, text};

/// A function has fuel for this many rules for each instruction that it starts with, and for [`SPARE_FUEL`].
const FUEL: usize = 32;
const SPARE_FUEL: usize = 2000;
/// The last rules before the fuel runs out are taken to be the cycle.
const CYCLE_WINDOW: usize = 64;
/// Removing dead blocks can fold more branches, and takes a walk of the whole function each time.
const MAX_PRUNINGS: usize = 32;
/// How far a rewritten store is taken to matter: at least as far as the memory combines look.
const NEAR_INSTRUCTIONS: usize = 128;
const NEAR_ACCESSES: usize = 16;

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
        let (f, depth) = (&*cx.editor.b.f, cx.matcher.book().depth());
        let (sweep, radius) = match cx.uncombined.take() {
            Some(changed) => (changed, depth),
            None => (f.insts().collect(), 0),
        };
        let fuel = FUEL * sweep.len() + SPARE_FUEL;
        cx.editor.b.expect_twins(sweep.len());
        let worklist = Worklist::new(sweep, radius, cx.editor.b.f.inst_capacity());
        cx.editor.b.f.keep_journal(true);
        let mut combiner = Combiner {
            cx,
            worklist,
            changes: Vec::new(),
            depth,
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

struct Combiner<'c, 'a> {
    cx: &'c mut Context<'a>,
    worklist: Worklist,
    changes: Vec<Change>,
    /// The radius of a change: the depth of the deepest pattern.
    depth: u8,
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
        while let Some((inst, radius)) = self.worklist.pop() {
            let b = &mut self.cx.editor.b;
            if !b.f.is_live(inst) {
                continue;
            }
            if b.f.is_dead(inst) {
                b.erase(inst);
                self.settle();
                continue;
            }
            let next = b.f.next_inst(inst);
            let cause = self.rewrite(inst);
            let f = &*self.cx.editor.b.f;
            if radius > 0 && f.is_live(inst) {
                f.result_regs(inst)
                    .flat_map(|reg| f.users(reg))
                    .for_each(|user| self.worklist.push(user, radius - 1));
            }
            let Some(cause) = cause else { continue };
            if f.opcode(inst).has(Traits::STORES)
                && let Some(place) = [Some(inst), next].into_iter().flatten().find(|&inst| f.is_live(inst))
            {
                accesses_near(f, place).for_each(|access| self.worklist.push(access, 0));
            }
            self.rerouted |= f.opcode(inst).has(Traits::TERMINATOR);
            if f.is_live(inst) {
                self.worklist.push(inst, 0);
            }
            self.settle();
            if let Some(observer) = &mut self.cx.observer {
                observer.rewrote(cause, inst, self.cx.editor.b.f);
            }
            if let Cause::Rule(id, _) = cause {
                self.burn(id, inst)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn rewrite(&mut self, inst: Inst) -> Option<Cause> {
        let Context { editor, matcher, observer, .. } = &mut *self.cx;
        let opcode = editor.b.f.opcode(inst);
        if opcode.index().is_none()
            || opcode.has(Traits::DEBUG)
            || observer.as_mut().is_some_and(|o| !o.may_rewrite())
        {
            return None;
        }
        if Builder::can_fold(opcode) && fold(editor, inst) {
            return Some(Cause::Fold);
        }
        if editor.b.merge_with_twin(inst) {
            return Some(Cause::Merge);
        }
        if let Some(observer) = observer {
            observer.searching(Shelf::Combines, Subject::Inst(inst), &mut editor.query());
        }
        let Editor { b, analyses, setting } = editor;
        if let Some((id, case)) = matcher.rewrite(Shelf::Combines, b, analyses, setting, inst) {
            return Some(Cause::Rule(id, case));
        }
        let natives = matcher.book().natives(opcode);
        if !natives.is_empty() {
            (editor.b.position, editor.b.location) =
                (crate::mir::Position::Before(inst), editor.b.f.debug_location(inst));
        }
        natives.iter().find(|(_, native)| (native.apply)(editor, inst)).map(|&(id, _)| Cause::Rule(id, 0))
    }

    /// Reads the journal: erases what has died, and queues what may now be rewritten.
    fn settle(&mut self) {
        let Editor { b, analyses, setting } = &mut self.cx.editor;
        let (worklist, depth) = (&mut self.worklist, self.depth);
        while !b.f.journal().is_empty() {
            b.f.take_journal(&mut self.changes);
            for &change in &self.changes {
                analyses.observe(b.f, change, &mut |inst| worklist.push(inst, depth));
                match change {
                    Change::Inserted(inst) | Change::Modified(inst) if !b.f.is_live(inst) => {}
                    Change::Inserted(inst) if b.f.is_dead(inst) => b.erase(inst),
                    Change::Inserted(inst) | Change::Modified(inst) => {
                        worklist.push(inst, depth);
                        self.strayed |=
                            setting.legalized && super::legalization::is_illegal(setting, b.f, inst);
                    }
                    Change::LostUse(reg) => match b.f.def(reg) {
                        Some(def) if b.f.is_dead(def) => b.erase(def),
                        Some(def) if b.f.use_count(reg) <= 1 && !b.f.opcode(def).has(Traits::CONSTANT) => {
                            worklist.push(def, depth.max(1));
                        }
                        _ => {}
                    },
                }
            }
        }
    }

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

/// The loads and stores that a store at `place` may have kept from combining. No use list leads to them.
fn accesses_near(f: &Function, place: Inst) -> impl Iterator<Item = Inst> {
    [Function::previous_inst, Function::next_inst].into_iter().flat_map(move |step| {
        successors(Some(place), move |&inst| step(f, inst))
            .filter(|&inst| !f.opcode(inst).has(Traits::DEBUG))
            .take(NEAR_INSTRUCTIONS)
            .filter(|&inst| f.opcode(inst).has(Traits::LOADS | Traits::STORES))
            .take(NEAR_ACCESSES)
    })
}

/// Replaces `inst` by constants, if its arguments are constants.
#[inline]
fn fold(editor: &mut Editor<'_>, inst: Inst) -> bool {
    let Editor { b, setting, .. } = editor;
    let (opcode, args) = (b.f.opcode(inst), b.f.args(inst));
    if !b
        .f
        .arg_regs(inst)
        .all(|arg| b.f.def(arg).is_some_and(|def| Builder::may_be_constant(b.f.opcode(def))))
    {
        return false;
    }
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
