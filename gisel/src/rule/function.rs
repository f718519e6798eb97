//! The table of built-in expression functions. Those that can be written in terms of others are in
//! `prelude.ron` instead.

use serde::{Deserialize, Serialize};

use super::expr::Sort;

/// What a function takes at one position.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Param {
    /// A truth value.
    Bool,
    /// A number, or bits read as unsigned.
    Number,
    /// A number, and not bits.
    OnlyNumber,
    /// Bits.
    Bits,
    /// Bits of the type that all such arguments share, or a number, which wraps to it.
    Same,
    /// A type, or a value or bits that stand for their type.
    Type,
    /// A type, and nothing that stands for one.
    OnlyType,
    /// A predicate.
    Predicate,
    /// A shuffle mask.
    Mask,
    /// A matched register.
    Value,
    /// A matched instruction that has a memory operand.
    Access,
    /// A string.
    Text,
}

impl Param {
    /// The most lenient parameter of `sort`.
    pub(super) fn for_sort(sort: Sort) -> Param {
        match sort {
            Sort::Bool => Param::Bool,
            Sort::Number => Param::Number,
            Sort::Bits => Param::Bits,
            Sort::Type => Param::Type,
            Sort::Predicate => Param::Predicate,
            Sort::Mask => Param::Mask,
            Sort::Text => Param::Text,
            Sort::Value | Sort::Operand => Param::Value,
        }
    }

    /// The sort of its argument, unless that names an instruction.
    pub(super) fn sort(self) -> Option<Sort> {
        Some(match self {
            Param::Bool => Sort::Bool,
            Param::Number | Param::OnlyNumber => Sort::Number,
            Param::Bits | Param::Same => Sort::Bits,
            Param::Type | Param::OnlyType => Sort::Type,
            Param::Predicate => Sort::Predicate,
            Param::Mask => Sort::Mask,
            Param::Value => Sort::Value,
            Param::Text => Sort::Text,
            Param::Access => return None,
        })
    }

    /// What it takes, for a message.
    pub(super) fn describe(self) -> &'static str {
        self.sort().map_or("a matched load or store", Sort::describe)
    }
}

/// One overload of a function. Bits that it gives have the type of its last `Type` argument, or else of its
/// first bits or value.
#[derive(Debug)]
pub struct Signature {
    /// What rules call it.
    pub name: &'static str,
    /// What the evaluator calls it.
    pub builtin: Builtin,
    /// Its arguments.
    pub params: &'static [Param],
    /// Its result.
    pub result: Sort,
}

macro_rules! builtins {
    ($($(#[$doc:meta])* $builtin:ident $(as $name:literal)? ($($param:ident),*) -> $result:ident;)*) => {
        /// One overload of a built-in function.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Builtin { $($(#[$doc])* $builtin,)* }

        /// Every overload. Of those with one name, the first that fits is taken.
        pub static SIGNATURES: &[Signature] = &[$(Signature {
            name: [$($name,)? stringify!($builtin)][0],
            builtin: Builtin::$builtin,
            params: &[$(Param::$param),*],
            result: Sort::$result,
        },)*];
    };
}

builtins! {
    /// Negation.
    Not(Bool) -> Bool;
    /// Conjunction; the second is evaluated only if it matters.
    And(Bool, Bool) -> Bool;
    /// Disjunction; the second is evaluated only if it matters.
    Or(Bool, Bool) -> Bool;
    /// Exclusive or.
    Xor(Bool, Bool) -> Bool;

    /// Equal truth values.
    EqBools as "Eq"(Bool, Bool) -> Bool;
    /// Equal numbers.
    EqNumbers as "Eq"(OnlyNumber, OnlyNumber) -> Bool;
    /// Whether bits read as a number, signed or unsigned.
    EqBitsNumber as "Eq"(Bits, OnlyNumber) -> Bool;
    /// The same, the other way round.
    EqNumberBits as "Eq"(OnlyNumber, Bits) -> Bool;
    /// Equal bits.
    EqBits as "Eq"(Same, Same) -> Bool;
    /// Equal types.
    EqTypes as "Eq"(OnlyType, OnlyType) -> Bool;
    /// Predicates with the same keyword.
    EqPredicates as "Eq"(Predicate, Predicate) -> Bool;
    /// Equal masks.
    EqMasks as "Eq"(Mask, Mask) -> Bool;
    /// The same register.
    Identical(Value, Value) -> Bool;
    /// Less.
    Lt(Number, Number) -> Bool;
    /// Less or equal.
    Le(Number, Number) -> Bool;
    /// Greater.
    Gt(Number, Number) -> Bool;
    /// Greater or equal.
    Ge(Number, Number) -> Bool;
    /// What `G_ICMP` would give.
    Holds(Predicate, Same, Same) -> Bool;
    /// Whether exactly one bit is set.
    IsPow2(Number) -> Bool;

    /// The wrapping sum.
    AddBits as "Add"(Same, Same) -> Bits;
    /// The wrapping difference.
    SubBits as "Sub"(Same, Same) -> Bits;
    /// The wrapping product.
    MulBits as "Mul"(Same, Same) -> Bits;
    /// The unsigned quotient.
    DivBits as "Div"(Same, Same) -> Bits;
    /// The unsigned remainder.
    RemBits as "Rem"(Same, Same) -> Bits;
    /// The signed quotient.
    SDiv(Same, Same) -> Bits;
    /// The signed remainder.
    SRem(Same, Same) -> Bits;
    /// Bitwise and.
    AndBits as "And"(Same, Same) -> Bits;
    /// Bitwise or.
    OrBits as "Or"(Same, Same) -> Bits;
    /// Bitwise exclusive or.
    XorBits as "Xor"(Same, Same) -> Bits;
    /// The complement.
    NotBits as "Not"(Bits) -> Bits;
    /// Shifted left; zero if by the width or more.
    ShlBits as "Shl"(Bits, Number) -> Bits;
    /// Shifted right, filling with zeros.
    LShr(Bits, Number) -> Bits;
    /// Shifted right, filling with the sign.
    AShr(Bits, Number) -> Bits;
    /// What odd bits are multiplied by to give 1.
    MulInverse(Bits) -> Bits;
    /// Zero-extended or truncated.
    ZExt(Bits, Type) -> Bits;
    /// Sign-extended or truncated.
    SExt(Bits, Type) -> Bits;
    /// A number modulo the size of a type.
    Wrap(Number, Type) -> Bits;

    /// The sum.
    Add(Number, Number) -> Number;
    /// The difference.
    Sub(Number, Number) -> Number;
    /// The product.
    Mul(Number, Number) -> Number;
    /// The quotient, rounded toward zero.
    Div(Number, Number) -> Number;
    /// The remainder, with the dividend's sign.
    Rem(Number, Number) -> Number;
    /// A number times a power of two.
    Shl(Number, Number) -> Number;
    /// Bits read as unsigned.
    Unsigned(Number) -> Number;
    /// Bits read as signed.
    Signed(Bits) -> Number;
    /// The clear bits above the highest set bit.
    Ctlz(Bits) -> Number;
    /// The clear bits below the lowest set bit.
    Cttz(Bits) -> Number;
    /// The set bits.
    Ctpop(Bits) -> Number;
    /// The place of the highest set bit; -1 for zero.
    Log2(Number) -> Number;

    /// The type of a value.
    Type(Type) -> Type;
    /// The type of a lane.
    Element(Type) -> Type;
    /// The scalar of a width.
    Scalar(Number) -> Type;
    /// The same lanes, as scalars of a width.
    WithWidth(Type, Number) -> Type;
    /// The same element in a number of lanes.
    WithLanes(Type, Number) -> Type;
    /// The same lanes, of the second type's element.
    WithElement(Type, Type) -> Type;
    /// The target's type for an amount by which to shift.
    AmountType(Type) -> Type;
    /// The target's type for a lane index.
    IndexType() -> Type;
    /// The default pointer type.
    PointerType() -> Type;
    /// The bits in a lane.
    Width(Type) -> Number;
    /// The lanes; 1 for a scalar.
    LaneCount(Type) -> Number;
    /// The bits of a float's significand, with the leading one.
    Precision(Type) -> Number;
    /// Whether it is a vector.
    IsVector(Type) -> Bool;
    /// Whether it is a scalable vector.
    IsScalable(Type) -> Bool;
    /// Whether it is a pointer or a vector of them.
    IsPointer(Type) -> Bool;

    /// The predicate with the opposite answer.
    Inverse(Predicate) -> Predicate;
    /// The predicate for exchanged operands.
    Swapped(Predicate) -> Predicate;
    /// The same order on signed values if the boolean is true, else on unsigned ones.
    WithSign(Predicate, Bool) -> Predicate;
    /// The predicate of the same kind and sign that accepts a set of outcomes.
    WithOutcomes(Predicate, Number) -> Predicate;
    /// The outcomes that a predicate accepts, summed: equal 1, greater 2, less 4, unordered 8.
    Outcomes(Predicate) -> Number;
    /// Whether it orders signed integers.
    IsSigned(Predicate) -> Bool;

    /// The lanes of a mask.
    MaskLength(Mask) -> Number;
    /// The source of one lane of a mask; -1 for poison.
    MaskLane(Mask, Number) -> Number;

    /// The bits known to be zero in every lane.
    KnownZeros(Value) -> Bits;
    /// The bits known to be one in every lane.
    KnownOnes(Value) -> Bits;
    /// How many top bits are known to equal the sign; at least 1.
    SignBits(Value) -> Number;
    /// Whether no lane is zero.
    NeverZero(Value) -> Bool;
    /// Whether no lane is undef or poison.
    NeverPoison(Value) -> Bool;
    /// The floating-point classes that a lane may be in, as `G_IS_FPCLASS` numbers them, in an `s10`.
    FpClasses(Value) -> Bits;
    /// Whether it has exactly one use.
    OneUse(Value) -> Bool;
    /// Whether it has exactly one use, in the block that defines it.
    OneLocalUse(Value) -> Bool;
    /// Whether its only use is an `eq` or `ne` compare with zero.
    TestedForZero(Value) -> Bool;
    /// Whether it has no use.
    Unused(Value) -> Bool;
    /// Whether it is a constant or a vector of constants.
    IsConst(Value) -> Bool;
    /// Whether it is a `G_FCONSTANT`, or a vector that starts with one.
    IsFloatConst(Value) -> Bool;

    /// The type in memory.
    MemType(Access) -> Type;
    /// The alignment in bytes.
    MemAlign(Access) -> Number;
    /// Whether it is neither volatile nor atomic.
    IsSimple(Access) -> Bool;
    /// Whether it is atomic.
    IsAtomic(Access) -> Bool;

    /// Whether the least significant byte comes first.
    LittleEndian() -> Bool;
    /// Whether there is a legality table.
    HasLegality() -> Bool;
    /// Whether the function is legalized.
    Legalized() -> Bool;
    /// Whether the function may use a CPU feature.
    Feature(Text) -> Bool;
    /// Whether the function is `optsize` or `minsize`.
    OptSize() -> Bool;
    /// Whether the function is `minsize`.
    MinSize() -> Bool;
}

impl Builtin {
    /// Its row of the table.
    #[inline]
    pub fn signature(self) -> &'static Signature {
        &SIGNATURES[self as usize]
    }
}

#[cfg(test)]
mod tests {
    use crate::rule::{SPECIAL_FORMS, prelude_names};

    #[test]
    fn the_reference_lists_every_function() {
        let reference = include_str!("../../../docs/rule-functions.md");
        let built_in = super::SIGNATURES.iter().map(|signature| signature.name);
        for name in built_in.chain(SPECIAL_FORMS).chain(prelude_names()) {
            assert!(reference.contains(&format!("`{name}(")), "`{name}` is missing");
        }
    }
}
