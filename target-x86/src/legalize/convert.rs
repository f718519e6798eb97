//! Vector instructions whose results have other lanes than their operands. No generic instruction on whole
//! registers describes them.

use gisel::build::Regs;
use gisel::mir::{Flags, Inst, InstSpec, Llt, Opcode};
use gisel::name;
use gisel::pass::legalize::{Legalizer, Refusal};

use super::emit::{classed, copy_in, copy_out};
use crate::implicit::reads;

/// Each conversion, with x86's name for it and whether it reads MXCSR.
const CONVERSIONS: [(Opcode, &str, bool); 4] = [
    (Opcode::G_SITOFP, "CVTDQ2PD", false),
    (Opcode::G_FPEXT, "CVTPS2PD", true),
    (Opcode::G_FPTOSI, "CVTTPD2DQ", true),
    (Opcode::G_FPTRUNC, "CVTPD2PS", true),
];
pub(super) const OPCODES: &[Opcode] =
    &[CONVERSIONS[0].0, CONVERSIONS[1].0, CONVERSIONS[2].0, CONVERSIONS[3].0];

fn spell(this: &Legalizer<'_, '_>, stem: &str, is_wide: bool) -> Opcode {
    let prefix = if this.legality.features().has(name!("avx")) { "V" } else { "" };
    Opcode::named(&format!("{prefix}{stem}{}rr", if is_wide { "Y" } else { "" }))
}

fn class(ty: Llt) -> &'static str {
    if ty.size() > 128 { "vr256" } else { "vr128" }
}

/// PSADBW.
pub(super) fn sum_distances(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let f = &*this.b.f;
    let regs: Regs = f.result_regs(inst).chain(f.arg_regs(inst)).collect();
    let fits =
        |ty: Llt| ty.is_vector() && this.legality.is_register_type(ty) && ty.size() == f.ty(regs[0]).size();
    if f.results(inst).len() != 1 || regs.len() != 3 || !regs.iter().all(|&reg| fits(f.ty(reg))) {
        return Err("its operands are not whole registers".into());
    }
    let ty = f.ty(regs[0]);
    let opcode = spell(this, "PSADBW", ty.size() > 128);
    let b = &mut *this.b;
    let (args, result) = ([regs[1], regs[2]].map(|arg| copy_in(b, class(ty), arg)), classed(b, class(ty)));
    b.define(opcode, &[result], &args);
    let sums = copy_out(b, ty, result.into());
    this.finish(inst, &[sums])
}

/// A conversion between doubles and 32-bit lanes.
pub(super) fn convert_lanes(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (ty, [source]) = (this.result_type(inst), this.args(inst));
    let found = CONVERSIONS.iter().position(|entry| entry.0 == this.b.f.opcode(inst));
    let widths = [this.ty(source).width(), ty.width()];
    let found =
        found.filter(|&found| ty.is_vector() && widths == if found < 2 { [32, 64] } else { [64, 32] });
    let (_, stem, reads_mode) = CONVERSIONS[found.ok_or("x86 has no such conversion of vectors")?];

    let is_wide = ty.lanes() > 2 && this.legality.is_register_type(Llt::vector(4, Llt::S64));
    let count = if is_wide { 4 } else { 2 };
    let opcode = spell(this, stem, is_wide);
    let [from, to] = widths.map(|width| Llt::vector(if width == 64 { count } else { 4 }, Llt::scalar(width)));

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
