//! Blocks and instructions.

use std::borrow::Cow;

use super::{Reader, Result};
use crate::diagnostic::Span;
use crate::mir::{Block, Flags, InstSpec, Opcode, Position, Successor, Text};
use crate::text::cursor::{Cursor, is_word};
use crate::text::syntax::{self, REG_FLAGS};

/// The words that start an item after an instruction's operands, other than `debug-location`.
const ANNOTATIONS: [&str; 8] = [
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
    "debug-instr-number",
];

/// What `llc -print-after` writes before the blocks. Each would pass for an instruction that we don't model.
const DUMP_HEADINGS: [&str; 4] = ["Frame Objects:", "Jump Tables:", "Constant Pool:", "Function Live Ins:"];

/// Whether an operand or annotation ends before these two bytes.
#[inline]
pub(super) fn ends_item(byte: u8, next: u8) -> bool {
    byte == b',' || byte == b':' && next == b':' || byte == b'#'
}

/// What follows a block's number, in a form that llc can read. It prints any name there without quotes, and its own
/// passes make names that need them, such as `entry+next` for merged comparisons.
fn legible(label: &str) -> Cow<'_, str> {
    let (name, attributes) = label.split_once('(').unwrap_or((label, ")"));
    let Some(name) = name.trim_ascii_end().strip_prefix('.').filter(|name| !is_word(name)) else {
        return label.into();
    };
    let name = name.replace('\\', "\\5C").replace('"', "\\22");
    let separator = if attributes.trim_ascii_start().starts_with(')') { "" } else { ", " };
    format!(" (%ir-block.\"{name}\"{separator}{attributes}").into()
}

impl Reader<'_> {
    pub(super) fn body(&mut self, span: Span) -> Result<()> {
        self.cursor = Cursor::new(self.source, span.range());
        let mut current = None;
        let (mut unlisted, mut live_ins) = (Vec::new(), indexmap::IndexMap::<Block, String>::new());
        while self.cursor.next_statement() {
            let start = self.cursor.at;
            if self.cursor.eat_text("bb.") {
                let block = self.label(start)?;
                unlisted.push(block);
                current = Some(block);
            } else if current.is_none() && DUMP_HEADINGS.iter().any(|heading| self.cursor.eat_text(heading)) {
                let error = self.cursor.error_since(start, "this is LLVM's debugging dump, not MIR");
                return Err(
                    error.help("delete what stands before the first block, or use `llc -stop-after=PASS`")
                );
            } else {
                let block = *current.get_or_insert_with(|| {
                    let entry = self.block(0, span);
                    self.awaited[entry] = None;
                    self.f.place_block(entry, None);
                    unlisted.push(entry);
                    entry
                });
                if self.cursor.eat_text("successors") {
                    unlisted.pop_if(|last| *last == block);
                    self.successors(block)?;
                } else if self.cursor.eat_text("liveins") {
                    self.live_ins(live_ins.entry(block).or_default())?;
                } else {
                    self.instruction(block)?;
                }
            }
            if !self.cursor.at_line_end() {
                return Err(match self.cursor.peek() {
                    b'{' => self.cursor.error("instruction bundles are not supported"),
                    _ => self.cursor.expected("a comma or the end of the line"),
                });
            }
        }
        for (block, list) in live_ins {
            self.f.block_mut(block).live_ins = self.f.add_text(&list);
        }
        unlisted.into_iter().for_each(|block| self.infer_successors(block));
        Ok(())
    }

    /// Reads what follows `bb.` in a label.
    fn label(&mut self, start: usize) -> Result<Block> {
        let number = self.cursor.number()?;
        let block = self.block(number, (start..self.cursor.at).into());
        if self.awaited[block].take().is_none() {
            return Err(self.cursor.error_since(start, format!("`bb.{number}` is defined twice")));
        }
        let label = self.cursor.balanced(|byte, _| byte == b':')?;
        self.f.block_mut(block).label = self.f.add_text(&legible(label));
        self.f.place_block(block, None);
        self.cursor.expect(b':').map(|()| block)
    }

    /// Reads what follows `%bb.` in a reference.
    #[inline]
    pub(super) fn block_reference(&mut self, start: usize) -> Result<Block> {
        let number = self.cursor.number()?;
        if self.cursor.peek() == b'.' {
            self.cursor.word();
        }
        Ok(self.block(number, (start..self.cursor.at).into()))
    }

    fn successors(&mut self, block: Block) -> Result<()> {
        self.cursor.expect(b':')?;
        while !self.cursor.at_line_end() {
            let start = self.cursor.at;
            if !self.cursor.eat_text("%bb.") {
                return Err(self.cursor.expected("a block, such as `%bb.1`"));
            }
            let mut successor = Successor { block: self.block_reference(start)?, probability: None };
            if self.cursor.eat(b'(') {
                self.cursor.skip_space();
                successor.probability = Some(self.cursor.number()?);
                self.cursor.expect(b')')?;
            }
            self.f.block_mut(block).successors.push(successor);
            if !self.cursor.eat(b',') {
                break;
            }
        }
        Ok(())
    }

    /// Gives a block without a `successors` line those that its instructions imply.
    fn infer_successors(&mut self, block: Block) {
        let f = &self.f;
        let operands =
            f.block_insts(block).filter(|&inst| !f.opcode(inst).is_phi()).flat_map(|inst| f.args(inst));
        let targets: indexmap::IndexSet<Block, rustc_hash::FxBuildHasher> = operands
            .filter_map(|operand| operand.block())
            .chain(syntax::implied_fallthrough(f, block))
            .collect();
        self.f.block_mut(block).successors =
            targets.into_iter().map(|block| Successor { block, probability: None }).collect();
    }

    fn live_ins(&mut self, list: &mut String) -> Result<()> {
        self.cursor.expect(b':')?;
        while !self.cursor.at_line_end() {
            let start = self.cursor.at;
            self.cursor.expect(b'$')?;
            self.cursor.name()?;
            if self.cursor.eat_text(":") {
                self.cursor.word();
            }
            list.extend([if list.is_empty() { "" } else { ", " }, self.cursor.since(start)]);
            if !self.cursor.eat(b',') {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, block: Block) -> Result<()> {
        let start = self.cursor.at;
        self.operands.clear();
        self.accesses.clear();
        let has_results = match self.cursor.peek() {
            b'%' | b'$' | b'_' => true,
            b'a'..=b'z' => syntax::find(&REG_FLAGS, self.cursor.clone().word()).is_some(),
            _ => false,
        };
        if has_results {
            loop {
                let mut result = self.register()?;
                if let crate::mir::Operand::Reg(_, mode) | crate::mir::Operand::Phys(_, mode) = &mut result {
                    mode.flags.remove(crate::mir::RegFlags::DEF);
                }
                self.operands.push(result);
                if !self.cursor.eat(b',') {
                    break;
                }
            }
            self.cursor.expect(b'=')?;
        }
        let defs = self.operands.len();
        let (flags, opcode) = self.opcode()?;
        let (debug_location, annotations) = self.arguments()?;
        if self.cursor.eat_text("::") {
            loop {
                let access = self.access()?;
                self.accesses.push(access);
                if !self.cursor.eat(b',') {
                    break;
                }
            }
        }
        let (results, args) = self.operands.split_at(defs);
        let mut spec = InstSpec::new(opcode, results, args).flags(flags).accesses(&self.accesses);
        (spec.debug_location, spec.annotations) = (debug_location, annotations);
        self.f.insert(Position::End(block), spec);
        self.origin.insts.push(start as u32);
        Ok(())
    }

    #[inline]
    fn opcode(&mut self) -> Result<(Flags, Opcode)> {
        let mut flags = Flags::empty();
        loop {
            let word = self.cursor.next_word();
            let start = self.cursor.at - word.len();
            if !word.starts_with(|c: char| c.is_ascii_alphabetic()) {
                return Err(self.cursor.error_since(start, "expected an opcode"));
            }
            if word.as_bytes()[0].is_ascii_uppercase() {
                return Ok((flags, Opcode::named(word)));
            }
            match Flags::from_keyword(word) {
                Some(flag) => flags |= flag,
                // A few targets' opcodes start in lower case, as `t2ADDri` does.
                None if word.contains(|c: char| c.is_ascii_uppercase()) => {
                    return Ok((flags, Opcode::named(word)));
                }
                None => {
                    let error =
                        self.cursor.error_since(start, format!("`{word}` is neither a flag nor an opcode"));
                    if ["define", "declare", "source_filename", "target"].contains(&word) {
                        return Err(error.help("this looks like LLVM IR, which `gisel compile` takes"));
                    }
                    return Err(error
                        .suggest(word, Flags::KEYWORDS.into_iter().chain(Opcode::all().map(Opcode::name))));
                }
            }
        }
    }

    /// Reads the operands after the opcode, and returns the debug location and the annotations.
    #[inline]
    fn arguments(&mut self) -> Result<(Text, Text)> {
        let (mut location, mut annotations) = (Text::EMPTY, String::new());
        if self.cursor.at_line_end() || matches!(self.cursor.peek(), b':' | b'{') {
            return Ok((location, Text::EMPTY));
        }
        loop {
            let word = match self.cursor.skip_space() {
                b'c' | b'd' | b'h' | b'm' | b'p' => self.cursor.clone().word(),
                _ => "",
            };
            if word == "debug-location" {
                self.cursor.word();
                self.cursor.skip_space();
                location = self.f.add_text(self.cursor.balanced(ends_item)?);
            } else if !word.is_empty() && ANNOTATIONS.contains(&word) {
                annotations += if annotations.is_empty() { "" } else { ", " };
                annotations += self.cursor.balanced(ends_item)?;
            } else {
                let operand = self.operand()?;
                self.operands.push(operand);
            }
            if !self.cursor.eat(b',') {
                return Ok((location, self.f.add_text(&annotations)));
            }
        }
    }
}
