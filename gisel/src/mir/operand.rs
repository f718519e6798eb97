//! Instruction operands, and the indices that they hold.

use cranelift_entity::entity_impl;
use serde::{Deserialize, Serialize};

use super::{FloatPredicate, IntPredicate, Name, Predicate};

/// A virtual register of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);
entity_impl!(Reg, "reg");

/// An instruction of one function. Its index is never reused, even after it is erased.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

impl Inst {
    /// An index that no instruction has.
    pub(crate) const NONE: Inst = Inst(u32::MAX);
}

/// A basic block of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A piece of the input that one function carries to the output without reading it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Text(pub(super) u32);

impl Text {
    /// The empty text, in every function.
    pub const EMPTY: Text = Text(0);
}

/// A shuffle mask of one function. Equal masks have equal indices.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Mask(pub(super) u32);

/// The bits of a constant operand: held in place when they fit, else an index into the function.
/// Equal bits compare equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Literal {
    // The legalizer computes in types that are wider than any in the input, so a width needs a third byte.
    width_low: u16,
    width_high: u8,
    pooled: bool,
    // Two halves keep the alignment at 4, and so an operand at 16 bytes.
    halves: [u32; 2],
}

impl Literal {
    #[inline]
    pub(super) fn new(width: u32, pooled: bool, payload: i64) -> Literal {
        let halves = [payload as u32, (payload >> 32) as u32];
        Literal { width_low: width as u16, width_high: (width >> 16) as u8, pooled, halves }
    }

    /// What a register that is no constant has. No other has no bits.
    pub(super) const NONE: Literal = Literal { width_low: 0, width_high: 0, pooled: false, halves: [0; 2] };

    /// `value`, which `width` bits hold as a signed number.
    #[inline]
    pub(crate) fn small(width: u32, value: i64) -> Literal {
        Literal::new(width, false, value)
    }

    #[inline]
    pub(crate) fn payload(self) -> i64 {
        i64::from(self.halves[0]) | i64::from(self.halves[1]) << 32
    }

    /// The number of bits.
    #[inline]
    pub fn width(self) -> u32 {
        u32::from(self.width_low) | u32::from(self.width_high) << 16
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        (!self.pooled).then(|| self.payload())
    }
}

/// A floating-point format.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum FloatFormat {
    /// IEEE binary16.
    Half,
    /// The top half of a binary32.
    BFloat,
    /// IEEE binary32.
    Single,
    /// IEEE binary64.
    Double,
    /// The x87's 80 bits.
    X87,
    /// IEEE binary128.
    Quad,
    /// A pair of doubles.
    DoubleDouble,
}

impl FloatFormat {
    /// The format in which instructions read a scalar of `width` bits.
    #[inline]
    pub fn of_width(width: u32) -> Option<FloatFormat> {
        use FloatFormat::*;
        [Half, Single, Double, X87, Quad].into_iter().find(|format| format.width() == width)
    }

    /// The number of bits.
    #[inline]
    pub fn width(self) -> u32 {
        [16, 16, 32, 64, 80, 128, 128][self as usize]
    }

    /// The bits of the significand, with the leading one.
    pub fn precision(self) -> u32 {
        [11, 8, 24, 53, 64, 113, 106][self as usize]
    }
}

bitflags::bitflags! {
    /// The keywords before a register operand.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug, Serialize, Deserialize)]
    pub struct RegFlags: u16 {
        /// Written, although it stands after the opcode. Results before `=` don't have this flag.
        const DEF = 1 << 0;
        /// `implicit`, or with [`Self::DEF`], `implicit-def`.
        const IMPLICIT = 1 << 1;
        /// `internal`.
        const INTERNAL = 1 << 2;
        /// `dead`.
        const DEAD = 1 << 3;
        /// `killed`.
        const KILLED = 1 << 4;
        /// `undef`.
        const UNDEF = 1 << 5;
        /// `early-clobber`.
        const EARLY_CLOBBER = 1 << 6;
        /// `renamable`.
        const RENAMABLE = 1 << 7;
        /// `debug-use`.
        const DEBUG_USE = 1 << 8;
    }
}

/// How an operand reads or writes its register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug, Serialize, Deserialize)]
pub struct RegMode {
    /// The keywords before it.
    pub flags: RegFlags,
    /// The operand number in `(tied-def N)`.
    pub tied: Option<u8>,
    /// The sub-register after the dot.
    pub sub: Option<Name>,
}

impl RegMode {
    /// The whole register, with no keyword.
    pub const PLAIN: RegMode = RegMode::with(RegFlags::empty());

    /// The whole register, with `flags`.
    pub const fn with(flags: RegFlags) -> RegMode {
        RegMode { flags, tied: None, sub: None }
    }
}

/// What a symbolic operand refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Referent {
    /// `@name`. The name is spelt as in MIR after the sigil, with any quotes.
    Global(Name),
    /// `&name`.
    External(Name),
    /// `blockaddress(...)`, with the text between the parentheses.
    BlockAddress(Name),
    /// `%stack.N`, by its index in [`Frame::objects`](super::Frame::objects).
    Stack(u32),
    /// `%fixed-stack.N`, by its index in [`Frame::fixed`](super::Frame::fixed).
    FixedStack(u32),
    /// `%const.N`, by its index in [`Header::constants`](super::Header::constants).
    ConstantPool(u32),
    /// `%jump-table.N`, by its index in [`Header::jump_tables`](super::Header::jump_tables).
    JumpTable(u32),
}

/// An address that the assembler or the frame layout supplies.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Symbol {
    /// Whose address it is.
    pub referent: Referent,
    /// The bytes added to it.
    pub offset: i64,
    /// The text in `target-flags(...)`.
    pub target_flags: Option<Name>,
}

impl From<Referent> for Symbol {
    fn from(referent: Referent) -> Symbol {
        Symbol { referent, offset: 0, target_flags: None }
    }
}

/// A [`Symbol`] of one function. Equal symbols have equal indices.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SymbolRef(pub(super) u32);

/// One result or argument of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operand {
    /// A virtual register.
    Reg(Reg, RegMode),
    /// A physical register, named without its `$`. `$noreg` is one.
    Phys(Name, RegMode),
    /// An untyped immediate.
    Imm(i64),
    /// A typed integer, as in `i32 7`.
    Int(Literal),
    /// A float, as in `double 1.5`.
    Float(FloatFormat, Literal),
    /// A compare's predicate.
    Predicate(Predicate),
    /// A basic block.
    Block(Block),
    /// A symbolic address.
    Symbol(SymbolRef),
    /// `shufflemask(...)`.
    Mask(Mask),
    /// `intrinsic(@name)`, named without its `@`.
    Intrinsic(Name),
    /// `%subreg.name`.
    SubRegIndex(Name),
    /// A bare word, such as the register mask `csr_64`.
    Keyword(Name),
    /// Anything else, such as metadata.
    Opaque(Text),
}

const _: () = assert!(size_of::<Operand>() == 16);

impl Operand {
    /// The virtual register, if it is one.
    #[inline]
    pub fn reg(self) -> Option<Reg> {
        if let Operand::Reg(reg, _) = self { Some(reg) } else { None }
    }

    /// The untyped immediate, if it is one.
    #[inline]
    pub fn imm(self) -> Option<i64> {
        if let Operand::Imm(value) = self { Some(value) } else { None }
    }

    /// The block, if it is one.
    #[inline]
    pub fn block(self) -> Option<Block> {
        if let Operand::Block(block) = self { Some(block) } else { None }
    }

    /// The predicate, if it is one.
    #[inline]
    pub fn predicate(self) -> Option<Predicate> {
        if let Operand::Predicate(predicate) = self { Some(predicate) } else { None }
    }

    /// The whole physical register `name`.
    #[inline]
    pub fn phys(name: Name) -> Operand {
        Operand::Phys(name, RegMode::PLAIN)
    }

    /// `$noreg`.
    #[inline]
    pub fn no_reg() -> Operand {
        Operand::phys(crate::name!("noreg"))
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg, RegMode::PLAIN)
    }
}

impl From<Block> for Operand {
    fn from(block: Block) -> Operand {
        Operand::Block(block)
    }
}

impl From<IntPredicate> for Operand {
    fn from(predicate: IntPredicate) -> Operand {
        Operand::Predicate(Predicate::Int(predicate))
    }
}

impl From<FloatPredicate> for Operand {
    fn from(predicate: FloatPredicate) -> Operand {
        Operand::Predicate(Predicate::Float(predicate))
    }
}
