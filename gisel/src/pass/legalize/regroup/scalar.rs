//! Building a scalar or pointer from runs of bits.

use super::trace::{Run, Runs, Source, slice};
use crate::build::Regs;
use crate::mir::{Bits, Endianness, Llt, Opcode, Operand, Reg};
use crate::pass::legalize::Legalizer;

/// A part of an opaque value, with its place among the value's bits and among its bytes in memory.
struct Word {
    ty: Llt,
    start: u32,
    byte: u32,
}

impl Legalizer<'_, '_> {
    /// The constant bits among `runs`, with zeros for the others, unless all are undefined.
    pub(super) fn constant_bits(&self, width: u32, runs: &[Run]) -> Option<Bits> {
        let placed =
            runs.iter().filter_map(|run| Some(run.constant(self.b.f)?.zext_or_trunc(width).shl(run.start)));
        placed.reduce(|low, high| low.or(&high))
    }

    pub(super) fn assemble_scalar(&mut self, ty: Llt, runs: &[Run]) -> Reg {
        if let [Run { source: Source::Value { reg, offset: 0, .. }, .. }] = *runs
            && runs[0].register(self.b.f).is_some()
            && self.ty(reg).size() == ty.size()
        {
            return self.reinterpret(ty, reg);
        }
        let constant = self.constant_bits(ty.width(), runs);
        if runs.iter().all(|run| run.register(self.b.f).is_none()) {
            return match constant {
                None => self.b.undef(ty),
                Some(bits) if self.is_legal(Opcode::G_CONSTANT, &[ty]) => self.b.constant(ty, bits),
                Some(bits) => self.b.float(ty, bits),
            };
        }
        if self.is_opaque(ty) {
            return self.assemble_opaque(ty, runs);
        }
        let integer = ty.to_integer();
        let defined = runs.iter().rfind(|run| run.source != Source::Undefined).map_or(0, Run::end);
        let mut total = constant.filter(|bits| !bits.is_zero()).map(|bits| self.b.constant(integer, bits));
        for run in runs {
            let (Some(reg), Source::Value { offset, .. }) = (run.register(self.b.f), run.source) else {
                continue;
            };
            let mut done = 0;
            while done < run.len {
                let (word, low) = self.word_at(reg, offset + done, run.len - done);
                let (start, available) = (run.start + done, self.ty(word).width() - low);
                let len = available.min(run.len - done);
                let is_top = start + len >= defined;
                let mut bits = self.b.shift(Opcode::G_LSHR, word, low);
                let extend = if is_top || len < available { Opcode::G_ANYEXT } else { Opcode::G_ZEXT };
                bits = self.b.ext_or_trunc(extend, integer, bits);
                if !is_top && len < available {
                    let mask = self.b.constant(integer, Bits::low_mask(ty.width(), len));
                    bits = self.b.binary(Opcode::G_AND, bits, mask);
                }
                bits = self.b.shift(Opcode::G_SHL, bits, start);
                total = Some(total.map_or(bits, |total| self.b.binary(Opcode::G_OR, total, bits)));
                done += len;
            }
        }
        self.reinterpret(ty, total.expect("some run reads a register"))
    }

    /// An integer register that holds bit `offset` of `reg` and, if it can, the `len` from there. The
    /// number is that bit's place in it.
    fn word_at(&mut self, reg: Reg, offset: u32, len: u32) -> (Reg, u32) {
        let ty = self.ty(reg);
        if self.is_opaque(ty) {
            let (words, width) = (self.opaque_words(reg), self.b.machine.pointer_width);
            return (words[(offset / width) as usize], offset % width);
        }
        if !ty.is_vector() {
            return (self.reinterpret(ty.to_integer(), reg), offset);
        }
        if let Some(half) = self.half_type(ty) {
            let part = self.half(reg, offset >= half.size());
            return self.word_at(part, offset % half.size(), len);
        }
        // A wider lane must be wanted whole, or a poison neighbour would spoil it.
        let mut wider = [64, 32, 16].into_iter().filter(|&width| width > ty.width() && width <= len);
        let width =
            wider.find(|&width| offset.is_multiple_of(width) && self.with_granule(ty, width).is_some());
        let vector =
            self.reinterpret(width.and_then(|width| self.with_granule(ty, width)).unwrap_or(ty), reg);
        let (element, index_type) = (self.ty(vector).element(), self.b.machine.index_type());
        let index = self.b.int(index_type, (offset / element.width()).into());
        let lane = self.b.value(Opcode::G_EXTRACT_VECTOR_ELT, element, &[vector.into(), index.into()]);
        (self.reinterpret(element.to_integer(), lane), offset % element.width())
    }

    /// The integer registers that an opaque `ty` needs, lowest first.
    fn words_of(&self, ty: Llt) -> impl Iterator<Item = Word> + use<> {
        let (width, endianness) = (self.b.machine.pointer_width, self.b.machine.endianness);
        (0..ty.width()).step_by(width as usize).map(move |start| {
            let end = ty.width().min(start + width);
            let byte = match endianness {
                Endianness::Little => start / 8,
                Endianness::Big => ty.width().div_ceil(8) - end.div_ceil(8),
            };
            Word { ty: Llt::scalar(end - start), start, byte }
        })
    }

    fn opaque_words(&mut self, reg: Reg) -> Regs {
        let (ty, word) = (self.ty(reg), self.b.machine.index_type());
        if ty.width().is_multiple_of(word.width()) && self.is_legal(Opcode::G_UNMERGE_VALUES, &[word, ty]) {
            return self.b.split(word, reg);
        }
        let slot = self.temporary(ty);
        slot.store(self.b, 0, reg);
        self.words_of(ty).map(|word| slot.load(self.b, word.byte, word.ty)).collect()
    }

    fn assemble_opaque(&mut self, ty: Llt, runs: &[Run]) -> Reg {
        let word = self.b.machine.index_type();
        // One low part, or lanes of vectors, get there without passing through integer registers.
        let mut registers = runs.iter().filter_map(|run| run.register(self.b.f));
        let is_low_part =
            matches!(runs, [_, Run { source: Source::Undefined, .. }] if runs[0].len <= word.width());
        if (is_low_part || registers.all(|reg| self.ty(reg).is_vector()))
            && self.require_little_endian().is_ok()
            && let Some(vector) = self.with_granule(ty, if is_low_part { runs[0].len } else { word.width() })
            && self.is_legal(Opcode::G_BITCAST, &[ty, vector])
        {
            let mut runs = Runs::from(runs);
            // Undefined lanes of a shuffle are poison, which would spoil the whole scalar.
            if !is_low_part
                || runs[0]
                    .register(self.b.f)
                    .map(|reg| self.ty(reg))
                    .is_some_and(|ty| ty.is_vector() || ty.size() > word.width())
            {
                runs.iter_mut()
                    .filter(|run| run.source == Source::Undefined)
                    .for_each(|run| run.source = Source::Zeros);
            }
            let lanes = self.assemble_vector(vector, &runs);
            return self.reinterpret(ty, lanes);
        }
        let words = self
            .words_of(ty)
            .map(|word| self.assemble_scalar(word.ty, &slice(runs, word.start, word.ty.width())));
        let words: Regs = words.collect();
        if ty.width().is_multiple_of(word.width()) && self.is_legal(Opcode::G_MERGE_VALUES, &[ty, word]) {
            let args: Vec<Operand> = words.iter().map(|&word| word.into()).collect();
            return self.b.value(Opcode::G_MERGE_VALUES, ty, &args);
        }
        let slot = self.temporary(ty);
        self.words_of(ty).zip(words).for_each(|(word, value)| slot.store(self.b, word.byte, value));
        slot.load(self.b, 0, ty)
    }
}
