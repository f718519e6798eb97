//! One input of a function, with what the interpreter makes of it.

use std::sync::LazyLock;

use gisel::mir::{Bits, Function, Llt, Name, Opcode, Traits};
use gisel::pass::Target;
use gisel::semantics::interpret::{Datum, End, Program, Setup};
use gisel_target_x86::X86;

static PROGRAM: LazyLock<Program<'static>> =
    LazyLock::new(|| Program::new(X86.machine()).with_globals(&crate::compile::globals()));

const BUFFERS: [(&str, u64); 2] = [("rdi", 0x10_0000), ("rsi", 0x20_0000)];

/// The starts of the names of the opcodes that the C library may round either way.
const INEXACT: [&str; 9] =
    ["G_FSIN", "G_FCOS", "G_FTAN", "G_FASIN", "G_FACOS", "G_FATAN", "G_FEXP", "G_FLOG", "G_FPOW"];
/// By how many units in the last place the system's library and the interpreter's may then differ.
const TOLERANCE: i64 = 4;

pub struct Trial {
    pub buffers: [Vec<u8>; 2],
    /// What the buffers hold afterwards, where that is wholly defined.
    bytes: [Vec<Option<u8>>; 2],
    /// The values that are stored in the second buffer, by offset. These know which single bits are defined.
    outputs: Vec<(usize, Datum)>,
    is_exact: bool,
}

impl Trial {
    /// There is none if `f` has undefined behaviour on these buffers, or the interpreter can't tell what it does.
    pub fn new(f: &Function, buffers: [Vec<u8>; 2]) -> Option<Trial> {
        let mut setup = Setup::exact();
        for ((register, address), bytes) in BUFFERS.into_iter().zip(&buffers) {
            let pointer = Datum::of(Llt::P0, &Bits::new(64, address));
            setup = setup.register(Name::new(register), pointer).buffer(address, bytes.clone());
        }
        let run = PROGRAM.run(f, &setup);
        if *run.end() != End::Returned || !run.is_determined() {
            return None;
        }
        let mut bytes = buffers.each_ref().map(|buffer| buffer.iter().copied().map(Some).collect::<Vec<_>>());
        let mut outputs = Vec::new();
        let is_exact =
            !f.insts().any(|inst| INEXACT.iter().any(|start| f.opcode(inst).name().starts_with(start)));
        for inst in
            f.insts().filter(|&inst| f.opcode(inst).has(Traits::STORES) && !f.accesses(inst).is_empty())
        {
            let is_store = f.opcode(inst) == Opcode::G_STORE;
            let address = run.value(f.arg(inst, is_store.into()))?.to_bits()?.to_u64()?;
            let Some(buffer) = BUFFERS.iter().position(|&(_, start)| address >> 20 == start >> 20) else {
                continue;
            };
            let offset = (address - BUFFERS[buffer].1) as usize;
            for index in 0..f.accesses(inst)[0].ty.size().div_ceil(8) as usize {
                // A compare and exchange that fails writes nothing.
                let kept = buffers[buffer].get(offset + index).copied().filter(|_| !is_store);
                bytes[buffer][offset + index] =
                    run.written(address + index as u64).or(kept).filter(|_| is_exact);
            }
            if is_store && buffer == 1 {
                outputs.push((offset, run.value(f.arg(inst, 0))?.clone()));
            }
        }
        Some(Trial { buffers, bytes, outputs, is_exact })
    }

    /// What is wrong with `found`, which a native run left in the buffers.
    pub fn difference(&self, found: [&[u8]; 2]) -> Option<String> {
        for (offset, expected) in &self.outputs {
            let bytes = found[1][*offset..][..expected.ty.size().div_ceil(8) as usize].iter();
            let bits = bytes.map(|&byte| Bits::new(8, byte.into())).reduce(|low, high| high.concat(&low))?;
            let (ty, width) = (expected.ty, expected.ty.width());
            let lanes = (0..ty.lanes()).map(|lane| {
                let own = bits.extract(lane * width, width);
                let is_near = |wanted: &&Bits| {
                    wanted.sub(&own).to_i64().is_some_and(|error| (-TOLERANCE..=TOLERANCE).contains(&error))
                };
                Some(
                    expected
                        .lane(lane as usize)
                        .filter(|_| !self.is_exact)
                        .filter(is_near)
                        .cloned()
                        .unwrap_or(own),
                )
            });
            let found = Datum::from_lanes(ty, lanes);
            if !expected.allows(&found) {
                return Some(format!("it stores {found} at {offset}, not {expected}"));
            }
        }
        (0..2).find_map(|buffer| {
            let is_wrong =
                |(expected, found): (&Option<u8>, &u8)| expected.is_some_and(|byte| byte != *found);
            let offset = self.bytes[buffer].iter().zip(found[buffer]).position(is_wrong)?;
            let (found, expected) = (found[buffer][offset], self.bytes[buffer][offset]?);
            Some(format!("byte {offset} of buffer {buffer} is {found:#x}, not {expected:#x}"))
        })
    }
}
