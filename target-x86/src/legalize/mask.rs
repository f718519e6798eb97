//! Vectors of `s1` that become bits, or that guard a memory access.

use gisel::build::Regs;
use gisel::mir::{Inst, InstSpec, Llt, MemAccess, MemFlags, Opcode, Reg};
use gisel::name;
use gisel::pass::legalize::{Legalizer, Refusal};

use super::emit::{address, classed, copy_in, copy_out};

/// How many lanes of `width` bits to put in each register for a vector of `lanes`, that register's class, and
/// the mark of its size in an opcode.
fn register_for(this: &Legalizer<'_, '_>, lanes: u32, width: u32) -> (u32, &'static str, &'static str) {
    if lanes * width > 128 && this.legality.is_register_type(Llt::vector(4, Llt::S64)) {
        (256 / width, "vr256", "Y")
    } else {
        (128 / width, "vr128", "")
    }
}

/// A bitcast of an `s1` vector to a scalar, which collects the sign bits of wider lanes.
pub(super) fn move_mask(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (ty, [mask]) = (this.result_type(inst), this.args(inst));
    let (width, stem) = match this.mask_width(mask) {
        64 => (64, "MOVMSKPD"),
        32 => (32, "MOVMSKPS"),
        _ => (8, "PMOVMSKB"),
    };
    let (count, class, size) = register_for(this, ty.width(), width);
    let prefix = if this.legality.features().has(name!("avx")) { "V" } else { "" };
    let opcode = Opcode::named(&format!("{prefix}{stem}{size}rr"));
    let wide = this.resize(Opcode::G_SEXT, width, mask);
    let pieces = this.pieces(wide, count);
    let b = &mut *this.b;
    let parts = pieces.into_iter().map(|piece| {
        let (source, signs) = (copy_in(b, class, piece), classed(b, "gr32"));
        b.define(opcode, &[signs], &[source]);
        let signs = copy_out(b, Llt::S32, signs.into());
        b.cast(Opcode::G_TRUNC, Llt::scalar(count), signs)
    });
    let parts: Regs = parts.collect();
    let bits = b.combine(Llt::scalar(count * parts.len() as u32), &parts);
    let bits = b.cast(Opcode::G_TRUNC, ty, bits);
    this.finish(inst, &[bits])
}

/// `llvm.masked.load` or `llvm.masked.store`, which AVX has for lanes of 32 and 64 bits.
pub(super) fn masked_move(this: &mut Legalizer<'_, '_>, inst: Inst) -> Result<(), Refusal> {
    let (args, loads): (Regs, _) = (this.b.f.arg_regs(inst).collect(), !this.b.f.results(inst).is_empty());
    let (pointer, mask, data) = match (&args[..], loads) {
        (&[pointer, mask, data], true) | (&[data, pointer, mask], false) => (pointer, mask, data),
        _ => return this.masked_by_lanes(inst),
    };
    let (ty, width) = (this.ty(data), this.ty(data).width());
    let fits = matches!(width, 32 | 64)
        && ty.is_vector()
        && !ty.is_scalable()
        && this.ty(pointer) == Llt::P0
        && this.ty(mask) == ty.with_width(1)
        && this.b.f.result_regs(inst).all(|result| this.ty(result) == ty);
    if !fits || !this.legality.features().has(name!("avx")) {
        return this.masked_by_lanes(inst);
    }
    let (count, class, size) = register_for(this, ty.lanes(), width);
    let (piece, format) = (Llt::vector(count, Llt::scalar(width)), if width == 32 { "PS" } else { "PD" });
    let opcode = Opcode::named(&format!("VMASKMOV{format}{size}{}", if loads { "rm" } else { "mr" }));
    // The access may touch less than its type, or nothing, so its size is unknown.
    let access = [MemAccess::new(if loads { MemFlags::LOAD } else { MemFlags::STORE }, Llt::UNTYPED, 1)];

    let wide = this.resize(Opcode::G_SEXT, width, mask);
    let off = this.b.int(this.ty(wide), 0);
    let integers = this.reinterpret(ty.to_integer(), data);
    let mut loaded = Regs::new();
    for first in (0..ty.lanes()).step_by(count as usize) {
        let lanes: Vec<_> = (first..first + count).map(|lane| Some(lane.min(ty.lanes()))).collect();
        let (own, part) = (this.b.shuffle(wide, off, &lanes), this.lanes(integers, first, count));
        let b = &mut *this.b;
        let start = b.offset(pointer, (first * width / 8).into());
        let (own, mut args) = (copy_in(b, class, own), address(b, start).to_vec());
        if loads {
            let result: Reg = classed(b, class);
            args.insert(0, own);
            b.insert(InstSpec::new(opcode, &[result.into()], &args).accesses(&access));
            loaded.push(copy_out(b, piece, result.into()));
        } else {
            args.extend([own, copy_in(b, class, part)]);
            b.insert(InstSpec::new(opcode, &[], &args).accesses(&access));
        }
    }
    if !loads {
        return this.finish(inst, &[]);
    }
    let mut value = this.join(ty.to_integer(), &loaded);
    // The lanes that are off are loaded as zeros.
    let is_zero = this.b.f.splat_literal(data).and_then(|literal| literal.to_i64()) == Some(0);
    if !is_zero && this.b.f.def_by(data, Opcode::G_IMPLICIT_DEF).is_none() {
        value = this.b.select(mask, value, integers);
    }
    let value = this.reinterpret(ty, value);
    this.finish(inst, &[value])
}
