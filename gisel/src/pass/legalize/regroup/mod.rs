//! Artifacts: the instructions that only move bits, such as the merges and truncations that actions leave
//! around what they change.
//!
//! They wait until everything else is legal. By then every value that is really computed fits a register.
//! For each artifact that something real uses, `trace` finds where each bit comes from, through any number
//! of other artifacts, and `scalar` or `vector` builds the value from those registers. Pairs that undo each
//! other cost nothing, and no artifact needs a rule for each other one.

mod scalar;
mod trace;
mod vector;

use super::driver::State;
use super::{Failure, Legalizer, Refusal};
use crate::legality::{Action, splat_source};
use crate::mir::{Function, Inst, Llt, Opcode, Operand, Reg};
use trace::Tracer;

/// Whether `inst` only moves bits, to places that its operands' values don't affect.
pub(super) fn is_artifact(f: &Function, inst: Inst) -> bool {
    use Opcode as O;
    match f.opcode(inst) {
        O::G_EXTRACT_VECTOR_ELT | O::G_INSERT_VECTOR_ELT => {
            f.arg_regs(inst).next_back().is_some_and(|index| f.literal(index).is_some())
        }
        O::G_IMPLICIT_DEF
        | O::G_CONSTANT
        | O::G_FCONSTANT
        | O::G_TRUNC
        | O::G_ANYEXT
        | O::G_ZEXT
        | O::G_SEXT => true,
        O::G_PTRTOINT | O::G_INTTOPTR | O::G_ADDRSPACE_CAST | O::G_BITCAST | O::G_EXTRACT | O::G_INSERT => {
            true
        }
        O::G_MERGE_VALUES | O::G_UNMERGE_VALUES | O::G_BUILD_VECTOR | O::G_BUILD_VECTOR_TRUNC => true,
        O::G_CONCAT_VECTORS | O::G_SPLAT_VECTOR | O::G_SHUFFLE_VECTOR => true,
        O::G_EXTRACT_SUBVECTOR | O::G_INSERT_SUBVECTOR => true,
        _ => false,
    }
}

/// Whether [`may_fold`] can hold of an instruction with `opcode`.
pub(super) fn may_ever_fold(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::G_MERGE_VALUES | Opcode::G_UNMERGE_VALUES | Opcode::G_BUILD_VECTOR)
}

/// Whether `inst`, though legal, is an artifact that probably undoes another.
#[inline]
pub(super) fn may_fold(f: &Function, inst: Inst) -> bool {
    match f.opcode(inst) {
        Opcode::G_MERGE_VALUES | Opcode::G_UNMERGE_VALUES => true,
        Opcode::G_BUILD_VECTOR => {
            f.arg_regs(inst).any(|lane| f.def_by(lane, Opcode::G_UNMERGE_VALUES).is_some())
                && splat_source(f, f.result(inst, 0)).is_none()
        }
        _ => false,
    }
}

impl Legalizer<'_, '_> {
    /// Leaves the artifact `inst` for [`Self::regroup`].
    pub(super) fn defer(&mut self, inst: Inst) -> Result<(), Refusal> {
        let types = self.b.f.types(inst);
        if !is_artifact(self.b.f, inst) {
            return Err("it does more than move bits".into());
        }
        if types.iter().any(|ty| ty.is_vector()) {
            self.require_little_endian()?;
        }
        self.lineage[inst].state = State::Deferred;
        self.deferred.push(inst);
        if types.iter().all(|ty| !ty.is_vector()) {
            self.demote_neighbours(inst);
        }
        Ok(())
    }

    /// Whether `ty` is a scalar that fits a register, but none in which integers are computed.
    fn is_opaque(&self, ty: Llt) -> bool {
        ty.is_scalar() && ty.width() > self.b.machine.pointer_width && self.legality.is_register_type(ty)
    }

    /// An `s128` may be a quad float or an integer, and loading it is legal either way. Beside an artifact
    /// it is an integer, so whatever only carries it there or away is narrowed too, which spreads.
    fn demote_neighbours(&mut self, artifact: Inst) {
        let f = &*self.b.f;
        let sources =
            f.arg_regs(artifact).filter(|&arg| self.is_opaque(f.ty(arg))).filter_map(|arg| f.def(arg));
        let users =
            f.result_regs(artifact).filter(|&reg| self.is_opaque(f.ty(reg))).flat_map(|reg| f.users(reg));
        let carriers = sources.chain(users).filter(|&inst| match f.opcode(inst) {
            Opcode::G_LOAD | Opcode::G_STORE => {
                f.accesses(inst).iter().all(|access| access.ordering.is_none())
            }
            opcode => matches!(
                opcode,
                Opcode::G_PHI | Opcode::G_SELECT | Opcode::G_FREEZE | Opcode::G_CONSTANT_FOLD_BARRIER
            ),
        });
        let carriers: Vec<Inst> = carriers.collect();
        self.demoted.extend(carriers);
    }

    /// Narrows a load, store, phi or select that [`Self::demote_neighbours`] found.
    pub(super) fn demote(&mut self, carrier: Inst) -> Result<(), Refusal> {
        let word = self.b.machine.index_type();
        self.act(carrier, Action::Narrow(0, word))
    }

    fn is_deferred(&self, inst: Inst) -> bool {
        self.lineage[inst].state == State::Deferred
    }

    /// Takes one step with the waiting artifacts. It may leave more work, and more artifacts.
    pub(super) fn regroup(&mut self) -> Result<(), Failure> {
        let artifacts = std::mem::take(&mut self.deferred);
        // Every step costs something, so that artifacts which feed each other in unreachable code end it.
        self.burn(1000).map_err(|refusal| self.failure(artifacts[0], &refusal))?;
        let mut tracer = Tracer::default();
        let mut wanted = Vec::new();
        let mut extensions = Vec::new();
        for &inst in &artifacts {
            let is_real = |reg: &Reg| self.b.f.users(*reg).any(|user| !self.is_deferred(user));
            let before = wanted.len();
            wanted.extend(self.b.f.result_regs(inst).filter(is_real).map(|reg| (inst, reg)));
            if wanted.len() > before || self.b.f.opcode(inst) == Opcode::G_SEXT {
                self.trace(&mut tracer, inst).map_err(|refusal| self.failure(inst, &refusal))?;
                extensions.extend((!tracer.sees_through(self.b.f.result(inst, 0))).then_some(inst));
            }
        }
        if !extensions.is_empty() {
            self.deferred = artifacts;
            return extensions
                .into_iter()
                .try_for_each(|inst| self.attempt(inst, Self::sign_extend_in_register));
        }
        for (inst, reg) in wanted {
            self.attempt(inst, |this, _| {
                let value = this.assemble(this.ty(reg), &tracer.runs(this.b.f, reg))?;
                this.b.replace_value(reg, value);
                Ok(())
            })?;
        }
        for inst in artifacts {
            self.discard(inst);
        }
        Ok(())
    }

    /// A sign extension of anything but a mask computes something, and so is no artifact after all.
    fn sign_extend_in_register(&mut self, inst: Inst) -> Result<(), Refusal> {
        self.lineage[inst].state = State::Open;
        let (ty, [source]) = (self.result_type(inst), self.args(inst));
        let wide = self.b.cast(Opcode::G_ANYEXT, ty, source);
        let bits = Operand::Imm(self.ty(source).width().into());
        let value = self.b.value(Opcode::G_SEXT_INREG, ty, &[wide.into(), bits]);
        self.finish(inst, &[value])
    }

    fn assemble(&mut self, ty: Llt, runs: &[trace::Run]) -> Result<Reg, Refusal> {
        let unfit = runs.iter().filter_map(|run| run.register(self.b.f)).map(|reg| self.ty(reg));
        if let Some(unfit) = unfit.chain([ty]).find(|&ty| !self.legality.is_register_type(ty)) {
            return Err(format!("no register holds a {unfit}").into());
        }
        if ty.is_vector() {
            return Ok(self.assemble_vector(ty, runs));
        }
        Ok(self.collect_lanes(ty, runs).unwrap_or_else(|| self.assemble_scalar(ty, runs)))
    }
}
