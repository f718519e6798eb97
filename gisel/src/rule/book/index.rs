//! Building a book: each rule goes into a decision tree, or is linked to the code that was compiled for it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{Entry, Link, Linked, Patterns, Root, RuleBook, RuleId, Variant};
use crate::build::Builder;
use crate::mir::{Name, Opcode, Reg, Traits};
use crate::rule::compiled::{Code, Leaf};
use crate::rule::forest::{CONSTANT_MAKERS, Forest, Fork};
use crate::rule::sight::{Sight, Turn};
use crate::rule::tree::Tree;
use crate::rule::{Form, Node, NodeId, Pattern, Rule, RuleKind, Var};

/// The decision trees of the interpreted rules, while they grow.
#[derive(Default)]
struct Trees {
    /// By the root's opcode.
    combines: FxHashMap<Opcode, Tree>,
    patterns: FxHashMap<Opcode, Tree>,
    matchers: FxHashMap<Name, Tree>,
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
    /// The book of `entries`, which runs the code of those kinds that are `compiled`.
    pub(super) fn index(entries: Vec<Entry>, compiled: &[RuleKind]) -> RuleBook {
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
            root.merges = Builder::can_merge(opcode);
            root.has_combines = root.tree != Fork::END || !root.filters.is_empty();
            book.turns[opcode.row()] = Turn::of(opcode, root.has_combines || !root.natives.is_empty());
        }
        let linked = |leaf: &Option<u32>| {
            let (leaf, id) = leaf.map(|leaf| (leaf, book.variant(leaf).rule))?;
            let Entry::Rule(rule) = &entries[id.index()] else { return None };
            Some(Linked { leaf, id, rule: Arc::clone(rule), recipes: OnceLock::new() })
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
}

impl Pattern {
    /// The opcodes at which a search starts. A pattern that starts from a constant finds it as the result of one.
    pub(in crate::rule) fn roots(&self) -> &[Opcode] {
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
