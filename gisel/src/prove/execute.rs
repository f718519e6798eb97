//! Runs a function without loops or calls on unknown arguments and memory, along all its paths at once.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::formula::{Role, Term, Terms};
use crate::analysis::dominators::Dominators;
use crate::mir::{
    Bits, Block, Function, Inst, Llt, Machine, MemAccess, MemFlags, Name, Opcode as O, Operand, Referent,
    Reg, Traits,
};
use crate::semantics::linkage::{self, Role as Linkage};
use crate::semantics::{
    Arg, Arithmetic, Domain, Execution, Freedom, Lane, Operation, Unmodelled, Value, access, evaluate,
    reads_noncanonical,
};

const MAX_INSTRUCTIONS: usize = 500;
/// The most bytes that one function may touch, each of which is compared with each other.
const MAX_BYTES: usize = 512;

/// Memory that no other overlaps. A stack object counts as its own as long as its address goes nowhere.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Space {
    Shared,
    Arguments,
    Stack(u32),
}

/// One byte that is read or written on the paths where `guard` holds.
#[derive(Clone)]
pub(super) struct Touch {
    pub space: Space,
    pub address: Term,
    pub guard: Term,
    pub stored: Option<Lane<Terms>>,
    /// What the access says of itself.
    pub flags: MemFlags,
}

/// What both functions start from.
#[derive(Default)]
pub(super) struct World {
    pub registers: IndexMap<Name, Value<Terms>>,
    pub bytes: IndexMap<(Space, Term), Term>,
    globals: FxHashMap<Name, Term>,
    /// Where each address space starts, counting from the first that is touched. They may overlap, as segments do.
    segments: FxHashMap<u32, Term>,
}

impl World {
    /// What the physical register `name` holds on entry. The first question gives it its type.
    pub fn register(&mut self, t: &Terms, name: Name, ty: Llt) -> &Value<Terms> {
        let lane = |_| Lane::new(t.unknown(Role::Input, ty.width()), t.unknown(Role::Poison, 1));
        self.registers.entry(name).or_insert_with(|| Value::from_fn(ty, lane))
    }

    fn segment(&mut self, t: &Terms, address_space: u32) -> Term {
        let is_first = self.segments.is_empty();
        let start = || if is_first { t.int(64, 0) } else { t.unknown(Role::Input, 64) };
        *self.segments.entry(address_space).or_insert_with(start)
    }

    fn initial(&mut self, t: &Terms, space: Space, address: Term) -> Term {
        if let Space::Stack(_) = space {
            return t.arbitrary(Freedom::Undef, 8);
        }
        if let Some(&byte) = self.bytes.get(&(space, address)) {
            return byte;
        }
        let earlier = self.bytes.iter().filter(|((other, _), _)| *other == space);
        let byte = earlier.fold(t.unknown(Role::Input, 8), |rest, ((_, other), byte)| {
            t.choose(&t.equal(&address, other), byte, &rest)
        });
        *self.bytes.entry((space, address)).or_insert(byte)
    }

    /// The byte at `address` after `touches`.
    pub fn read(&mut self, t: &Terms, touches: &[Touch], space: Space, address: Term) -> Lane<Terms> {
        let stores = touches
            .iter()
            .filter(|touch| touch.space == space)
            .filter_map(|touch| Some((touch, touch.stored.as_ref()?)));
        stores.fold(Lane::defined(t, self.initial(t, space, address)), |old, (touch, new)| {
            Lane::choose(t, &t.and(&touch.guard, &t.equal(&touch.address, &address)), new, &old)
        })
    }
}

/// All that a function does.
#[derive(Default)]
pub(super) struct Behaviour {
    /// The conditions under which it has undefined behaviour.
    pub undefined: Vec<Term>,
    pub touches: Vec<Touch>,
    pub results: IndexMap<Name, Value<Terms>>,
    /// The [`linkage::return_numbers`] of each way out.
    pub exits: Vec<Vec<i64>>,
}

struct Executor<'a> {
    t: &'a Terms,
    f: &'a Function,
    machine: &'a Machine,
    world: &'a mut World,
    behaviour: Behaviour,
    /// Each register's value. A pointer into another space than the shared one holds its offset there.
    values: FxHashMap<Reg, (Value<Terms>, Space)>,
    /// When each edge is taken, by its destination.
    edges: FxHashMap<Block, IndexMap<Block, Term>>,
    /// When the current instruction runs.
    guard: Term,
    /// The physical registers that the current block has written.
    outgoing: IndexMap<Name, Value<Terms>>,
}

fn can_hold(ty: Llt) -> bool {
    !ty.is_scalable() && ty != Llt::UNTYPED && ty.size() <= 4096
}

/// What `f` does in `world`, or why that can't be written as a formula.
pub(super) fn execute(
    t: &Terms,
    f: &Function,
    machine: &Machine,
    world: &mut World,
) -> Result<Behaviour, String> {
    if f.insts().filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)).count() > MAX_INSTRUCTIONS {
        return Err(format!("it has more than {MAX_INSTRUCTIONS} instructions"));
    }
    let dominators = Dominators::new(f);
    let order: indexmap::IndexSet<Block> = dominators.reverse_postorder().iter().copied().collect();
    if order
        .iter()
        .enumerate()
        .any(|(index, &block)| f.successors(block).any(|next| order.get_index_of(&next) <= Some(index)))
    {
        return Err("it has a loop".to_owned());
    }
    for (name, ty) in linkage::parameters(f).into_iter().filter(|&(_, ty)| can_hold(ty)) {
        world.register(t, name, ty);
    }
    let (behaviour, values, edges, outgoing) = Default::default();
    let mut executor =
        Executor { t, f, machine, world, behaviour, values, edges, guard: t.truth(true), outgoing };
    order.into_iter().try_for_each(|block| executor.block(block))?;
    Ok(executor.behaviour)
}

impl Executor<'_> {
    fn block(&mut self, block: Block) -> Result<(), String> {
        let (t, f) = (self.t, self.f);
        if Some(block) != f.entry() {
            self.guard = t.any(self.edges.entry(block).or_default().values().copied());
        }
        self.outgoing.clear();
        for inst in f.block_insts(block).filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)) {
            self.instruction(inst)?;
        }
        if let Some(name) = self.outgoing.keys().next().filter(|_| f.successors(block).len() > 0) {
            return Err(format!("a value waits in ${name} from one block to the next"));
        }
        match f.next_block(block).filter(|&next| f.successors(block).any(|successor| successor == next)) {
            Some(next) => self.branch(block, next, t.truth(true)),
            None if linkage::stops_at(f, block) => self.give(self.outgoing.clone(), Vec::new()),
            None => self.undefined_if(t.truth(true)),
        }
        Ok(())
    }

    fn branch(&mut self, from: Block, to: Block, condition: Term) {
        let t = self.t;
        let edge = self.edges.entry(to).or_default().entry(from).or_insert(t.truth(false));
        *edge = t.or(edge, &t.and(&self.guard, &condition));
        self.guard = t.and(&self.guard, &t.not(&condition));
    }

    fn merge(&self, guard: Term, new: &Value<Terms>, old: &Value<Terms>) -> Value<Terms> {
        let new = linkage::copy(self.t, new, old.ty);
        Value::from_fn(old.ty, |lane| {
            Lane::choose(self.t, &guard, &new.lanes[lane as usize], &old.lanes[lane as usize])
        })
    }

    fn give(&mut self, results: IndexMap<Name, Value<Terms>>, numbers: Vec<i64>) {
        self.behaviour.exits.push(numbers);
        for (name, value) in results {
            let none = Value::from_fn(value.ty, |_| Lane::poison(self.t, value.ty.width()));
            let merged = self.merge(self.guard, &value, self.behaviour.results.get(&name).unwrap_or(&none));
            self.behaviour.results.insert(name, merged);
        }
        self.guard = self.t.truth(false);
    }

    fn undefined_if(&mut self, condition: Term) {
        self.behaviour.undefined.push(self.t.and(&self.guard, &condition));
    }

    fn pointer(&self, reg: Reg) -> Result<(Value<Terms>, Space), String> {
        let (t, ty) = (self.t, self.f.ty(reg));
        if self.f.def_by(reg, O::G_IMPLICIT_DEF).is_some() {
            return Ok((
                Value::from_fn(ty, |_| Lane::defined(t, t.arbitrary(Freedom::Undef, ty.width()))),
                Space::Shared,
            ));
        }
        self.values.get(&reg).cloned().ok_or_else(|| "a register has no value".to_owned())
    }

    fn value(&self, reg: Reg) -> Result<Value<Terms>, String> {
        match self.pointer(reg)? {
            (value, Space::Shared) => Ok(value),
            _ => Err("the address of a stack object is put to use".to_owned()),
        }
    }

    fn instruction(&mut self, inst: Inst) -> Result<(), String> {
        let (t, f) = (self.t, self.f);
        let (opcode, args, block) = (f.opcode(inst), f.args(inst), f.block_of(inst));
        let types: Vec<Llt> = f.result_regs(inst).map(|reg| f.ty(reg)).collect();
        if !types.iter().copied().all(can_hold) {
            return Err("a type is scalable, missing or huge".to_owned());
        }
        let unmodelled = || Unmodelled::Opcode(opcode).to_string();
        let mut space = Space::Shared;
        let results = match (opcode, f.results(inst), args) {
            (O::COPY, &[Operand::Phys(name, _)], &[Operand::Reg(reg, _)]) => {
                self.outgoing.insert(name, self.value(reg)?);
                Vec::new()
            }
            (O::COPY, [_], &[Operand::Reg(reg, mode)]) if mode.sub.is_none() => {
                vec![linkage::copy(t, &self.value(reg)?, types[0])]
            }
            (O::COPY, [Operand::Reg(..)], &[Operand::Phys(name, _)]) if Some(block) == f.entry() => {
                let value =
                    self.outgoing.get(&name).unwrap_or_else(|| self.world.register(t, name, types[0]));
                vec![linkage::copy(t, value, types[0])]
            }
            (O::G_PHI, ..) => {
                let mut merged = None;
                for pair in args.chunks_exact(2) {
                    let guard = pair[1].block().and_then(|from| self.edges.get(&block)?.get(&from));
                    let Some((&guard, reg)) = guard.zip(pair[0].reg()) else { continue };
                    let value = self.value(reg)?;
                    merged =
                        Some(merged.map_or_else(|| value.clone(), |rest| self.merge(guard, &value, &rest)));
                }
                merged.into_iter().collect()
            }
            (O::G_BR, _, &[Operand::Block(target)]) => {
                self.branch(block, target, t.truth(true));
                return Ok(());
            }
            (O::G_BRCOND, _, &[Operand::Reg(reg, _), Operand::Block(target)]) => {
                let (truth, poison) = self.value(reg)?.lanes[0].to_truth(t, self.machine.booleans(f.ty(reg)));
                self.undefined_if(poison);
                self.branch(block, target, truth);
                Vec::new()
            }
            (O::LIFETIME_START | O::LIFETIME_END, _, &[object]) => {
                let Some(Referent::Stack(index)) = f.symbol(object).map(|symbol| symbol.referent) else {
                    return Err(unmodelled());
                };
                self.wipe(Space::Stack(index));
                Vec::new()
            }
            (O::G_PREFETCH, ..) => Vec::new(),
            (O::G_FRAME_INDEX | O::G_GLOBAL_VALUE, _, &[operand]) => {
                let (symbol, width) = (f.symbol(operand).ok_or_else(unmodelled)?, types[0].width());
                let base;
                (base, space) = match symbol.referent {
                    Referent::Global(name) => {
                        (*self.world.globals.entry(name).or_insert_with(|| t.unknown(Role::Input, 64)), space)
                    }
                    Referent::Stack(index) => (t.int(64, 0), Space::Stack(index)),
                    Referent::FixedStack(index) => (
                        t.int(64, f.header.frame.fixed.get(index as usize).ok_or_else(unmodelled)?.offset),
                        Space::Arguments,
                    ),
                    _ => return Err(unmodelled()),
                };
                vec![Value::splat(
                    t,
                    types[0],
                    &t.zext_or_trunc(&t.add(&base, &t.int(64, symbol.offset)), width),
                )]
            }
            (O::G_PTR_ADD, _, &[Operand::Reg(base, _), Operand::Reg(offset, _)])
                if self.pointer(base)?.1 != Space::Shared =>
            {
                let ((base, home), offset) = (self.pointer(base)?, self.value(offset)?.lanes.remove(0));
                let sum = t.add(&base.lanes[0].bits, &t.sext_or_trunc(&offset.bits, base.ty.width()));
                space = home;
                vec![Value::from_fn(base.ty, |_| Lane::new(sum, t.or(&base.lanes[0].poison, &offset.poison)))]
            }
            _ if opcode.index().is_none() => match linkage::role(f, inst) {
                Linkage::Return if f.arg_regs(inst).next().is_none() => {
                    let results = linkage::returned(f, inst, &self.outgoing).into_iter().collect();
                    self.give(results, linkage::return_numbers(f, inst));
                    Vec::new()
                }
                Linkage::Return | Linkage::MoveImmediate(..) | Linkage::Unknown => return Err(unmodelled()),
                _ => return Err("it has a call".to_owned()),
            },
            _ if opcode.has(Traits::LOADS | Traits::STORES) => self.transfer(inst, &types)?,
            _ => {
                let values: Vec<_> = f.arg_regs(inst).map(|reg| self.value(reg)).collect::<Result<_, _>>()?;
                let mut values = values.iter();
                let args = args.iter().map(|&arg| {
                    arg.reg().map_or_else(|| Arg::of_constant(t, f, arg), |_| values.next().map(Arg::Value))
                });
                let operation =
                    Operation { opcode, flags: f.flags(inst), results: &types, machine: self.machine };
                let args: Vec<_> = args.collect::<Option<_>>().ok_or_else(unmodelled)?;
                let evaluation = evaluate(t, operation, &args).map_err(|why| why.to_string())?;
                if t.in_source.get() {
                    self.undefined_if(reads_noncanonical(t, opcode, &args));
                }
                self.undefined_if(evaluation.undefined);
                evaluation.results.into_vec()
            }
        };
        self.values.extend(f.result_regs(inst).zip(results.into_iter().map(|value| (value, space))));
        Ok(())
    }

    /// Makes every byte that has been stored in `space` undefined again.
    fn wipe(&mut self, space: Space) {
        let stores =
            self.behaviour.touches.iter().filter(|touch| touch.space == space && touch.stored.is_some());
        let stores: IndexMap<Term, Touch> = stores.map(|touch| (touch.address, touch.clone())).collect();
        let undefined = || Some(Lane::defined(self.t, self.t.arbitrary(Freedom::Undef, 8)));
        let wipes =
            stores.into_values().map(|touch| Touch { guard: self.guard, stored: undefined(), ..touch });
        self.behaviour.touches.extend(wipes);
    }

    /// The `size` bytes that argument `index` of `inst` points to.
    fn touch(
        &mut self,
        inst: Inst,
        index: usize,
        size: usize,
        access: &MemAccess,
    ) -> Result<Vec<Touch>, String> {
        let (t, f, align) = (self.t, self.f, access.align());
        let (pointer, space) = self.pointer(f.arg(inst, index))?;
        let Lane { bits, poison, .. } = pointer.lanes[0].clone();
        if size > MAX_BYTES || self.behaviour.touches.len() + size > MAX_BYTES {
            return Err(format!("it touches more than {MAX_BYTES} bytes"));
        }
        if !t.support(bits, |role| matches!(role, Role::Ally(_))).is_empty() {
            return Err("an address has unspecified bits".to_owned());
        }
        let start = t.zext_or_trunc(&bits, 64);
        let end = t.add(&start, &t.int(64, size as i64));
        let mut faults =
            vec![poison, t.ult(&end, &start), t.is_nonzero(&t.bit_and(&start, &t.int(64, align as i64 - 1)))];
        if let Space::Stack(index) = space {
            let object = f.header.frame.objects.get(index as usize).cloned().unwrap_or_default();
            faults.extend([
                t.ult(&t.constant(Bits::new(64, object.size)), &end),
                t.truth(align > object.align.max(1)),
            ]);
        }
        self.undefined_if(t.and(&t.truth(size > 0), &t.any(faults)));
        let start = match space {
            Space::Shared => t.add(&start, &self.world.segment(t, pointer.ty.address_space().unwrap_or(0))),
            _ => start,
        };
        let byte = |offset| Touch {
            space,
            address: t.add(&start, &t.int(64, offset)),
            guard: self.guard,
            stored: None,
            flags: access.flags,
        };
        Ok((0..size as i64).map(byte).collect())
    }

    fn load(
        &mut self,
        inst: Inst,
        index: usize,
        size: usize,
        access: &MemAccess,
    ) -> Result<Vec<Lane<Terms>>, String> {
        let touches = self.touch(inst, index, size, access)?;
        let bytes = touches
            .iter()
            .map(|touch| self.world.read(self.t, &self.behaviour.touches, touch.space, touch.address))
            .collect();
        self.behaviour.touches.extend(touches);
        Ok(bytes)
    }

    fn transfer(&mut self, inst: Inst, types: &[Llt]) -> Result<Vec<Value<Terms>>, String> {
        let (t, f, order) = (self.t, self.f, self.machine.endianness);
        let opcode = f.opcode(inst);
        let Some(access) =
            f.accesses(inst).first().filter(|_| f.accesses(inst).iter().all(|access| access.is_simple()))
        else {
            return Err("it has a volatile or atomic access, or an intrinsic".to_owned());
        };
        let memory = |ty| access::memory_type(opcode, ty, access.ty).map_err(|why| why.to_string());
        let size = |this: &Self| {
            let size = t
                .known_bits(&this.value(f.arg(inst, 2))?.lanes[0].bits)
                .map(|size| size.to_amount() as usize);
            size.filter(|&size| size <= MAX_BYTES)
                .ok_or_else(|| "the size of a copy is unknown or large".to_owned())
        };
        let (index, bytes) = match opcode {
            O::G_LOAD | O::G_SEXTLOAD | O::G_ZEXTLOAD => {
                let memory = memory(types[0])?;
                let bytes = self.load(inst, 0, memory.size().div_ceil(8) as usize, access)?;
                return Ok(vec![access::from_bytes(t, opcode, bytes, memory, types[0], order)]);
            }
            O::G_STORE => {
                let value = self.value(f.arg(inst, 0))?;
                (1, access::to_bytes(t, &value, memory(value.ty)?, order))
            }
            O::G_MEMSET => (
                0,
                vec![linkage::copy(t, &self.value(f.arg(inst, 1))?, Llt::S8).lanes.remove(0); size(self)?],
            ),
            O::G_MEMCPY | O::G_MEMCPY_INLINE | O::G_MEMMOVE => {
                let (size, [(to, here), (from, there)]) =
                    (size(self)?, [self.pointer(f.arg(inst, 0))?, self.pointer(f.arg(inst, 1))?]);
                if opcode != O::G_MEMMOVE && here == there && to.ty == from.ty {
                    let gap = t.sub(&to.lanes[0].bits, &from.lanes[0].bits);
                    let near = t.or(&t.below(&gap, size as u32), &t.below(&t.negate(&gap), size as u32));
                    self.undefined_if(t.and(&near, &t.is_nonzero(&gap)));
                }
                let plain = MemAccess::new(MemFlags::LOAD, Llt::UNTYPED, 1);
                (0, self.load(inst, 1, size, f.accesses(inst).get(1).unwrap_or(&plain))?)
            }
            _ => return Err(Unmodelled::Opcode(opcode).to_string()),
        };
        let touches = self.touch(inst, index, bytes.len(), access)?;
        self.behaviour.touches.extend(
            touches.into_iter().zip(bytes).map(|(touch, byte)| Touch { stored: Some(byte), ..touch }),
        );
        Ok(Vec::new())
    }
}
