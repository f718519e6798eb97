//! What is known of a loaded value, and what is demanded of a stored one, against the interpreter.

use super::integers::holds;
use crate::analysis::demanded_of_arg;
use crate::analysis::facts::{Facts, derive};
use crate::mir::{Bits, Endianness, Function, Llt, Machine, Name};
use crate::semantics::interpret::{Datum, Program, Run, Setup};
use crate::text::parse_function;

const ADDRESS: u64 = 0x1000;
const BYTES: u64 = 4;

/// Runs `f` with `bytes` behind `$rdi`, and `value` in `$esi`.
fn run(machine: Machine, f: &Function, bytes: [u8; BYTES as usize], value: &Bits) -> Run {
    let setup = Setup::exact()
        .register(Name::new("rdi"), Datum::of(Llt::P0, &Bits::new(64, ADDRESS)))
        .register(Name::new("esi"), Datum::of(Llt::S32, value))
        .buffer(ADDRESS, bytes.to_vec());
    Program::new(machine).run(f, &setup)
}

fn machines() -> [Machine; 2] {
    [Endianness::Little, Endianness::Big].map(|endianness| Machine { endianness, ..Machine::default() })
}

#[test]
fn what_is_known_of_an_extending_load_holds_of_every_top_byte() {
    let mut informative = 0;
    for (opcode, bits) in
        ["G_ZEXTLOAD", "G_SEXTLOAD"].into_iter().flat_map(|op| (1..32).map(move |bits| (op, bits)))
    {
        let body =
            format!("%0:_(p0) = COPY $rdi\n%1:_(s32) = {opcode} %0 :: (load (s{bits}), align 4)\nRET 0");
        let f = parse_function(&body).unwrap();
        let load = f.insts().nth(1).unwrap();
        for machine in machines() {
            let facts = derive(&machine, &f, load, f.result(load, 0), &|_| Facts::unknown(64));
            if facts == Facts::unknown(32) {
                continue;
            }
            informative += 1;
            for byte in 0..=u8::MAX {
                let run = run(machine, &f, [byte; _], &Bits::zero(32));
                let loaded = run.value(f.result(load, 0)).and_then(Datum::to_bits).unwrap();
                assert!(holds(&facts, &loaded), "{body}\ngives {loaded:x?}, against {facts:x?}");
            }
        }
    }
    assert_eq!(informative, 2 * 3 * 2, "each load of one to three whole bytes says something");
}

#[test]
fn a_store_writes_only_demanded_bits() {
    for (machine, bits) in
        machines().into_iter().flat_map(|machine| (1..=32).map(move |bits| (machine, bits)))
    {
        let body = format!(
            "%0:_(p0) = COPY $rdi\n%1:_(s32) = COPY $esi\nG_STORE %1, %0 :: (store (s{bits}), align 4)\nRET 0"
        );
        let f = parse_function(&body).unwrap();
        let demanded = demanded_of_arg(&f, f.insts().nth(2).unwrap(), 0, &Bits::ones(32));
        let written = |value: &Bits| {
            let run = run(machine, &f, [0xaa; _], value);
            (ADDRESS..ADDRESS + BYTES).map(|address| run.written(address)).collect::<Vec<_>>()
        };
        for bit in 0..32 {
            let matters = written(&Bits::new(32, 1 << bit)) != written(&Bits::zero(32));
            assert!(matters || bit >= bits, "bit {bit} is lost in\n{body}");
            assert!(demanded.bit(bit) || !matters, "bit {bit} is not demanded in\n{body}");
        }
        assert_eq!(demanded.count_ones(), bits.next_multiple_of(8));
    }
}
