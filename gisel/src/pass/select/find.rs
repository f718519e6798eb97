//! Finding the best pattern that matches and whose instructions all have a form.

use super::Selector;
use super::apply::Application;
use super::choose::{Choice, Chooser};
use crate::mir::{Inst, Reg};
use crate::pass::Cause;
use crate::rule::compiled::{Leaf, Taker};
use crate::rule::selection::{Input, Recipe};
use crate::rule::{Action, Case, Linked, Match, Matcher, Patterns, Query, RuleId, Shelf, Subject, Value};

/// How deep matchers may call one another. A chain of carries is cut here.
const MAX_MATCHER_DEPTH: usize = 8;

/// The inputs and the choices of form of each pattern that has matched for the root.
pub(super) struct Matches {
    pub(super) inputs: Vec<Input>,
    pub(super) choices: Vec<Choice>,
    pub(super) computed: Vec<Value>,
}

/// One search, which takes the first case whose instructions all have a form.
struct Search<'s, 'a> {
    chooser: Chooser<'s>,
    matcher: &'s mut Matcher<'a>,
    matches: &'s mut Matches,
    subject: Subject,
    may_call: bool,
    taken: Option<(RuleId, usize, &'a Recipe)>,
}

impl Matches {
    pub(super) fn new() -> Matches {
        Matches { inputs: Vec::with_capacity(16), choices: Vec::with_capacity(16), computed: Vec::new() }
    }

    /// Keeps `inputs` and the forms for `recipe`, if it has them.
    #[inline(always)]
    fn admit(&mut self, chooser: &Chooser<'_>, may_call: bool, recipe: &Recipe, inputs: &[Input]) -> bool {
        let first_choice = self.choices.len();
        let is_possible =
            (may_call || !recipe.calls_matcher) && chooser.choose(recipe, inputs, &mut self.choices);
        if is_possible {
            for input in inputs {
                self.inputs.push(*input);
            }
        } else {
            self.choices.truncate(first_choice);
        }
        is_possible
    }

    /// The same for a case that the interpreter has `found`.
    #[inline(never)]
    fn admit_found<'a>(
        &mut self,
        chooser: &Chooser<'_>,
        may_call: bool,
        found: &mut Match<'_, '_>,
        case: &'a Case,
    ) -> Option<&'a Recipe> {
        let Action::Select(program) = &case.action else { return None };
        let inputs = program.inputs().iter().map(|(expr, sort)| match found.value(expr, *sort)? {
            value @ (Value::Bits(_) | Value::Mask(_)) if Input::of(&value).is_none() => {
                self.computed.push(value);
                Some(Input::Computed(self.computed.len() as u32 - 1))
            }
            value => Input::of(&value),
        });
        let inputs: smallvec::SmallVec<[Input; 6]> = inputs.collect::<Option<_>>()?;
        let recipe = program.recipe(chooser.set);
        self.admit(chooser, may_call, recipe, &inputs).then_some(recipe)
    }
}

impl Taker for Search<'_, '_> {
    fn take(&mut self, leaf: Leaf, case: usize, inputs: &[Input]) -> bool {
        if let Some(Some(linked)) = self.matcher.book().linked_patterns().get(leaf as usize)
            && let recipe = &linked.recipes(self.chooser.set)[case]
            && self.matches.admit(&self.chooser, self.may_call, recipe, inputs)
        {
            self.taken = Some((linked.id, case, recipe));
        }
        self.taken.is_some()
    }

    fn interpret(&mut self, query: &mut Query<'_>, leaf: Leaf) -> bool {
        let Some(&Some(Linked { leaf, .. })) = self.matcher.book().linked_patterns().get(leaf as usize)
        else {
            return false;
        };
        self.taken = self.matcher.attempt(leaf, query, self.subject, |found, case| {
            self.matches.admit_found(&self.chooser, self.may_call, found, case)
        });
        self.taken.is_some()
    }
}

impl Search<'_, '_> {
    #[inline(never)]
    fn interpret_all(&mut self, query: &mut Query<'_>, shelf: Shelf) -> bool {
        self.taken = self.matcher.find(shelf, query, self.subject, |found, case| {
            self.matches.admit_found(&self.chooser, self.may_call, found, case)
        });
        self.taken.is_some()
    }
}

impl<'a> Selector<'a> {
    /// The best pattern for `inst`.
    #[inline(always)]
    pub(super) fn find_for_root(&mut self, inst: Inst) -> Option<Application<'a>> {
        let patterns = self.matcher.book().root(self.f.opcode(inst)).patterns;
        self.find(Shelf::Patterns, patterns, (Subject::Inst(inst), inst), inst)
    }

    #[inline(always)]
    pub(super) fn find_for_matcher(&mut self, matcher: usize, value: Reg) -> Option<Application<'a>> {
        let (&name, _) = self.set.matchers.get_index(matcher)?;
        let patterns = self.matcher.book().matcher(name);
        self.find(Shelf::Matcher(name), patterns, (Subject::Value(value), value), self.f.def(value)?)
    }

    #[inline(always)]
    fn find<S>(
        &mut self,
        shelf: Shelf,
        patterns: Patterns<S>,
        (subject, start): (Subject, S),
        matched: Inst,
    ) -> Option<Application<'a>> {
        let (f, set, root, first_emitted) = (&*self.f, self.set, self.root, self.first_emitted);
        let chooser = Chooser { f, set, features: self.feature_bits, matched, root, first_emitted };
        let mut query = Query::new(f, self.analyses, self.setting);
        if let Some(observer) = &mut self.observer {
            observer.searching(shelf, subject, &mut query);
        }
        let Selector { matcher, matches, .. } = self;
        let (first_input, first_choice) = (matches.inputs.len(), matches.choices.len());
        let may_call = self.depth < MAX_MATCHER_DEPTH;
        let mut search = Search { chooser, matcher, matches, subject, may_call, taken: None };
        if patterns.has_interpreted() && search.interpret_all(&mut query, shelf) {
            self.unaudited.extend(search.taken.map(|(rule, ..)| rule));
        } else {
            patterns.code?(f, &mut query, &mut search, start);
        }
        let (rule, case, recipe) = search.taken?;
        if self.observer.is_some() {
            self.fired.push((Cause::Rule(rule, case), matched));
        }
        Some(Application { recipe, first_input, first_choice, matched })
    }

    /// Tells the observer of the patterns that have run since the last time.
    #[inline]
    pub(super) fn report(&mut self) {
        if let Some(observer) = &mut self.observer {
            self.fired.drain(..).for_each(|(cause, matched)| observer.rewrote(cause, matched, self.f));
        }
    }
}
