//! A target, its rules and a list of passes, ready to run on any number of functions at once.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::banks::SelectBanks;
use super::combine::Combine;
use super::legalization::Legalize;
use super::select::{Binding, Refusal, Select};
use super::{Context, Failure, Observer, Pass, Target};
use crate::analysis::Analyses;
use crate::legality::{Legality, Table};
use crate::mir::{Attributes, Features, Function, ModuleInfo, Properties};
use crate::rule::{Editor, Hardware, RuleBook, Setting, SizeGoal};

/// The passes that come with the framework, in the order of the default pipeline.
static STANDARD: [&dyn Pass; 5] = [&Combine, &Legalize, &Combine, &SelectBanks, &Select];

/// The built-in pass called `name`.
pub fn standard_pass(name: &str) -> Option<&'static dyn Pass> {
    STANDARD.iter().copied().find(|pass| pass.name() == name)
}

/// The passes of the default pipeline, in order.
pub fn standard_pass_names() -> impl Iterator<Item = &'static str> {
    STANDARD.iter().map(|pass| pass.name())
}

/// What the functions with one set of attributes share.
struct Subtarget {
    features: Features,
    legality: Option<Legality>,
    size: SizeGoal,
    binding: OnceLock<Binding>,
}

/// By the address of the attributes, which each entry keeps alive.
type ByAttributes = FxHashMap<usize, (Arc<Attributes>, Arc<Subtarget>)>;

/// Passes, with the target and the rules that they use. It is `Sync`: run it on functions in parallel.
///
/// ```
/// use gisel::diagnostic::Source;
/// use gisel::mir::{Machine, ModuleInfo};
/// use gisel::pass::{Generic, Pipeline};
/// use gisel::rule::RuleSet;
/// use gisel::text;
///
/// let mut rules = RuleSet::default();
/// rules.load(&Source::new("mine.ron", r#"[Rule(name: "x_minus_x", match: G_SUB(x, x), apply: 0)]"#), None).unwrap();
/// let target = Generic::new(Machine::default(), rules);
/// let mut f = text::parse_function("%0:_(s32) = COPY $edi\n%1:_(s32) = G_SUB %0, %0\n$eax = COPY %1")?;
/// Pipeline::new(&target).run(&mut f, &ModuleInfo::default())?;
/// assert!(text::print_body(&f).contains("%1:_(s32) = G_CONSTANT i32 0"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Pipeline<'a> {
    target: &'a dyn Target,
    book: RuleBook,
    legality: Option<Table>,
    /// Each with whether it is one of [`STANDARD`].
    passes: Vec<(&'a dyn Pass, bool)>,
    selects: bool,
    subtargets: Mutex<ByAttributes>,
    by_features: Mutex<FxHashMap<(Features, SizeGoal), Arc<Subtarget>>>,
    no_attributes: Arc<Attributes>,
}

impl<'a> Pipeline<'a> {
    /// The default passes with the target's own rules. A target without instructions only combines.
    pub fn new(target: &'a dyn Target) -> Pipeline<'a> {
        Pipeline::with_rules(target, RuleBook::new([target.rules()]))
    }

    /// The default passes with `book` in place of the target's rules.
    pub fn with_rules(target: &'a dyn Target, book: RuleBook) -> Pipeline<'a> {
        let passes = &STANDARD[..if target.instructions().is_some() { STANDARD.len() } else { 1 }];
        let (subtargets, by_features, no_attributes) = Default::default();
        Pipeline {
            target,
            book,
            legality: target.legality().cloned(),
            passes: Vec::new(),
            selects: false,
            subtargets,
            by_features,
            no_attributes,
        }
        .passes(passes.iter().copied())
    }

    /// The same with other passes.
    #[must_use]
    pub fn passes(self, passes: impl IntoIterator<Item = &'a dyn Pass>) -> Pipeline<'a> {
        let is_standard = |pass: &dyn Pass| {
            STANDARD
                .iter()
                .any(|&standard| std::ptr::addr_eq(standard, pass) && standard.name() == pass.name())
        };
        let passes: Vec<_> = passes.into_iter().map(|pass| (pass, is_standard(pass))).collect();
        Pipeline { selects: passes.iter().any(|(pass, _)| pass.name() == Select.name()), passes, ..self }
    }

    /// The same with `table` in place of the target's legality table.
    #[must_use]
    pub fn legality(self, table: Table) -> Pipeline<'a> {
        let (subtargets, by_features) = Default::default();
        Pipeline { legality: Some(table), subtargets, by_features, ..self }
    }

    /// Its rules.
    pub fn book(&self) -> &RuleBook {
        &self.book
    }

    /// Its legality table.
    pub fn table(&self) -> Option<&Table> {
        self.legality.as_ref()
    }

    /// Runs the passes on `f`, which belongs to `module` and has been verified.
    ///
    /// # Errors
    /// The first pass that fails. `f` may then be half rewritten.
    pub fn run(&self, f: &mut Function, module: &ModuleInfo) -> Result<(), Failure> {
        self.drive(vec![(f, None)], module).remove(0)
    }

    /// The same, telling `observer` what happens.
    ///
    /// # Errors
    /// As for [`Self::run`], or the observer's.
    pub fn run_observed(
        &self,
        f: &mut Function,
        module: &ModuleInfo,
        observer: &mut dyn Observer,
    ) -> Result<(), Failure> {
        self.drive(vec![(f, Some(observer))], module).remove(0)
    }

    /// Runs the passes on each function of `batch`, telling its observer if it has one, and returns their outcomes in
    /// order. Each ends as it would have alone.
    ///
    /// Every function goes through one pass before any goes through the next, so the pass's code and tables stay in
    /// the processor's caches. A few thousand instructions in all is the fastest size.
    ///
    /// ```
    /// use gisel::mir::{Machine, ModuleInfo};
    /// use gisel::pass::{Generic, Pipeline};
    /// use gisel::{rule::RuleSet, text};
    ///
    /// let target = Generic::new(Machine::default(), RuleSet::default());
    /// let mut functions = vec![text::parse_function("%0:_(s32) = G_CONSTANT i32 1")?; 3];
    /// let batch = functions.iter_mut().map(|f| (f, None));
    /// for outcome in Pipeline::new(&target).run_batch(batch, &ModuleInfo::default()) {
    ///     outcome?;
    /// }
    /// assert!(functions.iter().all(|f| f.insts().count() == 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_batch<'f>(
        &self,
        batch: impl IntoIterator<Item = (&'f mut Function, Option<&'f mut dyn Observer>)>,
        module: &ModuleInfo,
    ) -> Vec<Result<(), Failure>> {
        self.drive(batch.into_iter().collect(), module)
    }

    fn drive(
        &self,
        batch: Vec<(&mut Function, Option<&mut dyn Observer>)>,
        module: &ModuleInfo,
    ) -> Vec<Result<(), Failure>> {
        let attributes = |f: &Function| {
            module.function(&f.header.name).map_or(&self.no_attributes, |global| &global.attributes)
        };
        let subtargets: Vec<_> = batch.iter().map(|(f, _)| self.subtarget(attributes(f))).collect();
        let (mut outcomes, mut runs) = (vec![Ok(()); batch.len()], Vec::with_capacity(batch.len()));
        for (index, ((f, observer), subtarget)) in batch.into_iter().zip(&subtargets).enumerate() {
            if f.entry().is_none() || f.header.properties.contains(Properties::FAILED_ISEL) {
                continue;
            }
            match self.selects.then(|| self.target.obstacle(module, f)).flatten() {
                Some(need) => outcomes[index] = Err(Refusal::new(format!("it needs {need}")).into_failure(f)),
                None => runs.push((index, self.start(f, module, subtarget, observer.map(|own| own as _)))),
            }
        }
        for &(pass, is_standard) in &self.passes {
            runs.retain_mut(|(index, run)| {
                outcomes[*index] = run.step(pass, is_standard);
                outcomes[*index].is_ok()
            });
        }
        outcomes
    }

    fn start<'r>(
        &'r self,
        f: &'r mut Function,
        module: &'r ModuleInfo,
        subtarget: &'r Subtarget,
        observer: Option<&'r mut dyn Observer>,
    ) -> Run<'r> {
        if !self.passes.is_empty() {
            super::mend::translation(f, module);
        }
        let setting = Setting {
            machine: self.target.machine(),
            hardware: subtarget.legality.as_ref().map_or(Hardware::Unknown, Hardware::Table),
            features: &subtarget.features,
            module,
            size: subtarget.size,
            legalized: f.header.properties.contains(Properties::LEGALIZED),
            externs: self.target.externs(),
        };
        let (observer, bystander) = match observer {
            Some(observer) if !observer.is_detailed() => (None, Some(observer)),
            observer => (observer, None),
        };
        let mut cx = Context::new(Editor::new(f, setting), &self.book, Some(self.target), observer);
        cx.binding = Some(&subtarget.binding);
        Run { cx, bystander }
    }

    fn subtarget(&self, attributes: &Arc<Attributes>) -> Arc<Subtarget> {
        let mut known = self.subtargets.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, subtarget) = known.entry(Arc::as_ptr(attributes) as usize).or_insert_with(|| {
            let goals = [("minsize", SizeGoal::Smallest), ("optsize", SizeGoal::Small)];
            let size = goals
                .into_iter()
                .find(|(name, _)| attributes.contains_key(*name))
                .map_or(SizeGoal::Speed, |(_, goal)| goal);
            let mut shared = self.by_features.lock().unwrap_or_else(PoisonError::into_inner);
            let subtarget =
                shared.entry((self.target.features(attributes), size)).or_insert_with_key(|(features, _)| {
                    let legality = self.legality.as_ref().map(|table| table.for_features(features));
                    Arc::new(Subtarget {
                        features: features.clone(),
                        legality,
                        size,
                        binding: OnceLock::new(),
                    })
                });
            (Arc::clone(attributes), Arc::clone(subtarget))
        });
        Arc::clone(subtarget)
    }
}

/// One function on its way through the passes.
struct Run<'r> {
    cx: Context<'r>,
    /// An observer that hears only when each pass starts and finishes.
    bystander: Option<&'r mut dyn Observer>,
}

impl Run<'_> {
    fn step(&mut self, pass: &dyn Pass, is_standard: bool) -> Result<(), Failure> {
        let Run { cx, bystander } = self;
        if let Some(observer) = cx.observer.as_mut().or(bystander.as_mut()) {
            observer.pass_started(pass.name(), cx.editor.b.f);
        }
        pass.run(cx)?;
        // Only our own passes say what they change.
        if !is_standard {
            (cx.uncombined, cx.editor.analyses) = (None, Analyses::new(cx.editor.setting.machine));
        }
        cx.editor.b.f.drop_dangling_debug_uses();
        match cx.observer.as_mut().or(bystander.as_mut()) {
            Some(observer) => observer.pass_finished(pass.name(), cx.editor.b.f).map_err(Failure::Check),
            None => Ok(()),
        }
    }
}
