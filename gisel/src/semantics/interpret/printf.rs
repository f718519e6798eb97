//! `printf`, for the conversions `d i u x X c s f` with a width, `0` and `-`, and a precision for `f`.

use std::collections::VecDeque;

use super::step::Interpreter;
use super::{Datum, End};
use crate::mir::{Bits, Inst, Llt, MemAccess, MemFlags, Name, Opcode};
use crate::semantics::linkage;

/// One conversion, from after its `%`.
struct Conversion {
    letter: char,
    is_left: bool,
    pads_with_zeros: bool,
    columns: u16,
    precision: u8,
    ty: Llt,
}

impl Conversion {
    fn parse(text: &str) -> Option<Conversion> {
        let letter = text.chars().last().filter(|&letter| "diuxXcsf".contains(letter))?;
        let spec = &text[..text.len() - 1];
        let (flags, spec) = spec.split_at(spec.len() - spec.trim_start_matches(['-', '0']).len());
        let sizes = if "cs".contains(letter) { spec } else { spec.trim_end_matches(['l', 'z']) };
        let (columns, precision) = sizes.split_once('.').filter(|_| letter == 'f').unwrap_or((sizes, "6"));
        Some(Conversion {
            letter,
            is_left: flags.contains('-'),
            pads_with_zeros: flags.contains('0') && !"cs".contains(letter),
            columns: format!("0{columns}").parse().ok()?,
            precision: format!("0{precision}").parse().ok()?,
            ty: if sizes.len() < spec.len() || "sf".contains(letter) { Llt::S64 } else { Llt::S32 },
        })
    }

    fn spell(&self, number: u64) -> String {
        let (float, precision) = (f64::from_bits(number), self.precision.into());
        match self.letter {
            'd' | 'i' => Bits::new(self.ty.width(), number).to_string(),
            'u' => number.to_string(),
            'x' => format!("{number:x}"),
            'X' => format!("{number:X}"),
            'c' => char::from(number as u8).into(),
            _ if float.is_nan() => if float.is_sign_negative() { "-nan" } else { "nan" }.to_owned(),
            _ => format!("{float:.precision$}"),
        }
    }

    fn pad(&self, text: &str) -> String {
        let columns = usize::from(self.columns);
        let zeros = self.pads_with_zeros && !["nan", "inf"].iter().any(|word| text.ends_with(word));
        match text.strip_prefix('-') {
            _ if self.is_left => format!("{text:<columns$}"),
            Some(digits) if zeros => format!("-{digits:0>0$}", columns.saturating_sub(1)),
            None if zeros => format!("{text:0>columns$}"),
            _ => format!("{text:>columns$}"),
        }
    }
}

/// The arguments after the format. Each kind fills its own registers, and then both share the stack.
struct Arguments {
    integers: VecDeque<Datum>,
    /// Nothing if the call has none, as where variadic floats travel as integers.
    floats: Option<VecDeque<Datum>>,
    stack: Option<u64>,
}

fn is_float_register(name: Name) -> bool {
    let number = ["xmm", "d", "q"].iter().find_map(|file| name.as_str().strip_prefix(file));
    number.is_some_and(|number| number.parse::<u8>().is_ok())
}

impl Interpreter<'_> {
    /// What `call` prints.
    pub(super) fn printf(&mut self, call: Inst, format: &Datum) -> Result<Vec<u8>, End> {
        // x86's `al` counts the floats.
        let registers = self.passed(call).into_iter().skip(1).filter(|(name, _)| name.as_str() != "al");
        let (floats, integers): (Vec<_>, Vec<_>) = registers.partition(|&(name, _)| is_float_register(name));
        let [floats, integers] = [floats, integers]
            .map(|all| all.into_iter().map(|(_, held)| held.value).collect::<VecDeque<_>>());
        let stack = self.frame.call_frame.as_ref().map(|&(_, address)| address);
        let mut args = Arguments { integers, floats: Some(floats).filter(|all| !all.is_empty()), stack };

        // Each character stands for one byte.
        let format: String = self.string(format)?.into_iter().map(char::from).collect();
        let (mut rest, mut output) = (format.as_str(), String::new());
        while let Some((plain, after)) = rest.split_once('%') {
            let is_last = |c: char| c == '%' || c.is_ascii_alphabetic() && !"lzhjtL".contains(c);
            let spec;
            (spec, rest) = after.split_at(after.find(is_last).map_or(after.len(), |last| last + 1));
            output += plain;
            if spec == "%" {
                output += spec;
                continue;
            }
            let unmodelled =
                || End::Unsupported(format!("`printf`'s `%{}` is not modelled", spec.escape_debug()));
            let conversion = Conversion::parse(spec).ok_or_else(unmodelled)?;
            let arg = self.next_argument(&mut args, &conversion)?;
            output += &conversion.pad(&match conversion.letter {
                's' => self.string(&arg)?.into_iter().map(char::from).collect(),
                _ => conversion.spell(self.numbers([&linkage::copy(&self.d, &arg, conversion.ty)])?[0]),
            });
        }
        Ok(output.chars().chain(rest.chars()).map(|character| character as u8).collect())
    }

    fn next_argument(&mut self, args: &mut Arguments, conversion: &Conversion) -> Result<Datum, End> {
        let floats = args.floats.as_mut().filter(|_| conversion.letter == 'f');
        if let Some(arg) = floats.unwrap_or(&mut args.integers).pop_front() {
            return Ok(arg);
        }
        let slot = args.stack.filter(|_| self.program.machine.pointer_width == 64);
        let slot = slot.ok_or_else(|| End::Unsupported("`printf` lacks an argument".into()))?;
        args.stack = Some(slot + 8);
        self.load(Opcode::G_LOAD, slot, Llt::S64, &MemAccess::new(MemFlags::LOAD, Llt::S64, 1))
    }
}
