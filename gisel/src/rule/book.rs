//! The rules of one run, in the order in which they win, with their decision trees.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::compiled::{Code, Filter, Leaf, Search};
use super::forest::{CONSTANT_MAKERS, Forest, Fork};
use super::sight::{Sight, Turn};
use super::tree::Tree;
use super::{Form, Native, Node, NodeId, Pattern, Query, Rule, RuleKind, RuleSet, Subject, Var};
use crate::build::Builder;
use crate::mir::{Inst, Name, Opcode, Operand, Reg, Traits};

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

/// The decision trees of the interpreted rules, while they grow.
#[derive(Default)]
struct Trees {
    /// By the root's opcode.
    combines: FxHashMap<Opcode, Tree>,
    patterns: FxHashMap<Opcode, Tree>,
    matchers: FxHashMap<Name, Tree>,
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
    /// Whether the combiner may rewrite such an instruction at all, and whether it may fold one.
    pub(crate) is_open: bool,
    pub(crate) folds: bool,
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
    pub(crate) rule: Arc<Rule>,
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

/// Whether the compiled ones among the selection patterns of `entries` are all from one crate, come last, and are
/// in the order that their code tries them in.
fn patterns_keep_their_order(entries: &[Entry]) -> bool {
    let codes = entries.iter().filter_map(|entry| match entry {
        Entry::Rule(rule) if rule.kind == RuleKind::Pattern => Some(rule.code),
        _ => None,
    });
    codes.is_sorted_by(|earlier, later| match (earlier, later) {
        (Some(earlier), Some(later)) => std::ptr::eq(earlier.0, later.0) && earlier.1 < later.1,
        (earlier, _) => earlier.is_none(),
    })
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

    fn index(entries: Vec<Entry>, compiled: &[RuleKind]) -> RuleBook {
        let mut book = RuleBook {
            entries: Vec::new(),
            variants: Vec::new(),
            forest: Forest::default(),
            roots: Box::new(std::array::from_fn(|_| Root::default())),
            matchers: Vec::new(),
            lowerings: FxHashMap::default(),
            links: Vec::new(),
            pattern_link: None,
            linked_patterns: Vec::new(),
            depth: 0,
            sight: Sight::default(),
            turns: [Turn::Never; _],
        };
        let (mut trees, is_in_order) = (Trees::default(), patterns_keep_their_order(&entries));
        for (entry, id) in entries.iter().zip((0..).map(RuleId)) {
            match entry {
                Entry::Rule(rule) => {
                    let may_run =
                        compiled.contains(&rule.kind) && (is_in_order || rule.kind != RuleKind::Pattern);
                    book.shelve(rule, id, rule.code.filter(|_| may_run), &mut trees);
                }
                Entry::Native(native) => {
                    book.sight.add_native(native);
                    let roots = native.roots.iter().filter_map(|root| root.index());
                    roots.for_each(|root| book.roots[root].natives.push((id, native)));
                }
            }
        }
        for (root, tree) in trees.combines {
            book.roots[root.row()].tree = book.forest.plant(tree);
        }
        for (root, tree) in trees.patterns {
            book.roots[root.row()].patterns.tree = book.forest.plant(tree);
        }
        for (name, tree) in trees.matchers {
            book.matcher_mut(name).tree = book.forest.plant(tree);
        }
        for (opcode, root) in Opcode::all().zip(book.roots.iter_mut()) {
            (root.is_open, root.folds) = (!opcode.has(Traits::DEBUG), Builder::can_fold(opcode));
            book.turns[opcode.row()] = Turn::of(
                opcode,
                root.tree != Fork::END || !root.filters.is_empty() || !root.natives.is_empty(),
            );
        }
        let linked = |leaf: &Option<u32>| {
            let (leaf, id) = leaf.map(|leaf| (leaf, book.variant(leaf).rule))?;
            let Entry::Rule(rule) = &entries[id.index()] else { return None };
            Some(Linked { leaf, id, rule: Arc::clone(rule) })
        };
        let linked_patterns =
            book.pattern_link.iter().flat_map(|&link| &book.links[link].leaves).map(linked).collect();
        RuleBook { entries, linked_patterns, ..book }
    }

    fn shelve(&mut self, rule: &Rule, id: RuleId, code: Option<(&'static Code, Leaf)>, trees: &mut Trees) {
        let (pattern, first) = (&rule.pattern, self.variants.len() as u32);
        self.variants.extend(pattern.orientations().map(|swaps| Variant { rule: id, swaps }));
        let leaves = first..self.variants.len() as u32;
        if rule.kind == RuleKind::Combine {
            self.depth = self.depth.max(pattern.depth());
            self.sight.add_pattern(pattern);
        }
        if let Some(code) = code {
            return self.link(rule, code, leaves);
        }
        let variants = &self.variants;
        let add = |tree: &mut Tree| {
            leaves.clone().for_each(|leaf| tree.insert(rule, variants[leaf as usize].swaps, leaf))
        };
        let by_root = match (rule.kind, rule.defines) {
            (RuleKind::Lowering, _) => return self.lowerings.entry(rule.name).or_default().push(leaves),
            (RuleKind::Pattern, Some(name)) => return add(trees.matchers.entry(name).or_default()),
            (RuleKind::Pattern, None) => &mut trees.patterns,
            (RuleKind::Combine, _) => &mut trees.combines,
        };
        let roots = pattern.roots().iter().filter(|root| root.index().is_some());
        roots.for_each(|&root| add(by_root.entry(root).or_default()));
    }

    /// Has `code` stand for `rule`, whose `leaves` start at `first` there.
    fn link(&mut self, rule: &Rule, (code, first): (&'static Code, Leaf), leaves: Range<u32>) {
        let index = self.links.iter().position(|link| std::ptr::eq(link.code, code)).unwrap_or_else(|| {
            self.links.push(Link { code, leaves: Vec::new() });
            self.links.len() - 1
        });
        let known = &mut self.links[index].leaves;
        known.resize(known.len().max(first as usize + leaves.len()), None);
        known[first as usize..]
            .iter_mut()
            .zip(leaves)
            .for_each(|(known, leaf)| *known = known.or(Some(leaf)));
        if rule.kind == RuleKind::Combine {
            for &(root, filter) in
                code.combines.iter().filter(|entry| rule.pattern.roots().contains(&entry.0))
            {
                let filters = &mut self.roots[root.row()].filters;
                filters.extend(filters.iter().all(|known| known.1 != index).then_some((filter, index)));
            }
        } else if self.pattern_link.replace(index).is_none() {
            code.patterns
                .iter()
                .for_each(|&(root, search)| self.roots[root.row()].patterns.code = Some(search));
            code.matchers
                .iter()
                .for_each(|&(name, search)| self.matcher_mut(Name::new(name)).code = Some(search));
        }
    }

    fn matcher_mut(&mut self, name: Name) -> &mut Patterns<Reg> {
        let index = self.matchers.iter().position(|known| known.0 == name).unwrap_or_else(|| {
            self.matchers.push((name, Patterns::default()));
            self.matchers.len() - 1
        });
        &mut self.matchers[index].1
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

impl Pattern {
    /// The opcodes at which a search starts. A pattern that starts from a constant finds it as the result of one.
    pub(super) fn roots(&self) -> &[Opcode] {
        if self.subject.is_some() {
            &CONSTANT_MAKERS
        } else {
            std::slice::from_ref(&self.node(NodeId::ROOT).opcode)
        }
    }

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
