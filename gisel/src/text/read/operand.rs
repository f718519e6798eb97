//! Operands.

use num_bigint::BigInt;

use super::body::ends_item;
use super::{Reader, Result};
use crate::mir::{
    Bits, Constraint, FloatFormat, FloatPredicate, IntPredicate, Llt, Name, Operand, Referent, Reg, RegFlags,
    RegMode, StackObject, Symbol,
};
use crate::text::float;
use crate::text::syntax::{self, REG_FLAGS};

/// What follows `%` in a reference to one of the header's tables.
type Table = (&'static str, fn(u32) -> Referent);
const TABLES: [Table; 4] = [
    ("%stack.", Referent::Stack),
    ("%fixed-stack.", Referent::FixedStack),
    ("%const.", Referent::ConstantPool),
    ("%jump-table.", Referent::JumpTable),
];

/// What a bare body has for a stack object that it mentions: this many bytes, aligned to 16.
const IMPLIED_OBJECT_SIZE: u64 = 64;

impl Reader<'_> {
    #[inline]
    pub(super) fn operand(&mut self) -> Result<Operand> {
        let start = self.cursor.at;
        match self.cursor.peek() {
            b'%' if self.cursor.peek_at(1).is_ascii_digit() => self.register(),
            b'$' => self.register(),
            b'0'..=b'9' | b'-' => self.cursor.signed().map(Operand::Imm),
            b'%' if self.cursor.eat_text("%bb.") => self.block_reference(start).map(Operand::Block),
            b'%' if self.cursor.eat_text("%subreg.") => {
                Ok(Operand::SubRegIndex(Name::new(self.cursor.name()?)))
            }
            b'%' | b'@' | b'&' => match self.symbol(None)? {
                Some(symbol) => Ok(symbol),
                None => self.register(),
            },
            b'!' | b'<' => self.opaque(start),
            _ => self.word_operand(start),
        }
    }

    fn opaque(&mut self, start: usize) -> Result<Operand> {
        self.cursor.at = start;
        Ok(Operand::Opaque(self.f.add_text(self.cursor.balanced(ends_item)?)))
    }

    fn word_operand(&mut self, start: usize) -> Result<Operand> {
        let word = self.cursor.word();
        match word {
            "" => Err(self.cursor.expected("an operand")),
            _ if word.len() > 1 && word.starts_with('i') && word.as_bytes()[1].is_ascii_digit() => {
                self.cursor.at = start + 1;
                self.integer()
            }
            _ if word == "_" || syntax::find(&REG_FLAGS, word).is_some() => {
                self.cursor.at = start;
                self.register()
            }
            "intpred" | "floatpred" => {
                let keyword = self.cursor.parenthesized()?;
                let predicate = match word {
                    "intpred" => IntPredicate::from_keyword(keyword).map(Operand::from),
                    _ => FloatPredicate::from_keyword(keyword).map(Operand::from),
                };
                predicate
                    .ok_or_else(|| self.cursor.error_since(start, format!("`{word}` has no `{keyword}`")))
            }
            "intrinsic" => {
                Ok(Operand::Intrinsic(Name::new(self.cursor.parenthesized()?.trim_start_matches('@'))))
            }
            "shufflemask" => self.mask(),
            "target-flags" => {
                let flags = Name::new(self.cursor.parenthesized()?);
                self.cursor.skip_space();
                self.symbol(Some(flags))?.map_or_else(|| self.opaque(start), Ok)
            }
            "blockaddress" => {
                self.cursor.at = start;
                self.symbol(None)?.map_or_else(|| self.opaque(start), Ok)
            }
            _ => match syntax::find(&float::FORMATS, word) {
                Some(format) => self.float(format),
                None if self.cursor.at_line_end()
                    || ends_item(self.cursor.peek(), self.cursor.peek_at(1)) =>
                {
                    Ok(Operand::Keyword(Name::new(word)))
                }
                None => self.opaque(start),
            },
        }
    }

    /// Reads a register with its keywords, sub-register, class and type.
    #[inline]
    pub(super) fn register(&mut self) -> Result<Operand> {
        let mut mode = RegMode::PLAIN;
        while self.cursor.skip_space().is_ascii_lowercase() {
            let word = self.cursor.word();
            mode.flags |= syntax::find(&REG_FLAGS, word)
                .ok_or_else(|| self.cursor.error_since(self.cursor.at - word.len(), "expected a register"))?;
        }
        let sigil = self.cursor.peek();
        if !matches!(sigil, b'%' | b'$' | b'_') {
            return Err(self.cursor.expected("a register"));
        }
        self.cursor.at += 1;
        let mut operand = match sigil {
            b'_' => Operand::no_reg(),
            b'%' if self.cursor.peek().is_ascii_digit() => {
                let number = self.cursor.number()?;
                self.numbered_reg(number).into()
            }
            _ => match self.cursor.register_name() {
                "" => return Err(self.cursor.expected("a register's name")),
                name if sigil == b'$' => Operand::phys(Name::new(name)),
                name => self.named_reg(name).into(),
            },
        };
        if self.cursor.eat_text(".") {
            mode.sub = Some(Name::new(self.cursor.name()?));
        }
        if self.cursor.skip_space() == b':' && self.cursor.peek_at(1) != b':' {
            let reg = operand.reg().ok_or_else(|| self.cursor.error("a physical register takes no class"))?;
            self.cursor.at += 1;
            self.constraint(reg)?;
        }
        while self.cursor.eat(b'(') {
            self.cursor.skip_space();
            if self.cursor.eat_text("tied-def") {
                self.cursor.skip_space();
                mode.tied = Some(self.cursor.number()?);
            } else {
                let reg =
                    operand.reg().ok_or_else(|| self.cursor.error("a physical register takes no type"))?;
                self.register_type(reg)?;
            }
            self.cursor.expect(b')')?;
        }
        if let Operand::Reg(_, slot) | Operand::Phys(_, slot) = &mut operand {
            mode.flags.remove(RegFlags::DEBUG_USE);
            *slot = mode;
        }
        Ok(operand)
    }

    #[inline]
    fn constraint(&mut self, reg: Reg) -> Result<()> {
        let name = match self.cursor.next_word() {
            "" => return Err(self.cursor.expected("`_`, a register bank or a register class")),
            "_" => return Ok(()),
            name => Name::new(name),
        };
        match self.f.constraint(reg) {
            Constraint::Bank(earlier) | Constraint::Class(earlier) if earlier != name => {
                let start = self.cursor.at - name.as_str().len();
                Err(self.cursor.error_since(start, format!("this register is already in `{earlier}`")))
            }
            _ => {
                self.f.set_constraint(reg, Constraint::Class(name));
                Ok(())
            }
        }
    }

    /// Reads the `32 7` of `i32 7`. The value may be signed or unsigned.
    #[inline]
    fn integer(&mut self) -> Result<Operand> {
        let width = self.width()?;
        let text = self.cursor.next_word();
        let bits = match text.parse::<i64>() {
            Ok(value) => {
                (width >= 64 || matches!(value >> (width - 1), -1..=1)).then(|| Bits::from_i64(width, value))
            }
            Err(_) if matches!(text, "true" | "false") => {
                (width == 1).then(|| Bits::from_bool(text == "true"))
            }
            Err(_) => {
                let hex = text.strip_prefix("u0x").or(text.strip_prefix("0x"));
                let (digits, radix) = hex.map_or((text, 10), |digits| (digits, 16));
                let value = (text.len() <= Llt::MAX_WIDTH as usize)
                    .then(|| BigInt::parse_bytes(digits.as_bytes(), radix));
                value
                    .flatten()
                    .filter(|value| value.bits() <= width.into())
                    .map(|value| Bits::from_signed(width, &value))
            }
        };
        let start = self.cursor.at - text.len();
        let bits = bits
            .ok_or_else(|| self.cursor.error_since(start, format!("expected an integer of {width} bits")))?;
        Ok(Operand::Int(self.f.intern_bits(&bits)))
    }

    fn float(&mut self, format: FloatFormat) -> Result<Operand> {
        self.cursor.skip_space();
        let start = self.cursor.at;
        let text = self.cursor.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        let bits = float::parse(format, text).ok_or_else(|| {
            self.cursor.error_since(start, "expected a floating-point constant of this type")
        })?;
        Ok(Operand::Float(format, self.f.intern_bits(&Bits::from_u128(format.width(), bits))))
    }

    fn mask(&mut self) -> Result<Operand> {
        self.cursor.expect(b'(')?;
        let mut lanes = Vec::new();
        while lanes.is_empty() || self.cursor.eat(b',') {
            self.cursor.skip_space();
            let unused = ["undef", "poison", "-1"].iter().any(|word| self.cursor.eat_text(word));
            lanes.push(if unused { None } else { Some(self.cursor.number()?) });
        }
        self.cursor.expect(b')')?;
        Ok(Operand::Mask(self.f.intern_mask(&lanes)))
    }

    /// Reads a symbolic address, if one is here.
    fn symbol(&mut self, target_flags: Option<Name>) -> Result<Option<Operand>> {
        let start = self.cursor.at;
        let referent = if self.cursor.eat_text("@") {
            Referent::Global(Name::new(self.cursor.name()?))
        } else if self.cursor.eat_text("&") {
            Referent::External(Name::new(self.cursor.name()?))
        } else if self.cursor.eat_text("blockaddress") {
            Referent::BlockAddress(Name::new(self.cursor.parenthesized()?))
        } else if let Some((_, referent)) = TABLES.iter().find(|table| self.cursor.eat_text(table.0)) {
            let referent = referent(self.cursor.number()?);
            if self.cursor.peek() == b'.' {
                self.cursor.word();
            }
            if !self.is_declared(referent) {
                return Err(self.cursor.error_since(start, "the function's header doesn't declare this"));
            }
            referent
        } else {
            return Ok(None);
        };
        let offset = self.cursor.offset()?;
        Ok(Some(self.f.intern_symbol(Symbol { referent, offset, target_flags })))
    }

    fn is_declared(&mut self, referent: Referent) -> bool {
        let header = &mut self.f.header;
        let (objects, index) = match referent {
            _ if self.holes.contains(&referent) => return false,
            Referent::Stack(index) => (&mut header.frame.objects, index as usize),
            Referent::FixedStack(index) => (&mut header.frame.fixed, index as usize),
            Referent::ConstantPool(index) => return (index as usize) < header.constants.len(),
            Referent::JumpTable(index) => return (index as usize) < header.jump_tables.len(),
            _ => return true,
        };
        while self.is_bare && (objects.len()..1 << 10).contains(&index) {
            let is_fixed = matches!(referent, Referent::FixedStack(_));
            let offset = if is_fixed { objects.len() as u64 * IMPLIED_OBJECT_SIZE } else { 0 } as i64;
            objects.push(StackObject {
                size: IMPLIED_OBJECT_SIZE,
                align: 16,
                offset,
                ..StackObject::default()
            });
        }
        index < objects.len()
    }
}
