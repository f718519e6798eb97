//! What the selector reads of a [`Program`], gathered in one place.
//!
//! A function's instructions push the rules out of the nearest cache, so each pointer on the way to a form is a miss.

use smallvec::SmallVec;

use super::options::Options;
use super::{InstructionSet, Node, Program};

/// A [`Program`] that is ready to run.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub(crate) body: Node,
    /// One for each site.
    pub(crate) sites: SmallVec<[Options; 2]>,
    /// The inputs that `Mem` names.
    pub(crate) accesses: SmallVec<[usize; 2]>,
    pub(crate) calls_matcher: bool,
}

impl Recipe {
    #[cold]
    pub(crate) fn of(program: &Program, set: &InstructionSet) -> Recipe {
        Recipe {
            body: program.body.clone(),
            sites: program.sites.iter().map(|site| site.options(program, set)).collect(),
            accesses: SmallVec::from_slice(&program.accesses),
            calls_matcher: program.calls_matcher,
        }
    }
}

impl Program {
    /// Its recipe for `set`, which is the table that it was loaded against.
    #[inline]
    pub(crate) fn recipe(&self, set: &InstructionSet) -> &Recipe {
        self.recipe.get_or_init(|| Box::new(Recipe::of(self, set)))
    }
}
