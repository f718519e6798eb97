//! Finding a cheap tree of instructions for a mask.
//!
//! Planning works backwards: it guesses the last instruction, and pulls the mask back through it to learn what
//! the operands must be. A short search finds the common shuffles. What it misses is taken apart by steps that
//! each leave something simpler, so every mask has a plan.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::guess::{Guess, Level, Steps};
use super::mask::{Byte, HALF, Mask, Source};
use super::step::Step;

/// How many guesses one shuffle may try before planning takes the first way that works.
const EFFORT: usize = 20_000;
/// The most parts for which several ways to take a mask apart are compared.
const MAX_COMPARED_PARTS: usize = 4;
/// The most plans that a thread remembers.
const MAX_REMEMBERED: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub cost: u32,
    pub node: Node,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Constant(Box<Mask>),
    /// A source, in a vector register.
    Source(u8),
    /// An instruction on registers of this many bytes. A lone operand stands for both.
    Step(Step, usize, Vec<Plan>),
}

impl Plan {
    fn step(step: Step, size: usize, operands: Vec<Plan>) -> Plan {
        let cost = step.cost(size) + operands.iter().map(|operand| operand.cost).sum::<u32>();
        Plan { cost, node: Node::Step(step, size, operands) }
    }

    fn keep_cheaper(self, best: &mut Option<Plan>) {
        if best.as_ref().is_none_or(|best| self.cost < best.cost) {
            *best = Some(self);
        }
    }
}

/// The plan for `mask`. A search is slow, and a program repeats a few shuffles.
pub(super) fn remembered(level: Level, sources: &[Source], mask: &Mask) -> Plan {
    type Request = (Level, Vec<Source>, Mask);
    thread_local! {
        static PLANS: RefCell<FxHashMap<Request, Plan>> = RefCell::default();
    }
    PLANS.with_borrow_mut(|plans| {
        if plans.len() == MAX_REMEMBERED {
            plans.clear();
        }
        let known = plans.entry((level, sources.to_vec(), *mask));
        known.or_insert_with(|| Planner::new(level, sources).plan(mask)).clone()
    })
}

/// The masks of a step's operands.
type Operands = smallvec::SmallVec<[Mask; 2]>;

pub(super) struct Planner<'a> {
    level: Level,
    sources: &'a [Source],
    known: FxHashMap<Mask, Plan>,
    effort: usize,
}

impl<'a> Planner<'a> {
    pub(super) fn new(level: Level, sources: &'a [Source]) -> Self {
        Planner { level, sources, known: FxHashMap::default(), effort: EFFORT }
    }

    pub(super) fn plan(&mut self, mask: &Mask) -> Plan {
        if let Some(plan) = self.at_hand(mask).or_else(|| self.known.get(mask).cloned()) {
            return plan;
        }
        let deepest = match mask.parts().into_iter().max() {
            Some(3..) => 0,
            _ if self.effort == 0 => 1,
            Some(1) if self.level < Level::Ssse3 => 3,
            _ => 2,
        };
        let found = (1..=deepest).find_map(|depth| self.search(mask, depth));
        let plan = found.unwrap_or_else(|| self.take_apart(mask));
        self.known.insert(*mask, plan.clone());
        plan
    }

    /// The plan for a constant, or for a source or its upper half as it is.
    pub(super) fn at_hand(&self, mask: &Mask) -> Option<Plan> {
        let Some((place, (number, index))) =
            mask.defined().find_map(|(place, byte)| Some((place, byte.origin()?)))
        else {
            let cost = if mask.parts() == [0, 0] { 1 } else { 2 };
            return Some(Plan { cost, node: Node::Constant(Box::new(*mask)) });
        };
        let (source, offset) =
            (&self.sources[usize::from(number)], if place < HALF { index & HALF } else { 0 });
        let is_there = |(place, byte): (usize, Byte)| match place + offset {
            32.. => false,
            index if byte == Byte::ZERO => source.zeros >> index & 1 != 0,
            index => byte == Byte::Of(number, source.canonical(index)),
        };
        mask.defined().all(is_there).then(|| {
            let whole =
                Plan { cost: if source.scalar.is_some() { 2 } else { 0 }, node: Node::Source(number) };
            if offset == 0 { whole } else { Plan::step(Step::UpperHalf, 2 * HALF, vec![whole]) }
        })
    }

    /// The masks for the operands of `step`, unless it can't give `mask` or would be no help.
    fn operands(&mut self, step: Step, mask: &Mask) -> Option<Operands> {
        self.effort = self.effort.saturating_sub(1);
        let [first, second] = step.pull_back(mask, self.sources)?;
        let part = |mask: &Mask| mask.0.iter().find_map(|byte| byte.part());
        let operands = match (first, second) {
            (only, Mask::UNDEFINED) | (Mask::UNDEFINED, only) => [only][..].into(),
            _ if step.may_repeat_operand()
                && part(&first) == part(&second)
                && let Some(both) =
                    first.merge(&second).filter(|both| both.parts().iter().all(|&n| n < 2)) =>
            {
                [both][..].into()
            }
            _ => Operands::from_buf([first, second]),
        };
        (!operands.contains(mask)).then_some(operands)
    }

    fn guess<'m>(&self, mask: &'m Mask) -> Guess<'m>
    where
        'a: 'm,
    {
        Guess { mask, level: self.level, sources: self.sources }
    }

    /// A plan that is at most `depth` instructions deep: the cheapest, unless that is more than two.
    fn search(&mut self, mask: &Mask, depth: usize) -> Option<Plan> {
        let mut best: Option<Plan> = None;
        for step in self.guess(mask).all() {
            // No plan of this depth costs less.
            if best.as_ref().is_some_and(|best| depth > 2 || best.cost as usize <= 2 * depth) {
                break;
            }
            if depth == 1 && !step.may_suffice(mask, self.sources) {
                self.effort = self.effort.saturating_sub(1);
                continue;
            }
            let Some(operands) = self.operands(step, mask) else { continue };
            let plan_operand = |operand| {
                self.at_hand(operand).or_else(|| (1..depth).find_map(|depth| self.search(operand, depth)))
            };
            if let Some(operands) = operands.iter().map(plan_operand).collect() {
                Plan::step(step, size_for(step, mask), operands).keep_cheaper(&mut best);
            }
        }
        best
    }

    fn take_apart(&mut self, mask: &Mask) -> Plan {
        let (guess, parts) = (self.guess(mask), weight(mask));
        let is_choosy = parts <= MAX_COMPARED_PARTS && guess.insert().is_none();
        let has_fewer_parts = |operand: &Mask| weight(operand) < parts;
        let is_shorter = |operand: &Mask| operand.defined().count() < mask.defined().count();
        let stays_in_halves = |operand: &Mask| mask.crossing() != 0 && operand.crossing() == 0;

        let mut ways = Vec::<(Step, &dyn Fn(&Mask) -> bool)>::new();
        if mask.size() > HALF {
            ways.extend([
                (Step::Concat, &(|_: &Mask| true) as _),
                (Step::Qwords(0xd8), &stays_in_halves as _),
            ]);
        } else {
            ways.extend(guess.insert().map(|step| (step, &is_shorter as _)));
        }
        let shortening = guess.extensions().chain(guess.sign_shifts());
        ways.extend(shortening.map(|step| (step, &is_shorter as _)));
        let joining: Steps = guess.packs().chain(guess.unpacks()).chain([Step::Shufps(0x88)]).collect();
        // Many parts are most often scalars, which a tree of unpacks joins best.
        let joining = joining.into_iter().filter(|step| is_choosy || matches!(step, Step::Unpack { .. }));
        ways.extend(joining.chain(guess.blend()).map(|step| (step, &has_fewer_parts as _)));
        ways.push((self.last_resort(mask), &|_| true));

        let mut best = None;
        for (step, is_progress) in ways {
            if best.is_some() && (!is_choosy || self.effort == 0) {
                break;
            }
            if let Some(operands) =
                self.operands(step, mask).filter(|operands| operands.iter().all(is_progress))
            {
                let operands = operands.iter().map(|operand| self.plan(operand)).collect();
                Plan::step(step, size_for(step, mask), operands).keep_cheaper(&mut best);
            }
        }
        best.expect("the last resort always applies")
    }

    /// A step that gives `mask` from operands that are further down this list.
    fn last_resort(&self, mask: &Mask) -> Step {
        let (guess, zeros) = (self.guess(mask), mask.places(|_, byte| byte == Byte::ZERO));
        if let Some(second) = guess.sides() {
            return Step::Or { second };
        } else if mask.signs() != 0 {
            return Step::Signs;
        } else if self.level >= Level::Ssse3 {
            return guess.bytes();
        } else if zeros != 0 {
            return Step::And { keep: !zeros };
        }
        // SSE2 moves nothing smaller than a word, so even and odd bytes go their own ways.
        let index = |place: usize| mask.0[place].origin().map(|(_, index)| index);
        let changes_side = mask.places(|place, _| index(place).is_some_and(|index| index % 2 != place % 2));
        let is_torn = mask.reads().any(|(place, own)| index(place ^ 1).is_some_and(|other| other != own ^ 1));
        let (all, odd) = (mask.places(|_, _| true), 0xaaaa);
        let mut classes = [changes_side, odd].into_iter().filter(|_| changes_side != 0 || is_torn);
        match classes.find(|&class| class & all != 0 && !class & all != 0) {
            Some(second) => Step::Or { second },
            None if changes_side & odd != 0 => Step::ShiftLeft { unit: 2, by: 1 },
            None if changes_side != 0 => Step::ShiftRight { unit: 2, by: 1 },
            None => guess.words().unwrap_or(Step::Shufps(0x88)),
        }
    }
}

fn weight(mask: &Mask) -> usize {
    mask.parts().iter().sum()
}

/// The size of the registers on which `step` works to give `mask`.
fn size_for(step: Step, mask: &Mask) -> usize {
    if matches!(step, Step::Halves(_) | Step::Qwords(_) | Step::AnyDwords(_)) {
        2 * HALF
    } else {
        mask.size()
    }
}
