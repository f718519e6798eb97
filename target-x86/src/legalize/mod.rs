//! The x86 side of legalization: the table, libcalls and the table's `Custom` rows.

mod atomic;
mod call;
mod convert;
mod emit;
mod mask;
mod variadic;

use std::sync::LazyLock;

use gisel::build::Builder;
use gisel::diagnostic::Source;
use gisel::legality::Table;
use gisel::mir::{Function, Inst, InstSpec, Llt, MemAccess, MemFlags, Name, Opcode, Reg};
use gisel::pass::legalize::{Call, Legalizer, Refusal, Role, Runtime};

macro_rules! files {
    ($($name:literal),*) => {
        [$(Source::new(concat!("legality/", $name, ".ron"), include_str!(concat!("../../legality/", $name, ".ron")))),*]
    };
}

/// The built-in legality table, for every CPU level.
pub fn table() -> &'static Table {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let files = files!("types", "vector", "shapes", "integer", "float", "memory");
        Table::parse(&files).unwrap_or_else(|error| panic!("the built-in table is malformed: {error}"))
    });
    &TABLE
}

type Expansion = fn(&mut Legalizer<'_, '_>, Inst) -> Result<(), Refusal>;

/// The names that `Custom` may give, each with the opcodes that it understands.
const EXPANSIONS: &[(&str, &[Opcode], Expansion)] = &[
    ("wide_atomic", &[Opcode::G_LOAD, Opcode::G_STORE], atomic::wide_atomic),
    ("cmpxchg16b", &[Opcode::G_ATOMIC_CMPXCHG], atomic::cmpxchg16b),
    ("move_mask", &[Opcode::G_BITCAST], mask::move_mask),
    ("convert_lanes", convert::OPCODES, convert::convert_lanes),
    ("masked_move", INTRINSICS, mask::masked_move),
    ("va_arg", &[Opcode::G_VAARG], variadic::va_arg),
    ("va_copy", INTRINSICS, variadic::va_copy),
    ("get_rounding", &[Opcode::G_GET_ROUNDING], get_rounding),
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

fn erase(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    if this.b.f.results(inst).is_empty() { this.finish(inst, &[]) } else { Err("it has a result".into()) }
}

/// Bits 10 and 11 of the x87's control word, renumbered as C's `FLT_ROUNDS`.
fn get_rounding(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    /// To nearest, down, up and toward zero, in two bits each.
    const MODES: i64 = 1 | 3 << 2 | 2 << 4;
    let (ty, slot) = (this.result_type(inst), this.temporary(Llt::S16));
    let b = &mut *this.b;
    let mut args = emit::address(b, slot.address).to_vec();
    args.extend([emit::writes("fpsw"), emit::reads("fpcw")]);
    let access = [MemAccess::new(MemFlags::STORE, Llt::S16, 2)];
    b.insert(InstSpec::new(Opcode::named("FNSTCW16m"), &[], &args).accesses(&access));
    let word = slot.load(b, 0, Llt::S16);
    let [field, modes, low] = [6, MODES, 3].map(|n| b.int(Llt::S16, n));
    let place = b.shift(Opcode::G_LSHR, word, 9);
    let place = b.binary(Opcode::G_AND, place, field);
    let mode = b.binary(Opcode::G_LSHR, modes, place);
    let mode = b.binary(Opcode::G_AND, mode, low);
    let mode = b.ext_or_trunc(Opcode::G_ZEXT, ty, mode);
    this.finish(inst, &[mode])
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
