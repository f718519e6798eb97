//! The interpreter for generic MIR, and the testing of one function against another.
//!
//! ```
//! use gisel::mir::{Bits, Function, InstSpec, Llt, Machine, Name, Opcode, Operand, Position};
//! use gisel::semantics::interpret::{Datum, Program, Setup};
//! let mut f = Function::new("double");
//! let (end, x, sum) = (Position::End(f.append_block()), f.new_reg(Llt::S32), f.new_reg(Llt::S32));
//! let (edi, eax) = (Name::new("edi"), Name::new("eax"));
//! f.insert(end, InstSpec::new(Opcode::COPY, &[x.into()], &[Operand::phys(edi)]));
//! f.insert(end, InstSpec::new(Opcode::G_ADD, &[sum.into()], &[x.into(), x.into()]));
//! f.insert(end, InstSpec::new(Opcode::COPY, &[Operand::phys(eax)], &[sum.into()]));
//!
//! let setup = Setup::exact().register(edi, Datum::of(Llt::S32, &Bits::new(32, 21)));
//! let run = Program::new(Machine::default()).run(&f, &setup);
//! assert_eq!(run.results()[0].1.to_bits(), Some(Bits::new(32, 42)));
//! ```

mod calls;
pub(crate) mod initializer;
mod libc;
mod memory;
mod ordered;
mod partial;
mod printf;
mod refine;
mod routines;
pub(crate) mod sample;
mod step;
#[cfg(test)]
mod tests;
mod transfer;

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

pub use partial::Datum;
#[doc(hidden)]
pub use partial::{Partial, PartialBits, PartialBool};
pub use refine::{Comparison, Mismatch, Refinement};

use self::initializer::Image;
use self::memory::{Byte, Locals};
use self::ordered::Sequence;
use super::linkage;
use crate::mir::{Function, Inst, Llt, Machine, Name, Reg};

/// The functions and globals that a run can reach.
pub struct Program<'a> {
    machine: Machine,
    functions: FxHashMap<Name, &'a Function>,
    image: Image,
}

impl<'a> Program<'a> {
    /// A program with no functions to call and no globals.
    pub fn new(machine: Machine) -> Program<'a> {
        Program { machine, functions: FxHashMap::default(), image: Image::default() }
    }

    /// The same, with `functions` to call.
    #[must_use]
    pub fn with_functions(mut self, functions: impl IntoIterator<Item = &'a Function>) -> Program<'a> {
        self.functions.extend(functions.into_iter().map(|f| (Name::new(&f.header.name), f)));
        self
    }

    /// The same, with the global variables that the LLVM IR module `ir` defines.
    #[must_use]
    pub fn with_globals(mut self, ir: &str) -> Program<'a> {
        self.image = Image::read(ir, &self.machine);
        self
    }

    /// The machine that it runs on.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// Runs `f`, which has passed the verifier.
    pub fn run(&self, f: &Function, setup: &Setup) -> Run {
        step::Interpreter::new(self, f, setup).run()
    }
}

/// The physical registers in which `f` takes arguments, in the order that it copies them.
pub fn parameters(f: &Function) -> Vec<(Name, Llt)> {
    linkage::parameters(f)
}

/// The state in which a run starts, and what lies outside the function.
#[derive(Clone, Debug)]
pub struct Setup {
    registers: Vec<(Name, Datum)>,
    stack: Vec<(i64, Datum)>,
    buffers: Vec<(u64, Vec<u8>)>,
    /// The seed of whatever is not given. Without one, nothing else exists.
    world: Option<u64>,
    /// The seed of the unspecified bits. Without one they are zero.
    choices: Option<u64>,
    fuel: u64,
    /// Whether a block that leads nowhere returns, whatever it ends in.
    may_run_off: bool,
    /// The least alignment of each stack object of the outermost function.
    alignments: Vec<u64>,
    /// The run stops after this many observations, since no later one could be compared.
    observations: usize,
}

impl Setup {
    /// A run as on a real machine. Calls enter the program's functions and a few of the C library's, and
    /// only globals, the stack, the heap and the given buffers can be touched.
    pub fn exact() -> Setup {
        let (registers, stack, buffers, alignments) = Default::default();
        Setup {
            registers,
            stack,
            buffers,
            world: None,
            choices: None,
            fuel: 100_000_000,
            may_run_off: false,
            alignments,
            observations: usize::MAX,
        }
    }

    /// A run of one function among surroundings made up from `seed`. Registers and memory hold arbitrary
    /// values, and a call is recorded, returns anything and changes memory.
    pub fn arbitrary(seed: u64) -> Setup {
        Setup { world: Some(seed), choices: Some(seed), fuel: 20_000, ..Setup::exact() }
    }

    /// The same, with `value` in the physical register `name`.
    #[must_use]
    pub fn register(mut self, name: Name, value: Datum) -> Setup {
        self.registers.push((name, value));
        self
    }

    /// The same, with `value` among the arguments on the stack, `offset` bytes in.
    #[must_use]
    pub fn stack_argument(mut self, offset: i64, value: Datum) -> Setup {
        self.stack.push((offset, value));
        self
    }

    /// The same, with `bytes` at `address`, which lies between 4,096 and 2²⁴.
    #[must_use]
    pub fn buffer(mut self, address: u64, bytes: Vec<u8>) -> Setup {
        self.buffers.push((address, bytes));
        self
    }

    /// The same, drawing unspecified bits from `seed`.
    #[must_use]
    pub fn choices(mut self, seed: u64) -> Setup {
        self.choices = Some(seed);
        self
    }

    /// The same, stopping after `instructions`.
    #[must_use]
    pub fn fuel(mut self, instructions: u64) -> Setup {
        self.fuel = instructions;
        self
    }

    /// The registers that were given values.
    pub fn registers(&self) -> &[(Name, Datum)] {
        &self.registers
    }
}

/// An instruction that ran.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Site {
    /// The function that holds it.
    pub function: Name,
    /// The instruction.
    pub inst: Inst,
}

/// How a run ended.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum End {
    /// The function returned.
    #[error("returns")]
    Returned,
    /// The program called `exit` with this status.
    #[error("exits with status {0}")]
    Exited(i32),
    /// The program trapped or aborted.
    #[error("traps")]
    Trapped,
    /// It had undefined behaviour.
    #[error("has undefined behaviour: {0}")]
    Undefined(String),
    /// It reached something that the interpreter doesn't model.
    #[error("can't be interpreted: {0}")]
    Unsupported(String),
    /// It ran for longer, or called deeper, than allowed.
    #[error("runs past the interpreter's limit")]
    OutOfFuel,
}

impl From<super::Unmodelled> for End {
    fn from(why: super::Unmodelled) -> End {
        End::Unsupported(why.to_string())
    }
}

/// A moment at which the outside sees the function's state: a call or the end.
#[derive(Clone, Debug, Default)]
struct Observation {
    /// What happens, for a message. Equal events have equal texts.
    event: String,
    values: Vec<(Name, Datum)>,
    /// Those of the values that a return doesn't name. They are dead by its word, so other code need not have them.
    unnamed: Vec<Name>,
    /// The stack objects that the outside can see and change.
    shown: Locals,
    /// The bytes written since the last observation: what each held before, and what it holds now.
    memory: BTreeMap<u64, (Byte, Byte)>,
    /// The volatile and atomic accesses and the fences since the last observation.
    ordered: Sequence,
}

/// What a run did.
#[derive(Clone, Debug)]
pub struct Run {
    end: End,
    last: Option<Site>,
    poison_source: Option<Site>,
    observations: Vec<Observation>,
    /// How many observations came before unspecified bits first decided a branch or an address.
    determined: Option<usize>,
    registers: Vec<Option<Datum>>,
    output: Vec<u8>,
    steps: u64,
    /// Whether it returned by running off the end of a block.
    ran_off: bool,
    /// The intrinsics and opcodes that ran although they are not modelled.
    made_up: IndexSet<Name>,
}

impl Run {
    /// How it ended.
    pub fn end(&self) -> &End {
        &self.end
    }

    /// The last instruction that ran.
    pub fn last(&self) -> Option<Site> {
        self.last
    }

    /// Where the poison arose that the last instruction read, if it read any.
    pub fn poison_source(&self) -> Option<Site> {
        self.poison_source
    }

    /// The physical registers that were returned.
    pub fn results(&self) -> &[(Name, Datum)] {
        self.observations.last().filter(|_| self.end == End::Returned).map_or(&[], |last| &last.values)
    }

    /// The last value of a register of the outermost function.
    pub fn value(&self, reg: Reg) -> Option<&Datum> {
        self.registers.get(reg.as_u32() as usize)?.as_ref()
    }

    /// The byte that was left at `address`, if the run wrote a defined one there.
    pub fn written(&self, address: u64) -> Option<u8> {
        self.observations.iter().rev().find_map(|seen| seen.memory.get(&address))?.1.to_u8()
    }

    /// Whether no unspecified bit decided a branch or an address.
    pub fn is_determined(&self) -> bool {
        self.determined.is_none()
    }

    /// What the program printed.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// The number of instructions that ran.
    pub fn steps(&self) -> u64 {
        self.steps
    }
}
