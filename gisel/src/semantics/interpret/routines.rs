//! The run-time routines that stand for generic instructions: `libm` and the compiler's own library.

use super::step::Interpreter;
use super::{Datum, End};
use crate::mir::{Endianness, Flags, Inst, Llt, MemAccess, MemFlags, Opcode as O, Outcomes, Slot};
use crate::semantics::{Arg, Domain, Encoding, Lane, Operation, Value, evaluate, linkage};

#[rustfmt::skip]
const MATH: [(&str, O); 39] = [
    ("fmod", O::G_FREM), ("pow", O::G_FPOW), ("atan2", O::G_FATAN2), ("fma", O::G_FMA), ("sqrt", O::G_FSQRT),
    ("fmin", O::G_FMINNUM), ("fmax", O::G_FMAXNUM), ("fminimum", O::G_FMINIMUM), ("fmaximum", O::G_FMAXIMUM),
    ("fminimum_num", O::G_FMINIMUMNUM), ("fmaximum_num", O::G_FMAXIMUMNUM), ("ldexp", O::G_FLDEXP),
    ("ceil", O::G_FCEIL), ("floor", O::G_FFLOOR), ("trunc", O::G_INTRINSIC_TRUNC), ("rint", O::G_FRINT),
    ("nearbyint", O::G_FNEARBYINT), ("round", O::G_INTRINSIC_ROUND), ("roundeven", O::G_INTRINSIC_ROUNDEVEN),
    ("lround", O::G_LROUND), ("llround", O::G_LLROUND), ("lrint", O::G_INTRINSIC_LRINT),
    ("llrint", O::G_INTRINSIC_LLRINT), ("exp", O::G_FEXP), ("exp2", O::G_FEXP2), ("exp10", O::G_FEXP10),
    ("log", O::G_FLOG), ("log2", O::G_FLOG2), ("log10", O::G_FLOG10), ("cos", O::G_FCOS), ("sin", O::G_FSIN),
    ("tan", O::G_FTAN), ("acos", O::G_FACOS), ("asin", O::G_FASIN), ("atan", O::G_FATAN), ("cosh", O::G_FCOSH),
    ("sinh", O::G_FSINH), ("tanh", O::G_FTANH), ("frexp", O::G_FFREXP),
];

/// The stems of the compiler library's names, each with its opcode on integers and on floats.
#[rustfmt::skip]
const STEMS: [(&str, O, O); 18] = [
    ("add", O::G_ADD, O::G_FADD), ("sub", O::G_SUB, O::G_FSUB), ("mul", O::G_MUL, O::G_FMUL),
    ("div", O::G_SDIV, O::G_FDIV), ("udiv", O::G_UDIV, O::G_UDIV), ("mod", O::G_SREM, O::G_SREM),
    ("umod", O::G_UREM, O::G_UREM), ("ashl", O::G_SHL, O::G_SHL), ("lshr", O::G_LSHR, O::G_LSHR),
    ("ashr", O::G_ASHR, O::G_ASHR), ("powi", O::G_FPOWI, O::G_FPOWI), ("extend", O::G_FPEXT, O::G_FPEXT),
    ("trunc", O::G_FPTRUNC, O::G_FPTRUNC), ("fix", O::G_FPTOSI, O::G_FPTOSI), ("fixuns", O::G_FPTOUI, O::G_FPTOUI),
    ("float", O::G_SITOFP, O::G_SITOFP), ("floatun", O::G_UITOFP, O::G_UITOFP), ("neg", O::G_SUB, O::G_FNEG),
];

/// The soft-float compares, with what each returns for a NaN.
const COMPARES: [(&str, i64); 7] =
    [("eq", 1), ("ne", 1), ("lt", 1), ("le", 1), ("gt", -1), ("ge", -1), ("unord", 1)];

/// GCC's machine modes, and their widths.
const MODES: [(&str, u32); 8] =
    [("hf", 16), ("sf", 32), ("df", 64), ("xf", 80), ("tf", 128), ("si", 32), ("di", 64), ("ti", 128)];

/// A routine, as the instruction that it performs.
struct Routine {
    opcode: O,
    /// The width at each of the opcode's type indices.
    widths: [u32; 2],
    /// For a compare, its stem and its answer for a NaN.
    compare: Option<(&'static str, i64)>,
}

fn routine(name: &str) -> Option<Routine> {
    let Some(name) = name.strip_prefix("__") else {
        let suffixes = [("", 64), ("f", 32), ("l", 80), ("f128", 128)];
        return suffixes.into_iter().find_map(|(suffix, width)| {
            let stem = name.strip_suffix(suffix)?;
            let more = [("modf", O::G_FMODF), ("sincos", O::G_FSINCOS)];
            let &(_, opcode) = MATH.iter().chain(&more).find(|(known, _)| *known == stem)?;
            Some(Routine {
                opcode,
                widths: if stem.starts_with("lr") || stem.starts_with("llr") {
                    [64, width]
                } else {
                    [width, 32]
                },
                compare: None,
            })
        });
    };
    let modes = |rest: &str| {
        let rest = rest.trim_end_matches(['2', '3']);
        let mode = |text: &str| MODES.iter().find(|(mode, _)| *mode == text).map(|mode| mode.1);
        let (first, second) = rest.split_at_checked(2)?;
        Some((mode(first)?, if second.is_empty() { None } else { Some(mode(second)?) }, first.ends_with('f')))
    };
    let arithmetic = STEMS.iter().find_map(|&(stem, on_integers, on_floats)| {
        let (first, second, is_float) =
            modes(name.strip_prefix(stem)?).filter(|mode| stem != "neg" || mode.2)?;
        let widths = second.map_or([first, 32], |result| [result, first]);
        Some(Routine { opcode: if is_float { on_floats } else { on_integers }, widths, compare: None })
    });
    arithmetic.or_else(|| {
        COMPARES.into_iter().find_map(|compare| {
            let (width, ..) = modes(name.strip_prefix(compare.0)?)?;
            Some(Routine { opcode: O::G_FCMP, widths: [32, width], compare: Some(compare) })
        })
    })
}

impl Interpreter<'_> {
    /// The results of `call`, if `name` is such a routine. `registers` hold its arguments, but for the x87's
    /// floats, which are on the stack. A value wider than a register takes two.
    pub(super) fn call_routine(
        &mut self,
        call: Inst,
        name: &str,
        registers: &[Datum],
    ) -> Result<Option<Vec<Datum>>, End> {
        let Some(Routine { opcode, widths, compare }) = routine(name) else { return Ok(None) };
        let types = widths.map(Llt::scalar);
        let slot_types = |slots: &[Slot]| -> Vec<Llt> {
            let ty = |slot: &_| {
                if let Slot::Reg(index) = slot { types.get(usize::from(*index)).copied() } else { None }
            };
            slots.iter().filter_map(ty).collect()
        };
        let results = slot_types(opcode.info().defs);
        if compare.is_none() && opcode.check_types(&[types[0], types[1], Llt::UNTYPED], 0).is_err() {
            return Ok(None);
        }
        let mut registers = registers.iter();
        let mut next =
            || registers.next().ok_or_else(|| End::Unsupported(format!("`{name}` lacks an argument")));
        let mut stack = self.frame.call_frame.as_ref().map_or(0, |(_, address)| *address);
        let mut args = Vec::new();
        for ty in slot_types(opcode.info().uses) {
            let mut value = if ty.width() == 80 {
                stack += 16;
                self.load(O::G_LOAD, stack - 16, ty, &MemAccess::new(MemFlags::LOAD, ty, 1))?
            } else {
                next()?.clone()
            };
            if value.ty.size() * 2 == ty.size() && value.ty.size() == self.program.machine.pointer_width {
                let high = linkage::copy(&self.d, next()?, value.ty);
                value = Value::slice(&self.d, &[value.lanes, high.lanes].concat(), 0, ty);
            }
            args.push(linkage::copy(&self.d, &value, ty));
        }
        if let Some(compare) = compare {
            return Ok(self.soft_compare(compare, &args).map(|answer| vec![answer]));
        }
        let operation =
            Operation { opcode, flags: Flags::empty(), results: &results, machine: &self.program.machine };
        let mut evaluation = evaluate(&self.d, operation, &args.iter().map(Arg::Value).collect::<Vec<_>>())?;
        if self.decide(evaluation.undefined) {
            return Err(End::Undefined(format!("`{name}` divides by zero, or overflows")));
        }
        // Further results go through pointers, and `sincos` returns nothing.
        for value in evaluation.results.drain(usize::from(opcode != O::G_FSINCOS)..) {
            let address = self.number(next()?, "the address of a result")?;
            self.store(address, &value, value.ty, 1)?;
        }
        let Some(result) = evaluation.results.pop() else { return Ok(Some(Vec::new())) };
        if self.result_registers(call).len() != 2 {
            return Ok(Some(vec![result]));
        }
        let half = Llt::scalar(result.ty.size() / 2);
        let halves = result.bitcast(&self.d, Llt::vector(2, half), Endianness::Little).lanes;
        Ok(Some(halves.iter().map(|lane| Value::from_fn(half, |_| lane.clone())).collect()))
    }

    fn soft_compare(&self, (stem, if_nan): (&str, i64), args: &[Datum]) -> Option<Datum> {
        let (d, a, b) = (&self.d, &args[0].lanes[0], &args[1].lanes[0]);
        let encoding = Encoding::of_width(args[0].ty.width())?;
        let ordered = i64::from(stem != "unord");
        let answers =
            [(Outcomes::LESS, -ordered), (Outcomes::GREATER, ordered), (Outcomes::UNORDERED, if_nan)];
        let bits = answers.into_iter().fold(d.int(64, 0), |rest, (outcome, answer)| {
            d.choose(&encoding.compare(d, outcome, &a.bits, &b.bits), &d.int(64, answer), &rest)
        });
        Some(Value::from_fn(Llt::S64, |_| Lane::new(bits.clone(), d.or(&a.poison, &b.poison))))
    }
}
