//! Finds the combinations of types at which a pattern is well typed.

use fastrand::Rng;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::mir::{Arity, Llt, MAX_TYPES, Slot, Types};
use crate::rule::{Form, Pattern, Var};

/// The most partial typings that a search visits before it turns to sampling.
const BUDGET: usize = 60_000;

/// A type for each of `classes`, from its options: in every way, or in a sample of them if there are too many.
pub(super) fn combinations(pattern: &Pattern, classes: &[(Var, Vec<Llt>)]) -> IndexSet<Vec<Llt>> {
    let mut search = Search {
        pattern,
        classes,
        types: vec![Llt::UNTYPED; pattern.variables.len()],
        fits: FxHashMap::default(),
        found: IndexSet::new(),
        budget: BUDGET,
    };
    search.extend(0, None);
    if search.budget == 0 {
        search.found.clear();
        search.budget = BUDGET;
        let mut rng = Rng::with_seed(0);
        while search.extend(0, Some(&mut rng)) {}
    }
    search.found
}

struct Search<'a> {
    pattern: &'a Pattern,
    /// The first variable of each class, and the types to try for it.
    classes: &'a [(Var, Vec<Llt>)],
    /// By the first variable of a class; untyped until it is chosen.
    types: Vec<Llt>,
    /// What [`Self::can_fit`] has found, by node and the types that were chosen.
    fits: FxHashMap<(usize, Types), bool>,
    found: IndexSet<Vec<Llt>>,
    budget: usize,
}

impl Search<'_> {
    fn ty(&self, var: Var) -> Llt {
        self.types[usize::from(self.pattern.variable(var).class.0)]
    }

    /// Whether the types still to choose can make a node well typed. Asking before they are chosen keeps dead
    /// ends from using up the budget.
    fn can_fit(&mut self, index: usize) -> bool {
        let (pattern, classes) = (self.pattern, self.classes);
        let (node, mut types, mut open) = (&pattern.nodes[index], [Llt::UNTYPED; MAX_TYPES], None);
        for (var, slot) in node.operands() {
            let Slot::Reg(place) = slot else { continue };
            types[usize::from(place)] = self.ty(var);
            open = open.or((self.ty(var) == Llt::UNTYPED).then_some(pattern.variable(var).class));
        }
        let Some((class, options)) = classes.iter().find(|(class, _)| Some(*class) == open) else {
            let repeated =
                if node.opcode.info().arity == Arity::RepeatDefs { &node.results } else { &node.args };
            return node.opcode.verify_types(&types, repeated.len()).is_ok();
        };
        if let Some(&fits) = self.fits.get(&(index, types)) {
            return fits;
        }
        let fits = options.iter().any(|&option| {
            self.types[usize::from(class.0)] = option;
            self.can_fit(index)
        });
        self.types[usize::from(class.0)] = Llt::UNTYPED;
        *self.fits.entry((index, types)).or_insert(fits)
    }

    /// Whether nothing rules out the types chosen so far.
    fn is_consistent(&mut self) -> bool {
        let splat_fits = |var: Var| match self.pattern.variable(var).form {
            Form::Splat(scalar) if self.ty(var) != Llt::UNTYPED => {
                self.ty(var).is_vector() && [Llt::UNTYPED, self.ty(var).element()].contains(&self.ty(scalar))
            }
            _ => true,
        };
        self.pattern.vars().all(splat_fits) && (0..self.pattern.nodes.len()).all(|node| self.can_fit(node))
    }

    /// Types the classes from `depth` on: in every way, or with `rng` in one.
    fn extend(&mut self, depth: usize, mut rng: Option<&mut Rng>) -> bool {
        let Some((var, mut options)) = self.classes.get(depth).cloned() else {
            self.found.insert(self.classes.iter().map(|(var, _)| self.types[usize::from(var.0)]).collect());
            return true;
        };
        if let Some(rng) = &mut rng {
            rng.shuffle(&mut options);
            if rng.bool() {
                options.sort_by_key(|option| self.types.iter().all(|ty| ty.width() != option.width()));
            }
        }
        let mut done = false;
        for option in options {
            if done || self.budget == 0 {
                break;
            }
            self.budget -= 1;
            self.types[usize::from(var.0)] = option;
            done = self.is_consistent() && self.extend(depth + 1, rng.as_deref_mut()) && rng.is_some();
        }
        self.types[usize::from(var.0)] = Llt::UNTYPED;
        done
    }
}
