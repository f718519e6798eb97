//! The `legalize` pass: the legalizer, joined to the rule engine and the observer.

use super::legalize::{self, Call, Host, Legalizer, Refusal, Role, Runtime};
use super::physical::Physical;
use super::{Cause, Context, Failure, Observer, Pass};
use crate::analysis::Analyses;
use crate::build::Builder;
use crate::diagnostic::Diagnostic;
use crate::legality::{Action, Decision};
use crate::mir::{Function, Inst, Name, Properties, Reg};
use crate::rule::{Editor, Hardware, Matcher, Query, Setting, Shelf, SizeGoal, Subject};
use crate::text;

pub(super) struct Legalize;

impl Pass for Legalize {
    fn name(&self) -> &str {
        "legalize"
    }

    fn run(&self, cx: &mut Context<'_>) -> Result<(), Failure> {
        if cx.editor.b.f.header.properties.intersects(Properties::REG_BANK_SELECTED | Properties::SELECTED) {
            return Ok(());
        }
        cx.legalize()
    }
}

impl Context<'_> {
    pub(super) fn legalize(&mut self) -> Result<(), Failure> {
        let Context {
            editor: Editor { b, analyses, setting }, matcher, target, observer, uncombined, ..
        } = self;
        let Hardware::Table(legality) = setting.hardware else {
            return Err(Failure::Usage(Diagnostic::error(
                "`legalize` needs a legality table, and this target has none",
            )));
        };
        let runtime = target.and_then(|target| target.runtime()).unwrap_or(&NoRuntime);
        let physical = target.and_then(|target| target.instructions()).map(Physical::of).unwrap_or_default();
        let mut lowerings = Lowerings { matcher, analyses, setting, observer, physical };
        let changed = legalize::legalize(b, legality, runtime, &mut lowerings).map_err(|failure| {
            let (name, inst) = (&b.f.header.name, text::print_inst(b.f, failure.inst));
            let message = format!("can't legalize `{}` in `{name}`: {failure}", inst.trim());
            Failure::Unsupported(text::locate(b.f, failure.inst, Diagnostic::error(message)))
        })?;
        if !changed.is_empty() {
            *analyses = Analyses::new(setting.machine);
        }
        setting.legalized = true;
        uncombined.iter_mut().for_each(|uncombined| uncombined.extend(&changed));
        Ok(())
    }
}

/// Whether the legality table would have `inst` changed.
#[inline]
pub(super) fn is_illegal(setting: &Setting<'_>, f: &Function, inst: Inst) -> bool {
    let Hardware::Table(legality) = setting.hardware else { return false };
    !legality.is_plain(f, inst) && legality.decide(f, inst).action != Action::Legal
}

struct Lowerings<'c, 'a> {
    matcher: &'c mut Matcher<'a>,
    /// Legalization only refines values and keeps each register's type, so facts found before it still
    /// justify a lowering.
    analyses: &'c mut Analyses,
    setting: &'c Setting<'a>,
    observer: &'c mut Option<&'a mut dyn Observer>,
    physical: Physical<'a>,
}

impl Host for Lowerings<'_, '_> {
    fn lower(&mut self, b: &mut Builder<'_>, name: Name, inst: Inst) -> Result<(), Refusal> {
        if !self.matcher.book().has_lowering(name) {
            return Err(format!("the lowering `{name}` doesn't exist, or is switched off").into());
        }
        let shelf = Shelf::Lowering(name);
        if let Some(observer) = self.observer {
            observer.searching(shelf, Subject::Inst(inst), &mut Query::new(b.f, self.analyses, self.setting));
        }
        let fired = self.matcher.rewrite(shelf, b, self.analyses, self.setting, inst);
        if let Some(((id, case), observer)) = fired.zip(self.observer.as_mut()) {
            observer.rewrote(Cause::Rule(id, case), inst, b.f);
        }
        Ok(())
    }

    fn is_watched(&self) -> bool {
        self.observer.is_some()
    }

    #[inline]
    fn decided(&mut self, f: &Function, inst: Inst, decision: Decision) {
        if let Some(observer) = self.observer {
            observer.decided(decision, inst, f);
        }
    }

    fn physical(&self) -> Physical<'_> {
        self.physical
    }

    fn optimizes_size(&self) -> bool {
        self.setting.size >= SizeGoal::Small
    }

    fn is_strict(&self, f: &Function) -> bool {
        self.setting
            .module
            .function(&f.header.name)
            .is_some_and(|global| global.attributes.contains_key("strictfp"))
    }
}

/// The runtime of a target that has none.
struct NoRuntime;

impl Runtime for NoRuntime {
    fn call(&self, _: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Reg>, Refusal> {
        Err(format!("this target can't call `{}`", call.name).into())
    }

    fn role(&self, _: &Function, _: Inst) -> Role {
        Role::Other
    }

    fn custom(&self, _: &mut Legalizer<'_, '_>, name: Name, _: Inst) -> Result<(), Refusal> {
        Err(format!("this target has no expansion `{name}`").into())
    }
}
