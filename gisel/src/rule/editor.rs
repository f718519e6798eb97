//! A function under rewriting, and the building of a rule's plan into it.

use smallvec::SmallVec;

use super::plan::{Instruction, Item, Plan, PlannedArg};
use super::{Action, Bindings, Matcher, NodeId, Origin, Query, Rewrite, RuleId, Setting, Shelf, Subject};
use crate::analysis::Analyses;
use crate::build::{Builder, Regs, one};
use crate::mir::{Bits, Function, Inst, Operand, Reg, Slot};
use crate::semantics::Concrete;

/// A function that rules may change, with what they can know of it.
#[non_exhaustive]
pub struct Editor<'a> {
    /// The builder, and through it the function.
    pub b: Builder<'a>,
    /// What is known of the function's values. The pass brings it up to date after each rewrite.
    pub analyses: Analyses,
    /// The function's surroundings.
    pub setting: Setting<'a>,
}

impl<'a> Editor<'a> {
    /// An editor for `f`.
    pub fn new(f: &'a mut Function, setting: Setting<'a>) -> Editor<'a> {
        Editor { b: Builder::new(f, setting.machine), analyses: Analyses::new(setting.machine), setting }
    }

    /// The same function, to ask about.
    #[inline]
    pub fn query(&mut self) -> Query<'_> {
        Query::new(self.b.f, &mut self.analyses, &self.setting)
    }
}

impl Matcher<'_> {
    /// Replaces `root` by the best combine or lowering on `shelf`, and returns that and its case's number.
    pub fn rewrite(
        &mut self,
        shelf: Shelf,
        b: &mut Builder<'_>,
        analyses: &mut Analyses,
        setting: &Setting<'_>,
        root: Inst,
    ) -> Option<(RuleId, usize)> {
        self.book().candidates(
            shelf,
            &mut Query::new(b.f, analyses, setting),
            Subject::Inst(root),
            &mut self.leaves,
        );
        self.rewrite_by_candidate(b, analyses, setting, root)
    }

    /// The same, once the candidates are noted.
    #[inline(never)]
    pub(crate) fn rewrite_by_candidate(
        &mut self,
        b: &mut Builder<'_>,
        analyses: &mut Analyses,
        setting: &Setting<'_>,
        root: Inst,
    ) -> Option<(RuleId, usize)> {
        let mut query = Query::new(b.f, analyses, setting);
        let (id, case, (rewrite, plan)) =
            self.try_candidates(&mut query, Subject::Inst(root), |found, case| {
                let Action::Rewrite(rewrite) = &case.action else { return None };
                Some((rewrite, found.plan(rewrite).ok()?))
            })?;
        build(b, self.bindings(), rewrite, &plan);
        Some((id, case))
    }
}

/// The registers of a rewrite that is being built.
pub(super) struct Registers<'a> {
    pub bindings: &'a Bindings,
    /// The results of each step so far.
    pub built: SmallVec<[Regs; 6]>,
}

impl Registers<'_> {
    pub(super) fn get(&self, origin: Origin) -> Reg {
        match origin {
            Origin::Matched(var) => {
                self.bindings.operand(var).reg().expect("the loader checked that it is a register")
            }
            Origin::Built { step, result } => self.built[usize::from(step)][usize::from(result)],
        }
    }

    pub(super) fn args(&self, f: &mut Function, inst: &Instruction<Concrete>) -> SmallVec<[Operand; 4]> {
        let mut operand = |index, arg: &PlannedArg| match *arg {
            PlannedArg::Reg(origin) => self.get(origin).into(),
            PlannedArg::Imm(value) if inst.opcode.info().use_slot(index) == Slot::Int => {
                Operand::Int(f.intern_bits(&Bits::from_i64(inst.types[0].width(), value)))
            }
            PlannedArg::Imm(value) => Operand::Imm(value),
            PlannedArg::Unknown => unreachable!("the concrete domain knows every number"),
            PlannedArg::Predicate(predicate) => Operand::Predicate(predicate),
            PlannedArg::Mask(ref mask) => Operand::Mask(f.intern_mask(mask)),
            PlannedArg::Opaque(var) => self.bindings.operand(var),
        };
        let mut args = SmallVec::new();
        for (index, arg) in inst.args.iter().enumerate() {
            args.push(operand(index, arg));
        }
        args
    }
}

/// Builds `plan`, and puts it in the place of the matched root.
#[inline(never)]
fn build(b: &mut Builder<'_>, bindings: &Bindings, rewrite: &Rewrite, plan: &Plan<Concrete>) {
    let root = bindings.inst(NodeId::ROOT);
    let mut registers = Registers { bindings, built: SmallVec::new() };
    for (step, planned) in rewrite.steps.iter().zip(&plan.steps) {
        b.before(bindings.inst(step.site));
        let regs = match &planned.item {
            Item::Constant(numeric, lanes) if let [bits] = &lanes[..] => {
                one(b.repeated(planned.results[0], *numeric, bits))
            }
            Item::Constant(numeric, lanes) => {
                let lanes: SmallVec<[Option<Bits>; 1]> = lanes.iter().cloned().map(Some).collect();
                one(b.lanes(planned.results[0], *numeric, &lanes))
            }
            Item::Splat(scalar) => one(b.splat(planned.results[0], registers.get(*scalar))),
            Item::Instruction(inst) => {
                let args = registers.args(b.f, inst);
                match inst.access {
                    Some(access) => b.access(inst.opcode, &planned.results, &args, access),
                    None => b.values(inst.opcode, inst.flags, &planned.results, &args),
                }
            }
            Item::Input(_) => unreachable!("only an example has inputs"),
        };
        registers.built.push(regs);
    }
    b.before(root);
    for (index, result) in rewrite.results.iter().enumerate() {
        if let Some(origin) = *result {
            b.replace_value(b.f.result(root, index), registers.get(origin));
        }
    }
    b.erase(root);
}
