//! The combines that no pattern can say: they take any number of operands, look at all users of a value,
//! walk over memory or change control flow.
//!
//! Most run only before legalization, where they are free to build anything. Each has its examples in a
//! file of its name under `examples/`.

/// A [`Native`] with the examples in the file of its name. It looks through its module's `THROUGH`.
macro_rules! native {
    ($group:literal, $name:literal, $summary:literal, [$($root:ident)*], $apply:expr) => {
        Native::new($name, &[$(Opcode::$root),*], $apply)
            .about($group, $summary)
            .looking_through(THROUGH)
            .with_examples(include_str!(concat!("examples/", $name, ".ron")))
    };
}

mod bytes;
mod canonical;
mod control;
mod demand;
mod lanes;
mod loads;
mod pieces;
mod stores;

use gisel::mir::{Llt, MAX_TYPES, Opcode, Types};
use gisel::rule::{Editor, Native, SizeGoal};

/// Every native combine, in the order that they are tried.
pub(crate) fn all() -> impl Iterator<Item = &'static Native> {
    use {bytes::COMBINES as BYTES, loads::COMBINES as LOADS, stores::COMBINES as STORES};
    [
        canonical::COMBINES,
        control::COMBINES,
        pieces::COMBINES,
        lanes::COMBINES,
        LOADS,
        STORES,
        BYTES,
        demand::COMBINES,
    ]
    .into_iter()
    .flatten()
}

/// The questions that rules ask with `Legal`, `Allowed` and `MinSize`.
trait Target {
    /// Whether the hardware is known to have this instruction.
    fn is_legal(&self, opcode: Opcode, types: &[Llt], memory: Option<Llt>) -> bool;
    /// Whether it isn't known to lack it.
    fn allows(&self, opcode: Opcode, types: &[Llt], memory: Option<Llt>) -> bool;
    /// Whether it is legal, or the legalizer is yet to run.
    fn may_build(&self, opcode: Opcode, types: &[Llt]) -> bool;
    fn is_min_size(&self) -> bool;
}

impl Target for Editor<'_> {
    fn is_legal(&self, opcode: Opcode, types: &[Llt], memory: Option<Llt>) -> bool {
        let mut padded: Types = [Llt::UNTYPED; MAX_TYPES];
        padded[..types.len()].copy_from_slice(types);
        self.setting.is_legal(opcode, &padded, memory)
    }

    fn allows(&self, opcode: Opcode, types: &[Llt], memory: Option<Llt>) -> bool {
        !self.setting.has_legality() || self.is_legal(opcode, types, memory)
    }

    fn may_build(&self, opcode: Opcode, types: &[Llt]) -> bool {
        !self.setting.legalized || self.is_legal(opcode, types, None)
    }

    fn is_min_size(&self) -> bool {
        self.setting.size == SizeGoal::Smallest
    }
}
