//! A match that stands for every match at one typing: what a rule asks about it is answered with unknowns.
//!
//! What the evaluator needs to know outright, such as a predicate, is tried in each way in turn.

use indexmap::IndexMap;

use super::formula::{Role, Term, Terms};
use super::typing::{Typing, memory_widths, mentions};
use crate::mir::{
    AtomicOrdering, Bits, Flags, FloatPredicate, IntPredicate, Llt, MAX_TYPES, Machine, MemAccess, MemFlags,
    Name, Opcode, Predicate, Slot, Types,
};
use crate::rule::eval::{BitsFact, Environment, Fact, Number, Question, bits_of, float_bits};
use crate::rule::{Builtin, Form, Node, NodeId, Rule, RuleKind, Value, Var};
use crate::semantics::{Arithmetic, Domain};

/// How many paths a sample may pass over.
const SPARE_PATHS: usize = 32;

/// One path through a tree of alternatives. Running again after [`Self::advance`] takes the next.
#[derive(Default)]
pub(super) struct Forks {
    /// The alternative taken at each fork, and how many there are.
    trail: Vec<(usize, usize)>,
    depth: usize,
    /// How many paths came before this one.
    pub count: usize,
    /// What picks the alternatives, if only a sample of the paths is taken, and how many that has.
    sampler: Option<fastrand::Rng>,
    samples: usize,
    /// The paths that were passed over.
    passed: usize,
}

impl Forks {
    pub fn sampled(samples: usize, seed: u64) -> Forks {
        Forks { sampler: Some(fastrand::Rng::with_seed(seed)), samples, ..Forks::default() }
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        if let Some(rng) = &mut self.sampler {
            self.depth += usize::from(options.len() > 1);
            return rng.choice(options).cloned();
        }
        if self.depth == self.trail.len() {
            self.trail.push((0, options.len()));
        }
        self.depth += 1;
        options.get(self.trail[self.depth - 1].0).cloned()
    }

    /// A mask of `length` lanes for two vectors of `lanes` each.
    fn pick_mask(&mut self, length: u32, lanes: u32) -> Option<Vec<Option<u32>>> {
        let sources: Vec<Option<u32>> = (0..2 * lanes).map(Some).chain([None]).collect();
        let mut mask: Vec<_> = (0..length).map(|_| self.pick(&sources)).collect::<Option<_>>()?;
        // Rules are about regular masks, which chance seldom gives, and go wrong on one that is a lane off.
        if let Some(rng) = &mut self.sampler
            && let Some(step) = rng.choice([Some(1), Some(1), Some(0), Some(2), Some(2 * lanes - 1), None])?
        {
            let (start, odd) = (rng.choice([0, 0, lanes / 2, lanes - 1, lanes])?, rng.u32(..=length));
            for lane in (0..length).filter(|&lane| lane != odd) {
                mask[lane as usize] = Some((start + lane * step) % (2 * lanes));
            }
        }
        Some(mask)
    }

    /// Notes that this path shows nothing, so that a sample takes another in its place.
    pub fn pass_over(&mut self) {
        self.passed += 1;
    }

    /// Moves to the next path, if there is one.
    pub fn advance(&mut self) -> bool {
        self.count += 1;
        if std::mem::take(&mut self.depth) > 0 && self.sampler.is_some() {
            return self.count < self.samples + self.passed.min(SPARE_PATHS);
        }
        while self.trail.pop_if(|(taken, count)| *taken + 1 >= *count).is_some() {}
        self.trail.last_mut().map(|(taken, _)| *taken += 1).is_some()
    }
}

/// What a rule may ask that has an unknown for its answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Asked {
    Lane(Var, u32),
    Flag(NodeId, Flags),
    Fact(Fact, Var),
    Bits(BitsFact, Var),
    /// One less than the number of sign bits.
    SignBits(Var),
    Question(Question),
}

pub(super) struct Match<'a> {
    pub t: &'a Terms,
    pub rule: &'a Rule,
    pub typing: &'a Typing,
    forks: &'a mut Forks,
    pub answers: IndexMap<Asked, Term>,
    /// What this path takes for granted.
    pub premises: Vec<Term>,
    /// Why this path can't be followed to its end.
    pub stuck: Option<&'static str>,
    /// The pairs of inputs that were asked to be one register, and whether they are on this path.
    identical: IndexMap<[Var; 2], bool>,
    /// The value on this path of each term that had to be known.
    pinned: IndexMap<Term, Bits>,
    immediates: IndexMap<Var, i64>,
    predicates: IndexMap<Var, Predicate>,
    masks: IndexMap<Var, Vec<Option<u32>>>,
    accesses: IndexMap<NodeId, MemAccess>,
}

impl<'a> Match<'a> {
    pub fn new(t: &'a Terms, rule: &'a Rule, typing: &'a Typing, forks: &'a mut Forks) -> Self {
        let (answers, premises, immediates, predicates, masks, accesses) = Default::default();
        Match {
            t,
            rule,
            typing,
            forks,
            answers,
            premises,
            stuck: None,
            pinned: IndexMap::new(),
            identical: IndexMap::new(),
            immediates,
            predicates,
            masks,
            accesses,
        }
    }

    pub fn answer(&mut self, asked: Asked, width: u32) -> Term {
        let role = if matches!(asked, Asked::Lane(..)) { Role::Constant } else { Role::Fact };
        *self.answers.entry(asked).or_insert_with(|| self.t.unknown(role, width))
    }

    /// The nodes that have `var` for an argument, each with its types.
    fn users(&self, var: Var) -> Vec<(&'a Node, Types)> {
        self.rule
            .pattern
            .nodes
            .iter()
            .filter(|node| node.args.contains(&var))
            .map(|node| (node, self.types(node)))
            .collect()
    }

    fn types(&self, node: &Node) -> Types {
        let mut types = [Llt::UNTYPED; MAX_TYPES];
        for (var, slot) in node.operands() {
            if let Slot::Reg(index) = slot {
                types[usize::from(index)] = self.ty(var);
            }
        }
        types
    }

    /// The one variable that stands for all that are the same register as `var`.
    pub fn representative(&self, var: Var) -> Var {
        let same = self.identical.iter().filter(|(_, same)| **same);
        same.fold(var, |var, ([kept, merged], _)| if var == *merged { *kept } else { var })
    }

    fn form(&self, var: Var) -> &'a Form {
        &self.rule.pattern.variable(var).form
    }
}

impl Environment<Terms> for Match<'_> {
    fn machine(&self) -> &Machine {
        &self.typing.machine
    }

    fn ty(&self, var: Var) -> Llt {
        self.typing.ty(var)
    }

    fn bits(&mut self, var: Var, lane: u32) -> Option<Term> {
        let (t, ty) = (self.t, self.ty(var));
        match *self.form(var) {
            Form::Int(value) => {
                let fits = t.known_truth(&Number::Known(value).fits(t, ty.width()));
                fits?.then(|| t.constant(bits_of(ty.width(), value)))
            }
            Form::Float(value) => float_bits(value, ty.width()).map(|bits| t.constant(bits)),
            Form::Const => Some(self.answer(Asked::Lane(var, 0), ty.width())),
            Form::Lanes => Some(self.answer(Asked::Lane(var, lane.min(ty.lanes() - 1)), ty.width())),
            _ => None,
        }
    }

    fn immediate(&mut self, var: Var) -> Option<i64> {
        if let Some(&value) = self.immediates.get(&var) {
            return Some(value);
        }
        let users = self.users(var);
        let accepted =
            |value: &i64| users.iter().all(|(node, types)| node.opcode.accepts_immediate(types, *value));
        let (node, types) = users.first()?;
        let width = i64::from(types[0].width());
        let options: Vec<i64> = match (self.form(var), node.opcode) {
            (Form::Imm(Some(value)), _) => vec![*value],
            (_, Opcode::G_ASSERT_ALIGN) => (0..width.min(33)).map(|shift| 1 << shift).collect(),
            // The opcode table leaves it open.
            _ if accepted(&i64::MAX) => (0..=width).collect(),
            (_, Opcode::G_IS_FPCLASS) => (0..1 << 10).collect(),
            _ => (0..=types.iter().map(|ty| i64::from(ty.size())).fold(0, i64::max)).collect(),
        };
        let value = self.forks.pick(&options.into_iter().filter(accepted).collect::<Vec<_>>())?;
        Some(*self.immediates.entry(var).or_insert(value))
    }

    fn number(&mut self, var: Var) -> Option<Number<Terms>> {
        match (self.form(var), self.users(var).first()?) {
            (Form::Imm(None), (node, types)) if node.opcode.info().uses == [Slot::Int] => {
                Some(Number::Wide(self.answer(Asked::Lane(var, 0), types[0].width().min(64))))
            }
            _ => Some(Number::Known(self.immediate(var)?.into())),
        }
    }

    fn predicate(&mut self, var: Var) -> Option<Predicate> {
        if let Form::Predicate(Some(predicate)) = self.form(var) {
            return Some(*predicate);
        }
        if !self.predicates.contains_key(&var) {
            let predicate = match self.users(var).first()?.0.opcode {
                Opcode::G_FCMP => Predicate::Float(self.forks.pick(&FloatPredicate::ALL)?),
                _ => Predicate::Int(self.forks.pick(&IntPredicate::ALL)?),
            };
            self.predicates.insert(var, predicate);
        }
        self.predicates.get(&var).copied()
    }

    fn mask(&mut self, var: Var) -> Option<Vec<Option<u32>>> {
        let [result, source, _] = self.users(var).first()?.1;
        if let Form::Mask(Some(mask)) = self.form(var) {
            return Some(mask.clone());
        }
        if !self.masks.contains_key(&var) {
            self.masks.insert(var, self.forks.pick_mask(result.lanes(), source.lanes())?);
        }
        self.masks.get(&var).cloned()
    }

    fn mask_length(&mut self, var: Var) -> Option<u32> {
        Some(self.users(var).first()?.1[0].lanes())
    }

    fn operand(&mut self, _: Var) -> Option<Value> {
        self.stuck = Some("it calls a function of the target");
        None
    }

    fn has_flags(&mut self, node: NodeId, flags: Flags) -> Term {
        let (t, open) = (self.t, flags - self.rule.pattern.node(node).flags);
        t.all(open.iter().map(|flag| self.answer(Asked::Flag(node, flag), 1)))
    }

    fn access(&mut self, id: NodeId) -> Option<MemAccess> {
        if !self.accesses.contains_key(&id) {
            let node = self.rule.pattern.node(id);
            let ty = self.types(node)[0];
            let narrower = memory_widths(self.rule)
                .into_iter()
                .filter(|&width| width < ty.width() && !ty.has_pointers());
            let whole = matches!(node.opcode, Opcode::G_LOAD | Opcode::G_STORE).then_some(ty);
            let types: Vec<Llt> =
                whole.into_iter().chain(narrower.map(|width| ty.with_width(width))).collect();
            let aligns =
                if mentions(self.rule, &[Builtin::MemAlign]) { &[1, 2, 4, 8, 16, 32][..] } else { &[1] };
            let direction = if node.opcode == Opcode::G_STORE { MemFlags::STORE } else { MemFlags::LOAD };
            let mut access = MemAccess::new(direction, self.forks.pick(&types)?, self.forks.pick(aligns)?);
            // Only the root of a lowering can be volatile or atomic.
            if (self.rule.kind, id) == (RuleKind::Lowering, NodeId::ROOT)
                && mentions(self.rule, &[Builtin::IsSimple, Builtin::IsAtomic])
            {
                access.flags.set(MemFlags::VOLATILE, self.forks.pick(&[false, true])?);
                access.ordering = self.forks.pick(&[None, Some(AtomicOrdering::Monotonic)])?;
            }
            self.accesses.insert(id, access);
        }
        self.accesses.get(&id).copied()
    }

    fn fact(&mut self, fact: Fact, var: Var) -> Term {
        match fact {
            Fact::Identical(other) if other == var => self.t.truth(true),
            Fact::Identical(other) if [var, other].iter().all(|&var| *self.form(var) == Form::Any) => {
                let pair = [var, other].map(|var| self.representative(var));
                if pair[0] != pair[1] && self.ty(var) == self.ty(other) && !self.identical.contains_key(&pair)
                {
                    let same = self.forks.pick(&[true, false]) == Some(true);
                    self.identical.insert(pair, same);
                }
                self.t.truth(self.representative(var) == self.representative(other))
            }
            Fact::IsConst if self.form(var).is_constant() => self.t.truth(true),
            _ => self.answer(Asked::Fact(fact, var), 1),
        }
    }

    fn bits_fact(&mut self, fact: BitsFact, var: Var) -> Term {
        self.answer(
            Asked::Bits(fact, var),
            if fact == BitsFact::FpClasses { 10 } else { self.ty(var).width() },
        )
    }

    fn sign_bits(&mut self, var: Var) -> Number<Terms> {
        let (t, width) = (self.t, self.ty(var).width());
        let spare = self.answer(Asked::SignBits(var), width.ilog2() + 1);
        self.premises.push(t.below(&spare, width));
        Number::unsigned(t, &t.add(&spare, &t.like(&spare, 1)))
    }

    fn ask(&mut self, question: Question) -> Term {
        self.answer(Asked::Question(question), 1)
    }

    fn external(&mut self, _: Name, _: &[Value]) -> Option<Value> {
        self.stuck = Some("it calls a function of the target");
        None
    }

    /// Tries each value that could count bits or lanes, and then that it is none of them.
    fn pin(&mut self, bits: &Term) -> Option<Bits> {
        if let Some(value) = self.pinned.get(bits) {
            return Some(value.clone());
        }
        let (t, width) = (self.t, self.t.width(bits));
        let largest = self.typing.types.iter().map(|ty| ty.size()).fold(16, u32::max);
        let mut values: Vec<Option<Bits>> = (-1..=i64::from(largest))
            .take(1 << width.min(16))
            .map(|n| Some(Bits::from_i64(width, n)))
            .collect();
        let is = |value: &Bits| t.equal(bits, &t.constant(value.clone()));
        values.push(None);
        let value = self.forks.pick(&values)?;
        self.premises.push(value.as_ref().map_or_else(|| t.not(&t.any(values.iter().flatten().map(is))), is));
        if value.is_none() {
            self.stuck = Some("a type or an immediate depends on a constant that has too many values");
        }
        self.pinned.extend(value.clone().map(|value| (*bits, value)));
        value
    }

    fn decide(&mut self, value: &Term) -> Option<bool> {
        if let Some(truth) = self.pinned.get(value) {
            return Some(truth.bit(0));
        }
        let truth = self.forks.pick(&[true, false])?;
        self.pinned.insert(*value, Bits::from_bool(truth));
        self.premises.push(if truth { *value } else { self.t.not(value) });
        Some(truth)
    }
}
