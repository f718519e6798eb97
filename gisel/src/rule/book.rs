//! The rules of one run, in the order in which they win, with their decision trees.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::forest::{CONSTANT_MAKERS, Forest, Fork};
use super::sight::Sight;
use super::tree::Tree;
use super::{Form, Native, Node, NodeId, Pattern, Rule, RuleKind, RuleSet, Subject, Var};
use crate::mir::{Function, Name, Opcode, Operand};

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

/// The trees of each shelf that has them, growing or finished.
#[derive(Debug, Default)]
struct Trees<T> {
    /// By the root's opcode.
    combines: Vec<T>,
    patterns: Vec<T>,
    matchers: FxHashMap<Name, T>,
}

/// Rules, ready to be matched.
#[derive(Debug, Default)]
pub struct RuleBook {
    entries: Vec<Entry>,
    /// A tree's leaves are indices here, so a lower one wins.
    variants: Vec<Variant>,
    forest: Forest,
    trees: Trees<Fork>,
    lowerings: FxHashMap<Name, Vec<Range<u32>>>,
    /// By the root's opcode.
    natives: Vec<Vec<(RuleId, &'static Native)>>,
    depth: u8,
    sight: Sight,
}

impl RuleBook {
    /// The rules of `sets`. Those of an earlier set win over all of a later one.
    pub fn new<'a>(sets: impl IntoIterator<Item = &'a RuleSet>) -> RuleBook {
        let (mut entries, mut natives) = (Vec::new(), Vec::new());
        for set in sets {
            let mut rules = set.rules().to_vec();
            rules.sort_by_cached_key(|rule| {
                Reverse((rule.priority, if rule.kind == RuleKind::Pattern { rule.pattern.size() } else { 0 }))
            });
            entries.extend(rules.into_iter().map(Entry::Rule));
            natives.extend(set.natives().iter().copied().map(Entry::Native));
        }
        RuleBook::in_order(entries.into_iter().chain(natives))
    }

    /// `entries`, of which an earlier one wins.
    pub fn in_order(entries: impl IntoIterator<Item = Entry>) -> RuleBook {
        let mut book = RuleBook { natives: vec![Vec::new(); Opcode::COUNT], ..RuleBook::default() };
        let mut trees = Trees::default();
        for (entry, id) in entries.into_iter().zip((0..).map(RuleId)) {
            match &entry {
                Entry::Rule(rule) => book.shelve(rule, id, &mut trees),
                Entry::Native(native) => {
                    book.sight.add_native(native);
                    native
                        .roots
                        .iter()
                        .filter_map(|root| root.index())
                        .for_each(|root| book.natives[root].push((id, native)));
                }
            }
            book.entries.push(entry);
        }
        let mut plant = |tree| book.forest.plant(tree);
        book.trees = Trees {
            combines: trees.combines.into_iter().map(&mut plant).collect(),
            patterns: trees.patterns.into_iter().map(&mut plant).collect(),
            matchers: trees.matchers.into_iter().map(|(name, tree)| (name, plant(tree))).collect(),
        };
        book
    }

    fn shelve(&mut self, rule: &Rule, id: RuleId, trees: &mut Trees<Tree>) {
        let (pattern, first) = (&rule.pattern, self.variants.len() as u32);
        self.variants.extend(pattern.orientations().map(|swaps| Variant { rule: id, swaps }));
        let leaves = first..self.variants.len() as u32;
        let variants = &self.variants;
        let add = |tree: &mut Tree| {
            leaves.clone().for_each(|leaf| tree.insert(rule, variants[leaf as usize].swaps, leaf))
        };
        let by_root = match (rule.kind, rule.defines) {
            (RuleKind::Lowering, _) => return self.lowerings.entry(rule.name).or_default().push(leaves),
            (RuleKind::Pattern, Some(name)) => return add(trees.matchers.entry(name).or_default()),
            (RuleKind::Pattern, None) => &mut trees.patterns,
            (RuleKind::Combine, _) => {
                self.depth = self.depth.max(pattern.depth());
                self.sight.add_pattern(pattern);
                &mut trees.combines
            }
        };
        by_root.resize_with(Opcode::COUNT, Tree::default);
        // A pattern that starts from a constant finds it as the result of one of these.
        let roots = if pattern.subject.is_some() {
            &CONSTANT_MAKERS
        } else {
            std::slice::from_ref(&pattern.node(NodeId::ROOT).opcode)
        };
        roots.iter().filter_map(|root| root.index()).for_each(|root| add(&mut by_root[root]));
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

    /// The native combines that look at `opcode`.
    #[inline]
    pub(crate) fn natives(&self, opcode: Opcode) -> &[(RuleId, &'static Native)] {
        opcode.index().and_then(|index| self.natives.get(index)).map_or(&[], Vec::as_slice)
    }

    /// The most definitions through which a combine looks from its root.
    pub(crate) fn depth(&self) -> u8 {
        self.depth
    }

    /// Which changes its combines can see.
    #[inline]
    pub(crate) fn sight(&self) -> &Sight {
        &self.sight
    }

    /// Whether a combine from a file starts at `opcode`.
    #[inline]
    pub(crate) fn has_combines(&self, opcode: Opcode) -> bool {
        opcode.index().and_then(|root| self.trees.combines.get(root)).is_some_and(|&tree| tree != Fork::END)
    }

    #[inline]
    pub(super) fn variant(&self, leaf: u32) -> Variant {
        self.variants[leaf as usize]
    }

    #[inline(never)]
    fn lowerings(&self, name: Name, leaves: &mut Vec<u32>) {
        leaves.extend(self.lowerings.get(&name).into_iter().flatten().cloned().flatten());
    }

    /// Fills `leaves` with the variants on `shelf` that may match `subject`, best first.
    #[inline(always)]
    pub(super) fn candidates(&self, shelf: Shelf, f: &Function, subject: Subject, leaves: &mut Vec<u32>) {
        leaves.clear();
        let value;
        let (root, operands) = match subject {
            Subject::Inst(inst) => (f.opcode(inst).index(), f.operands(inst)),
            Subject::Value(reg) => {
                value = [Operand::from(reg)];
                (None, &value[..])
            }
        };
        let tree = match shelf {
            Shelf::Combines => root.and_then(|root| self.trees.combines.get(root)),
            Shelf::Patterns => root.and_then(|root| self.trees.patterns.get(root)),
            Shelf::Matcher(name) => self.trees.matchers.get(&name),
            Shelf::Lowering(name) => {
                return self.lowerings(name, leaves);
            }
        };
        if let Some(&tree) = tree {
            self.forest.walk(tree, f, operands, leaves);
        }
        if leaves.len() > 1 {
            leaves.sort_unstable();
        }
    }
}

impl Pattern {
    /// Each set of nodes that can match the other way round, as a bit for each node. The empty set is first.
    pub fn orientations(&self) -> impl Iterator<Item = u16> + use<> {
        let is_wildcard = |&var: &Var| {
            let variable = self.variable(var);
            variable.name.is_none()
                && variable.ty.is_none()
                && matches!(variable.form, Form::Any | Form::Predicate(None))
        };
        let differs_swapped =
            |node: &Node| node.commutes_at().is_some_and(|at| !node.args[..at + 2].iter().all(is_wildcard));
        let commuting = self.nodes.iter().zip(0..).filter(|(node, _)| differs_swapped(node));
        let all = commuting.fold(0u16, |set, (_, index)| set | 1 << index);
        std::iter::successors(Some(0u16), move |&set| {
            Some(set.wrapping_sub(all) & all).filter(|&next| next != 0)
        })
    }

    /// The most definitions through which it looks from its root. Reading a constant counts as one.
    fn depth(&self) -> u8 {
        let mut level: Vec<Var> = self.node(NodeId::ROOT).args.clone();
        let mut depth = 0;
        while level.iter().any(|&var| !self.inputs(var).is_empty() || self.variable(var).form.is_constant()) {
            level =
                self.vars().filter(|var| level.iter().any(|&user| self.inputs(user).contains(var))).collect();
            depth += 1;
        }
        depth
    }
}
