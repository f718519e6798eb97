//! What a rule can know of the target, the module and the function that it runs in.

use super::{Query, Value};
use crate::legality::Legality;
use crate::mir::{Features, Llt, Machine, ModuleInfo, Name, Opcode, Types};

/// Which instructions are legal.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Hardware<'a> {
    /// There is no legality table.
    Unknown,
    /// Those that this table says are.
    Table(&'a Legality),
    /// All, as in a rule's examples.
    Everything,
    /// None, as in a `Waits` example.
    Nothing,
}

/// How much a function prefers small code to fast code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Default)]
pub enum SizeGoal {
    /// Not at all.
    #[default]
    Speed,
    /// It is `optsize`.
    Small,
    /// It is `minsize`.
    Smallest,
}

/// A target's answers to the functions that its `Extern` records declare.
pub trait Externs: Sync {
    /// The value of `name` on `args`, which have the declared sorts. Without one, the rule doesn't fire.
    fn call(&self, name: Name, args: &[Value], query: &mut Query<'_>) -> Option<Value>;
}

/// The surroundings of one function.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Setting<'a> {
    /// The target's conventions.
    pub machine: Machine,
    /// What is legal.
    pub hardware: Hardware<'a>,
    /// The CPU features that the function may use.
    pub features: &'a Features,
    /// The module around it.
    pub module: &'a ModuleInfo,
    /// Its preference for small code.
    pub size: SizeGoal,
    /// Whether it is legalized.
    pub legalized: bool,
    /// The target's functions.
    pub externs: Option<&'a dyn Externs>,
}

impl Setting<'_> {
    /// A function alone on `machine`, with no legality table and no CPU features.
    pub fn bare(machine: Machine) -> Setting<'static> {
        static NOTHING: std::sync::LazyLock<(Features, ModuleInfo)> =
            std::sync::LazyLock::new(Default::default);
        let (features, module) = &*NOTHING;
        Setting {
            machine,
            hardware: Hardware::Unknown,
            features,
            module,
            size: SizeGoal::Speed,
            legalized: false,
            externs: None,
        }
    }

    /// Whether the hardware is known to have this instruction. `memory` is a load's or store's type there.
    #[inline]
    pub fn is_legal(&self, opcode: Opcode, types: &Types, memory: Option<Llt>) -> bool {
        match self.hardware {
            Hardware::Table(legality) => legality.is_legal(opcode, types, memory),
            Hardware::Everything => true,
            Hardware::Unknown | Hardware::Nothing => false,
        }
    }

    /// Whether the hardware may have `opcode` at some type. It takes much less time than [`Self::is_legal`].
    #[inline]
    pub fn is_ever_legal(&self, opcode: Opcode) -> bool {
        match self.hardware {
            Hardware::Table(legality) => legality.is_ever_legal(opcode),
            Hardware::Everything => true,
            Hardware::Unknown | Hardware::Nothing => false,
        }
    }

    /// Whether there is a legality table.
    #[inline]
    pub fn has_legality(&self) -> bool {
        !matches!(self.hardware, Hardware::Unknown)
    }

    /// Whether a combine may build this instruction now: any before legalization, and only a legal one after.
    #[inline]
    pub fn may_build(&self, opcode: Opcode, types: &Types, memory: Option<Llt>) -> bool {
        !self.legalized || self.is_legal(opcode, types, memory)
    }

    /// Whether a combine may now build a constant of type `ty`, whose lanes `opcode` makes.
    #[inline]
    pub fn may_build_constant(&self, opcode: Opcode, ty: Llt) -> bool {
        !self.legalized
            || self.may_build(opcode, &[ty.element(), Llt::UNTYPED, Llt::UNTYPED], None) && self.may_splat(ty)
    }

    /// Whether a combine may now build a `ty` from its lanes.
    pub(super) fn may_splat(&self, ty: Llt) -> bool {
        let opcode = if ty.is_scalable() { Opcode::G_SPLAT_VECTOR } else { Opcode::G_BUILD_VECTOR };
        let is_register = matches!(self.hardware, Hardware::Table(legality) if legality.is_register_type(ty));
        !ty.is_vector() || is_register || self.may_build(opcode, &[ty, ty.element(), Llt::UNTYPED], None)
    }
}
