//! What one instruction of a rule does: its values, its undefined behaviour, and its effect on memory or control.

use super::{Computation, Encoder, Leaf, Stop};
use crate::mir::{Llt, MemAccess, Opcode};
use crate::prove::formula::{Role, Term, Terms};
use crate::prove::trace::{Handle, Input, Instruction, Kind};
use crate::rule::eval::Environment;
use crate::rule::{Access, NodeId, Product};
use crate::semantics::{
    Arg, Arithmetic, Domain, Freedom, Lane, Operation, Unmodelled, access, evaluate, reads_noncanonical,
};

impl Encoder<'_, '_> {
    /// The effect so far. Before any instruction, memory is as it was and no branch is taken.
    pub(super) fn take_effect(&mut self) -> Result<Vec<Lane<Terms>>, Stop> {
        match (self.effect.take(), self.m.rule.pattern.node(NodeId::ROOT).opcode) {
            (Some(effect), _) => Ok(effect),
            (_, Opcode::G_STORE) => self.bytes(NodeId::ROOT),
            (_, Opcode::G_BRCOND) => Ok(vec![Lane::defined(self.t, self.t.truth(false))]),
            (_, opcode) => Err(Unmodelled::Opcode(opcode).into()),
        }
    }

    fn bytes(&mut self, node: NodeId) -> Result<Vec<Lane<Terms>>, Stop> {
        let access = self.m.access(node).ok_or(Stop::Inapplicable)?;
        Ok(self.leaf(Leaf::Memory(node), Llt::vector(access.bytes(), Llt::S8)).0.lanes.into_vec())
    }

    fn undefined_if(&mut self, condition: Term) {
        if self.t.in_source.get() {
            self.claim.premises.push(self.t.not(&condition))
        } else {
            self.claim.faults.push(condition)
        }
    }

    /// The matched access whose bytes `what` touches, if it touches any.
    fn place(&self, what: Option<Computation>) -> NodeId {
        match what {
            Some(Computation::Node(node)) => node,
            Some(Computation::Step(step)) => match self.rewrite.steps[step].product {
                Product::Instruction {
                    access: Some(Access::Like(node) | Access::Part(node, ..)), ..
                } => node,
                _ => NodeId::ROOT,
            },
            None => NodeId::ROOT,
        }
    }

    /// Runs `instruction`, for one use of `what`.
    pub(super) fn run(
        &mut self,
        name: Option<String>,
        instruction: Instruction,
        types: &[Llt],
        what: Option<Computation>,
    ) -> Result<usize, Stop> {
        let (t, opcode, machine) = (self.t, instruction.opcode, &self.m.typing.machine);
        let (unknowns, place) = (t.unknown_count(), self.place(what));
        let values = match (opcode, instruction.args.as_slice(), instruction.access) {
            (
                Opcode::G_LOAD | Opcode::G_SEXTLOAD | Opcode::G_ZEXTLOAD,
                &[Input::Reg(pointer)],
                Some(access),
            ) => {
                let range = self.address(pointer, &access, place)?;
                let (bytes, memory) = (self.bytes(place)?, access::memory_type(opcode, types[0], access.ty)?);
                vec![access::from_bytes(
                    t,
                    opcode,
                    bytes[range].to_vec(),
                    memory,
                    types[0],
                    machine.endianness,
                )]
            }
            (Opcode::G_STORE, &[Input::Reg(value), Input::Reg(pointer)], Some(access))
                if place == NodeId::ROOT =>
            {
                let (range, mut bytes) = (self.address(pointer, &access, place)?, self.take_effect()?);
                let value = self.trace.value(value);
                bytes.splice(
                    range,
                    access::to_bytes(
                        t,
                        value,
                        access::memory_type(opcode, value.ty, access.ty)?,
                        machine.endianness,
                    ),
                );
                self.effect = Some(bytes);
                Vec::new()
            }
            (Opcode::G_BR | Opcode::G_BRCOND, args, _) => {
                let (mut taken, earlier) = (t.truth(true), self.take_effect()?[0].bits);
                if let Input::Reg(condition) = args[0] {
                    let condition = self.trace.value(condition);
                    let (truth, poison) = condition.lanes[0].to_truth(t, machine.booleans(condition.ty));
                    taken = truth;
                    self.undefined_if(poison);
                }
                self.effect = Some(vec![Lane::defined(t, t.or(&earlier, &taken))]);
                Vec::new()
            }
            (_, args, _) => {
                let args = args.iter().map(|arg| match arg {
                    Input::Reg(handle) => Ok(Arg::Value(self.trace.value(*handle))),
                    Input::Imm(value) => Ok(Arg::Imm(*value)),
                    Input::Predicate(predicate) => Ok(Arg::Predicate(*predicate)),
                    Input::Mask(mask) => Ok(Arg::Mask(mask)),
                    Input::Block => Err(Unmodelled::Opcode(opcode)),
                });
                let flags = instruction.optional_flags.iter().map(|&(flags, has)| Ok(Arg::Flags(flags, has)));
                let args: Vec<_> = args.chain(flags).collect::<Result<_, _>>()?;
                let operation = Operation { opcode, flags: instruction.flags, results: types, machine };
                let choices = self.choices.entry(what).or_default();
                let evaluation = t.with_choices(choices, || evaluate(t, operation, &args))?;
                if t.in_source.get() {
                    self.claim.premises.push(t.not(&reads_noncanonical(t, opcode, &args)));
                }
                self.undefined_if(evaluation.undefined);
                evaluation.results.into_vec()
            }
        };
        let is_undef = |(_, role): &(Term, Role)| role.freedom() == Some(Freedom::Undef);
        self.varies =
            opcode != Opcode::G_FREEZE && (self.varies || t.unknowns_from(unknowns).iter().any(is_undef));
        Ok(self.trace.push(name, Kind::Instruction(instruction), values))
    }

    /// Which bytes of the matched access `place` an `access` through `pointer` touches. New code must use
    /// the address that its memory operand states.
    fn address(
        &mut self,
        pointer: Handle,
        access: &MemAccess,
        place: NodeId,
    ) -> Result<std::ops::Range<usize>, Stop> {
        let (t, Lane { bits, poison, .. }) = (self.t, self.trace.value(pointer).lanes[0].clone());
        let matched = *self.m.rule.pattern.node(place).args.last().ok_or(Stop::Inapplicable)?;
        self.undefined_if(poison);
        if !t.in_source.get() {
            // An address that is undef is undefined behaviour, so its first value stands for all.
            let base = self.seen.iter().find(|(var, _)| *var == matched).map(|(_, handle)| *handle);
            let base = base.map_or_else(|| self.var(matched), Ok)?;
            let base = &self.trace.value(base).lanes[0].bits;
            self.claim.faults.push(t.differ(&bits, &t.add(base, &t.like(base, access.offset))));
        } else {
            let values = self
                .seen
                .iter()
                .filter(|(var, _)| *var == matched)
                .map(|(_, handle)| self.trace.value(*handle).lanes[0].bits);
            let end = t.add(&bits, &t.like(&bits, access.bytes().into()));
            self.claim
                .premises
                .extend(values.map(|value| t.equal(&value, &bits)).chain([t.ult(&bits, &end)]));
        }
        Ok(access.offset as usize..access.offset as usize + access.bytes() as usize)
    }
}
