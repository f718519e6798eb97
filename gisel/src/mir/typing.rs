//! Which types an opcode accepts. The verifier and the rule engine both ask here.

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
    /// Whether `value` is in range for the immediate of an instruction with these `types`.
    pub fn accepts_immediate(self, types: &Types, value: i64) -> bool {
        let [result, source, _] = *types;
        let within = |part: u32, whole: u32| (0..=i64::from(whole) - i64::from(part)).contains(&value);
        match self {
            Opcode::G_SEXT_INREG | Opcode::G_ASSERT_SEXT | Opcode::G_ASSERT_ZEXT => {
                value > 0 && within(1, result.width())
            }
            Opcode::G_EXTRACT => within(result.size(), source.size()),
            Opcode::G_INSERT => within(source.size(), result.size()),
            Opcode::G_EXTRACT_SUBVECTOR => {
                value % i64::from(result.lanes()) == 0 && within(result.lanes(), source.lanes())
            }
            Opcode::G_INSERT_SUBVECTOR => {
                value % i64::from(source.lanes()) == 0 && within(source.lanes(), result.lanes())
            }
            Opcode::G_IS_FPCLASS => within(1, 1 << 10),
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
}
