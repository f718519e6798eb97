//! The x86 side of legalization: the table, libcalls and the table's `Custom` rows.

mod atomic;
mod call;
mod convert;
mod emit;
mod environment;
mod locked;
mod mask;
mod trampoline;
mod variadic;

use std::sync::LazyLock;

use gisel::build::Builder;
use gisel::legality::Table;
use gisel::mir::{Function, Inst, Name, Opcode, Reg};
use gisel::pass::legalize::{Call, Legalizer, Refusal, Role, Runtime};

/// The built-in legality table, for every CPU level.
pub fn table() -> &'static Table {
    static TABLE: LazyLock<Table> =
        LazyLock::new(|| Table::from_precompiled(include_bytes!(concat!(env!("OUT_DIR"), "/legality.bin"))));
    &TABLE
}

type Expansion = fn(&mut Legalizer<'_, '_>, Inst) -> Result<(), Refusal>;

/// The names that `Custom` may give, each with the opcodes that it understands.
const EXPANSIONS: &[(&str, &[Opcode], Expansion)] = &[
    ("wide_atomic", &[Opcode::G_LOAD, Opcode::G_STORE], atomic::wide_atomic),
    ("cmpxchg16b", &[Opcode::G_ATOMIC_CMPXCHG], atomic::cmpxchg16b),
    ("locked", &[Opcode::G_INTRINSIC_W_SIDE_EFFECTS], locked::locked),
    ("move_mask", &[Opcode::G_BITCAST], mask::move_mask),
    ("convert_lanes", convert::OPCODES, convert::convert_lanes),
    ("sum_distances", INTRINSICS, convert::sum_distances),
    ("masked_move", INTRINSICS, mask::masked_move),
    ("va_arg", &[Opcode::G_VAARG], variadic::va_arg),
    ("va_copy", INTRINSICS, variadic::va_copy),
    ("init_trampoline", INTRINSICS, trampoline::init),
    ("adjust_trampoline", INTRINSICS, trampoline::adjust),
    ("environment", environment::OPCODES, environment::environment),
    ("pause", INTRINSICS, pause),
    ("erase", INTRINSICS, erase),
];
const INTRINSICS: &[Opcode] = &[Opcode::G_INTRINSIC, Opcode::G_INTRINSIC_W_SIDE_EFFECTS];

/// The System V calling convention, and x86's own expansions.
#[derive(Clone, Copy, Debug)]
pub struct SystemV;

impl Runtime for SystemV {
    fn call(&self, b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Reg>, Refusal> {
        call::call(b, call)
    }

    fn role(&self, f: &Function, inst: Inst) -> Role {
        call::role(f, inst)
    }

    fn custom(&self, legalizer: &mut Legalizer<'_, '_>, name: Name, inst: Inst) -> Result<(), Refusal> {
        let opcode = legalizer.b.f.opcode(inst);
        let found = EXPANSIONS
            .iter()
            .find(|(known, opcodes, _)| *known == name.as_str() && opcodes.contains(&opcode));
        found.ok_or_else(|| format!("x86 has no expansion `{name}` for {opcode}"))?.2(legalizer, inst)
    }
}

fn pause(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    this.b.define(Opcode::named("PAUSE"), &[], &[]);
    erase(this, inst)
}

fn erase(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    if this.b.f.results(inst).is_empty() { this.finish(inst, &[]) } else { Err("it has a result".into()) }
}

#[cfg(test)]
mod tests {
    use gisel::mir::{Features, Llt, Opcode};

    #[test]
    fn wide_vectors_need_avx2() {
        let types = [Llt::vector(8, Llt::S32), Llt::UNTYPED, Llt::UNTYPED];
        let legal = |features| super::table().for_features(&features).is_legal(Opcode::G_ADD, &types, None);
        assert!(!legal(Features::default()));
        assert!(legal(Features::from_iter([gisel::name!("avx2")])));
    }
}
