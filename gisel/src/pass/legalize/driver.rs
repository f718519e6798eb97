//! The worklist: asks the table about each instruction and runs the action that it names.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Failure, Host, Refusal, Runtime, native};
use crate::build::{Builder, Regs};
use crate::legality::{Action, Legality};
use crate::mir::{
    Arity, Block, Change, Endianness, Flags, Function, Inst, InstSpec, Llt, Opcode, Operand, Reg, Traits,
};
use crate::rule::selection::Units;

/// How many actions may follow from one another. The deepest chain in x86's table has about twenty.
const MAX_GENERATION: u8 = 100;
/// How many instructions legalization may build: this many, and [`FUEL_PER_INST`] for each in the input.
const BASE_FUEL: usize = 2_000_000;
const FUEL_PER_INST: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum State {
    #[default]
    Open,
    /// An artifact that waits until its sources and users are legal.
    Deferred,
    /// Built by regrouping, which would only build it again.
    Regrouped,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Lineage {
    /// The instruction of the input that this one descends from.
    pub origin: PackedOption<Inst>,
    generation: u8,
    pub state: State,
}

/// The legalizer at work on one function, as a target's [`Runtime`] sees it.
pub struct Legalizer<'a, 'f> {
    /// The builder, which stands before the instruction in hand. What it builds is legalized in turn.
    pub b: &'a mut Builder<'f>,
    /// The table for the function's CPU.
    pub legality: &'a Legality,
    pub(super) runtime: &'a dyn Runtime,
    pub(super) host: &'a mut dyn Host,
    pub(super) lineage: SecondaryMap<Inst, Lineage>,
    pub(super) deferred: Vec<Inst>,
    /// The instructions that become loops. A loop moves the rest of its block, so the last is built first.
    pub(super) loops: Vec<(Inst, native::Lowering)>,
    /// Legal instructions that are to be narrowed all the same.
    pub(super) demoted: Vec<Inst>,
    /// The blocks whose call sequences have yet to be made contiguous, once that has been needed in one.
    pub(super) scattered: Option<EntitySet<Block>>,
    /// The instructions of the others that must stay inside a call sequence.
    pub(super) pinned: rustc_hash::FxHashSet<Inst>,
    /// The instructions across which a physical register is still live there, each with such units.
    pub(super) straddled: rustc_hash::FxHashMap<Inst, Units>,
    pub(super) fuel: usize,
    last_phis: SecondaryMap<Block, PackedOption<Inst>>,
    work: Vec<Inst>,
    recheck: Vec<Inst>,
    /// Instructions that may have lost their last user.
    suspects: Vec<Inst>,
    changes: Vec<Change>,
    touched: Vec<Inst>,
}

impl<'a, 'f> Legalizer<'a, 'f> {
    pub(super) fn new(
        b: &'a mut Builder<'f>,
        legality: &'a Legality,
        runtime: &'a dyn Runtime,
        host: &'a mut dyn Host,
        inst_count: usize,
    ) -> Self {
        let room = b.f.inst_capacity() + 64;
        Legalizer {
            fuel: BASE_FUEL + FUEL_PER_INST * inst_count,
            b,
            legality,
            runtime,
            host,
            lineage: SecondaryMap::with_capacity(room),
            deferred: Vec::new(),
            loops: Vec::new(),
            demoted: Vec::new(),
            scattered: None,
            pinned: Default::default(),
            straddled: Default::default(),
            last_phis: SecondaryMap::new(),
            work: Vec::new(),
            recheck: Vec::new(),
            suspects: Vec::with_capacity(64),
            changes: Vec::with_capacity(32),
            touched: Vec::with_capacity(64),
        }
    }

    /// Legalizes `work`, which is in program order, and returns what changed.
    pub(super) fn run(mut self, mut work: Vec<Inst>) -> Result<Vec<Inst>, Failure> {
        let f = &*self.b.f;
        let labels: Vec<_> =
            work.iter().flat_map(|&inst| f.result_regs(inst)).map(|reg| (reg, f.label(reg))).collect();
        work.reverse();
        self.work = work;
        if let Err(failure) = self.drain() {
            // A replacement takes over a register's name, but the message quotes the input.
            labels.into_iter().for_each(|(reg, label)| self.b.f.set_label(reg, label));
            return Err(failure);
        }
        self.b.f.drop_dangling_debug_uses();
        self.touched.retain(|&inst| self.b.f.is_live(inst));
        Ok(self.touched)
    }

    fn drain(&mut self) -> Result<(), Failure> {
        loop {
            while let Some(inst) = self.work.pop().or_else(|| self.recheck.pop()) {
                self.attempt(inst, Self::visit)?;
            }
            if let Some((inst, lowering)) = self.loops.pop() {
                self.attempt(inst, lowering)?;
                continue;
            }
            if let Some(carrier) = self.demoted.pop() {
                // Each is as far from a cycle as the first, however long the chain of them is.
                self.lineage[carrier].generation = 0;
                self.attempt(carrier, Self::demote)?;
                continue;
            }
            self.sweep();
            if self.deferred.is_empty() {
                return Ok(());
            }
            self.regroup()?;
        }
    }

    /// Runs `step` on `inst`, then queues what it built or changed.
    pub(super) fn attempt(
        &mut self,
        inst: Inst,
        step: impl FnOnce(&mut Self, Inst) -> Result<(), Refusal>,
    ) -> Result<(), Failure> {
        if !self.b.f.is_live(inst) {
            return Ok(());
        }
        self.stand_before(inst);
        let outcome = step(self, inst).and_then(|()| self.absorb(inst));
        outcome.map_err(|refusal| self.failure(inst, &refusal))
    }

    /// As [`Builder::before`], without walking past the same phis for each of them.
    pub(super) fn stand_before(&mut self, inst: Inst) {
        let f = &*self.b.f;
        if !f.opcode(inst).is_phi() {
            self.b.before(inst);
            return;
        }
        let known = &mut self.last_phis[f.block_of(inst)];
        let start = known.expand().filter(|&phi| f.is_live(phi)).unwrap_or(inst);
        let phis = std::iter::successors(Some(start), |&phi| {
            f.next_inst(phi).filter(|&next| f.opcode(next).is_phi())
        });
        let last = phis.last().unwrap_or(start);
        *known = last.into();
        (self.b.position, self.b.location) = (f.after(last), f.debug_location(inst));
    }

    pub(super) fn failure(&self, inst: Inst, refusal: &Refusal) -> Failure {
        let (f, origin) = (&*self.b.f, self.origin(inst));
        let describe = |inst| {
            let types = f.types(inst).into_iter().filter(|&ty| ty != Llt::UNTYPED);
            format!("{} {}", f.opcode(inst), types.map(|ty| ty.to_string()).collect::<Vec<_>>().join(", "))
        };
        let reason = match describe(inst) {
            step if step != describe(origin) => format!("it leads to {}, and {refusal}", step.trim_end()),
            _ => refusal.to_string(),
        };
        Failure { inst: origin, reason }
    }

    pub(super) fn origin(&self, inst: Inst) -> Inst {
        self.lineage[inst].origin.expand().unwrap_or(inst)
    }

    pub(super) fn burn(&mut self, amount: usize) -> Result<(), Refusal> {
        self.fuel = self.fuel.checked_sub(amount).ok_or("its expansion is too large")?;
        Ok(())
    }

    fn absorb(&mut self, parent: Inst) -> Result<(), Refusal> {
        if self.b.f.journal().is_empty() {
            return Ok(());
        }
        let Lineage { generation, state, .. } = self.lineage[parent];
        if generation == MAX_GENERATION {
            return Err("the legality table's actions for it form a cycle".into());
        }
        let state = if state == State::Deferred { State::Regrouped } else { State::Open };
        let child = Lineage { origin: self.origin(parent).into(), generation: generation + 1, state };
        let mut changes = std::mem::take(&mut self.changes);
        self.b.f.take_journal(&mut changes);
        for &change in changes.iter().rev() {
            match change {
                Change::Inserted(inst) => {
                    self.burn(1)?;
                    self.require_valid(inst)?;
                    self.lineage[inst] = child;
                    self.suspects.push(inst);
                    self.touched.push(inst);
                    self.work.push(inst);
                }
                Change::Modified(inst) if !self.b.f.opcode(inst).has(Traits::DEBUG) => {
                    self.touched.push(inst);
                    // An instruction that was legal on a condition may no longer meet it.
                    if self.legality.is_conditional(self.b.f, inst) {
                        self.recheck.push(inst);
                    }
                }
                Change::Modified(_) => {}
                Change::LostUse(reg) => self.suspects.extend(self.b.f.def(reg)),
            }
        }
        self.changes = changes;
        Ok(())
    }

    /// A table can ask for any action at any type, so what an action builds may not be an instruction at all.
    fn require_valid(&self, inst: Inst) -> Result<(), Refusal> {
        let (f, opcode) = (&*self.b.f, self.b.f.opcode(inst));
        if !opcode.is_generic() || opcode.info().arity == Arity::Unchecked || !f.is_live(inst) {
            return Ok(());
        }
        let outcome = opcode.verify_types(&f.types(inst), f.pieces(inst));
        outcome.map_err(|error| format!("the table's action would build an invalid {opcode}: {error}").into())
    }

    /// Lets an observer hear the table's decision on `inst`, which has been made legal in place.
    pub(super) fn ask_again(&mut self, inst: Inst) {
        self.recheck.extend(self.host.is_watched().then_some(inst));
    }

    /// Has the next sweep erase `inst`, unless something still uses it. It then waits again.
    pub(super) fn discard(&mut self, inst: Inst) {
        self.suspects.push(inst);
        self.deferred.push(inst);
    }

    /// Erases the instructions that have lost their users.
    pub(super) fn sweep(&mut self) {
        let f = &mut *self.b.f;
        while let Some(inst) = self.suspects.pop() {
            if f.is_live(inst) && f.opcode(inst).is_generic() && f.is_dead(inst) {
                self.suspects.extend(f.arg_regs(inst).filter_map(|arg| f.def(arg)));
                f.erase(inst);
            }
        }
        f.take_journal(&mut self.changes);
        self.deferred.retain(|&inst| f.is_live(inst));
    }

    fn visit(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (f, state) = (&*self.b.f, self.lineage[inst].state);
        if state == State::Deferred {
            return Ok(());
        }
        if !f.opcode(inst).is_generic() {
            return self.foreign(inst);
        }
        if f.is_dead(inst) {
            self.b.erase(inst);
            return Ok(());
        }
        let decision = self.legality.decide(f, inst);
        self.host.decided(f, inst, decision);
        match decision.action {
            Action::Legal if state == State::Open && super::regroup::may_fold(f, inst) => self.defer(inst),
            action => self.act(inst, action),
        }
    }

    pub(super) fn act(&mut self, inst: Inst, action: Action) -> Result<(), Refusal> {
        if !matches!(action, Action::Legal | Action::Unsupported(_)) {
            let types = self.b.f.types(inst);
            if types.iter().any(|ty| ty.is_scalable()) && !matches!(action, Action::Custom(_)) {
                return Err("a scalable vector is legal only as it is".into());
            }
            // Paying for the parts in advance refuses a huge value before they are built. An artifact builds
            // only the parts that are used.
            if !super::regroup::is_artifact(self.b.f, inst) {
                self.burn(types.iter().map(|ty| ty.size() as usize / 128).sum())?;
            }
        }
        match action {
            Action::Legal => Ok(()),
            Action::Unsupported(reason) => Err(reason.as_str().into()),
            Action::Widen(index, ty) => self.widen(inst, index, ty),
            Action::Narrow(index, ty) => self.narrow(inst, index, ty),
            Action::FewerElements(_, ty) | Action::MoreElements(_, ty) => self.relane(inst, ty.lanes()),
            Action::Unroll => self.relane(inst, 1),
            Action::Bitcast(index, ty) => self.bitcast(inst, index, ty),
            Action::Libcall => self.libcall(inst),
            Action::Custom(name) => {
                self.runtime.custom(self, name, inst)?;
                self.replaced(inst, action)
            }
            Action::Lower(name) => match native::find(name) {
                Some(lowering) => lowering(self, inst),
                None => {
                    self.host.lower(self.b, name, inst)?;
                    self.replaced(inst, action)
                }
            },
        }
    }

    fn replaced(&self, inst: Inst, action: Action) -> Result<(), Refusal> {
        if self.b.f.is_live(inst) {
            Err(format!("the table's action, {action}, doesn't fit it").into())
        } else {
            Ok(())
        }
    }

    /// An instruction outside the table: its registers must fit the machine's.
    fn foreign(&mut self, inst: Inst) -> Result<(), Refusal> {
        let Some(reg) = unfit_register(self.b.f, self.legality, inst) else { return Ok(()) };
        let (f, ty) = (&*self.b.f, self.ty(reg));
        match (f.opcode(inst), f.operands(inst)) {
            (Opcode::COPY, &[Operand::Reg(to, _), Operand::Reg(from, _)]) if f.ty(to) == f.ty(from) => {
                self.b.f.replace_uses(to, from);
                self.b.erase(inst);
            }
            (Opcode::IMPLICIT_DEF, [_]) => {
                let undef = self.b.undef(ty);
                self.b.replace(inst, &[undef]);
            }
            (Opcode::COPY, &[to, from]) if self.legality.is_register_type(ty.to_integer()) => {
                if from.reg() == Some(reg) {
                    let bits = self.reinterpret(ty.to_integer(), reg);
                    self.b.f.set_operands(inst, &[to], &[bits.into()]);
                } else {
                    let bits = self.b.f.new_reg(ty.to_integer());
                    self.b.define(Opcode::COPY, &[bits], &[from]);
                    let pointers = self.reinterpret(ty, bits);
                    self.b.replace(inst, &[pointers]);
                }
            }
            _ => return Err(format!("no register holds a {ty}").into()),
        }
        Ok(())
    }

    /// The type of `reg`.
    #[inline]
    pub fn ty(&self, reg: Reg) -> Llt {
        self.b.f.ty(reg)
    }

    /// The first `N` arguments of `inst` that are registers.
    ///
    /// # Panics
    /// If it has fewer.
    pub fn args<const N: usize>(&self, inst: Inst) -> [Reg; N] {
        let mut regs = self.b.f.arg_regs(inst);
        [(); N].map(|()| regs.next().expect("the verifier counted the arguments"))
    }

    /// The type of the first result of `inst`.
    pub fn result_type(&self, inst: Inst) -> Llt {
        self.ty(self.b.f.result(inst, 0))
    }

    /// Replaces `inst` by `values`, as the last step of an action.
    ///
    /// # Errors
    /// None; the type suits the end of an action.
    pub fn finish(&mut self, inst: Inst, values: &[Reg]) -> Result<(), Refusal> {
        self.b.replace(inst, values);
        Ok(())
    }

    /// Whether `opcode` is legal at `types`, which may be fewer than three.
    pub fn is_legal(&self, opcode: Opcode, types: &[Llt]) -> bool {
        let types = std::array::from_fn(|index| types.get(index).copied().unwrap_or_default());
        self.legality.is_legal(opcode, &types, None)
    }

    /// Builds an instruction with the memory operands of `like`.
    pub(super) fn rebuild(
        &mut self,
        like: Inst,
        opcode: Opcode,
        flags: Flags,
        results: &[Llt],
        args: &[Operand],
    ) -> Regs {
        let accesses = self.b.f.accesses(like).to_vec();
        if accesses.is_empty() {
            return self.b.values(opcode, flags, results, args);
        }
        let regs: Regs = results.iter().map(|&ty| self.b.f.new_reg(ty)).collect();
        let results: Vec<Operand> = regs.iter().map(|&reg| reg.into()).collect();
        self.b.insert(InstSpec::new(opcode, &results, args).flags(flags).accesses(&accesses));
        regs
    }

    /// The actions that take values apart number their bits from the lowest address.
    pub(super) fn require_little_endian(&self) -> Result<(), Refusal> {
        match self.b.machine.endianness {
            Endianness::Little => Ok(()),
            Endianness::Big => Err("only little-endian values can be taken apart".into()),
        }
    }
}

/// A register of `inst` whose type the machine has no register for.
#[inline]
pub(super) fn unfit_register(f: &Function, legality: &Legality, inst: Inst) -> Option<Reg> {
    let mut regs = f.operands(inst).iter().filter_map(|operand| operand.reg());
    regs.find(|&reg| f.ty(reg) != Llt::UNTYPED && !legality.is_register_type(f.ty(reg)))
}
