//! Combines written in Rust, for rewrites that no pattern can say.

use super::Editor;
use crate::mir::{Inst, Opcode};

/// A native combine. It has a name, examples, counters and switches like any rule.
///
/// ```
/// use gisel::mir::Opcode;
/// use gisel::rule::{Native, RuleSet};
/// static SINGLE_PHI: Native = Native::new("single_phi", &[Opcode::G_PHI], |e, phi| {
///     let fires = e.b.f.args(phi).len() == 2;
///     if fires {
///         let only = e.b.f.arg(phi, 0);
///         e.b.replace(phi, &[only]);
///     }
///     fires
/// });
/// RuleSet::default().add_native(&SINGLE_PHI);
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Native {
    /// Its name among the rules.
    pub name: &'static str,
    /// Its group.
    pub group: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// The opcodes of the instructions that it looks at.
    pub roots: &'static [Opcode],
    /// The opcodes of the definitions that it looks through, apart from constants and the sums in an address.
    /// None for any.
    pub through: Option<&'static [Opcode]>,
    /// What a rule's `examples` field would hold.
    pub examples: &'static str,
    /// Rewrites around an instruction and returns true, or changes nothing and returns false. The builder
    /// stands before the instruction. What is left unused is erased afterwards.
    pub apply: fn(&mut Editor<'_>, Inst) -> bool,
}

impl Native {
    /// A combine in the group `native`, with no summary or examples.
    pub const fn new(
        name: &'static str,
        roots: &'static [Opcode],
        apply: fn(&mut Editor<'_>, Inst) -> bool,
    ) -> Native {
        Native { name, group: "native", summary: "", roots, through: None, examples: "[]", apply }
    }

    /// The same in `group`, with a `summary`.
    #[must_use]
    pub const fn about(self, group: &'static str, summary: &'static str) -> Native {
        Native { group, summary, ..self }
    }

    /// The same, promising to read the operands and flags of no other definitions than those with `opcodes`.
    /// The combiner then doesn't offer it a root again because some other definition has changed.
    #[must_use]
    pub const fn looking_through(self, opcodes: &'static [Opcode]) -> Native {
        Native { through: Some(opcodes), ..self }
    }

    /// The same with a RON list of `examples`.
    #[must_use]
    pub const fn with_examples(self, examples: &'static str) -> Native {
        Native { examples, ..self }
    }
}
