//! The evaluator of rule expressions. It is generic over the value domain, so the prover reasons about
//! the very code that runs when a rule fires.
//!
//! An expression may have no value, such as a lane past the end of a mask. Its rule then doesn't fire.

mod arithmetic;
mod environment;
mod float;
mod logic;
mod number;
mod shapes;

pub use environment::{BitsFact, Environment, Fact, Question};
pub use float::float_bits;
pub use number::{Number, bits_of};

use super::{Condition, Expr, Form, NodeId, Pattern, Sort, Value, Var};
use crate::mir::{MemAccess, Name};
use crate::semantics::Domain;

/// Evaluates the expressions of one rule in one match.
pub struct Evaluator<'a, D: Domain, E> {
    /// The value domain.
    pub d: &'a D,
    /// The match.
    pub env: &'a mut E,
    /// What was matched.
    pub pattern: &'a Pattern,
    /// The lane that `Lanes` constants are read in.
    pub lane: u32,
}

impl<'a, D: Domain, E: Environment<D>> Evaluator<'a, D, E> {
    /// An evaluator at lane 0.
    #[inline]
    pub fn new(d: &'a D, env: &'a mut E, pattern: &'a Pattern) -> Self {
        Evaluator { d, env, pattern, lane: 0 }
    }

    /// The lanes of the `Lanes` constants. Those that are vectors must agree.
    pub fn lane_count(&self) -> Option<u32> {
        let vars = self.pattern.vars().filter(|&var| self.pattern.variable(var).form == Form::Lanes);
        let mut counts = vars.map(|var| self.env.ty(var).lanes()).filter(|&count| count > 1);
        let first = counts.next().unwrap_or(1);
        counts.all(|count| count == first).then_some(first)
    }

    /// Whether `condition` holds, in every lane if it reads lanes.
    #[inline]
    pub fn holds(&mut self, condition: &Condition) -> Option<D::Bool> {
        if !condition.per_lane {
            return self.boolean(&condition.expr);
        }
        let mut all = Some(self.d.truth(true));
        for lane in 0..self.lane_count()? {
            self.lane = lane;
            all = all.and_then(|all| self.short_circuit(false, all, |this| this.boolean(&condition.expr)));
        }
        self.lane = 0;
        all
    }

    /// Whether all of `conditions` hold.
    pub fn all_hold(&mut self, conditions: &[Condition]) -> Option<D::Bool> {
        let start = self.d.truth(true);
        conditions
            .iter()
            .try_fold(start, |all, condition| self.short_circuit(false, all, |e| e.holds(condition)))
    }

    /// `first or second` if `decisive` is true, else `first and second`. Where `first` settles the answer,
    /// `second` need not have a value.
    #[inline]
    fn short_circuit(
        &mut self,
        decisive: bool,
        first: D::Bool,
        second: impl FnOnce(&mut Self) -> Option<D::Bool>,
    ) -> Option<D::Bool> {
        match self.d.known_truth(&first) {
            Some(known) if known == decisive => Some(first),
            Some(_) => second(self),
            None => match second(self) {
                Some(second) if decisive => Some(self.d.or(&first, &second)),
                Some(second) => Some(self.d.and(&first, &second)),
                None => (self.env.decide(&first)? == decisive).then(|| self.d.truth(decisive)),
            },
        }
    }

    /// An `If` whose alternatives the domain can `merge`.
    #[inline]
    fn choose<T>(
        &mut self,
        [condition, then, otherwise]: &[Expr; 3],
        evaluate: fn(&mut Self, &Expr) -> Option<T>,
        merge: impl FnOnce(&D, &D::Bool, &T, &T) -> Option<T>,
    ) -> Option<T> {
        let condition = self.boolean(condition)?;
        if let Some(known) = self.d.known_truth(&condition) {
            return evaluate(self, if known { then } else { otherwise });
        }
        let (then, otherwise) = (evaluate(self, then), evaluate(self, otherwise));
        if let Some(merged) =
            then.as_ref().zip(otherwise.as_ref()).and_then(|(a, b)| merge(self.d, &condition, a, b))
        {
            return Some(merged);
        }
        if self.env.decide(&condition)? { then } else { otherwise }
    }

    /// The alternative that an `If` takes, where the domain can't merge them.
    #[inline]
    fn branch<'e>(&mut self, [condition, then, otherwise]: &'e [Expr; 3]) -> Option<&'e Expr> {
        Some(if self.known_truth(condition)? { then } else { otherwise })
    }

    /// A boolean that has to be known.
    #[inline]
    pub fn known_truth(&mut self, expr: &Expr) -> Option<bool> {
        let value = self.boolean(expr)?;
        self.d.known_truth(&value).or_else(|| self.env.decide(&value))
    }

    /// A number that has to be known, and to fit a `T`.
    #[inline]
    pub fn known_number<T: TryFrom<i128>>(&mut self, expr: &Expr) -> Option<T> {
        let value = match self.number(expr)? {
            Number::Known(value) => value,
            Number::Wide(bits) => self.env.pin(&bits)?.to_i64()?.into(),
        };
        value.try_into().ok()
    }

    /// The known value of an expression of any `sort`.
    pub fn value(&mut self, expr: &Expr, sort: Sort) -> Option<Value> {
        Some(match (sort, expr) {
            (_, Expr::If(parts)) => return self.branch(parts).and_then(|taken| self.value(taken, sort)),
            (_, Expr::Extern(name, args)) => self.external(*name, args)?,
            (Sort::Bool, _) => Value::Bool(self.known_truth(expr)?),
            (Sort::Number, _) => Value::Number(self.known_number(expr)?),
            (Sort::Bits, _) => {
                let bits = self.bits(expr)?;
                Value::Bits(self.d.known_bits(&bits).or_else(|| self.env.pin(&bits))?)
            }
            (Sort::Type, _) => Value::Type(self.ty(expr)?),
            (Sort::Predicate, _) => Value::Predicate(self.predicate(expr)?),
            (Sort::Mask, _) => Value::Mask(self.mask(expr)?),
            (_, Expr::Text(text)) => Value::Text(*text),
            _ => self.env.operand(var_of(expr)?)?,
        })
    }

    fn external(&mut self, name: Name, args: &[(Expr, Sort)]) -> Option<Value> {
        let args = args.iter().map(|(arg, sort)| self.value(arg, *sort));
        let args: smallvec::SmallVec<[Value; 3]> = args.collect::<Option<_>>()?;
        self.env.external(name, &args)
    }

    /// The memory operand of the instruction that `expr` names.
    fn access(&mut self, expr: &Expr) -> Option<MemAccess> {
        self.env.access(node_of(self.pattern, var_of(expr)?)?)
    }
}

/// The variable that `expr` is.
#[inline]
fn var_of(expr: &Expr) -> Option<Var> {
    if let Expr::Var(var) = *expr { Some(var) } else { None }
}

/// The matched instruction that `var` names.
pub(super) fn node_of(pattern: &Pattern, var: Var) -> Option<NodeId> {
    if let Form::Result(node, _) | Form::Instruction(node) = pattern.variable(var).form {
        Some(node)
    } else {
        None
    }
}
