//! The interpreter's memory: allocations at fixed addresses, and the bytes written to them.
//!
//! A pointer is only its address. Allocations lie apart, so an access that runs off one is caught.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::Range;
use std::sync::Arc;

use super::{End, Partial, PartialBits, PartialBool, sample};
use crate::mir::{Bits, Endianness, Machine};
use crate::semantics::Lane;

/// The most bytes that one instruction or library call may touch.
pub(super) const MAX_TRANSFER: u64 = 1 << 24;

/// One byte of one run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Byte {
    pub value: u8,
    pub unspecified: u8,
    pub poison: PartialBool,
}

impl Byte {
    pub const UNDEF: Byte = Byte { unspecified: 0xff, ..Byte::of(0) };

    pub const fn of(value: u8) -> Byte {
        Byte { value, unspecified: 0, poison: PartialBool { value: false, unspecified: false } }
    }

    pub fn from_lane(lane: &Lane<Partial>) -> Byte {
        let byte = |bits: &Bits| bits.to_amount() as u8;
        Byte { value: byte(&lane.bits.value), unspecified: byte(&lane.bits.unspecified), poison: lane.poison }
    }

    pub fn to_lane(self) -> Lane<Partial> {
        let [value, unspecified] = [self.value, self.unspecified].map(|byte| Bits::new(8, byte.into()));
        Lane::new(PartialBits { value, unspecified }, self.poison)
    }

    pub fn to_u8(self) -> Option<u8> {
        (self == Byte::of(self.value)).then_some(self.value)
    }
}

/// A part of the address space. Each fills on its own, so that a change to one moves nothing in another.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Region {
    Globals = 1,
    /// Functions, blocks and globals that only have a name, placed by its hash.
    Named,
    Constants,
    Heap,
    Frames,
    /// What `G_DYN_STACKALLOC` returns.
    Dynamic,
    Arguments,
}

impl Region {
    fn shift(machine: &Machine) -> u32 {
        machine.pointer_width.clamp(16, 46) - 3
    }

    pub fn base(self, machine: &Machine) -> u64 {
        (self as u64) << Region::shift(machine)
    }

    /// The address of what is only known as `name`.
    pub fn named(machine: &Machine, name: &str) -> u64 {
        let slot = xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> (64 - Region::shift(machine));
        Region::Named.base(machine) + (slot & !0xfff)
    }
}

/// What an allocation holds where it has not been written.
#[derive(Clone, Debug)]
pub(super) enum Contents {
    Undefined,
    /// These bytes, then zeros.
    Given(Arc<[Byte]>),
    /// Bytes made up from the world's seed and this number.
    MadeUp(u64),
    /// What an initializer that could not be read would have put there.
    Unreadable,
}

#[derive(Clone, Debug)]
pub(super) struct Allocation {
    pub size: u64,
    pub contents: Contents,
    pub writable: bool,
}

/// Stack objects, by where they start.
pub(super) type Locals = BTreeSet<u64>;

type Span = (Bound<u64>, Bound<u64>);

pub(super) struct Memory<'a> {
    machine: &'a Machine,
    globals: &'a BTreeMap<u64, Allocation>,
    allocations: BTreeMap<u64, Allocation>,
    written: BTreeMap<u64, Byte>,
    /// The stack objects whose addresses the outside has learnt.
    escaped: Locals,
    /// The bytes used in each region.
    used: [u64; 8],
    world: Option<u64>,
    /// The number of calls that have changed the world.
    epoch: u64,
}

impl<'a> Memory<'a> {
    pub fn new(machine: &'a Machine, globals: &'a BTreeMap<u64, Allocation>, world: Option<u64>) -> Self {
        let (allocations, written, escaped) = Default::default();
        Memory { machine, globals, allocations, written, escaped, used: [0; 8], world, epoch: 0 }
    }

    pub fn place(&mut self, address: u64, allocation: Allocation) {
        self.allocations.insert(address, allocation);
    }

    pub fn allocate(
        &mut self,
        region: Region,
        size: u64,
        align: u64,
        contents: Contents,
    ) -> Result<u64, End> {
        let (used, base) = (&mut self.used[region as usize], region.base(self.machine));
        if region == Region::Arguments {
            // Room is used again, so that a call which a pass adds doesn't move the arguments of later ones.
            let last = self.allocations.range(base..base + *used + 1).next_back();
            *used = last.map_or(0, |(start, allocation)| start + allocation.size - base);
        }
        let align = align.clamp(1, 1 << 32);
        // An address that is no more aligned than asked shows up code that assumes more.
        let start = (*used + 64).next_multiple_of(2 * align) + align;
        *used = start.saturating_add(size);
        if *used >= Region::Globals.base(self.machine) {
            return Err(End::OutOfFuel);
        }
        let address = base + start;
        self.place(address, Allocation { size, contents, writable: region != Region::Constants });
        Ok(address)
    }

    /// Ends the allocation that starts at `address`, and gives its size.
    pub fn free(&mut self, address: u64) -> Option<u64> {
        let size = self.allocations.remove(&address)?.size;
        self.written.extract_if(address..address + size, |_, _| true).for_each(drop);
        self.escaped.remove(&address);
        Some(size)
    }

    /// Makes the contents of the allocation that starts at `address` undefined.
    pub fn wipe(&mut self, address: u64) {
        if let Some(allocation) = self.allocations.get_mut(&address) {
            allocation.contents = Contents::Undefined;
            self.written
                .range_mut(address..address + allocation.size)
                .for_each(|(_, byte)| *byte = Byte::UNDEF);
        }
    }

    pub fn is_in(&self, region: Region, address: u64) -> bool {
        address >> Region::shift(self.machine) == region as u64
    }

    /// The addresses of the stack, which are the last three regions.
    fn stack(&self) -> Range<u64> {
        Region::Frames.base(self.machine)..(Region::Arguments as u64 + 1) << Region::shift(self.machine)
    }

    fn span(&self, start: u64) -> Span {
        (Included(start), Excluded(start + self.allocations[&start].size))
    }

    /// The addresses that the outside can reach: all but the stack, and of that the objects that it is `shown`.
    fn reachable(&self, shown: &Locals) -> Vec<Span> {
        let (stack, objects) = (self.stack(), shown.iter().map(|&start| self.span(start)));
        objects.chain([(Unbounded, Excluded(stack.start)), (Included(stack.end), Unbounded)]).collect()
    }

    /// The allocation that holds `address`, and where it starts.
    pub fn find(&self, address: u64) -> Option<(u64, &Allocation)> {
        let table = if self.is_in(Region::Globals, address) { self.globals } else { &self.allocations };
        let (&start, allocation) = table.range(..=address).next_back()?;
        (address - start < allocation.size).then_some((start, allocation))
    }

    /// Whether `bytes`, which start in no object, all belong to the made-up world. Then so does each piece of them.
    fn is_made_up(&self, bytes: Range<u64>) -> bool {
        let stack = self.stack();
        self.world.is_some()
            && bytes.start >= 4096
            && (bytes.end <= stack.start || stack.end <= bytes.start)
            && [self.globals, &self.allocations]
                .iter()
                .all(|table| table.range(bytes.clone()).next().is_none())
    }

    /// Whether `size` bytes at `address` may be accessed with `align`.
    pub fn check(&self, address: u64, size: u64, align: u64, store: bool) -> Result<(), End> {
        let access = if store { "store" } else { "load" };
        let fault = |why: &str| Err(End::Undefined(format!("a {size}-byte {access} at {address:#x} {why}")));
        match self.find(address) {
            _ if size == 0 => Ok(()),
            Some((start, allocation)) if size > allocation.size - (address - start) => {
                fault("runs off the end of its object")
            }
            Some((_, allocation)) if store && !allocation.writable => fault("writes a constant"),
            Some((_, Allocation { contents: Contents::Unreadable, .. })) => {
                Err(End::Unsupported("a global's initializer is not understood".into()))
            }
            Some(_) if !address.is_multiple_of(align) => fault(&format!("is not aligned to {align} bytes")),
            None if self.world.is_none() && self.is_in(Region::Named, address) => {
                Err(End::Unsupported("a global is defined outside the module".into()))
            }
            None if !address.checked_add(size).is_some_and(|end| self.is_made_up(address..end)) => {
                fault("is outside every object")
            }
            _ if size > MAX_TRANSFER => Err(End::OutOfFuel),
            _ => Ok(()),
        }
    }

    fn initial(&self, address: u64, epoch: u64) -> Byte {
        let made_up = |epoch| {
            let word = sample::word(&mut sample::keyed(self.world.unwrap_or(0), &[epoch, address / 8]));
            Byte::of(word.extract(8 * (address % 8) as u32, 8).to_amount() as u8)
        };
        let Some((start, allocation)) = self.find(address) else { return made_up(epoch) };
        match &allocation.contents {
            _ if self.world.is_some() && allocation.writable && self.is_in(Region::Globals, address) => {
                made_up(epoch)
            }
            Contents::Undefined | Contents::Unreadable => Byte { value: address as u8 ^ 0xa5, ..Byte::UNDEF },
            Contents::Given(bytes) => bytes.get((address - start) as usize).copied().unwrap_or(Byte::of(0)),
            Contents::MadeUp(epoch) => made_up(*epoch),
        }
    }

    /// The bytes of a checked access. Calls don't change those that an `invariant` load reads.
    pub fn read(&self, address: u64, size: u64, invariant: bool) -> Vec<Byte> {
        let epoch = if invariant { 0 } else { self.epoch };
        let byte =
            |address| self.written.get(&address).copied().unwrap_or_else(|| self.initial(address, epoch));
        (address..address + size).map(byte).collect()
    }

    pub fn write(&mut self, address: u64, bytes: impl IntoIterator<Item = Byte>) {
        self.written.extend(bytes.into_iter().zip(0..).map(|(byte, offset)| (address + offset, byte)));
    }

    /// Hands `pointers` to the outside, and gives the stack objects that it can now reach: those that it has ever
    /// been handed, and those whose addresses are in memory that it can reach.
    pub fn escape(&mut self, mut pointers: Vec<u64>) -> Locals {
        let mut unread = self.reachable(&self.escaped);
        loop {
            for pointer in pointers {
                if self.stack().contains(&pointer)
                    && let Some((start, _)) = self.find(pointer)
                    && self.escaped.insert(start)
                {
                    unread.push(self.span(start));
                }
            }
            let Some(span) = unread.pop() else { return self.escaped.clone() };
            pointers = self.words(span);
        }
    }

    /// The defined words of a pointer's size that have been written in `span`, at any alignment.
    fn words(&self, span: Span) -> Vec<u64> {
        let size = self.machine.pointer_width.div_ceil(8).clamp(1, 8) as usize;
        let defined = self.written.range(span).filter_map(|(&address, byte)| Some((address, byte.to_u8()?)));
        let defined: Vec<(u64, u8)> = defined.collect();
        let append = |word: u64, &(_, byte): &(u64, u8)| word << 8 | u64::from(byte);
        let word = |bytes: &[(u64, u8)]| match self.machine.endianness {
            Endianness::Little => bytes.iter().rev().fold(0, append),
            Endianness::Big => bytes.iter().fold(0, append),
        };
        defined.chunk_by(|a, b| a.0 + 1 == b.0).flat_map(|run| run.windows(size)).map(word).collect()
    }

    /// The written bytes that the outside can [reach](Self::reachable), with what they replaced.
    pub fn visible(&self, shown: &Locals) -> BTreeMap<u64, (Byte, Byte)> {
        let seen = self.reachable(shown).into_iter().flat_map(|range| self.written.range(range));
        seen.map(|(&address, &byte)| (address, (self.initial(address, self.epoch), byte))).collect()
    }

    /// Changes all that the outside can reach, as an unknown function may.
    pub fn scramble(&mut self) {
        self.epoch += 1;
        for range in self.reachable(&self.escaped) {
            self.written.extract_if(range, |_, _| true).for_each(drop);
        }
        for &start in &self.escaped {
            self.allocations.entry(start).and_modify(|local| local.contents = Contents::MadeUp(self.epoch));
        }
    }
}
