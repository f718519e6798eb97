//! Types: their spellings, and those that the text leaves out.

use cranelift_entity::EntityRef;

use super::{Reader, Result};
use crate::diagnostic::Diagnostic;
use crate::mir::{
    Constraint, FloatFormat, Function, Inst, Kind, Llt, MAX_TYPES, Opcode, Operand, Reg, Shape, Slot,
    Spelling,
};
use crate::text::syntax::OTHER_FORMAT;

impl Reader<'_> {
    #[inline]
    pub(super) fn register_type(&mut self, reg: Reg) -> Result<()> {
        let start = self.cursor.at;
        let (ty, spelling) = self.ty()?;
        let earlier = self.f.ty(reg);
        if earlier != ty && earlier != Llt::UNTYPED {
            return Err(self
                .cursor
                .error_since(start, format!("this register already has the type {earlier}")));
        }
        self.f.set_ty(reg, ty);
        self.spell(reg, spelling);
        Ok(())
    }

    #[inline]
    fn spell(&mut self, reg: Reg, spelling: Spelling) {
        if spelling != Spelling::Bits {
            let spellings = &mut self.origin.spellings;
            spellings.resize(spellings.len().max(reg.index() + 1), Spelling::Bits);
            spellings[reg.index()] = spelling;
        }
    }

    #[inline]
    pub(super) fn ty(&mut self) -> Result<(Llt, Spelling)> {
        if !self.cursor.eat(b'<') {
            return self.element();
        }
        self.cursor.skip_space();
        let scalable = self.cursor.eat_text("vscale");
        if scalable {
            self.cursor.expect(b'x')?;
            self.cursor.skip_space();
        }
        let lanes = self.bounded(1, Llt::MAX_LANES, "a vector's number of lanes")?;
        self.cursor.expect(b'x')?;
        self.cursor.skip_space();
        let (element, spelling) = self.element()?;
        self.cursor.expect(b'>')?;
        Ok((
            if scalable { Llt::scalable_vector(lanes, element) } else { Llt::vector(lanes, element) },
            spelling,
        ))
    }

    #[inline]
    fn element(&mut self) -> Result<(Llt, Spelling)> {
        let start = self.cursor.at;
        let prefix = self.cursor.take_while(|byte| byte.is_ascii_lowercase());
        let spelling = match prefix {
            "s" => Spelling::Bits,
            "p" => {
                let space = self.bounded(0, Llt::MAX_ADDRESS_SPACE, "an address space")?;
                return Ok((Llt::pointer(space, self.info.pointer_width(space)), Spelling::Bits));
            }
            "i" => Spelling::Integer,
            "f" => Spelling::Float,
            "bf" => Spelling::BFloat,
            "ppcf" => Spelling::DoubleDouble,
            "x" if self.cursor.eat_text("86_fp") => Spelling::Float,
            _ => {
                return Err(self
                    .cursor
                    .error_since(start, "expected a type, such as `s32`, `p0` or `<4 x s32>`"));
            }
        };
        Ok((Llt::scalar(self.width()?), spelling))
    }

    #[inline]
    pub(super) fn width(&mut self) -> Result<u32> {
        self.bounded(1, Llt::MAX_WIDTH, "a scalar's width")
    }

    #[inline(always)]
    fn bounded(&mut self, low: u32, high: u32, what: &str) -> Result<u32> {
        let start = self.cursor.at;
        match self.cursor.number::<u64>()? {
            value if (low.into()..=high.into()).contains(&value) => Ok(value as u32),
            _ => Err(self.out_of_bounds(start, low, high, what)),
        }
    }

    #[cold]
    fn out_of_bounds(&self, start: usize, low: u32, high: u32, what: &str) -> Diagnostic {
        self.cursor.error_since(start, format!("{what} must be from {low} to {high}"))
    }

    /// Types the registers that have neither a type nor a class, where their instruction implies one.
    /// After that a name on a typed register is a bank's.
    pub(super) fn infer_types(&mut self) {
        for inst in (0..self.f.inst_capacity()).map(Inst::new) {
            for index in 0..self.f.results(inst).len() {
                let Some(reg) = self.f.results(inst)[index].reg() else { continue };
                if self.f.ty(reg) == Llt::UNTYPED
                    && (self.f.opcode(inst).is_generic() || self.f.constraint(reg) == Constraint::None)
                    && let Some((ty, model)) = implied_type(&self.f, inst, index)
                {
                    self.f.set_ty(reg, ty);
                    self.spell(reg, model.map_or(Spelling::Bits, |model| self.spelling(model)));
                }
            }
        }
        for reg in self.f.regs() {
            if let Constraint::Class(name) = self.f.constraint(reg)
                && self.f.ty(reg) != Llt::UNTYPED
            {
                self.f.set_constraint(reg, Constraint::Bank(name));
            }
        }
    }

    /// Our scalars are only bits. So a cast from `i32` to `f32` is a copy, and arithmetic in a format
    /// that its width doesn't identify is an instruction that we don't model.
    pub(super) fn separate_formats(&mut self) {
        if self.origin.spellings.is_empty() {
            return;
        }
        for inst in (0..self.f.inst_capacity()).map(Inst::new) {
            let (f, opcode) = (&self.f, self.f.opcode(inst));
            let regs = || f.operands(inst).iter().filter_map(|operand| operand.reg());
            let is_other = |reg| matches!(self.spelling(reg), Spelling::BFloat | Spelling::DoubleDouble);
            let reads_floats = opcode.has_floats() || opcode.name().starts_with("G_ATOMICRMW_F");
            if opcode == Opcode::G_BITCAST && f.types(inst)[0] == f.types(inst)[1] {
                self.f.set_opcode(inst, Opcode::COPY);
            } else if reads_floats && opcode != Opcode::G_FCONSTANT && regs().any(is_other) {
                self.f.set_opcode(inst, Opcode::named(&format!("{opcode}{OTHER_FORMAT}")));
            }
        }
    }
}

/// The type of result `index`, and the register that it is copied from, if any.
fn implied_type(f: &Function, inst: Inst, index: usize) -> Option<(Llt, Option<Reg>)> {
    let (opcode, info) = (f.opcode(inst), f.opcode(inst).info());
    let typed = |operand: &Operand| operand.reg().filter(|&reg| f.ty(reg) != Llt::UNTYPED);
    let Slot::Reg(own) = info.def_slot(index) else {
        let source = f.args(inst).first().and_then(typed).filter(|_| opcode == Opcode::COPY)?;
        return Some((f.ty(source), Some(source)));
    };
    let mut models = [None; MAX_TYPES];
    let results = f.results(inst).iter().take(2).enumerate().map(|(i, operand)| (info.def_slot(i), operand));
    for (slot, operand) in
        results.chain(f.args(inst).iter().take(8).enumerate().map(|(i, a)| (info.use_slot(i), a)))
    {
        if let Slot::Reg(index) = slot {
            models[usize::from(index)] = models[usize::from(index)].or(typed(operand));
        }
    }
    if let Some(model) = models[usize::from(own)] {
        return Some((f.ty(model), Some(model)));
    }
    let other = models.into_iter().flatten().next().map(|reg| f.ty(reg));
    let ty = match (info.kinds[usize::from(own)], info.shape, f.args(inst).first()?) {
        (Kind::Any | Kind::Int, _, Operand::Int(literal)) => Llt::scalar(literal.width()),
        (_, _, Operand::Float(format, _)) => Llt::scalar(FloatFormat::width(*format)),
        (Kind::Bool, Shape::Lanewise, _) => other?.with_width(1),
        (_, Shape::ElementOut, _) => other?.element(),
        _ => return None,
    };
    Some((ty, None))
}
