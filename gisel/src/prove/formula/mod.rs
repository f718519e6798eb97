//! The symbolic domain: formulas over bit-vectors, in which equal terms are one term.
//!
//! A truth value is a term of one bit. A term is made after its arguments, so sorting orders them.

mod lower;
mod polynomial;
mod rounding;
mod simplify;
mod tape;

use std::cell::{Cell, RefCell};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(super) use tape::{Model, Tape};

use crate::mir::{Bits, IntPredicate};
use crate::semantics::{Arithmetic, BinaryOp, Count, Domain, Execution, FloatOp, Freedom};

/// A term of one [`Terms`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub(super) struct Term(u32);

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(super) enum Op {
    Constant(Bits),
    /// An unknown, by its index in a [`Model`].
    Unknown(u32),
    Binary(BinaryOp),
    /// `Eq`, `Ult` or `Slt`.
    Compare(IntPredicate),
    Count(Count),
    /// The bits from this one up.
    Extract(u32),
    Concat,
    SignExtend,
    Choose,
    Float(FloatOp),
    /// [`Execution::replace_nan`]. Arithmetic looks through it, since no payload changes a number.
    ReplaceNan,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(super) struct Node {
    pub op: Op,
    pub args: SmallVec<[Term; 3]>,
    pub width: u32,
}

/// What an unknown stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Role {
    /// Anything that a claim must hold for.
    Input,
    /// Whether an input is poison.
    Poison,
    /// A constant that a rule matches.
    Constant,
    /// An answer of an analysis.
    Fact,
    /// A free choice in the new code, which a claim must hold for.
    Adversary(Freedom),
    /// A free choice in the old code, which may be made to suit the claim.
    Ally(Freedom),
}

impl Role {
    /// Why it is open, if it is a free choice.
    pub fn freedom(self) -> Option<Freedom> {
        if let Role::Ally(why) | Role::Adversary(why) = self { Some(why) } else { None }
    }
}

/// The terms of one claim.
#[derive(Default)]
pub(super) struct Terms {
    nodes: RefCell<IndexSet<Node, FxBuildHasher>>,
    unknowns: RefCell<Vec<(Term, Role)>>,
    /// Whether the code being run is the old code.
    pub in_source: Cell<bool>,
    /// The choices that the code being run has made before, and has yet to make again.
    earlier_choices: RefCell<Vec<Term>>,
    /// The first and last address of one allocation. Whatever `inbounds` breaks, some one allocation shows.
    object: Cell<Option<[Term; 2]>>,
    vscale: Cell<Option<Term>>,
}

impl Op {
    /// Its value in `d`. An unknown has none.
    pub fn apply<D: Execution>(&self, d: &D, args: &[&D::Bits], width: u32) -> Option<D::Bits> {
        Some(match self {
            Op::Constant(bits) => d.constant(bits.clone()),
            Op::Unknown(_) => return None,
            Op::Binary(op) => d.binary(*op, args[0], args[1]),
            Op::Compare(predicate) => d.indicator(&d.compare(*predicate, args[0], args[1]), 1),
            Op::Count(count) => d.count(*count, args[0]),
            Op::Extract(low) => d.extract(args[0], *low, width),
            Op::Concat => d.concat(args[0], args[1]),
            Op::SignExtend => d.sext_or_trunc(args[0], width),
            Op::Choose => d.choose(&d.bit(args[0], 0), args[1], args[2]),
            Op::Float(op) => d.float(*op, args, width),
            Op::ReplaceNan => d.replace_nan(args[0], args[1]),
        })
    }
}

impl Terms {
    pub fn node(&self, term: Term) -> Node {
        self.nodes.borrow()[term.0 as usize].clone()
    }

    /// The term for `op` of `args`: a constant if they all are, and otherwise just that.
    fn make(&self, op: Op, args: &[Term], width: u32) -> Term {
        let known: Option<SmallVec<[Bits; 3]>> = args.iter().map(|arg| self.known_bits(arg)).collect();
        let folded = known.and_then(|known| {
            op.apply(&crate::semantics::Concrete, &known.iter().collect::<SmallVec<[_; 3]>>(), width)
        });
        let node = match folded {
            Some(bits) => Node { op: Op::Constant(bits), args: SmallVec::new(), width },
            None => Node { op, args: args.into(), width },
        };
        Term(self.nodes.borrow_mut().insert_full(node).0 as u32)
    }

    pub fn unknown(&self, role: Role, width: u32) -> Term {
        let term = self.make(Op::Unknown(self.unknown_count() as u32), &[], width);
        self.unknowns.borrow_mut().push((term, role));
        term
    }

    pub fn unknown_count(&self) -> usize {
        self.unknowns.borrow().len()
    }

    /// Each unknown from the `first` on, with its role.
    pub fn unknowns_from(&self, first: usize) -> Vec<(Term, Role)> {
        self.unknowns.borrow()[first..].to_vec()
    }

    /// Runs `code`, which takes its free choices from `choices` while they last, and adds any others to them.
    /// Undefined bits are new in each run.
    pub fn with_choices<T>(&self, choices: &mut Vec<Term>, code: impl FnOnce() -> T) -> T {
        let first = self.unknown_count();
        self.earlier_choices.replace(choices.clone());
        let result = code();
        self.earlier_choices.take();
        let lasts = |(_, role): &(Term, Role)| role.freedom().is_some_and(|why| why != Freedom::Undef);
        choices.extend(self.unknowns_from(first).into_iter().filter(lasts).map(|(choice, _)| choice));
        result
    }

    /// The index of `term` in a [`Model`], and its role, if it is an unknown.
    pub fn as_unknown(&self, term: Term) -> Option<(usize, Role)> {
        let Op::Unknown(index) = self.nodes.borrow()[term.0 as usize].op else { return None };
        Some((index as usize, self.unknowns.borrow()[index as usize].1))
    }

    /// `roots` and all beneath them, each after its arguments.
    pub fn beneath(&self, roots: &[Term]) -> Vec<Term> {
        let nodes = self.nodes.borrow();
        let (mut seen, mut order) = (FxHashSet::default(), Vec::new());
        let mut pending: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
        while let Some((term, visited)) = pending.pop() {
            if visited {
                order.push(term);
            } else if seen.insert(term) {
                pending.push((term, true));
                pending.extend(nodes[term.0 as usize].args.iter().map(|&arg| (arg, false)));
            }
        }
        order
    }

    /// The unknowns in `root` whose role passes `test`, oldest first.
    pub fn support(&self, root: Term, test: impl Fn(Role) -> bool) -> Vec<Term> {
        let mut support = self.beneath(&[root]);
        support.retain(|&term| self.as_unknown(term).is_some_and(|(_, role)| test(role)));
        support.sort_unstable();
        support
    }

    /// `root`, made again from the bottom up. `replace` sees each old term with its new node.
    pub fn rewrite(&self, root: Term, mut replace: impl FnMut(Term, &Node) -> Option<Term>) -> Term {
        let mut new = FxHashMap::<Term, Term>::default();
        for term in self.beneath(&[root]) {
            let mut node = self.node(term);
            let changed = node.args.iter_mut().fold(false, |changed, arg| {
                let old = std::mem::replace(arg, new[arg]);
                changed || old != *arg
            });
            let remade = || node.op.apply(self, &node.args.iter().collect::<SmallVec<[_; 3]>>(), node.width);
            new.insert(term, replace(term, &node).or_else(|| changed.then(remade)?).unwrap_or(term));
        }
        new[&root]
    }

    /// `root` with each first term of `pairs` replaced by the second.
    pub fn substitute(&self, root: Term, pairs: impl IntoIterator<Item = (Term, Term)>) -> Term {
        let map: FxHashMap<Term, Term> = pairs.into_iter().collect();
        self.rewrite(root, |term, _| map.get(&term).copied())
    }

    /// Whether a term depends on an allocation's bounds or on `vscale`.
    pub fn has_environment(&self) -> bool {
        self.object.get().is_some() || self.vscale.get().is_some()
    }

    pub fn negate_if(&self, condition: Term, x: Term) -> Term {
        self.choose(&condition, &self.negate(&x), &x)
    }

    pub fn implies(&self, a: Term, b: Term) -> Term {
        self.or(&self.not(&a), &b)
    }
}

impl Domain for Terms {
    type Bits = Term;
    type Bool = Term;

    fn constant(&self, bits: Bits) -> Term {
        let node = Node { width: bits.width(), op: Op::Constant(bits), args: SmallVec::new() };
        Term(self.nodes.borrow_mut().insert_full(node).0 as u32)
    }

    fn truth(&self, value: bool) -> Term {
        self.constant(Bits::from_bool(value))
    }

    fn known_bits(&self, term: &Term) -> Option<Bits> {
        if let Op::Constant(bits) = &self.nodes.borrow()[term.0 as usize].op {
            Some(bits.clone())
        } else {
            None
        }
    }

    fn known_truth(&self, term: &Term) -> Option<bool> {
        self.known_bits(term).map(|bit| bit.bit(0))
    }

    fn width(&self, term: &Term) -> u32 {
        self.nodes.borrow()[term.0 as usize].width
    }

    fn binary(&self, op: BinaryOp, a: &Term, b: &Term) -> Term {
        self.simple_binary(op, *a, *b)
    }

    fn count(&self, count: Count, bits: &Term) -> Term {
        self.make(Op::Count(count), &[*bits], self.width(bits))
    }

    fn compare(&self, predicate: IntPredicate, a: &Term, b: &Term) -> Term {
        use IntPredicate::*;
        match predicate {
            Eq => self.simple_equal(*a, *b),
            Ult | Slt => self.simple_less(predicate, *a, *b),
            Ugt | Sgt => self.compare(predicate.swapped(), b, a),
            Ne | Uge | Ule | Sge | Sle => self.not(&self.compare(predicate.inverse(), a, b)),
        }
    }

    fn zext_or_trunc(&self, bits: &Term, width: u32) -> Term {
        match width.saturating_sub(self.width(bits)) {
            0 => self.extract(bits, 0, width),
            extra => self.concat(&self.int(extra, 0), bits),
        }
    }

    fn sext_or_trunc(&self, bits: &Term, width: u32) -> Term {
        let node = self.node(*bits);
        match node.op {
            _ if width <= node.width => self.extract(bits, 0, width),
            Op::SignExtend => self.sext_or_trunc(&node.args[0], width),
            Op::Concat if self.known_truth(&self.sign(bits)) == Some(false) => {
                self.zext_or_trunc(bits, width)
            }
            _ => self.make(Op::SignExtend, &[*bits], width),
        }
    }

    fn extract(&self, bits: &Term, low: u32, width: u32) -> Term {
        match self.width(bits).checked_sub(low) {
            None | Some(0) => self.int(width, 0),
            Some(rest) if rest < width => self.zext_or_trunc(&self.simple_extract(*bits, low, rest), width),
            Some(_) => self.simple_extract(*bits, low, width),
        }
    }

    fn concat(&self, high: &Term, low: &Term) -> Term {
        self.simple_concat(*high, *low)
    }

    fn choose(&self, condition: &Term, then: &Term, otherwise: &Term) -> Term {
        self.simple_choose(*condition, *then, *otherwise)
    }

    fn not(&self, a: &Term) -> Term {
        self.bit_not(a)
    }

    fn and(&self, a: &Term, b: &Term) -> Term {
        self.bit_and(a, b)
    }

    fn or(&self, a: &Term, b: &Term) -> Term {
        self.bit_or(a, b)
    }
}

impl Execution for Terms {
    fn float(&self, op: FloatOp, args: &[&Term], width: u32) -> Term {
        self.simple_float(op, args, width)
    }

    fn arbitrary(&self, why: Freedom, width: u32) -> Term {
        let suits = |&choice: &Term| {
            self.width(&choice) == width
                && self.as_unknown(choice).is_some_and(|(_, role)| role.freedom() == Some(why))
        };
        let mut earlier = self.earlier_choices.borrow_mut();
        if let Some(index) = earlier.iter().position(suits) {
            return earlier.remove(index);
        }
        self.unknown(if self.in_source.get() { Role::Ally(why) } else { Role::Adversary(why) }, width)
    }

    fn same_object(&self, a: &Term, b: &Term) -> Term {
        let bounds = self.object.get().unwrap_or_else(|| [(); 2].map(|()| self.unknown(Role::Input, 64)));
        self.object.set(Some(bounds));
        let [first, last] = bounds.map(|bound| self.zext_or_trunc(&bound, self.width(a)));
        let outside = |address| self.or(&self.ult(address, &first), &self.ult(&last, address));
        self.equal(&outside(a), &outside(b))
    }

    fn vscale(&self, width: u32) -> Option<Term> {
        let vscale = self.vscale.get().unwrap_or_else(|| self.unknown(Role::Input, 16));
        self.vscale.set(Some(vscale));
        Some(self.zext_or_trunc(&vscale, width))
    }

    fn replace_nan(&self, result: &Term, nan: &Term) -> Term {
        match self.known_bits(result) {
            Some(_) => self.expand_nan(*result, *nan),
            None => self.make(Op::ReplaceNan, &[*result, *nan], self.width(result)),
        }
    }
}
