//! The parts of a function's YAML header that passes read or change.

use std::sync::Arc;

use super::{Block, Name, Reg, Text};
use crate::diagnostic::{Source, Span};

bitflags::bitflags! {
    /// The boolean fields of the header.
    #[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
    pub struct Properties: u16 {
        /// `legalized`.
        const LEGALIZED = 1 << 0;
        /// `regBankSelected`.
        const REG_BANK_SELECTED = 1 << 1;
        /// `selected`.
        const SELECTED = 1 << 2;
        /// `failedISel`: LLVM is to compile the function again from its IR.
        const FAILED_ISEL = 1 << 3;
        /// `frameInfo.hasCalls`.
        const HAS_CALLS = 1 << 4;
        /// `frameInfo.adjustsStack`.
        const ADJUSTS_STACK = 1 << 5;
        /// `frameInfo.hasTailCall`.
        const HAS_TAIL_CALL = 1 << 6;
        /// `frameInfo.isFrameAddressTaken`.
        const FRAME_ADDRESS_TAKEN = 1 << 7;
        /// `frameInfo.isReturnAddressTaken`.
        const RETURN_ADDRESS_TAKEN = 1 << 8;
        /// `exposesReturnsTwice`.
        const EXPOSES_RETURNS_TWICE = 1 << 9;
    }
}

/// An entry of `stack` or `fixedStack`.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct StackObject {
    /// Its size in bytes; zero for a variable-sized object.
    pub size: u64,
    /// Its alignment in bytes.
    pub align: u64,
    /// A fixed object's distance from the incoming stack pointer.
    pub offset: i64,
    /// Whether a fixed object is never written.
    pub immutable: bool,
    /// Its name in the IR.
    pub name: Text,
}

/// A function's stack objects.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Frame {
    /// The objects that the frame layout places.
    pub objects: Vec<StackObject>,
    /// The objects that the calling convention places.
    pub fixed: Vec<StackObject>,
}

/// An entry of `constants`.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct PoolConstant {
    /// The typed value in LLVM IR's syntax, such as `double 1.5`.
    pub value: String,
    /// Its alignment in bytes.
    pub align: u64,
}

/// What a function has beside its body.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The function's name.
    pub name: String,
    /// Its boolean fields.
    pub properties: Properties,
    /// Its stack objects.
    pub frame: Frame,
    /// Its constant pool.
    pub constants: Vec<PoolConstant>,
    /// The destinations in each of its jump tables.
    pub jump_tables: Vec<Vec<Block>>,
    /// The `kind` of its jump tables, such as `label-difference32`, which is also the default.
    pub jump_table_kind: Option<Name>,
    /// Where it was read from, if it was.
    pub(crate) origin: Option<Arc<Origin>>,
}

/// How the text spelt a scalar. Only LLVM 23 and later say what a scalar holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) enum Spelling {
    /// `s32`.
    #[default]
    Bits,
    /// `i32`.
    Integer,
    /// `f32`.
    Float,
    /// `bf16`.
    BFloat,
    /// `ppcf128`.
    DoubleDouble,
}

/// How to number registers or blocks that the text didn't have.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Numbering {
    /// How many were read.
    pub(crate) read: usize,
    /// One more than the highest number in the text.
    pub(crate) first_free: u64,
}

/// What the reader leaves for the printer and for error messages.
#[derive(Debug)]
pub(crate) struct Origin {
    pub(crate) source: Arc<Source>,
    /// The place to show for the function as a whole.
    pub(crate) name: Span,
    /// Each top-level field, with its key.
    pub(crate) fields: Vec<Span>,
    /// Where each instruction starts, by its index.
    pub(crate) insts: Vec<u32>,
    pub(crate) regs: Numbering,
    pub(crate) blocks: Numbering,
    /// By register index; empty when every scalar is spelt with `s`.
    pub(crate) spellings: Vec<Spelling>,
    /// The entries of `registers` that say more than a class.
    pub(crate) hints: Vec<(Reg, String)>,
    /// The interpreted fields as they were read. One that is still the same is copied.
    pub(crate) header: Header,
}
