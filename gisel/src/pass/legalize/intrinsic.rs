//! The target-independent intrinsics that LLVM's translator has no opcode for, as generic instructions.

use super::{Legalizer, Refusal};
use crate::build::{Numeric, Regs};
use crate::mir::{Bits, Inst, IntPredicate, Llt, Opcode, Operand, Reg};

impl Legalizer<'_, '_> {
    /// 0, `step`, twice that and so on, in the lanes of `ty`.
    fn steps(&mut self, ty: Llt, step: &Bits) -> Reg {
        let lane = |index: u32| Some(Bits::new(32, index.into()).zext_or_trunc(ty.width()).mul(step));
        let lanes: Vec<_> = (0..ty.lanes()).map(lane).collect();
        self.b.lanes(ty, Numeric::Int, &lanes)
    }

    pub(super) fn fixed_steps(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (Opcode::G_STEP_VECTOR, &[Operand::Int(step)]) = (self.b.f.opcode(inst), self.b.f.args(inst))
        else {
            return Err("it is no G_STEP_VECTOR".into());
        };
        let ty = self.result_type(inst);
        let steps = self.steps(ty, &self.b.f.bits(step).sext_or_trunc(ty.width()));
        self.finish(inst, &[steps])
    }

    /// The verifier knows nothing of an intrinsic's operands, so each arm checks its own.
    pub(super) fn generic_intrinsic(&mut self, inst: Inst) -> Result<(), Refusal> {
        let f = &*self.b.f;
        let (&[Operand::Intrinsic(name), ..], &[Operand::Reg(result, _)]) = (f.args(inst), f.results(inst))
        else {
            return Err("it is no intrinsic with one result".into());
        };
        let (ty, args): (Llt, Regs) = (f.ty(result), f.arg_regs(inst).collect());
        let types: Vec<Llt> = args.iter().map(|&arg| f.ty(arg)).collect();
        let immediate = f.args(inst).last().and_then(|last| u32::try_from(last.imm()?).ok());
        let is_usable = |ty: &Llt| *ty != Llt::UNTYPED && !ty.is_scalable();
        let (lanes, is_uniform) = (ty.lanes(), types.iter().all(|&other| other == ty));
        let value = match (name.as_str(), &args[..]) {
            _ if !types.iter().chain([&ty]).all(is_usable) => {
                return Err("it needs operands of fixed types".into());
            }
            ("llvm.arithmetic.fence", &[x]) if is_uniform => self.b.unary(Opcode::G_CONSTANT_FOLD_BARRIER, x),
            ("llvm.get.dynamic.area.offset", []) if ty.is_scalar() => self.b.int(ty, 0),
            ("llvm.stackaddress", []) if ty.is_pointer() => self.b.value(Opcode::G_STACKSAVE, ty, &[]),
            ("llvm.vector.reverse", &[x]) if is_uniform => {
                let mask: Vec<_> = (0..lanes).rev().map(Some).collect();
                self.b.shuffle(x, x, &mask)
            }
            (name @ ("llvm.vector.splice.left" | "llvm.vector.splice.right"), &[a, b])
                if is_uniform && let Some(offset) = immediate.filter(|&offset| offset <= lanes) =>
            {
                let first = if name.ends_with("left") { offset } else { lanes - offset };
                let mask: Vec<_> = (first..first + lanes).map(Some).collect();
                self.b.shuffle(a, b, &mask)
            }
            ("llvm.get.active.lane.mask", &[base, count])
                if types[0] == types[1] && types[0].is_scalar() && ty.width() == 1 =>
            {
                // The lane numbers must not wrap.
                let wide = ty.with_width(types[0].width().max(16));
                let [base, count] = [base, count].map(|scalar| {
                    let scalar = self.resize(Opcode::G_ZEXT, wide.width(), scalar);
                    self.b.splat(wide, scalar)
                });
                let steps = self.steps(wide, &Bits::new(wide.width(), 1));
                let indices = self.b.binary(Opcode::G_UADDSAT, base, steps);
                self.b.icmp(IntPredicate::Ult, indices, count)
            }
            ("llvm.experimental.cttz.elts", &[vector]) if ty.is_scalar() && !types[0].has_pointers() => {
                let zero = self.b.int(types[0], 0);
                let is_set = self.b.icmp(IntPredicate::Ne, vector, zero);
                let bits = self.reinterpret(Llt::scalar(types[0].lanes()), is_set);
                let count = self.b.unary(Opcode::G_CTTZ, bits);
                self.resize(Opcode::G_ZEXT, ty.width(), count)
            }
            ("llvm.clmul", &[x, y]) if is_uniform && !ty.has_pointers() => {
                let [x, y] = [x, y].map(|arg| self.b.unary(Opcode::G_FREEZE, arg));
                (0..ty.width()).fold(self.b.int(ty, 0), |total, place| {
                    let bit = self.b.constant(ty, Bits::new(ty.width(), 1).shl(place));
                    let bit = self.b.binary(Opcode::G_AND, y, bit);
                    let row = self.b.binary(Opcode::G_MUL, x, bit);
                    self.b.binary(Opcode::G_XOR, total, row)
                })
            }
            _ => return Err(format!("`{name}` has no expansion for these operands").into()),
        };
        self.finish(inst, &[value])
    }
}
