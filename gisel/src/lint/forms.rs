//! Whether a pattern names an instruction that has no form at any type which the pattern can match.

use super::Checker;
use super::reach::{DRAWS, LEAST_CONVINCING, suits};
use super::witness::{Sampler, Witness};
use crate::analysis::Analyses;
use crate::mir::{Inst, Llt, Name};
use crate::rule::selection::{Key, Program};
use crate::rule::{Action, Bindings, Case, Match, Query, Rule, Setting, Subject, Value};

impl Checker<'_> {
    /// The first family in `case` that has a form for none of the witnesses, on any CPU and in any bank.
    pub(super) fn formless(&self, rule: &Rule, case: &Case) -> Option<Name> {
        let Action::Select(program) = &case.action else { return None };
        let (set, setting) = (self.target.instructions()?, Setting::bare(self.target.machine()));
        let sites = program.sites.iter().zip(&program.recipe(set).sites);
        let mut unserved: Vec<_> = sites.collect();
        let mut sampler = Sampler::new(rule, setting.machine)?;
        sampler.favour(unserved.iter().flat_map(|(_, options)| options.named_types()));
        let mut tried = 0;
        for witness in
            (0..DRAWS).filter_map(|_| sampler.draw()).filter(|one| suits(rule, case, one, &setting))
        {
            unserved.retain(|(site, options)| {
                let mut types = key_types(rule, program, site.key, &witness, &setting);
                types.all(|ty| ty.is_some_and(|ty| !options.serves(ty)))
            });
            unserved.first()?;
            tried += 1;
        }
        unserved.first().filter(|_| tried >= LEAST_CONVINCING).map(|(site, _)| set.family_name(site.family))
    }
}

/// The type that chooses a form, for each way round that `rule` matches `witness`: none where it can't be told.
fn key_types(
    rule: &Rule,
    program: &Program,
    key: Key,
    Witness { f, subject }: &Witness,
    setting: &Setting<'_>,
) -> impl Iterator<Item = Option<Llt>> {
    let of_inst = |inst: Inst| Some(f.ty(f.operands(inst).iter().find_map(|operand| operand.reg())?));
    rule.pattern.orientations().filter_map(move |swaps| {
        let (mut bindings, mut analyses) = (Bindings::default(), Analyses::new(setting.machine));
        bindings.bind(f, rule, swaps, *subject).ok()?;
        let mut query = Query::new(f, &mut analyses, setting);
        Some(match (key, *subject) {
            (Key::Root, Subject::Inst(inst)) => of_inst(inst),
            (Key::Root, Subject::Value(reg)) => f.def(reg).and_then(of_inst),
            (Key::Input(input), _) => {
                let (expr, sort) = &program.inputs()[input];
                match Match::new(rule, &bindings, &mut query).value(expr, *sort) {
                    Some(Value::Type(ty)) => Some(ty),
                    Some(Value::Reg(reg)) => Some(f.ty(reg)),
                    Some(Value::Inst(inst)) => of_inst(inst),
                    _ => None,
                }
            }
        })
    })
}
