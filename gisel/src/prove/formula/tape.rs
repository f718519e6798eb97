//! Evaluates terms for given values of the unknowns.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Op, Term, Terms};
use crate::mir::Bits;
use crate::semantics::{Concrete, Domain};

/// A value for each unknown, by its index. One that is missing is zero.
#[derive(Clone, Debug, Default)]
pub(in crate::prove) struct Model(Vec<Option<Bits>>);

impl Model {
    /// The model that gives each of `unknowns` one of `values`.
    pub fn of(t: &Terms, unknowns: &[Term], values: Vec<Bits>) -> Model {
        let mut model = Model::default();
        unknowns.iter().zip(values).for_each(|(&unknown, value)| model.set(t, unknown, value));
        model
    }

    pub fn set(&mut self, t: &Terms, unknown: Term, value: Bits) {
        let Some((index, _)) = t.as_unknown(unknown) else { return };
        if self.0.len() <= index {
            self.0.resize(index + 1, None);
        }
        self.0[index] = Some(value);
    }

    fn at(&self, index: usize, width: u32) -> Bits {
        self.0.get(index).cloned().flatten().unwrap_or_else(|| Bits::zero(width))
    }

    /// The value of any term.
    pub fn value(&self, t: &Terms, term: Term) -> Bits {
        match t.as_unknown(term) {
            Some((index, _)) => self.at(index, t.width(&term)),
            None => Tape::new(t, &[term]).run(self).remove(0),
        }
    }

    /// This model with each assignment to `unknowns` in turn, if they have no more than `limit` bits.
    pub fn each<'a>(
        &'a self,
        t: &'a Terms,
        unknowns: &'a [Term],
        limit: u32,
    ) -> Option<impl Iterator<Item = Model> + 'a> {
        let bits: u32 = unknowns.iter().map(|unknown| t.width(unknown)).sum();
        let model = move |mut number: u64| {
            let mut model = self.clone();
            for &unknown in unknowns {
                model.set(t, unknown, Bits::new(t.width(&unknown), number));
                number >>= t.width(&unknown);
            }
            model
        };
        (bits <= limit).then(|| (0..1 << bits).map(model))
    }
}

/// Some terms, laid out to be evaluated many times.
pub(in crate::prove) struct Tape {
    steps: Vec<(Op, SmallVec<[u32; 3]>, u32)>,
    roots: Vec<u32>,
}

impl Tape {
    pub fn new(t: &Terms, roots: &[Term]) -> Tape {
        let order = t.beneath(roots);
        let slots: FxHashMap<Term, u32> = order.iter().copied().zip(0..).collect();
        let nodes = order.iter().map(|&term| t.node(term));
        Tape {
            steps: nodes
                .map(|node| (node.op, node.args.iter().map(|arg| slots[arg]).collect(), node.width))
                .collect(),
            roots: roots.iter().map(|root| slots[root]).collect(),
        }
    }

    /// The value of each root.
    pub fn run(&self, model: &Model) -> Vec<Bits> {
        let mut values: Vec<Bits> = Vec::with_capacity(self.steps.len());
        for (op, slots, width) in &self.steps {
            let arg = |index: usize| &values[slots[index.min(slots.len() - 1)] as usize];
            let value = match op {
                Op::Unknown(index) => Some(model.at(*index as usize, *width)),
                Op::Constant(bits) => Some(bits.clone()),
                _ => op.apply(&Concrete, &[arg(0), arg(1), arg(2)][..slots.len()], *width),
            };
            values.push(value.expect("only an unknown has no value"));
        }
        self.roots.iter().map(|&root| values[root as usize].clone()).collect()
    }

    /// Whether the first root is true.
    pub fn holds(&self, model: &Model) -> bool {
        self.run(model)[0].bit(0)
    }
}
