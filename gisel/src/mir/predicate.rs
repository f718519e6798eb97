//! Comparison predicates.

use serde::{Deserialize, Serialize};

/// A predicate of `G_ICMP`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "LLVM's names")]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

/// A predicate of `G_FCMP`. Its number is the set of outcomes that it accepts: equal is 1, greater 2,
/// less 4 and unordered 8.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "LLVM's names")]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}

bitflags::bitflags! {
    /// A set of the ways in which two values can compare.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Outcomes: u8 {
        /// The operands are equal.
        const EQUAL = 1;
        /// The first is greater.
        const GREATER = 2;
        /// The first is less.
        const LESS = 4;
        /// One is a NaN.
        const UNORDERED = 8;
    }
}

impl Outcomes {
    fn swapped(self) -> Outcomes {
        let order = Outcomes::GREATER | Outcomes::LESS;
        if self.intersects(order) && !self.contains(order) { self ^ order } else { self }
    }
}

impl From<std::cmp::Ordering> for Outcomes {
    #[inline]
    fn from(order: std::cmp::Ordering) -> Outcomes {
        [Outcomes::LESS, Outcomes::EQUAL, Outcomes::GREATER][(order as i8 + 1) as usize]
    }
}

impl IntPredicate {
    /// Every predicate.
    pub const ALL: [IntPredicate; 10] = {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
    };

    /// The spelling in MIR and in rules.
    pub fn keyword(self) -> &'static str {
        ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"][self as usize]
    }

    /// The predicate spelt `keyword`.
    pub fn from_keyword(keyword: &str) -> Option<IntPredicate> {
        IntPredicate::ALL.into_iter().find(|p| p.keyword() == keyword)
    }

    /// The outcomes that make it true.
    #[inline]
    pub fn outcomes(self) -> Outcomes {
        Outcomes::from_bits_retain([1, 6, 2, 3, 4, 5, 2, 3, 4, 5][self as usize])
    }

    /// The predicate that accepts `outcomes`, unless that is none or all of them.
    #[inline]
    pub fn from_outcomes(outcomes: Outcomes, signed: bool) -> Option<IntPredicate> {
        match usize::from(outcomes.bits() & 7) {
            0 | 7 => None,
            1 => Some(IntPredicate::Eq),
            6 => Some(IntPredicate::Ne),
            order => Some(IntPredicate::ALL[if signed { order + 4 } else { order }]),
        }
    }

    /// Whether it orders signed values.
    #[inline]
    pub fn is_signed(self) -> bool {
        self as u8 >= IntPredicate::Sgt as u8
    }

    /// Whether it is `eq` or `ne`.
    #[inline]
    pub fn is_equality(self) -> bool {
        matches!(self, IntPredicate::Eq | IntPredicate::Ne)
    }

    /// The predicate that gives the same answer for exchanged operands.
    #[inline]
    #[must_use]
    pub fn swapped(self) -> IntPredicate {
        IntPredicate::from_outcomes(self.outcomes().swapped(), self.is_signed()).unwrap_or(self)
    }

    /// The predicate that gives the opposite answer.
    #[inline]
    #[must_use]
    pub fn inverse(self) -> IntPredicate {
        IntPredicate::from_outcomes(!self.outcomes(), self.is_signed()).unwrap_or(self)
    }

    /// The same order on signed or on unsigned values.
    #[must_use]
    pub fn with_sign(self, signed: bool) -> IntPredicate {
        IntPredicate::from_outcomes(self.outcomes(), signed).unwrap_or(self)
    }
}

impl FloatPredicate {
    /// Every predicate.
    pub const ALL: [FloatPredicate; 16] = {
        use FloatPredicate::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
    };

    /// The spelling in MIR and in rules.
    pub fn keyword(self) -> &'static str {
        [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
            "ule", "une", "true",
        ][self as usize]
    }

    /// The predicate spelt `keyword`.
    pub fn from_keyword(keyword: &str) -> Option<FloatPredicate> {
        FloatPredicate::ALL.into_iter().find(|p| p.keyword() == keyword)
    }

    /// The outcomes that make it true.
    #[inline]
    pub fn outcomes(self) -> Outcomes {
        Outcomes::from_bits_retain(self as u8)
    }

    /// The predicate that accepts `outcomes`.
    #[inline]
    pub fn from_outcomes(outcomes: Outcomes) -> FloatPredicate {
        FloatPredicate::ALL[usize::from(outcomes.bits() & 15)]
    }

    /// The predicate that gives the same answer for exchanged operands.
    #[must_use]
    pub fn swapped(self) -> FloatPredicate {
        FloatPredicate::from_outcomes(self.outcomes().swapped())
    }

    /// The predicate that gives the opposite answer.
    #[must_use]
    pub fn inverse(self) -> FloatPredicate {
        FloatPredicate::from_outcomes(!self.outcomes())
    }
}

/// A predicate of either compare.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Predicate {
    /// `intpred(...)`.
    Int(IntPredicate),
    /// `floatpred(...)`.
    Float(FloatPredicate),
}

impl Predicate {
    /// The spelling in MIR and in rules.
    pub fn keyword(self) -> &'static str {
        match self {
            Predicate::Int(p) => p.keyword(),
            Predicate::Float(p) => p.keyword(),
        }
    }

    /// The outcomes that make it true.
    #[inline]
    pub fn outcomes(self) -> Outcomes {
        match self {
            Predicate::Int(p) => p.outcomes(),
            Predicate::Float(p) => p.outcomes(),
        }
    }

    /// The predicate that gives the same answer for exchanged operands.
    #[inline]
    #[must_use]
    pub fn swapped(self) -> Predicate {
        match self {
            Predicate::Int(p) => Predicate::Int(p.swapped()),
            Predicate::Float(p) => Predicate::Float(p.swapped()),
        }
    }

    /// The predicate that gives the opposite answer.
    #[inline]
    #[must_use]
    pub fn inverse(self) -> Predicate {
        match self {
            Predicate::Int(p) => Predicate::Int(p.inverse()),
            Predicate::Float(p) => Predicate::Float(p.inverse()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swapping_and_inverting_follow_the_order() {
        assert_eq!(IntPredicate::Slt.swapped(), IntPredicate::Sgt);
        assert_eq!(IntPredicate::Ule.inverse(), IntPredicate::Ugt);
        assert_eq!(IntPredicate::Ne.swapped(), IntPredicate::Ne);
        assert_eq!(FloatPredicate::Olt.inverse(), FloatPredicate::Uge);
        assert_eq!(FloatPredicate::Ule.swapped(), FloatPredicate::Uge);
    }
}
