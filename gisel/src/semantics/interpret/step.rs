//! The interpreter's loop: frames, registers and control flow.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::memory::{Allocation, Byte, Contents, Locals, Memory, Region};
use super::ordered::Sequence;
use super::{Datum, End, Observation, Partial, PartialBool, Program, Run, Setup, Site, initializer, libc};
use crate::mir::{
    Arity, Bits, Block, Function, Inst, Llt, Name, Opcode as O, Operand, Referent, Reg, Symbol, Traits,
};
use crate::semantics::{
    Arg, Domain, Execution, Freedom, Lane, Operation, Unmodelled, Value, evaluate, linkage,
    reads_noncanonical,
};

const MAX_CALL_DEPTH: usize = 10_000;
pub(super) const MAX_VALUE_BITS: u32 = 1 << 16;
/// A value costs one more step for this many bits.
const BITS_PER_STEP: u32 = 1024;

/// A value, with the instruction that first made it poison.
#[derive(Clone)]
pub(super) struct Held {
    pub value: Datum,
    pub poison_source: Option<Site>,
}

impl From<Datum> for Held {
    fn from(value: Datum) -> Held {
        Held { value, poison_source: None }
    }
}

pub(super) type PhysicalRegisters = IndexMap<Name, Held, FxBuildHasher>;

/// One activation of a function.
pub(super) struct Frame<'a> {
    pub f: &'a Function,
    name: Name,
    block: Option<Block>,
    /// The instruction that is running, or that ran last.
    pub current: Option<Inst>,
    next: Option<Inst>,
    registers: Vec<Option<Held>>,
    /// What the caller, or the last callee, left in physical registers.
    pub incoming: PhysicalRegisters,
    /// The physical registers written since then.
    pub outgoing: PhysicalRegisters,
    objects: Vec<u64>,
    pub dynamic: Vec<u64>,
    /// The address of the arguments on the stack.
    arguments: u64,
    /// While a call is being set up: the stack pointer's names, and the address of the outgoing arguments.
    pub call_frame: Option<(SmallVec<[Name; 3]>, u64)>,
    pub calls: u64,
}

pub(super) struct Interpreter<'a> {
    pub program: &'a Program<'a>,
    pub setup: &'a Setup,
    pub d: Partial,
    pub memory: Memory<'a>,
    pub frame: Frame<'a>,
    pub callers: Vec<Frame<'a>>,
    pub run: Run,
    pub ordered: Sequence,
    constants: FxHashMap<(Name, u32), u64>,
}

impl<'a> Frame<'a> {
    fn new(f: &'a Function, incoming: PhysicalRegisters, arguments: u64) -> Frame<'a> {
        Frame {
            f,
            name: Name::new(&f.header.name),
            block: f.entry(),
            current: None,
            next: f.entry().and_then(|entry| f.first_inst(entry)),
            registers: vec![None; f.regs().len()],
            incoming,
            outgoing: PhysicalRegisters::default(),
            objects: Vec::new(),
            dynamic: Vec::new(),
            arguments,
            call_frame: None,
            calls: 0,
        }
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program<'a>, f: &'a Function, setup: &'a Setup) -> Self {
        let mut memory = Memory::new(&program.machine, &program.image.allocations, setup.world);
        if setup.world.is_none() {
            libc::define_stdout(&mut memory, &program.machine);
        }
        for (address, bytes) in &setup.buffers {
            let contents = Contents::Given(bytes.iter().map(|&byte| Byte::of(byte)).collect::<Arc<_>>());
            memory.place(*address, Allocation { size: bytes.len() as u64, contents, writable: true });
        }
        let incoming = setup.registers.iter().map(|(name, value)| (*name, value.clone().into())).collect();
        let (last, poison_source, observations, determined, registers, output) = Default::default();
        let end = End::Returned;
        Interpreter {
            program,
            setup,
            d: Partial::new(setup.choices),
            memory,
            frame: Frame::new(f, incoming, 0),
            callers: Vec::new(),
            run: Run {
                end,
                last,
                poison_source,
                observations,
                determined,
                registers,
                output,
                steps: 0,
                ran_off: false,
                made_up: IndexSet::new(),
            },
            ordered: Sequence::default(),
            constants: FxHashMap::default(),
        }
    }

    pub fn run(mut self) -> Run {
        let Err(end) = self.start().and_then(|()| -> Result<std::convert::Infallible, End> {
            while self.run.observations.len() < self.setup.observations {
                self.step()?;
            }
            Err(End::OutOfFuel)
        });
        if matches!(end, End::Exited(_) | End::Trapped) {
            self.observe(end.to_string(), Vec::new(), Locals::new());
        }
        self.run.last = self.site();
        if end != End::Returned {
            self.run.poison_source = self.frame.current.and_then(|inst| self.poison_in_args(inst));
        }
        let outermost = self.callers.into_iter().next().unwrap_or(self.frame);
        let registers = outermost.registers.into_iter().map(|held| held.map(|held| held.value)).collect();
        Run { end, registers, ..self.run }
    }

    fn start(&mut self) -> Result<(), End> {
        let contents = if self.setup.world.is_some() { Contents::MadeUp(0) } else { Contents::Undefined };
        self.frame.arguments = self.memory.allocate(Region::Arguments, 1 << 12, 64, contents)?;
        for (offset, value) in &self.setup.stack {
            self.store(self.frame.arguments.wrapping_add_signed(*offset), value, value.ty, 1)?;
        }
        self.allocate_objects()
    }

    fn allocate_objects(&mut self) -> Result<(), End> {
        for (index, object) in self.frame.f.header.frame.objects.iter().enumerate() {
            let least = self.setup.alignments.get(index).filter(|_| self.callers.is_empty());
            let align = object.align.max(least.copied().unwrap_or(1));
            let address = self.memory.allocate(Region::Frames, object.size, align, Contents::Undefined)?;
            self.frame.objects.push(address);
        }
        Ok(())
    }

    /// Suspends the current function and starts `callee`.
    pub fn enter(&mut self, callee: &'a Function) -> Result<(), End> {
        if self.callers.len() == MAX_CALL_DEPTH {
            return Err(End::OutOfFuel);
        }
        let arguments = self.frame.call_frame.as_ref().map_or(self.frame.arguments, |(_, address)| *address);
        let frame = Frame::new(callee, std::mem::take(&mut self.frame.outgoing), arguments);
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        self.allocate_objects()
    }

    /// Returns `results` from the current function, `by` a return instruction if it ends in one.
    pub fn leave(&mut self, results: Vec<(Name, Held)>, by: Option<Inst>) -> Result<(), End> {
        let Some(caller) = self.callers.pop() else {
            self.run.poison_source = results.iter().find_map(|(_, held)| held.poison_source);
            let (f, mut event, mut unnamed) = (self.frame.f, End::Returned.to_string(), Vec::new());
            if let Some(inst) = by {
                let is_unnamed = |name: &Name| linkage::physical(f, inst, false).all(|named| named != *name);
                unnamed.extend(results.iter().map(|&(name, _)| name).filter(is_unnamed));
                for number in linkage::return_numbers(f, inst) {
                    event += &format!(" (immediate {number})");
                }
            }
            let values = results.into_iter().map(|(name, held)| (name, held.value)).collect();
            self.observe(event, values, Locals::new()).unnamed = unnamed;
            return Err(End::Returned);
        };
        let callee = std::mem::replace(&mut self.frame, caller);
        for &address in callee.objects.iter().chain(&callee.dynamic) {
            self.memory.free(address);
        }
        self.finish_call(results.into_iter().map(|(_, held)| held).collect())
    }

    pub fn observe(&mut self, event: String, values: Vec<(Name, Datum)>, shown: Locals) -> &mut Observation {
        self.run.observations.push(Observation {
            event,
            values,
            unnamed: Vec::new(),
            memory: self.memory.visible(&shown),
            shown,
            ordered: std::mem::take(&mut self.ordered),
        });
        self.run.observations.last_mut().expect("one was just added")
    }

    fn site(&self) -> Option<Site> {
        self.frame.current.map(|inst| Site { function: self.frame.name, inst })
    }

    fn poison_in_args(&self, inst: Inst) -> Option<Site> {
        self.frame.f.arg_regs(inst).find_map(|reg| self.held(reg).ok()?.poison_source)
    }

    fn held(&self, reg: Reg) -> Result<&Held, End> {
        let held = self.frame.registers[reg.as_u32() as usize].as_ref();
        held.ok_or_else(|| End::Unsupported("a register is read before it is written".into()))
    }

    pub fn get(&self, reg: Reg) -> Result<&Datum, End> {
        self.held(reg).map(|held| &held.value)
    }

    /// Argument `index` of `inst`, which is a register.
    pub fn arg(&self, inst: Inst, index: usize) -> Result<&Datum, End> {
        self.get(self.frame.f.arg(inst, index))
    }

    /// Makes `value` result `index` of `inst`.
    pub fn set(&mut self, inst: Inst, index: usize, value: Datum) {
        let is_poison = value.lanes.iter().any(|lane| lane.poison.value);
        let poison_source = if is_poison { self.poison_in_args(inst).or(self.site()) } else { None };
        self.assign(self.frame.f.results(inst)[index], Held { value, poison_source });
    }

    pub fn assign(&mut self, destination: Operand, held: Held) {
        match destination {
            Operand::Reg(reg, _) => self.frame.registers[reg.as_u32() as usize] = Some(held),
            Operand::Phys(name, _) => drop(self.frame.outgoing.insert(name, held)),
            _ => {}
        }
    }

    /// The way that this run goes at `condition`.
    pub fn decide(&mut self, condition: PartialBool) -> bool {
        if condition.unspecified {
            self.run.determined.get_or_insert(self.run.observations.len());
        }
        condition.value
    }

    /// The number in `value`, on which it is undefined for `what` to be poison.
    pub fn number(&mut self, value: &Datum, what: &str) -> Result<u64, End> {
        let Lane { bits, poison, .. } = &value.lanes[0];
        if self.decide(*poison) {
            return Err(End::Undefined(format!("{what} is poison")));
        }
        self.decide(PartialBool { value: true, unspecified: !bits.unspecified.is_zero() });
        Ok(bits.value.to_u64().unwrap_or(u64::MAX))
    }

    pub fn number_arg(&mut self, inst: Inst, index: usize, what: &str) -> Result<u64, End> {
        self.number(&self.arg(inst, index)?.clone(), what)
    }

    /// Charges for work that is worth `steps` instructions.
    pub fn spend(&mut self, steps: u64) -> Result<(), End> {
        self.run.steps = self.run.steps.saturating_add(steps);
        if self.run.steps > self.setup.fuel { Err(End::OutOfFuel) } else { Ok(()) }
    }

    fn step(&mut self) -> Result<(), End> {
        let f = self.frame.f;
        let Some(inst) = self.frame.next else { return self.fall_through() };
        self.frame.next = f.next_inst(inst);
        let opcode = f.opcode(inst);
        if opcode.has(Traits::DEBUG) {
            return Ok(());
        }
        self.frame.current = Some(inst);
        self.spend(1)?;
        let args = f.args(inst);
        let ty = f.result_regs(inst).next().map_or(Llt::UNTYPED, |reg| f.ty(reg));
        if ty.is_scalable() {
            return Err(Unmodelled::Scalable.into());
        }
        for size in f.result_regs(inst).map(|reg| f.ty(reg).size()) {
            if size > MAX_VALUE_BITS {
                return Err(End::Unsupported(format!("a value has more than {MAX_VALUE_BITS} bits")));
            }
            self.spend((size / BITS_PER_STEP).into())?;
        }
        match (opcode, args) {
            (O::COPY, &[source, ..]) if f.results(inst).len() == 1 => {
                let held = match source {
                    Operand::Reg(reg, mode) if mode.sub.is_none() => self.held(reg)?.clone(),
                    Operand::Phys(name, _) if ty != Llt::UNTYPED => self.read_physical(name, ty),
                    _ => return Err(Unmodelled::Opcode(opcode).into()),
                };
                let value = linkage::copy(&self.d, &held.value, ty);
                self.assign(f.results(inst)[0], Held { value, ..held });
            }
            (O::IMPLICIT_DEF, _) if ty != Llt::UNTYPED => self.set(inst, 0, self.undefined(ty)),
            (O::LIFETIME_START | O::LIFETIME_END, _) => {
                if let Some(object) = args.first().and_then(|&object| f.symbol(object)) {
                    let address = self.address_of(object)?;
                    self.memory.wipe(address);
                }
            }
            (O::G_PREFETCH | O::G_INVOKE_REGION_START, _) => {}
            (O::G_FENCE, &[Operand::Imm(ordering), _]) => self.ordered.fence(ordering),
            (O::G_DEBUGTRAP, _) if self.setup.world.is_some() => self.foreign(inst)?,
            (O::G_TRAP | O::G_UBSANTRAP | O::G_DEBUGTRAP, _) => return Err(End::Trapped),
            (O::G_BR, &[Operand::Block(target)]) => self.jump(target)?,
            (O::G_BRCOND, &[_, Operand::Block(target)]) => {
                let condition = self.arg(inst, 0)?;
                let (truth, poison) =
                    condition.lanes[0].to_truth(&self.d, self.program.machine.booleans(condition.ty));
                if self.decide(poison) {
                    return Err(End::Undefined("the branch's condition is poison".into()));
                }
                if self.decide(truth) {
                    self.jump(target)?;
                }
            }
            (O::G_BRJT, &[_, table, _]) => {
                let index = self.number_arg(inst, 2, "the jump table's index")?;
                let target = match f.symbol(table).map(|symbol| symbol.referent) {
                    Some(Referent::JumpTable(id)) => f.header.jump_tables.get(id as usize),
                    _ => None,
                };
                let target = target.and_then(|table| table.get(index as usize));
                self.jump(
                    *target.ok_or_else(|| End::Undefined(format!("the jump table has no entry {index}")))?,
                )?;
            }
            (O::G_BRINDIRECT, _) => {
                let address = self.number_arg(inst, 0, "the branch's destination")?;
                let target = f.successors(f.block_of(inst)).find(|&block| {
                    initializer::block_address(&self.program.machine, f.text(f.block(block).label)) == address
                });
                self.jump(target.ok_or_else(|| End::Undefined("the destination is no successor".into()))?)?;
            }
            (_, &[operand]) if opcode.has(Traits::CONSTANT) && f.symbol(operand).is_some() => {
                let address = f.symbol(operand).map_or(Ok(0), |symbol| self.address_of(symbol))?;
                self.set(inst, 0, Datum::of(ty, &Bits::new(64, address)));
            }
            _ if opcode.index().is_none() || opcode.info().arity == Arity::Unchecked => self.foreign(inst)?,
            (O::G_DYN_STACKALLOC | O::G_STACKSAVE | O::G_STACKRESTORE, _) => self.adjust_stack(inst, ty)?,
            _ if opcode.has(Traits::LOADS | Traits::STORES) => self.transfer(inst, ty)?,
            _ => self.compute(inst)?,
        }
        Ok(())
    }

    pub fn undefined(&self, ty: Llt) -> Datum {
        Value::from_fn(ty, |_| Lane::defined(&self.d, self.d.arbitrary(Freedom::Undef, ty.width())))
    }

    fn compute(&mut self, inst: Inst) -> Result<(), End> {
        let (f, d) = (self.frame.f, &self.d);
        let opcode = f.opcode(inst);
        let results: SmallVec<[Llt; 2]> = f.result_regs(inst).map(|reg| f.ty(reg)).collect();
        let mut args = SmallVec::<[_; 3]>::new();
        for &operand in f.args(inst) {
            args.push(match operand {
                Operand::Reg(reg, _) => Arg::Value(self.get(reg)?),
                _ => Arg::of_constant(d, f, operand).ok_or(Unmodelled::Opcode(opcode))?,
            });
        }
        let operation =
            Operation { opcode, flags: f.flags(inst), results: &results, machine: &self.program.machine };
        let evaluation = evaluate(d, operation, &args)?;
        let is_noncanonical = reads_noncanonical(d, opcode, &args).value;
        drop(args);
        if self.decide(evaluation.undefined) {
            return Err(End::Undefined("the division is by zero or by poison, or overflows".into()));
        }
        if is_noncanonical {
            self.run.determined.get_or_insert(self.run.observations.len());
        }
        for (index, value) in evaluation.results.into_iter().enumerate() {
            self.set(inst, index, value);
        }
        Ok(())
    }

    /// Goes on after a block's last instruction. A hand-written function may just stop there, with its
    /// results in the physical registers that it wrote.
    fn fall_through(&mut self) -> Result<(), End> {
        let f = self.frame.f;
        let Some(block) = self.frame.block else {
            return Err(End::Unsupported("the function has no body".into()));
        };
        match f.next_block(block) {
            Some(next) if f.successors(block).any(|successor| successor == next) => self.jump(next),
            _ if self.setup.may_run_off || linkage::stops_at(f, block) => {
                self.run.ran_off = self.callers.is_empty();
                let results = std::mem::take(&mut self.frame.outgoing);
                self.leave(results.into_iter().collect(), None)
            }
            _ => Err(End::Undefined("control reaches the end of a block that leads nowhere".into())),
        }
    }

    fn jump(&mut self, target: Block) -> Result<(), End> {
        let (f, from) = (self.frame.f, self.frame.block);
        let mut moves = SmallVec::<[_; 4]>::new();
        let mut next = f.first_inst(target);
        while let Some(phi) =
            next.filter(|&inst| f.opcode(inst).is_phi() || f.opcode(inst).has(Traits::DEBUG))
        {
            next = f.next_inst(phi);
            if f.opcode(phi).is_phi() {
                let source = f.args(phi).chunks_exact(2).find(|pair| pair[1].block() == from);
                let source =
                    source.and_then(|pair| pair[0].reg()).ok_or(Unmodelled::Malformed(f.opcode(phi)))?;
                moves.extend(f.results(phi).first().copied().zip(Some(self.held(source)?.clone())));
            }
        }
        self.spend(1 + moves.len() as u64)?;
        for (destination, held) in moves {
            self.assign(destination, held);
        }
        (self.frame.block, self.frame.next) = (Some(target), next);
        Ok(())
    }

    fn address_of(&mut self, symbol: Symbol) -> Result<u64, End> {
        let (header, machine) = (&self.frame.f.header, &self.program.machine);
        let missing = || End::Unsupported("an operand names nothing".into());
        let base = match symbol.referent {
            Referent::Global(name) | Referent::External(name) => {
                self.program.image.address(machine, name.as_str())
            }
            Referent::BlockAddress(text) => initializer::block_address(machine, text.as_str()),
            Referent::JumpTable(_) => Region::Named.base(machine),
            Referent::Stack(index) => *self.frame.objects.get(index as usize).ok_or_else(missing)?,
            Referent::FixedStack(index) => {
                let object = header.frame.fixed.get(index as usize).ok_or_else(missing)?;
                self.frame.arguments.wrapping_add_signed(object.offset)
            }
            Referent::ConstantPool(index) => match self.constants.get(&(self.frame.name, index)) {
                Some(&address) => address,
                None => {
                    let constant = header.constants.get(index as usize).ok_or_else(missing)?;
                    let Allocation { size, contents, .. } =
                        self.program.image.constant(machine, &constant.value);
                    let address = self.memory.allocate(Region::Constants, size, constant.align, contents)?;
                    self.constants.insert((self.frame.name, index), address);
                    address
                }
            },
        };
        Ok(base.wrapping_add_signed(symbol.offset))
    }

    /// The zero-extended constant `value` as a `ty`.
    pub fn datum(&self, ty: Llt, value: u64) -> Datum {
        Value::splat(&self.d, ty, &self.d.constant(Bits::new(ty.width(), value)))
    }
}
