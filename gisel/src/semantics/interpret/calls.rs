//! Calls, returns and the other instructions outside the opcode table.

use xxhash_rust::xxh3::xxh3_64;

use super::memory::{Contents, Region};
use super::step::{Held, Interpreter};
use super::{Datum, End, sample};
use crate::mir::{Bits, Function, Inst, Llt, Name, Opcode, Operand, Properties, Referent, Symbol};
use crate::semantics::linkage::{self, Role};
use crate::semantics::{Arithmetic, Concrete, Unmodelled};

/// A call costs one more step for this many stack objects that the callee can reach.
const OBJECTS_PER_STEP: u64 = 8;

/// The intrinsic that `inst` calls, or its opcode if that is a target's own.
pub(super) fn stranger(f: &Function, inst: Inst) -> Option<Name> {
    f.intrinsic(inst).or_else(|| f.opcode(inst).index().is_none().then(|| Name::new(f.opcode(inst).name())))
}

impl Interpreter<'_> {
    /// What the physical register `name` holds, for a copy of type `ty`.
    pub(super) fn read_physical(&self, name: Name, ty: Llt) -> Held {
        let frame = &self.frame;
        if let Some(held) = frame.outgoing.get(&name).or_else(|| frame.incoming.get(&name)) {
            return held.clone();
        }
        match &frame.call_frame {
            Some((stack_pointer, address)) if stack_pointer.contains(&name) => self.datum(ty, *address),
            _ => self.made_up(ty, &[frame.calls, xxh3_64(name.as_str().as_bytes())]),
        }
        .into()
    }

    /// A value that depends on `keys` and the world's seed. Narrower types give its low bits.
    fn made_up(&self, ty: Llt, keys: &[u64]) -> Datum {
        let Some(seed) = self.setup.world else { return self.undefined(ty) };
        let mut rng = sample::keyed(seed, keys);
        let words: Vec<Bits> = (0..ty.size().div_ceil(64)).map(|_| sample::word(&mut rng)).collect();
        Datum::of(ty, &Concrete.join(&words))
    }

    /// The registers that `inst` reads and that this function has filled.
    pub(super) fn passed(&self, inst: Inst) -> Vec<(Name, Held)> {
        let filled = |name| Some((name, self.frame.outgoing.get(&name)?.clone()));
        linkage::physical(self.frame.f, inst, false).filter_map(filled).collect()
    }

    pub(super) fn foreign(&mut self, inst: Inst) -> Result<(), End> {
        let f = self.frame.f;
        match linkage::role(f, inst) {
            Role::OpenCallFrame(size) => {
                let address = self.memory.allocate(Region::Arguments, size, 64, Contents::Undefined)?;
                self.frame.call_frame = Some((linkage::physical(f, inst, true).collect(), address));
            }
            Role::CloseCallFrame => {
                if let Some((_, address)) = self.frame.call_frame.take() {
                    self.memory.free(address);
                }
            }
            Role::MoveImmediate(name, value) => {
                self.assign(Operand::phys(name), self.datum(Llt::S64, value as u64).into());
            }
            Role::Call | Role::TailCall => return self.call(inst),
            Role::Return => {
                let mut results = linkage::returned(f, inst, &self.frame.outgoing);
                results
                    .extend(self.virtual_args(inst)?.into_iter().map(|(name, value)| (name, value.into())));
                return self.leave(results, Some(inst));
            }
            Role::Unknown => return self.unknown(inst),
        }
        Ok(())
    }

    fn virtual_args(&self, inst: Inst) -> Result<Vec<(Name, Datum)>, End> {
        let named = |(index, reg)| Ok((linkage::operand_name(index), self.get(reg)?.clone()));
        self.frame.f.arg_regs(inst).enumerate().map(named).collect()
    }

    /// An instruction that is not modelled. Among made-up surroundings it is as good as a call.
    fn unknown(&mut self, inst: Inst) -> Result<(), End> {
        let f = self.frame.f;
        let opcode = f.opcode(inst);
        // There is one thread, and its variables are the globals.
        if self.setup.world.is_none()
            && f.intrinsic(inst) == Some(crate::name!("llvm.threadlocal.address"))
            && let Some(variable) = f.arg_regs(inst).next()
            && f.result_regs(inst).map(|reg| f.ty(reg)).eq([f.ty(variable)])
        {
            self.set(inst, 0, self.get(variable)?.clone());
            return Ok(());
        }
        let is_typed = f.result_regs(inst).all(|reg| f.ty(reg) != Llt::UNTYPED && !f.ty(reg).is_scalable());
        if self.setup.world.is_none() || !is_typed || f.args(inst).iter().any(|arg| arg.block().is_some()) {
            return Err(Unmodelled::Opcode(opcode).into());
        }
        self.run.made_up.extend(stranger(f, inst));
        let (mut values, mut event) = (self.virtual_args(inst)?, format!("runs {opcode}"));
        for arg in f.args(inst) {
            match arg {
                Operand::Intrinsic(name) => event += &format!(" {name}"),
                Operand::Imm(value) => event += &format!(" {value}"),
                _ if let Some(Symbol { referent: Referent::External(text), .. }) = f.symbol(*arg) => {
                    event += &format!(" `{text}`");
                }
                _ => {}
            }
        }
        let key = if opcode == Opcode::G_INTRINSIC || !f.has_effects(inst) {
            // Other code may settle an open argument otherwise, so any result is possible then.
            let is_exact = values.iter().all(|(_, value)| value.is_exact());
            is_exact.then(|| xxh3_64(format!("{event}{values:?}").as_bytes()))
        } else {
            values.extend(self.passed(inst).into_iter().map(|(name, held)| (name, held.value)));
            self.leave_to_chance(event, values)?;
            Some(self.frame.calls)
        };
        for (index, result) in f.results(inst).iter().enumerate() {
            if let Some(ty) = result.reg().map(|reg| f.ty(reg)) {
                let value =
                    key.map_or_else(|| self.undefined(ty), |key| self.made_up(ty, &[key, index as u64]));
                self.set(inst, index, value);
            }
        }
        Ok(())
    }

    /// Records that unknown code runs with `values`, and lets it change memory.
    fn leave_to_chance(&mut self, event: String, values: Vec<(Name, Datum)>) -> Result<(), End> {
        let lanes = values.iter().flat_map(|(_, value)| (0..value.lanes.len()).map(|lane| value.lane(lane)));
        let pointers = lanes.filter_map(|lane| lane?.to_u64());
        let shown =
            self.memory.escape(pointers.chain(self.frame.call_frame.as_ref().map(|frame| frame.1)).collect());
        let steps = shown.len() as u64 / OBJECTS_PER_STEP;
        self.observe(event, values, shown);
        self.memory.scramble();
        self.frame.calls += 1;
        self.spend(steps)
    }

    fn call(&mut self, inst: Inst) -> Result<(), End> {
        let (f, program) = (self.frame.f, self.program);
        let mut values: Vec<_> =
            self.passed(inst).into_iter().map(|(name, held)| (name, held.value)).collect();
        let symbol = f.args(inst).iter().find_map(|&arg| f.symbol(arg));
        let (referent, offset) =
            (symbol.map(|symbol| symbol.referent), symbol.map_or(0, |symbol| symbol.offset));
        let name = match (referent, f.arg_regs(inst).next()) {
            (Some(Referent::Global(name) | Referent::External(name)), _) => Some(name),
            (_, Some(reg)) => {
                let pointer = self.get(reg)?.clone();
                let address = self.number(&pointer, "the callee")?;
                values.push((linkage::operand_name(0), pointer));
                let names = program.functions.keys().chain(&program.image.declared).copied();
                names
                    .filter(|_| self.setup.world.is_none())
                    .find(|name| Region::named(&program.machine, name.as_str()) == address)
            }
            _ => return Err(Unmodelled::Opcode(f.opcode(inst)).into()),
        };
        // What lies at an offset from a function is other code, of which nothing is known.
        let inside = name.filter(|_| offset != 0).map(|name| format!("{name}{offset:+}"));
        let spelling = inside.as_deref().or(name.map(|name| program.image.resolve(name.as_str())));
        let callee = spelling.and_then(|name| program.functions.get(&Name::new(name)));
        if let (Some(callee), None) = (callee, self.setup.world) {
            if callee.header.properties.contains(Properties::FAILED_ISEL) {
                return Err(End::Unsupported(format!("LLVM did not translate `{}`", callee.header.name)));
            }
            return self.enter(callee);
        }
        let args: Vec<Datum> = values.iter().map(|(_, value)| value.clone()).collect();
        if let Some(name) = spelling.filter(|_| callee.is_none())
            && let Some(results) = self.call_library(inst, name, &args)?
        {
            return self.finish_call(results.into_iter().map(Held::from).collect());
        }
        let callee = spelling.map_or("through a pointer".to_owned(), |name| format!("`{name}`"));
        // A call that the legalizer made stands for an instruction, so it can't be left to chance.
        if self.setup.world.is_none() || matches!(referent, Some(Referent::External(_))) {
            return Err(End::Unsupported(format!("the call {callee} leaves the module")));
        }
        self.leave_to_chance(format!("calls {callee}"), values)?;
        self.finish_call(Vec::new())
    }

    /// Hands `results` to the call that the current function is making.
    pub(super) fn finish_call(&mut self, results: Vec<Held>) -> Result<(), End> {
        let (f, Some(call)) = (self.frame.f, self.frame.current) else { return Ok(()) };
        if linkage::role(f, call) == Role::TailCall {
            let named =
                results.into_iter().enumerate().map(|(index, held)| (linkage::operand_name(index), held));
            return self.leave(named.collect(), None);
        }
        self.frame.outgoing.clear();
        self.frame.incoming = self.result_registers(call).into_iter().zip(results).collect();
        Ok(())
    }

    /// The registers that `call` returns values in. Some targets also list the link register there.
    pub(super) fn result_registers(&self, call: Inst) -> Vec<Name> {
        let is_stack_pointer =
            |name: &Name| self.frame.call_frame.iter().any(|(names, _)| names.contains(name));
        let listed = linkage::physical(self.frame.f, call, true);
        listed.filter(|name| name.as_str() != "lr" && !is_stack_pointer(name)).collect()
    }
}
