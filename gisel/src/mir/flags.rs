//! Instruction flags.

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// The flags before an instruction's opcode.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug, Serialize, Deserialize)]
    pub struct Flags: u32 {
        /// Part of the prologue.
        const FRAME_SETUP = 1 << 0;
        /// Part of the epilogue.
        const FRAME_DESTROY = 1 << 1;
        /// Poison if an operand or the result is a NaN.
        const NNAN = 1 << 2;
        /// Poison if an operand or the result is infinite.
        const NINF = 1 << 3;
        /// The sign of a zero is insignificant.
        const NSZ = 1 << 4;
        /// A division may become a multiplication by the reciprocal.
        const ARCP = 1 << 5;
        /// May be fused with a neighbour that has this flag too.
        const CONTRACT = 1 << 6;
        /// Functions may be approximated.
        const AFN = 1 << 7;
        /// May be reassociated.
        const REASSOC = 1 << 8;
        /// Poison on unsigned wrap.
        const NUW = 1 << 9;
        /// Poison on signed wrap.
        const NSW = 1 << 10;
        /// Poison if a division or right shift drops a set bit.
        const EXACT = 1 << 11;
        /// Raises no floating-point exception.
        const NOFPEXCEPT = 1 << 12;
        /// Must not be merged with a twin.
        const NOMERGE = 1 << 13;
        /// The condition is hard to predict.
        const UNPREDICTABLE = 1 << 14;
        /// Not convergent, whatever the opcode says.
        const NOCONVERGENT = 1 << 15;
        /// Poison if the operand is negative.
        const NNEG = 1 << 16;
        /// Poison if the operands share a set bit.
        const DISJOINT = 1 << 17;
        /// Poison if adding the signed offset to the unsigned address wraps.
        const NUSW = 1 << 18;
        /// Poison if the operands differ in sign.
        const SAMESIGN = 1 << 19;
        /// Poison if the address leaves its object.
        const INBOUNDS = 1 << 20;
    }
}

impl Flags {
    /// The fast-math flags.
    pub const FAST_MATH: Flags = Flags::from_bits_retain(0x7f << 2);

    /// The flags that can make a result poison.
    pub const POISON: Flags = Flags::NNAN
        .union(Flags::NINF)
        .union(Flags::NUW)
        .union(Flags::NSW)
        .union(Flags::EXACT)
        .union(Flags::NNEG)
        .union(Flags::DISJOINT)
        .union(Flags::NUSW)
        .union(Flags::SAMESIGN)
        .union(Flags::INBOUNDS);

    /// Each flag's spelling in MIR and in rules, in bit order, which is the order that LLVM prints.
    pub(crate) const KEYWORDS: [&str; 21] = [
        "frame-setup",
        "frame-destroy",
        "nnan",
        "ninf",
        "nsz",
        "arcp",
        "contract",
        "afn",
        "reassoc",
        "nuw",
        "nsw",
        "exact",
        "nofpexcept",
        "nomerge",
        "unpredictable",
        "noconvergent",
        "nneg",
        "disjoint",
        "nusw",
        "samesign",
        "inbounds",
    ];

    /// The flag spelt `keyword`.
    pub fn from_keyword(keyword: &str) -> Option<Flags> {
        Flags::KEYWORDS.iter().position(|&k| k == keyword).map(|bit| Flags::from_bits_retain(1 << bit))
    }

    /// The spellings of the flags that are set.
    pub fn keywords(self) -> impl Iterator<Item = &'static str> {
        self.iter().map(|flag| Flags::KEYWORDS[flag.bits().trailing_zeros() as usize])
    }
}
