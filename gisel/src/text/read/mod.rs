//! The reader. This file owns its state and the names that text gives to registers and blocks; the
//! submodules each own a part of the grammar.

mod access;
mod body;
mod header;
mod operand;
mod types;

use std::sync::Arc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::{
    Block, Function, Header, Llt, MemAccess, ModuleInfo, Name, Numbering, Operand, Origin, Referent, Reg,
    RegLabel, Spelling,
};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Reads a body with no YAML around it, as the function `f`. The first block needs no label, a type
/// that the opcode implies may be left out, and `%stack.N` needs no declaration.
pub fn parse_function(text: &str) -> Result<Function> {
    let source = Source::new("<mir>", text);
    bare_body(&source, source.span_of(source.text()), &ModuleInfo::default())
}

pub(super) fn bare_body(source: &Arc<Source>, span: Span, info: &ModuleInfo) -> Result<Function> {
    let mut reader = Reader::new(source, span, info);
    reader.f.header.name = "f".to_owned();
    reader.is_bare = true;
    reader.body(span)?;
    reader.finish()
}

pub(super) fn document(source: &Arc<Source>, text: &str, info: &ModuleInfo) -> Result<Function> {
    let mut reader = Reader::new(source, source.span_of(text), info);
    if let Some(body) = reader.header(text)? {
        reader.body(body)?;
    }
    reader.finish()
}

/// Registers or blocks by their number in the text. Those that the text's size makes plausible are in
/// a vector, so that a huge number costs no memory.
struct ByNumber<T: EntityRef + cranelift_entity::packed_option::ReservedValue> {
    dense: Vec<PackedOption<T>>,
    dense_limit: usize,
    sparse: FxHashMap<u32, PackedOption<T>>,
    first_free: u64,
}

impl<T: EntityRef + cranelift_entity::packed_option::ReservedValue> ByNumber<T> {
    fn new(dense_limit: usize) -> Self {
        ByNumber { dense: Vec::new(), dense_limit, sparse: FxHashMap::default(), first_free: 0 }
    }

    #[inline]
    fn get_or_insert(&mut self, number: u32, make: impl FnOnce() -> T) -> T {
        let index = number as usize;
        let slot = if index < self.dense_limit {
            if index >= self.dense.len() {
                self.dense.resize(index + 64, None.into());
            }
            &mut self.dense[index]
        } else {
            self.sparse.entry(number).or_default()
        };
        slot.expand().unwrap_or_else(|| {
            let made = make();
            *slot = made.into();
            self.first_free = self.first_free.max(u64::from(number) + 1);
            made
        })
    }
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    source: &'a Arc<Source>,
    info: &'a ModuleInfo,
    f: Function,
    origin: Origin,
    /// Whether there is no header to declare stack objects in.
    is_bare: bool,
    numbered: ByNumber<Reg>,
    named: FxHashMap<&'a str, Reg>,
    blocks: ByNumber<Block>,
    /// The first mention of each block whose label has not come yet.
    awaited: SecondaryMap<Block, Option<Span>>,
    /// The ids that the header skips in its tables.
    holes: rustc_hash::FxHashSet<Referent>,
    /// The parts of the instruction being read.
    operands: Vec<Operand>,
    accesses: Vec<MemAccess>,
}

impl<'a> Reader<'a> {
    fn new(source: &'a Arc<Source>, span: Span, info: &'a ModuleInfo) -> Reader<'a> {
        let length = span.range().len();
        let text = super::yaml::skip_blanks(&source.text()[span.range()]);
        let mut f = Function::default();
        // `llc` prints about 110 bytes for each instruction, and selection adds about as many as it finds.
        f.reserve(length / 40);
        Reader {
            cursor: Cursor::new(source, span.range()),
            source,
            info,
            f,
            origin: Origin {
                source: Arc::clone(source),
                name: source.span_of(text.lines().next().unwrap_or(text)),
                fields: Vec::new(),
                insts: Vec::new(),
                regs: Numbering::default(),
                blocks: Numbering::default(),
                spellings: Vec::new(),
                hints: Vec::new(),
                header: Header::default(),
            },
            is_bare: false,
            numbered: ByNumber::new(length),
            named: FxHashMap::default(),
            blocks: ByNumber::new(length),
            awaited: SecondaryMap::new(),
            holes: Default::default(),
            operands: Vec::new(),
            accesses: Vec::new(),
        }
    }

    #[inline]
    fn numbered_reg(&mut self, number: u32) -> Reg {
        self.numbered.get_or_insert(number, || labelled_reg(&mut self.f, RegLabel::Number(number)))
    }

    fn named_reg(&mut self, name: &'a str) -> Reg {
        *self.named.entry(name).or_insert_with(|| labelled_reg(&mut self.f, RegLabel::Named(Name::new(name))))
    }

    /// The block `bb.number`, which the text mentions at `span`.
    #[inline]
    fn block(&mut self, number: u32, span: Span) -> Block {
        self.blocks.get_or_insert(number, || {
            let block = self.f.new_block();
            self.f.block_mut(block).number = Some(number);
            self.awaited[block] = Some(span);
            block
        })
    }

    fn spelling(&self, reg: Reg) -> Spelling {
        self.origin.spellings.get(reg.index()).copied().unwrap_or_default()
    }

    fn finish(mut self) -> Result<Function> {
        if let Some(span) = self.awaited.values().find_map(|&span| span) {
            return Err(Diagnostic::error("this block is never defined").at(self.source, span));
        }
        self.infer_types();
        self.separate_formats();
        let Reader { mut f, mut origin, numbered, blocks, .. } = self;
        origin.regs = Numbering { read: f.regs().len(), first_free: numbered.first_free };
        origin.blocks = Numbering { read: f.block_capacity(), first_free: blocks.first_free };
        if !origin.fields.is_empty() {
            origin.header = f.header.clone();
        }
        f.header.origin = Some(Arc::new(origin));
        Ok(f)
    }
}

#[inline]
fn labelled_reg(f: &mut Function, label: RegLabel) -> Reg {
    let reg = f.new_reg(Llt::UNTYPED);
    f.set_label(reg, label);
    reg
}
