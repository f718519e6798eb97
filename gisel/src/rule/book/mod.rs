//! The rules of one run, in the order in which they win, with their decision trees and compiled code.

mod index;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::compiled::{Code, Filter, Search};
use super::forest::{Forest, Fork};
use super::selection::{InstructionSet, Recipe};
use super::sight::{Sight, Turn};
use super::{Action, Case, Native, Query, Rule, RuleKind, RuleSet, Subject};
use crate::mir::{Inst, Name, Opcode, Operand, Reg};

/// A rule instance or a native combine, by its place in a [`RuleBook`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct RuleId(u32);

impl RuleId {
    /// Its index in [`RuleBook::entries`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A rule instance or a native combine.
#[derive(Clone, Debug)]
pub enum Entry {
    /// One from a file.
    Rule(Arc<Rule>),
    /// One in Rust.
    Native(&'static Native),
}

impl Entry {
    /// Its name, which a rule's instances share.
    pub fn name(&self) -> &'static str {
        match self {
            Entry::Rule(rule) => rule.name.as_str(),
            Entry::Native(native) => native.name,
        }
    }

    /// Its name with its instance.
    pub fn title(&self) -> String {
        if let Entry::Rule(rule) = self { rule.title() } else { self.name().to_owned() }
    }
}

/// Which rules a search considers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Shelf {
    /// The combines.
    Combines,
    /// The instances of the lowering with this name.
    Lowering(Name),
    /// The selection patterns that define no matcher.
    Patterns,
    /// Those that define this one.
    Matcher(Name),
}

/// One way round that a rule can match.
#[derive(Clone, Copy, Debug)]
pub(super) struct Variant {
    pub rule: RuleId,
    pub swaps: u16,
}

/// The selection patterns for one opcode, or for one matcher. The interpreted ones win.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patterns<S> {
    tree: Fork,
    pub(crate) code: Option<Search<S>>,
}

impl<S> Default for Patterns<S> {
    fn default() -> Self {
        Patterns { tree: Fork::END, code: None }
    }
}

impl<S> Patterns<S> {
    #[inline]
    pub(crate) fn has_interpreted(&self) -> bool {
        self.tree != Fork::END
    }
}

/// The rules that start at one opcode.
#[derive(Debug, Default)]
pub(crate) struct Root {
    /// Whether the combiner may rewrite such an instruction at all, fold one, and merge one with its twin.
    pub(crate) is_open: bool,
    pub(crate) folds: bool,
    pub(crate) merges: bool,
    /// Whether a combine that is not native starts here.
    pub(crate) has_combines: bool,
    tree: Fork,
    /// Each with the index of its [`Link`].
    filters: Vec<(Filter, usize)>,
    pub(crate) natives: Vec<(RuleId, &'static Native)>,
    pub(crate) patterns: Patterns<Inst>,
}

/// The code of one crate's rules, with the book's leaf for each of its own. A rule that is switched off has none.
#[derive(Debug)]
struct Link {
    code: &'static Code,
    leaves: Vec<Option<u32>>,
}

/// What one leaf of the compiled selection patterns is in a book.
#[derive(Debug)]
pub(crate) struct Linked {
    pub(crate) leaf: u32,
    pub(crate) id: RuleId,
    rule: Arc<Rule>,
    recipes: OnceLock<Box<[Recipe]>>,
}

impl Linked {
    /// One for each case. They are those of the rule's programs, but fewer pointers away.
    #[inline]
    pub(crate) fn recipes(&self, set: &InstructionSet) -> &[Recipe] {
        let recipe = |case: &Case| match &case.action {
            Action::Select(program) => Recipe::of(program, set),
            Action::Rewrite(_) => unreachable!("every case of a pattern selects"),
        };
        self.recipes.get_or_init(|| self.rule.cases.iter().map(recipe).collect())
    }
}

/// Rules, ready to be matched.
#[derive(Debug)]
pub struct RuleBook {
    entries: Vec<Entry>,
    /// A tree's leaves are indices here, so a lower one wins.
    variants: Vec<Variant>,
    forest: Forest,
    /// By [`Opcode::row`].
    roots: Box<[Root; Opcode::COUNT + 1]>,
    matchers: Vec<(Name, Patterns<Reg>)>,
    lowerings: FxHashMap<Name, Vec<Range<u32>>>,
    links: Vec<Link>,
    /// The one whose selection patterns are in use.
    pattern_link: Option<usize>,
    linked_patterns: Vec<Option<Linked>>,
    depth: u8,
    sight: Sight,
    turns: [Turn; Opcode::COUNT + 1],
}

impl Default for RuleBook {
    fn default() -> RuleBook {
        RuleBook::in_order([])
    }
}

impl RuleBook {
    /// The rules of `sets`. Those of an earlier set win over all of a later one.
    pub fn new<'a>(sets: impl IntoIterator<Item = &'a RuleSet>) -> RuleBook {
        let (mut entries, mut natives) = (Vec::new(), Vec::new());
        for set in sets {
            let mut rules = set.rules().to_vec();
            rules.sort_by_cached_key(|rule| rule.rank());
            entries.extend(rules.into_iter().map(Entry::Rule));
            natives.extend(set.natives().iter().copied().map(Entry::Native));
        }
        RuleBook::in_order(entries.into_iter().chain(natives))
    }

    /// `entries`, of which an earlier one wins.
    pub fn in_order(entries: impl IntoIterator<Item = Entry>) -> RuleBook {
        RuleBook::index(entries.into_iter().collect(), &[RuleKind::Combine, RuleKind::Pattern])
    }

    /// The same rules, with those of `kinds` interpreted even where they are compiled. It is for comparing the two.
    #[doc(hidden)]
    #[must_use]
    pub fn interpreting(&self, kinds: &[RuleKind]) -> RuleBook {
        let compiled =
            [RuleKind::Combine, RuleKind::Pattern].into_iter().filter(|kind| !kinds.contains(kind));
        RuleBook::index(self.entries.clone(), &compiled.collect::<Vec<_>>())
    }

    /// Every rule instance and native combine, in the order in which they win.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (RuleId, &Entry)> {
        self.entries.iter().enumerate().map(|(index, entry)| (RuleId(index as u32), entry))
    }

    /// The entry `id`.
    #[inline]
    pub fn entry(&self, id: RuleId) -> &Entry {
        &self.entries[id.index()]
    }

    /// Whether a lowering is called `name`.
    pub fn has_lowering(&self, name: Name) -> bool {
        self.lowerings.contains_key(&name)
    }

    /// The rules that start at `opcode`.
    #[inline]
    pub(crate) fn root(&self, opcode: Opcode) -> &Root {
        &self.roots[opcode.row()]
    }

    /// The selection patterns that define `name`.
    #[inline]
    pub(crate) fn matcher(&self, name: Name) -> Patterns<Reg> {
        self.matchers.iter().find(|known| known.0 == name).map(|known| known.1).unwrap_or_default()
    }

    /// By the leaves of the compiled selection patterns.
    #[inline]
    pub(crate) fn linked_patterns(&self) -> &[Option<Linked>] {
        &self.linked_patterns
    }

    /// The most definitions through which a combine looks from its root.
    pub(crate) fn depth(&self) -> u8 {
        self.depth
    }

    /// By [`Opcode::row`].
    pub(crate) fn turns(&self) -> &[Turn; Opcode::COUNT + 1] {
        &self.turns
    }

    /// Which changes its combines can see.
    #[inline]
    pub(crate) fn sight(&self) -> &Sight {
        &self.sight
    }

    #[inline]
    pub(super) fn variant(&self, leaf: u32) -> Variant {
        self.variants[leaf as usize]
    }

    /// Fills `leaves` with the variants of the combines that may fire at `inst`, best first.
    #[inline(always)]
    pub(super) fn combines(&self, root: &Root, query: &mut Query<'_>, inst: Inst, leaves: &mut Vec<u32>) {
        let f = query.f;
        leaves.clear();
        for &(filter, link) in &root.filters {
            let start = leaves.len();
            filter(f, query, leaves, inst);
            if leaves.len() > start {
                self.links[link].translate(leaves, start);
            }
        }
        if root.tree != Fork::END {
            self.forest.walk(root.tree, f, f.operands(inst), leaves);
        }
        if leaves.len() > 1 {
            leaves.sort_unstable();
        }
    }

    /// The same for any `shelf`, but without the compiled selection patterns.
    pub(super) fn candidates(
        &self,
        shelf: Shelf,
        query: &mut Query<'_>,
        subject: Subject,
        leaves: &mut Vec<u32>,
    ) {
        let (f, value) = (query.f, &mut [Operand::Imm(0)]);
        leaves.clear();
        let (tree, operands) = match (shelf, subject) {
            (Shelf::Combines, Subject::Inst(inst)) => {
                return self.combines(self.root(f.opcode(inst)), query, inst, leaves);
            }
            (Shelf::Lowering(name), _) => {
                return leaves.extend(self.lowerings.get(&name).into_iter().flatten().cloned().flatten());
            }
            (Shelf::Patterns, Subject::Inst(inst)) => {
                (self.root(f.opcode(inst)).patterns.tree, f.operands(inst))
            }
            (Shelf::Matcher(name), Subject::Inst(inst)) => (self.matcher(name).tree, f.operands(inst)),
            (Shelf::Matcher(name), Subject::Value(reg)) => {
                value[0] = reg.into();
                (self.matcher(name).tree, &value[..])
            }
            (Shelf::Combines | Shelf::Patterns, Subject::Value(_)) => return,
        };
        self.forest.walk(tree, f, operands, leaves);
        leaves.sort_unstable();
    }
}

impl Link {
    /// Turns the code's leaves from `start` on into the book's.
    #[inline(never)]
    fn translate(&self, leaves: &mut Vec<u32>, start: usize) {
        let mut index = 0..;
        leaves.retain_mut(|leaf| {
            index.next() < Some(start)
                || self.leaves.get(*leaf as usize).copied().flatten().map(|known| *leaf = known).is_some()
        });
    }
}
