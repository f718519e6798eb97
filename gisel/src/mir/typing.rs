//! Which types an opcode accepts. The verifier and the rule engine both ask here.

use std::ops::RangeInclusive;

use super::{FloatFormat, Kind, Llt, Opcode, Shape};

/// The most type indices that an opcode has.
pub const MAX_TYPES: usize = 3;

/// The type at each type index of an instruction; [`Llt::UNTYPED`] past the opcode's last.
pub type Types = [Llt; MAX_TYPES];

impl Kind {
    /// Whether `ty` is of this kind.
    #[inline]
    pub fn accepts(self, ty: Llt) -> bool {
        ty != Llt::UNTYPED
            && match self {
                Kind::Any => true,
                Kind::Int | Kind::Bool | Kind::Amount | Kind::Offset => !ty.has_pointers(),
                Kind::Float => !ty.has_pointers() && FloatFormat::of_width(ty.width()).is_some(),
                Kind::Pointer => ty.has_pointers(),
                Kind::Index => ty.is_scalar(),
                Kind::Vector => ty.is_vector(),
            }
    }

    /// What it accepts, for a message.
    pub fn describe(self) -> &'static str {
        match self {
            Kind::Any => "a type",
            Kind::Int | Kind::Bool | Kind::Amount | Kind::Offset => "a scalar or a vector of scalars",
            Kind::Float => "a float of 16, 32, 64, 80 or 128 bits, or a vector of them",
            Kind::Pointer => "a pointer or a vector of pointers",
            Kind::Index => "a scalar",
            Kind::Vector => "a vector",
        }
    }
}

/// Why an opcode doesn't accept some types.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TypeError {
    /// One type is of the wrong kind.
    #[error("it needs {} where it has {found}", .expected.describe())]
    Kind {
        /// What the opcode takes.
        expected: Kind,
        /// What it was given.
        found: Llt,
    },
    /// The types don't fit together.
    #[error("{0}")]
    Shape(&'static str),
}

impl Opcode {
    /// The range of the immediate of an instruction with these `types`.
    pub(crate) fn immediates(self, types: &Types) -> RangeInclusive<i64> {
        let [result, source, _] = *types;
        let width = i64::from(result.width());
        let room = |whole: u32, part: u32| 0..=i64::from(whole) - i64::from(part);
        // How often a fixed part fits in a scalable whole is known only at run time.
        let lanes = |whole: Llt, part: Llt| match whole.is_scalable() && !part.is_scalable() {
            true => 0..=i32::MAX.into(),
            false => room(whole.lanes(), part.lanes()),
        };
        match self {
            Opcode::G_SEXT_INREG | Opcode::G_ASSERT_SEXT | Opcode::G_ASSERT_ZEXT => 1..=width - 1,
            Opcode::G_ASSERT_ALIGN => 1..=i64::MAX,
            Opcode::G_SMULFIX
            | Opcode::G_UMULFIX
            | Opcode::G_SMULFIXSAT
            | Opcode::G_UMULFIXSAT
            | Opcode::G_SDIVFIX
            | Opcode::G_UDIVFIX
            | Opcode::G_SDIVFIXSAT
            | Opcode::G_UDIVFIXSAT => 0..=width,
            Opcode::G_IS_FPCLASS => 0..=0x3ff,
            Opcode::G_EXTRACT => room(source.size(), result.size()),
            Opcode::G_INSERT => room(result.size(), source.size()),
            Opcode::G_EXTRACT_SUBVECTOR => lanes(source, result),
            Opcode::G_INSERT_SUBVECTOR => lanes(result, source),
            _ => i64::MIN..=i64::MAX,
        }
    }

    /// Whether a rule may give `value` as the immediate of an instruction with these `types`. Unlike one in the
    /// input, a subvector must be there whatever `vscale` is, and start at a multiple of its length.
    pub(crate) fn accepts_immediate(self, types: &Types, value: i64) -> bool {
        let [result, source, _] = types.map(|ty| i64::from(ty.lanes()));
        self.immediates(types).contains(&value)
            && match self {
                Opcode::G_ASSERT_ALIGN => value.count_ones() == 1,
                Opcode::G_EXTRACT_SUBVECTOR => value % result == 0 && value + result <= source,
                Opcode::G_INSERT_SUBVECTOR => value % source == 0 && value + source <= result,
                _ => true,
            }
    }

    /// Checks the types of an instruction. `pieces` is the number of repeated operands, for an opcode
    /// that merges, builds or splits.
    #[inline]
    pub fn check_types(self, types: &Types, pieces: usize) -> Result<(), TypeError> {
        let info = self.info();
        for (&expected, &found) in info.kinds.iter().zip(types) {
            if !expected.accepts(found) {
                return Err(TypeError::Kind { expected, found });
            }
        }
        let [result, source, _] = *types;
        let lanewise = || types[..info.kinds.len()].iter().all(|ty| ty.same_lanes(result));
        let fills = |whole: u32, part: u32| u64::from(whole) == u64::from(part) * pieces as u64;
        let (holds, requirement) = match info.shape {
            Shape::Free => return Ok(()),
            Shape::Lanewise => (lanewise(), "its operands must have the same number of lanes"),
            Shape::Widening => (
                lanewise() && result.width() > source.width(),
                "its result must have the same lanes, but wider",
            ),
            Shape::Narrowing => (
                lanewise() && result.width() < source.width(),
                "its result must have the same lanes, but narrower",
            ),
            Shape::Select => {
                (!source.is_vector() || lanewise(), "a vector condition must have the lanes of the result")
            }
            Shape::Bitcast => (
                result != source
                    && result.size() == source.size()
                    && result.is_pointer() == source.is_pointer(),
                "it must change the type, keep the size, and not mix pointers with scalars",
            ),
            Shape::ElementOut => (result == source.element(), "its result must be one lane of the vector"),
            Shape::ElementIn => {
                (source == result.element(), "the new element must be one lane of the vector")
            }
            Shape::SameElement => {
                (result.element() == source.element(), "its vectors must have the same element type")
            }
            Shape::Merge => (
                pieces > 1
                    && !result.is_vector()
                    && !source.is_vector()
                    && fills(result.size(), source.size()),
                "two or more scalars must together have the size of its scalar result",
            ),
            Shape::Unmerge => (
                pieces > 1 && fills(source.size(), result.size()),
                "two or more results must together have the size of its operand",
            ),
            Shape::BuildVector => (
                source == result.element() && fills(result.lanes(), 1),
                "it needs one operand of the element type for each lane",
            ),
            Shape::BuildVectorTrunc => (
                source.is_scalar() && source.width() > result.width() && fills(result.lanes(), 1),
                "it needs one operand wider than the element for each lane",
            ),
            Shape::Concat => (
                pieces > 1 && source.element() == result.element() && fills(result.lanes(), source.lanes()),
                "two or more vectors must together have the lanes of its result",
            ),
        };
        if holds { Ok(()) } else { Err(TypeError::Shape(requirement)) }
    }

    /// Checks the types as [`Self::check_types`] does, and then what the opcode table can't say of them. The
    /// verifier accepts just these.
    #[inline]
    pub(crate) fn verify_types(self, types: &Types, pieces: usize) -> Result<(), TypeError> {
        self.check_types(types, pieces)?;
        let info = self.info();
        let is_single = |(&kind, ty): (&Kind, &Llt)| kind != Kind::Pointer || ty.is_pointer();
        if info.shape != Shape::Lanewise && !info.kinds.iter().zip(types).all(is_single) {
            return Err(TypeError::Shape("it needs one pointer, not a vector of them"));
        }
        let [result, source, third] = *types;
        let (holds, requirement) = match self {
            Opcode::G_CONSTANT | Opcode::G_FCONSTANT | Opcode::G_VSCALE => {
                (!result.is_vector(), "its result can't be a vector")
            }
            Opcode::G_BRCOND => (result.is_scalar(), "its condition must be a scalar"),
            Opcode::G_BSWAP => (result.width().is_multiple_of(8), "it needs a whole number of bytes"),
            Opcode::G_SCMP | Opcode::G_UCMP => (result.width() > 1, "its result needs at least 2 bits"),
            Opcode::G_INSERT_SUBVECTOR => {
                (result.is_scalable() || !source.is_scalable(), "a fixed vector has no scalable part")
            }
            Opcode::G_EXTRACT_SUBVECTOR => {
                (source.is_scalable() || !result.is_scalable(), "a fixed vector has no scalable part")
            }
            Opcode::G_SPLAT_VECTOR => (
                source == result.element() || source.is_scalar() && source.width() > result.width(),
                "its operand must be the element, or a wider scalar",
            ),
            Opcode::G_VECTOR_COMPRESS => {
                (source.same_lanes(result), "its mask must have the lanes of the result")
            }
            Opcode::G_BUILD_VECTOR | Opcode::G_BUILD_VECTOR_TRUNC => {
                (!result.is_scalable(), "its result can't be scalable")
            }
            Opcode::G_BITCAST | Opcode::G_CONCAT_VECTORS | Opcode::G_UNMERGE_VALUES => {
                (result.is_scalable() == source.is_scalable(), "it can't mix scalable and fixed types")
            }
            Opcode::G_VECREDUCE_SEQ_FADD | Opcode::G_VECREDUCE_SEQ_FMUL => (
                result == source && result == third.element(),
                "its result and start must be one lane of the vector",
            ),
            _ if info.shape == Shape::Free && self.name().starts_with("G_VECREDUCE") => (
                result.is_scalar() && result.width() >= source.width(),
                "its result must be a scalar that holds one lane",
            ),
            _ => return Ok(()),
        };
        if holds { Ok(()) } else { Err(TypeError::Shape(requirement)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_may_build_only_the_immediates_that_verify() {
        let types = [Llt::S32, Llt::UNTYPED, Llt::UNTYPED];
        for (opcode, good, bad) in
            [(Opcode::G_SMULFIX, 32, 33), (Opcode::G_ASSERT_ALIGN, 8, 6), (Opcode::G_SEXT_INREG, 31, 32)]
        {
            assert!(
                opcode.accepts_immediate(&types, good) && !opcode.accepts_immediate(&types, bad),
                "{opcode}"
            );
        }
    }
}
