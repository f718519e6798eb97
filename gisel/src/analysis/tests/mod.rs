//! Each analysis against the opcodes' semantics, on every input at small widths.

mod cache;
mod demand;
mod floats;
mod integers;
mod memory;
mod places;

use crate::mir::{Bits, Flags, Function, Inst, InstSpec, Llt, Machine, Opcode, Operand, Position, Reg};
use crate::semantics::{Arg, Concrete, Evaluation, Operation, Value, evaluate};

/// A function of one block, built without folding.
struct Sample {
    f: Function,
    machine: Machine,
}

impl Sample {
    fn new() -> Sample {
        let mut f = Function::new("sample");
        f.append_block();
        Sample { f, machine: Machine::default() }
    }

    fn push(&mut self, opcode: Opcode, flags: Flags, results: &[Llt], args: &[Operand]) -> Inst {
        let results: Vec<Operand> = results.iter().map(|&ty| self.f.new_reg(ty).into()).collect();
        let end = Position::End(self.f.entry().unwrap());
        self.f.insert(end, InstSpec::new(opcode, &results, args).flags(flags))
    }

    fn value(&mut self, opcode: Opcode, ty: Llt, args: &[Operand]) -> Reg {
        let inst = self.push(opcode, Flags::empty(), &[ty], args);
        self.f.result(inst, 0)
    }

    fn argument(&mut self, ty: Llt) -> Reg {
        self.value(Opcode::COPY, ty, &[Operand::phys(crate::name!("edi"))])
    }

    fn constant(&mut self, ty: Llt, value: u64) -> Reg {
        let literal = self.f.intern_bits(&Bits::new(ty.width(), value));
        self.value(Opcode::G_CONSTANT, ty, &[Operand::Int(literal)])
    }

    /// What `inst` computes from one value for each register argument.
    fn run(&self, inst: Inst, values: &[Value<Concrete>]) -> Evaluation<Concrete> {
        let (f, mut values) = (&self.f, values.iter());
        let arg = |&operand| {
            Arg::of_constant(&Concrete, f, operand).unwrap_or_else(|| Arg::Value(values.next().unwrap()))
        };
        let args: Vec<_> = f.args(inst).iter().map(arg).collect();
        let results: Vec<Llt> = f.result_regs(inst).map(|reg| f.ty(reg)).collect();
        let (opcode, flags) = (f.opcode(inst), f.flags(inst));
        evaluate(&Concrete, Operation { opcode, flags, results: &results, machine: &self.machine }, &args)
            .unwrap()
    }

    /// The scalar results of `inst` for these scalar arguments.
    fn outcome(&self, inst: Inst, args: &[u64]) -> Outcome {
        let types = self.f.arg_regs(inst).map(|reg| self.f.ty(reg));
        let values: Vec<_> =
            types.zip(args).map(|(ty, &x)| Value::splat(&Concrete, ty, &Bits::new(ty.width(), x))).collect();
        let Evaluation { results, undefined } = self.run(inst, &values);
        match &results[0].lanes[0] {
            _ if undefined => Outcome::Undefined,
            lane if lane.poison => Outcome::Poison,
            _ => Outcome::Values(results.iter().map(|result| result.lanes[0].bits.clone()).collect()),
        }
    }
}

#[derive(Clone, PartialEq, Debug)]
enum Outcome {
    Undefined,
    Poison,
    Values(Vec<Bits>),
}

/// Calls `visit` with every way of taking one item from each of `choices`.
fn each_combination<T: Clone>(choices: &[&[T]], mut visit: impl FnMut(&[T])) {
    let mut taken: Vec<T> = choices.iter().map(|items| items[0].clone()).collect();
    for mut number in 0..choices.iter().map(|items| items.len()).product() {
        for (slot, items) in taken.iter_mut().zip(choices) {
            *slot = items[number % items.len()].clone();
            number /= items.len();
        }
        visit(&taken);
    }
}
