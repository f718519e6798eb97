//! The built-in rules run as generated Rust, and all others in the interpreter. The two must never differ.

use gisel::mir::{Function, ModuleInfo};
use gisel::pass::{Observer, Pass, Pipeline};
use gisel::rule::{Matcher, Query, RuleBook, RuleKind, Shelf, Subject};
use gisel::text::{print_body, print_inst};
use gisel_target_x86::X86;

/// One book of rules, run both ways.
pub struct Engines {
    compiled: Pipeline<'static>,
    /// The combines stay compiled here. A filter may ask for fewer facts than the interpreter, which changes the
    /// order of the combiner's visits, so combines are compared search by search instead.
    interpreted_patterns: Pipeline<'static>,
    interpreted_combines: RuleBook,
}

impl Engines {
    /// `book` in a pipeline of `passes`.
    pub fn new(book: RuleBook, passes: &[&'static dyn Pass]) -> Engines {
        let pipeline = |book| Pipeline::with_rules(&X86, book).passes(passes.iter().copied());
        Engines {
            interpreted_patterns: pipeline(book.interpreting(&[RuleKind::Pattern])),
            interpreted_combines: book.interpreting(&[RuleKind::Combine]),
            compiled: pipeline(book),
        }
    }

    /// Takes `f` through both, and gives the number of searches at which some combine applied.
    ///
    /// # Errors
    /// The first difference.
    pub fn compare(&self, f: &Function, module: &ModuleInfo) -> Result<usize, String> {
        let outcome = |pipeline: &Pipeline<'_>| {
            let mut f = f.clone();
            pipeline.run(&mut f, module).map_or_else(|failure| failure.to_string(), |()| print_body(&f))
        };
        let (compiled, interpreted) = (outcome(&self.compiled), outcome(&self.interpreted_patterns));
        if compiled != interpreted {
            return Err(format!("compiled patterns give\n{compiled}\nand interpreted ones\n{interpreted}"));
        }
        let matchers = [self.compiled.book(), &self.interpreted_combines].map(Matcher::new);
        let mut searches = Searches { matchers, fruitful: 0, difference: None };
        // The searches before a failure count too.
        let _ = self.compiled.run_observed(&mut f.clone(), module, &mut searches);
        searches.difference.map_or(Ok(searches.fruitful), Err)
    }
}

/// Repeats each of the combiner's searches in both engines, to the last case that holds.
struct Searches<'a> {
    matchers: [Matcher<'a>; 2],
    fruitful: usize,
    difference: Option<String>,
}

impl Observer for Searches<'_> {
    fn searching(&mut self, shelf: Shelf, subject: Subject, query: &mut Query<'_>) {
        let (Shelf::Combines, Subject::Inst(inst)) = (shelf, subject) else { return };
        let [compiled, interpreted] = self.matchers.each_mut().map(|matcher| {
            let mut offered = Vec::new();
            matcher.find(shelf, query, subject, |found, _| {
                offered.push(found.rule.title());
                None::<()>
            });
            offered
        });
        self.fruitful += usize::from(!interpreted.is_empty());
        if compiled != interpreted && self.difference.is_none() {
            let place = print_inst(query.f, inst);
            self.difference =
                Some(format!("at {place}, the code finds {compiled:?} and the interpreter {interpreted:?}"));
        }
    }
}
