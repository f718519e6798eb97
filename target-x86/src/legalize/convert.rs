//! Conversions between vectors of doubles and vectors of 32-bit lanes. The two sides differ in size, so no
//! generic instruction on whole registers describes what x86 does.

use gisel::build::Regs;
use gisel::mir::{Flags, Inst, InstSpec, Llt, Opcode};
use gisel::name;
use gisel::pass::legalize::{Legalizer, Refusal};

use super::emit::{classed, copy_in, copy_out, reads};

/// Each conversion, with x86's name for it and whether it reads MXCSR.
const CONVERSIONS: [(Opcode, &str, bool); 4] = [
    (Opcode::G_SITOFP, "CVTDQ2PD", false),
    (Opcode::G_FPEXT, "CVTPS2PD", true),
    (Opcode::G_FPTOSI, "CVTTPD2DQ", true),
    (Opcode::G_FPTRUNC, "CVTPD2PS", true),
];
pub(super) const OPCODES: &[Opcode] =
    &[CONVERSIONS[0].0, CONVERSIONS[1].0, CONVERSIONS[2].0, CONVERSIONS[3].0];

pub(super) fn convert_lanes(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (ty, [source]) = (this.result_type(inst), this.args(inst));
    let found = CONVERSIONS.iter().position(|entry| entry.0 == this.b.f.opcode(inst));
    let widths = [this.ty(source).width(), ty.width()];
    let found =
        found.filter(|&found| ty.is_vector() && widths == if found < 2 { [32, 64] } else { [64, 32] });
    let (_, stem, reads_mode) = CONVERSIONS[found.ok_or("x86 has no such conversion of vectors")?];

    let is_wide = ty.lanes() > 2 && this.legality.is_register_type(Llt::vector(4, Llt::S64));
    let (count, size) = if is_wide { (4, "Y") } else { (2, "") };
    let prefix = if this.legality.features().has(name!("avx")) { "V" } else { "" };
    let opcode = Opcode::named(&format!("{prefix}{stem}{size}rr"));
    let [from, to] = widths.map(|width| Llt::vector(if width == 64 { count } else { 4 }, Llt::scalar(width)));
    let class = |ty: Llt| if ty.size() > 128 { "vr256" } else { "vr128" };

    let mut converted = Regs::new();
    for piece in this.pieces(source, count) {
        let piece = this.lanes(piece, 0, from.lanes());
        let b = &mut *this.b;
        let (mut args, result) = (vec![copy_in(b, class(from), piece)], classed(b, class(to)));
        args.extend(reads_mode.then(|| reads("mxcsr")));
        b.insert(InstSpec::new(opcode, &[result.into()], &args).flags(Flags::NOFPEXCEPT));
        let whole = copy_out(b, to, result.into());
        converted.push(this.lanes(whole, 0, count));
    }
    let value = this.join(ty, &converted);
    this.finish(inst, &[value])
}
