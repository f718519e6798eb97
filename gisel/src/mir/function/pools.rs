//! Operands that are too large to hold in place: wide constants, symbols, masks and text.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Function;
use crate::mir::{Bits, Literal, Mask, Opcode, Operand, Reg, Symbol, SymbolRef, Text};

#[derive(Clone, Debug, Default)]
pub(super) struct Pools {
    literals: IndexSet<Bits, FxBuildHasher>,
    symbols: IndexSet<Symbol, FxBuildHasher>,
    masks: IndexSet<Box<[Option<u32>]>, FxBuildHasher>,
    text: String,
    /// Where each piece of `text` ends.
    text_ends: Vec<usize>,
}

impl Function {
    /// `bits` as an operand holds them.
    #[inline]
    pub fn intern_bits(&mut self, bits: &Bits) -> Literal {
        match bits.to_i64() {
            Some(value) => Literal::new(bits.width(), false, value),
            None => Literal::new(bits.width(), true, self.pools.literals.insert_full(bits.clone()).0 as i64),
        }
    }

    /// The bits of `literal`.
    #[inline]
    pub fn bits(&self, literal: Literal) -> Bits {
        match literal.to_i64() {
            Some(value) => Bits::from_i64(literal.width(), value),
            None => self.pools.literals[literal.payload() as usize].clone(),
        }
    }

    /// The operand of the `G_CONSTANT` or `G_FCONSTANT` that defines `reg`.
    #[inline(always)]
    pub fn literal(&self, reg: Reg) -> Option<Literal> {
        Some(self.regs[reg].literal).filter(|literal| literal.width() != 0)
    }

    /// The constant in every lane of `reg`: that of a scalar, or of a vector built from one constant.
    #[inline(always)]
    pub fn splat_literal(&self, reg: Reg) -> Option<Literal> {
        if self.ty(reg).is_vector() { self.repeated_literal(reg) } else { self.literal(reg) }
    }

    #[inline(never)]
    fn repeated_literal(&self, reg: Reg) -> Option<Literal> {
        let def = self.def_by(reg, Opcode::G_BUILD_VECTOR).or(self.def_by(reg, Opcode::G_SPLAT_VECTOR))?;
        let mut lanes = self.arg_regs(def).map(|lane| self.literal(lane));
        let first = lanes.next()??;
        (first.width() == self.ty(reg).width() && lanes.all(|lane| lane == Some(first))).then_some(first)
    }

    /// `symbol` as an operand.
    #[inline]
    pub fn intern_symbol(&mut self, symbol: impl Into<Symbol>) -> Operand {
        Operand::Symbol(SymbolRef(self.pools.symbols.insert_full(symbol.into()).0 as u32))
    }

    /// The symbol that `operand` is, if it is one.
    #[inline]
    pub fn symbol(&self, operand: Operand) -> Option<Symbol> {
        if let Operand::Symbol(index) = operand { Some(self.pools.symbols[index.0 as usize]) } else { None }
    }

    /// A shuffle mask as an operand holds it. A lane without a source is poison.
    pub fn intern_mask(&mut self, lanes: &[Option<u32>]) -> Mask {
        let masks = &mut self.pools.masks;
        Mask(masks.get_index_of(lanes).unwrap_or_else(|| masks.insert_full(lanes.into()).0) as u32)
    }

    /// The source of each lane of `mask`.
    #[inline]
    pub fn mask(&self, mask: Mask) -> &[Option<u32>] {
        &self.pools.masks[mask.0 as usize]
    }

    /// Stores `text`. Equal texts do not share an index.
    #[inline]
    pub fn add_text(&mut self, text: &str) -> Text {
        if text.is_empty() {
            return Text::EMPTY;
        }
        self.pools.text.push_str(text);
        self.pools.text_ends.push(self.pools.text.len());
        Text(self.pools.text_ends.len() as u32)
    }

    /// The stored `text`.
    #[inline]
    pub fn text(&self, text: Text) -> &str {
        let end = |count: u32| count.checked_sub(1).map_or(0, |last| self.pools.text_ends[last as usize]);
        &self.pools.text[end(text.0.saturating_sub(1))..end(text.0)]
    }
}
