//! `Libcall`: the routines of the C library and the compiler's runtime.

use smallvec::SmallVec;

use super::{Call, Class, Legalizer, Refusal};
use crate::build::Regs;
use crate::mir::{
    FloatPredicate, Function, Inst, IntPredicate, Kind, Llt, Name, Opcode, Predicate, Properties, Reg, Slot,
};

/// Each opcode's routine. `{0}` and `{1}` stand for the runtime's name of the type at that index, such as
/// `ti` or `df`, and `{f}` for the C library's suffix of the float type.
const ROUTINES: &[(Opcode, &str)] = &[
    (Opcode::G_MUL, "__mul{0}3"),
    (Opcode::G_SDIV, "__div{0}3"),
    (Opcode::G_UDIV, "__udiv{0}3"),
    (Opcode::G_SREM, "__mod{0}3"),
    (Opcode::G_UREM, "__umod{0}3"),
    (Opcode::G_FADD, "__add{0}3"),
    (Opcode::G_FSUB, "__sub{0}3"),
    (Opcode::G_FMUL, "__mul{0}3"),
    (Opcode::G_FDIV, "__div{0}3"),
    (Opcode::G_STRICT_FADD, "__add{0}3"),
    (Opcode::G_STRICT_FSUB, "__sub{0}3"),
    (Opcode::G_STRICT_FMUL, "__mul{0}3"),
    (Opcode::G_STRICT_FDIV, "__div{0}3"),
    (Opcode::G_FPOWI, "__powi{0}2"),
    (Opcode::G_FPEXT, "__extend{1}{0}2"),
    (Opcode::G_FPTRUNC, "__trunc{1}{0}2"),
    (Opcode::G_FPTOSI, "__fix{1}{0}"),
    (Opcode::G_FPTOUI, "__fixuns{1}{0}"),
    (Opcode::G_SITOFP, "__float{1}{0}"),
    (Opcode::G_UITOFP, "__floatun{1}{0}"),
    (Opcode::G_FSQRT, "sqrt{f}"),
    (Opcode::G_FMA, "fma{f}"),
    (Opcode::G_FREM, "fmod{f}"),
    (Opcode::G_FLDEXP, "ldexp{f}"),
    (Opcode::G_STRICT_FSQRT, "sqrt{f}"),
    (Opcode::G_STRICT_FMA, "fma{f}"),
    (Opcode::G_STRICT_FREM, "fmod{f}"),
    (Opcode::G_STRICT_FLDEXP, "ldexp{f}"),
    (Opcode::G_FFREXP, "frexp{f}"),
    (Opcode::G_FMODF, "modf{f}"),
    (Opcode::G_FMINNUM, "fmin{f}"),
    (Opcode::G_FMAXNUM, "fmax{f}"),
    (Opcode::G_FCEIL, "ceil{f}"),
    (Opcode::G_FFLOOR, "floor{f}"),
    (Opcode::G_FRINT, "rint{f}"),
    (Opcode::G_FNEARBYINT, "nearbyint{f}"),
    (Opcode::G_INTRINSIC_TRUNC, "trunc{f}"),
    (Opcode::G_INTRINSIC_ROUND, "round{f}"),
    (Opcode::G_INTRINSIC_ROUNDEVEN, "roundeven{f}"),
    (Opcode::G_LROUND, "lround{f}"),
    (Opcode::G_LLROUND, "llround{f}"),
    (Opcode::G_INTRINSIC_LRINT, "lrint{f}"),
    (Opcode::G_INTRINSIC_LLRINT, "llrint{f}"),
    (Opcode::G_FPOW, "pow{f}"),
    (Opcode::G_FEXP, "exp{f}"),
    (Opcode::G_FEXP2, "exp2{f}"),
    (Opcode::G_FEXP10, "exp10{f}"),
    (Opcode::G_FLOG, "log{f}"),
    (Opcode::G_FLOG2, "log2{f}"),
    (Opcode::G_FLOG10, "log10{f}"),
    (Opcode::G_FSIN, "sin{f}"),
    (Opcode::G_FCOS, "cos{f}"),
    (Opcode::G_FSINCOS, "sincos{f}"),
    (Opcode::G_FTAN, "tan{f}"),
    (Opcode::G_FASIN, "asin{f}"),
    (Opcode::G_FACOS, "acos{f}"),
    (Opcode::G_FATAN, "atan{f}"),
    (Opcode::G_FATAN2, "atan2{f}"),
    (Opcode::G_FSINH, "sinh{f}"),
    (Opcode::G_FCOSH, "cosh{f}"),
    (Opcode::G_FTANH, "tanh{f}"),
];

/// Each float's width, its name in the runtime and its suffix in the C library.
const FLOATS: [(u32, &str, Option<&str>); 5] = [
    (16, "hf", None),
    (32, "sf", Some("f")),
    (64, "df", Some("")),
    (80, "xf", Some("l")),
    (128, "tf", Some("f128")),
];
const INTEGERS: [(u32, &str); 3] = [(32, "si"), (64, "di"), (128, "ti")];
/// Their routines have an `int` for the exponent, which their names don't show.
const WITH_EXPONENT: [Opcode; 4] =
    [Opcode::G_FLDEXP, Opcode::G_STRICT_FLDEXP, Opcode::G_FPOWI, Opcode::G_FFREXP];

/// Their routines' names don't show the result's width.
const RETURNING_LONG: [Opcode; 4] =
    [Opcode::G_LROUND, Opcode::G_LLROUND, Opcode::G_INTRINSIC_LRINT, Opcode::G_INTRINSIC_LLRINT];

fn class(opcode: Opcode, slot: Slot) -> Class {
    match slot {
        Slot::Reg(index) if opcode.info().kinds[usize::from(index)] == Kind::Float => Class::Float,
        _ => Class::Integer,
    }
}

/// `template` at the types of `inst`.
fn routine(f: &Function, inst: Inst, template: &str) -> Option<String> {
    let mut name = template.to_owned();
    for (index, (&kind, ty)) in f.opcode(inst).info().kinds.iter().zip(f.types(inst)).enumerate() {
        let float = FLOATS.iter().find(|float| kind == Kind::Float && Llt::scalar(float.0) == ty);
        let integer = INTEGERS.iter().find(|integer| Llt::scalar(integer.0) == ty);
        if let Some(mode) = float.map(|float| float.1).or(integer.map(|integer| integer.1)) {
            name = name.replace(["{0}", "{1}", "{2}"][index], mode);
        }
        if let Some(suffix) = float.and_then(|float| float.2) {
            name = name.replace("{f}", suffix);
        }
    }
    (!name.contains('{')).then_some(name)
}

impl Legalizer<'_, '_> {
    pub(super) fn libcall(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (f, opcode) = (&*self.b.f, self.b.f.opcode(inst));
        if f.types(inst).iter().any(|ty| ty.is_vector()) {
            return Err("no library routine takes a vector".into());
        }
        if let Some(Predicate::Float(predicate)) = f.args(inst).first().and_then(|arg| arg.predicate()) {
            let holds = self.compare_by_call(inst, predicate)?;
            let holds = self.as_boolean(self.result_type(inst), holds);
            return self.finish(inst, &[holds]);
        }
        if WITH_EXPONENT.contains(&opcode) && f.types(inst)[1] != Llt::S32 {
            return Err("its routine needs an exponent of 32 bits".into());
        }
        if RETURNING_LONG.contains(&opcode) && f.types(inst)[0].width() > 64 {
            return Err("its routine returns at most 64 bits".into());
        }
        let template = ROUTINES.iter().find(|routine| routine.0 == opcode);
        let name =
            template.and_then(|found| routine(f, inst, found.1)).ok_or("no library routine computes it")?;
        let args = f
            .arg_regs(inst)
            .enumerate()
            .map(|(place, arg)| (arg, class(opcode, opcode.info().use_slot(place))));
        let mut args: SmallVec<[(Reg, Class); 4]> = args.collect();
        let types: SmallVec<[Llt; 2]> = f.result_regs(inst).map(|reg| f.ty(reg)).collect();
        // The results that aren't returned are written through pointers.
        let returned =
            (opcode != Opcode::G_FSINCOS).then(|| (types[0], class(opcode, opcode.info().def_slot(0))));
        let written = &types[usize::from(returned.is_some())..];
        let slots: SmallVec<[_; 2]> = written.iter().map(|&ty| self.temporary(ty)).collect();
        args.extend(slots.iter().map(|slot| (slot.address, Class::Integer)));
        let mut values: Regs = self.call(inst, &name, &args, returned)?.into_iter().collect();
        values.extend(slots.iter().zip(written).map(|(slot, &ty)| slot.load(self.b, 0, ty)));
        self.finish(inst, &values)
    }

    /// The runtime's comparisons return an `int` that compares with zero as the operands do with each other.
    fn compare_by_call(&mut self, inst: Inst, predicate: FloatPredicate) -> Result<Reg, Refusal> {
        use FloatPredicate::*;
        let (template, test) = match predicate {
            Oeq => ("__eq{1}2", IntPredicate::Eq),
            Olt => ("__lt{1}2", IntPredicate::Slt),
            Ole => ("__le{1}2", IntPredicate::Sle),
            Ogt => ("__gt{1}2", IntPredicate::Sgt),
            Oge => ("__ge{1}2", IntPredicate::Sge),
            Uno => ("__unord{1}2", IntPredicate::Ne),
            False => return Ok(self.b.int(Llt::S1, 0)),
            Ueq => {
                let (unordered, equal) = (self.compare_by_call(inst, Uno)?, self.compare_by_call(inst, Oeq)?);
                return Ok(self.b.binary(Opcode::G_OR, unordered, equal));
            }
            _ => {
                let inverse = self.compare_by_call(inst, predicate.inverse())?;
                return Ok(self.b.not(inverse));
            }
        };
        let name = routine(self.b.f, inst, template).ok_or("no library routine compares such values")?;
        let args = self.args::<2>(inst).map(|arg| (arg, Class::Float));
        let order = self
            .call(inst, &name, &args, Some((Llt::S32, Class::Integer)))?
            .ok_or("the call gave no result")?;
        let zero = self.b.int(Llt::S32, 0);
        Ok(self.b.icmp(test, order, zero))
    }

    /// Calls the routine `name`, just before `inst`.
    ///
    /// # Errors
    /// If `inst` is part of another call's sequence, or the target can't pass the values.
    pub fn call(
        &mut self,
        inst: Inst,
        name: &str,
        args: &[(Reg, Class)],
        result: Option<(Llt, Class)>,
    ) -> Result<Option<Reg>, Refusal> {
        self.leave_call_sequences(inst)?;
        self.b.f.header.properties |= Properties::HAS_CALLS | Properties::ADJUSTS_STACK;
        self.runtime.call(self.b, &Call { name: Name::new(name), args, result })
    }
}
