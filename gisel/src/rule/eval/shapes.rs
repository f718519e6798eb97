//! Expressions that give a type, a predicate or a mask. These are always known, in every domain.

use super::{Environment, Evaluator};
use crate::mir::{FloatPredicate, IntPredicate, Llt, Outcomes, Predicate};
use crate::rule::{Builtin, Expr, Value};
use crate::semantics::Domain;

impl<D: Domain, E: Environment<D>> Evaluator<'_, D, E> {
    /// The value of an expression of sort type.
    #[inline]
    pub fn ty(&mut self, expr: &Expr) -> Option<Llt> {
        if let Expr::Var(var) = *expr { Some(self.env.ty(var)) } else { self.other_type(expr) }
    }

    #[inline(never)]
    fn other_type(&mut self, expr: &Expr) -> Option<Llt> {
        match expr {
            Expr::Type(ty) => Some(*ty),
            Expr::Call(function, args) => self.type_call(*function, args),
            Expr::If(parts) => self.branch(parts).and_then(|taken| self.ty(taken)),
            Expr::Extern(name, args) => match self.external(*name, args)? {
                Value::Type(ty) => Some(ty),
                _ => None,
            },
            _ => None,
        }
    }

    fn type_call(&mut self, function: Builtin, args: &[Expr]) -> Option<Llt> {
        use Builtin as B;
        Some(match (function, args) {
            (B::Element, [ty]) => self.ty(ty)?.element(),
            (B::Scalar, [width]) => Llt::scalar(self.up_to(width, 2 * Llt::MAX_WIDTH)?),
            (B::WithWidth, [ty, width]) => self.ty(ty)?.with_width(self.up_to(width, 2 * Llt::MAX_WIDTH)?),
            (B::WithLanes, [ty, lanes]) => self.ty(ty)?.with_lanes(self.up_to(lanes, Llt::MAX_LANES)?),
            (B::WithElement, [ty, element]) => self.ty(ty)?.with_element(self.ty(element)?),
            (B::AmountType, [ty]) => self.ty(ty).map(|ty| self.env.machine().shift_amount_type(ty))?,
            (B::IndexType, []) => self.env.machine().index_type(),
            (B::PointerType, []) => Llt::pointer(0, self.env.machine().pointer_width),
            (B::MemType, [x]) => Some(self.access(x)?.ty).filter(|&ty| ty != Llt::UNTYPED)?,
            _ => return None,
        })
    }

    fn up_to(&mut self, expr: &Expr, limit: u32) -> Option<u32> {
        self.known_number(expr).filter(|count| (1..=limit).contains(count))
    }

    /// The value of an expression of sort predicate.
    pub fn predicate(&mut self, expr: &Expr) -> Option<Predicate> {
        match expr {
            Expr::Var(var) => self.env.predicate(*var),
            Expr::Predicate(predicate) => Some(*predicate),
            Expr::Call(function, args) => self.predicate_call(*function, args),
            Expr::If(parts) => self.branch(parts).and_then(|taken| self.predicate(taken)),
            Expr::Extern(name, args) => match self.external(*name, args)? {
                Value::Predicate(predicate) => Some(predicate),
                _ => None,
            },
            _ => None,
        }
    }

    fn predicate_call(&mut self, function: Builtin, args: &[Expr]) -> Option<Predicate> {
        let (first, rest) = args.split_first()?;
        Some(match (function, self.predicate(first)?, rest) {
            (Builtin::Inverse, predicate, []) => predicate.inverse(),
            (Builtin::Swapped, predicate, []) => predicate.swapped(),
            (Builtin::WithSign, Predicate::Int(p), [signed]) => {
                Predicate::Int(p.with_sign(self.known_truth(signed)?))
            }
            (Builtin::WithOutcomes, predicate, [outcomes]) => {
                let outcomes = Outcomes::from_bits(self.known_number(outcomes)?)?;
                match predicate {
                    Predicate::Int(p) => {
                        Predicate::Int(IntPredicate::from_outcomes(outcomes, p.is_signed())?)
                    }
                    Predicate::Float(_) => Predicate::Float(FloatPredicate::from_outcomes(outcomes)),
                }
            }
            _ => return None,
        })
    }

    /// The value of an expression of sort mask.
    pub fn mask(&mut self, expr: &Expr) -> Option<Vec<Option<u32>>> {
        match expr {
            Expr::Var(var) => self.env.mask(*var),
            Expr::Mask(lanes) => {
                lanes.iter().map(|lane| Some(self.known_number::<i32>(lane)?.try_into().ok())).collect()
            }
            Expr::If(parts) => self.branch(parts).and_then(|taken| self.mask(taken)),
            Expr::Extern(name, args) => match self.external(*name, args)? {
                Value::Mask(mask) => Some(mask),
                _ => None,
            },
            _ => None,
        }
    }
}
