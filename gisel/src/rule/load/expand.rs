//! Rewriting terms before they are checked: `for` instances and `Define`d functions.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use crate::diagnostic::{Source, Span};
use crate::mir::Name;
use crate::rule::{Fault, Term, TermKind};

/// The most instances of one rule.
const MAX_INSTANCES: usize = 1024;
/// The most terms that expanding or checking one instance may make.
const MAX_TERMS: usize = 20_000;
/// The most for a whole file. The other limits would let a page of text take minutes and gigabytes.
const MAX_FILE_TERMS: usize = 10_000_000;
/// The deepest that they may nest.
const MAX_DEPTH: usize = 96;

/// The terms made so far for one instance, and for its file.
#[derive(Default)]
pub(super) struct Budget {
    own: usize,
    file: Arc<AtomicUsize>,
}

impl Budget {
    /// Accounts for `term`, which is `depth` deep.
    pub(super) fn spend(&mut self, term: &Term, depth: usize) -> Result<(), Fault> {
        self.own += 1;
        if self.file.fetch_add(1, Relaxed) >= MAX_FILE_TERMS {
            return Err(term.fault(format!("this file expands to more than {MAX_FILE_TERMS} terms")));
        }
        if self.own > MAX_TERMS || depth > MAX_DEPTH {
            return Err(
                term.fault(format!("this rule expands to more than {MAX_TERMS} terms or {MAX_DEPTH} levels"))
            );
        }
        Ok(())
    }
}

/// A value for each name of a `for` or each parameter of a `Define`.
pub(in crate::rule) type Values<'a> = Vec<(Name, &'a Term)>;

/// Every combination of the values in a `for`.
pub(in crate::rule) fn instances(each: Option<&Term>) -> Result<Vec<Values<'_>>, Fault> {
    let mut all = vec![Vec::new()];
    let Some(each) = each else { return Ok(all) };
    let TermKind::Map(entries) = &each.kind else {
        return Err(each.fault("expected `{name: [value, ...]}`"));
    };
    for (key, values) in entries {
        let names = words(key.items())?;
        let TermKind::List(values) = &values.kind else {
            return Err(values.fault("expected a list of values"));
        };
        if !(1..=MAX_INSTANCES).contains(&(all.len() * values.len())) {
            return Err(key.fault(format!("a `for` must make from 1 to {MAX_INSTANCES} instances")));
        }
        let mut longer = Vec::new();
        for (earlier, value) in
            all.iter().flat_map(|earlier| values.iter().map(move |value| (earlier, value)))
        {
            let parts = if matches!(key.kind, TermKind::Tuple(_)) {
                value.items()
            } else {
                std::slice::from_ref(value)
            };
            if parts.len() != names.len() {
                return Err(value.fault(format!("expected {} values, one for each of `{key}`", names.len())));
            }
            longer.push(earlier.iter().copied().chain(names.iter().copied().zip(parts)).collect());
        }
        all = longer;
    }
    Ok(all)
}

fn words(terms: &[Term]) -> Result<Vec<Name>, Fault> {
    terms.iter().map(|term| term.word().ok_or_else(|| term.fault("expected a name"))).collect()
}

struct Definition {
    params: Vec<Name>,
    body: Term,
}

/// The `Define`d functions that a rule can call: the prelude's, and those before it in its file.
#[derive(Default)]
pub(in crate::rule) struct Definitions {
    functions: FxHashMap<Name, Definition>,
    /// The terms made so far for that file.
    spent: Arc<AtomicUsize>,
}

static PRELUDE: LazyLock<Definitions> = LazyLock::new(|| {
    let source = Source::new("prelude.ron", include_str!("../prelude.ron"));
    let mut prelude = Definitions::default();
    let file = Term::parse(&source, source.span_of(source.text()));
    let loaded =
        file.and_then(|file| file.items().iter().try_for_each(|record| prelude.define_with(record, None)));
    loaded.unwrap_or_else(|fault| panic!("{}", fault.in_source(&source)));
    prelude
});

/// The names of the prelude's functions.
pub fn prelude_names() -> impl Iterator<Item = &'static str> {
    PRELUDE.functions.keys().map(|name| name.as_str())
}

impl Definitions {
    /// A budget for one more piece of work on this file.
    pub(super) fn budget(&self) -> Budget {
        Budget { own: 0, file: Arc::clone(&self.spent) }
    }

    /// Whether the file has used up its terms, so that every later record would fail.
    pub(super) fn is_exhausted(&self) -> bool {
        self.spent.load(Relaxed) > MAX_FILE_TERMS
    }

    /// Takes in a `Define` record. It hides any earlier function of its name, so that a file keeps its
    /// meaning when the language gains one.
    pub(in crate::rule) fn define(&mut self, record: &Term) -> Result<(), Fault> {
        self.define_with(record, Some(&PRELUDE))
    }

    fn define_with(&mut self, record: &Term, outer: Option<&Definitions>) -> Result<(), Fault> {
        let [head, body] = record.exactly("Define(Name(parameter, ...), body)")?;
        let TermKind::Call(name, params) = &head.kind else {
            return Err(head.fault("expected `Name(parameter, ...)`"));
        };
        let body = self.expand(body, outer, &mut self.budget(), 0)?;
        self.functions.insert(*name, Definition { params: words(params)?, body });
        Ok(())
    }

    /// `term` with the `for` values put in, and then every defined function replaced by its body.
    pub(in crate::rule) fn instantiate(&self, term: &Term, values: &Values<'_>) -> Result<Term, Fault> {
        let substituted = substitute(term, values, None, &mut self.budget(), 0)?;
        self.expand(&substituted, Some(&PRELUDE), &mut self.budget(), 0)
    }

    fn expand(
        &self,
        term: &Term,
        outer: Option<&Definitions>,
        budget: &mut Budget,
        depth: usize,
    ) -> Result<Term, Fault> {
        let term = term.try_map(|child| self.expand(child, outer, budget, depth + 1))?;
        let TermKind::Call(name, args) = &term.kind else { return Ok(term) };
        let Some(Definition { params, body }) =
            self.functions.get(name).or_else(|| outer?.functions.get(name))
        else {
            return Ok(term);
        };
        if params.len() != args.len() {
            let params: Vec<_> = params.iter().map(|param| param.as_str()).collect();
            return Err(term.fault(format!("expected `{name}({})`", params.join(", "))));
        }
        substitute(body, &params.iter().copied().zip(args).collect(), Some(term.span), budget, depth)
    }
}

/// `term` with each of `values` in place of its name, as a word and as the head of a call. A function's
/// body may be in another file, so its terms take the span of the `call`.
fn substitute(
    term: &Term,
    values: &Values<'_>,
    call: Option<Span>,
    budget: &mut Budget,
    depth: usize,
) -> Result<Term, Fault> {
    let lookup = |name: Name| values.iter().find(|(key, _)| *key == name).map(|&(_, value)| value);
    if let Some(value) = term.word().and_then(lookup) {
        let copy = substitute(value, &Vec::new(), None, budget, depth)?;
        return Ok(if call.is_some() { copy } else { Term { span: term.span, ..copy } });
    }
    let mut copy = term.try_map(|child| substitute(child, values, call, budget, depth + 1))?;
    copy.span = call.unwrap_or(term.span);
    if let TermKind::Call(head, _) = &mut copy.kind {
        *head = lookup(*head).and_then(Term::word).unwrap_or(*head);
    }
    budget.spend(&copy, depth)?;
    Ok(copy)
}
