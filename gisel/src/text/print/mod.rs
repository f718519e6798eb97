//! The printer. This file owns blocks and the numbering of what passes added.

mod access;
mod header;
mod inst;

use cranelift_entity::EntityRef;

use super::syntax;
use crate::mir::{Block, Function, Inst, Numbering, Properties, Reg, RegLabel, Spelling};

pub(super) use header::failed;

/// The YAML document of `f`. Fields that we don't interpret are as they were read. With
/// [`Properties::FAILED_ISEL`], the document only tells `llc` to compile the function from its IR.
pub fn print_function(f: &Function) -> String {
    let fields = f.header.origin.iter().flat_map(|origin| &origin.fields);
    let read: usize = fields.map(|field| field.range().len()).sum();
    let mut printer = Printer::new(f, 2000 + read.max(64 * f.inst_capacity()));
    printer.document();
    printer.out
}

/// The blocks of `f`, as [`parse_function`](super::parse_function) reads them.
pub fn print_body(f: &Function) -> String {
    let mut printer = Printer::new(f, 0);
    printer.body("");
    printer.out
}

/// One instruction, which may have been erased, without a newline.
pub fn print_inst(f: &Function, inst: Inst) -> String {
    let mut printer = Printer::new(f, 64);
    printer.inst(inst);
    printer.out
}

/// The name of a register, such as `%7`. It stays the same while passes run.
pub fn print_reg(f: &Function, reg: Reg) -> String {
    let mut printer = Printer::new(f, 8);
    printer.reg_name(reg);
    printer.out
}

/// The name of a block, such as `bb.3`.
pub fn print_block(f: &Function, block: Block) -> String {
    let mut printer = Printer::new(f, 8);
    printer.block_name(block);
    printer.out
}

/// Numbers the registers that passes added in the order of their definitions, so that the text doesn't
/// show how many others were made and dropped on the way. No register is to be added afterwards.
pub fn renumber(f: &mut Function) {
    let mut next = f.header.origin.as_ref().map_or(0, |origin| origin.regs.first_free);
    let results = f.insts().flat_map(|inst| f.result_regs(inst));
    for reg in results.chain(f.insts().flat_map(|inst| f.arg_regs(inst))).collect::<Vec<_>>() {
        if let (RegLabel::Fresh, Ok(number)) = (f.label(reg), next.try_into()) {
            f.set_label(reg, RegLabel::Number(number));
            next += 1;
        }
    }
}

struct Printer<'a> {
    f: &'a Function,
    out: String,
    regs: Numbering,
    blocks: Numbering,
    spellings: &'a [Spelling],
    is_selected: bool,
}

impl Numbering {
    /// A number for the entity at `index`, of `count`, that no other has.
    #[inline]
    fn fresh(self, index: usize, count: usize) -> u64 {
        self.first_free + index.checked_sub(self.read).unwrap_or(count + index) as u64
    }
}

impl<'a> Printer<'a> {
    fn new(f: &'a Function, capacity: usize) -> Printer<'a> {
        let origin = f.header.origin.as_deref();
        Printer {
            f,
            out: String::with_capacity(capacity),
            regs: origin.map(|origin| origin.regs).unwrap_or_default(),
            blocks: origin.map(|origin| origin.blocks).unwrap_or_default(),
            spellings: origin.map_or(&[], |origin| &origin.spellings),
            is_selected: f.header.properties.contains(Properties::SELECTED),
        }
    }

    #[inline(always)]
    fn put(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    /// The same for a number that is nearly always small. Copying so few digits would cost more than finding them.
    #[inline(always)]
    fn small(&mut self, number: u64) -> &mut Self {
        let Ok(small @ ..10_000) = u16::try_from(number) else { return self.number(number) };
        for place in [1000, 100, 10, 1] {
            if small >= place || place == 1 {
                self.out.push(char::from(b'0' + (small / place % 10) as u8));
            }
        }
        self
    }

    /// The number of `reg`, unless it has a name.
    #[inline]
    fn reg_number(&self, reg: Reg) -> Result<u64, &'static str> {
        match self.f.label(reg) {
            RegLabel::Number(number) => Ok(number.into()),
            RegLabel::Fresh => Ok(self.regs.fresh(reg.index(), self.f.regs().len())),
            RegLabel::Named(name) => Err(name.as_str()),
        }
    }

    #[inline]
    fn reg_name(&mut self, reg: Reg) {
        match self.put("%").reg_number(reg) {
            Ok(number) => self.small(number),
            Err(name) => self.put(name),
        };
    }

    #[inline]
    fn block_name(&mut self, block: Block) -> &mut Self {
        let fresh = || self.blocks.fresh(block.index(), self.f.block_capacity());
        let number = self.f.block(block).number.map_or_else(fresh, u64::from);
        self.put("bb.").small(number)
    }

    fn body(&mut self, indent: &str) {
        let (f, inner) = (self.f, format!("{indent}  "));
        for block in f.blocks() {
            if f.previous_block(block).is_some() {
                self.put("\n");
            }
            let info = f.block(block);
            self.put(indent).block_name(block).put(f.text(info.label)).put(":\n");
            let before = self.out.len();
            if !info.successors.is_empty() || syntax::implied_fallthrough(f, block).is_some() {
                self.put(indent).put("  successors:");
                for (index, successor) in info.successors.iter().enumerate() {
                    self.put(if index == 0 { " %" } else { ", %" }).block_name(successor.block);
                    if let Some(probability) = successor.probability {
                        self.put("(0x");
                        let digits =
                            (0..8).rev().filter_map(|at| char::from_digit(probability >> (4 * at) & 15, 16));
                        self.out.extend(digits);
                        self.put(")");
                    }
                }
                self.put("\n");
            }
            if !f.text(info.live_ins).is_empty() {
                self.put(indent).put("  liveins: ").put(f.text(info.live_ins)).put("\n");
            }
            if self.out.len() != before && f.first_inst(block).is_some() {
                self.put("\n");
            }
            for inst in f.block_insts(block) {
                self.put(&inner).inst(inst);
                self.put("\n");
            }
        }
    }
}
