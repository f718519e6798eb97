//! Expressions that give a truth value.

use super::{Environment, Evaluator, Fact, Number, Question, var_of};
use crate::mir::{Endianness, IntPredicate, Llt, MAX_TYPES, Opcode, Predicate};
use crate::rule::{Builtin, Expr, Value};
use crate::semantics::{BinaryOp, Domain};

impl<D: Domain, E: Environment<D>> Evaluator<'_, D, E> {
    /// The value of an expression of sort boolean.
    pub fn boolean(&mut self, expr: &Expr) -> Option<D::Bool> {
        match expr {
            Expr::Call(function, args) => self.boolean_call(*function, args),
            Expr::Bool(value) => Some(self.d.truth(*value)),
            Expr::HasFlags(node, flags) => Some(self.env.has_flags(*node, *flags)),
            Expr::If(parts) => self.choose(parts, Self::boolean, |d, condition, then, otherwise| {
                Some(d.or(&d.and(condition, then), &d.and(&d.not(condition), otherwise)))
            }),
            Expr::Legal(opcode, types) => self.legal(*opcode, types),
            Expr::Extern(name, args) => match self.external(*name, args)? {
                Value::Bool(value) => Some(self.d.truth(value)),
                _ => None,
            },
            _ => None,
        }
    }

    fn legal(&mut self, opcode: Opcode, args: &[Expr]) -> Option<D::Bool> {
        let (args, memory) = args.split_at_checked(opcode.info().kinds.len())?;
        let mut types = [Llt::UNTYPED; MAX_TYPES];
        for (ty, arg) in types.iter_mut().zip(args) {
            *ty = self.ty(arg)?;
        }
        let memory = if let [memory] = memory { Some(self.ty(memory)?) } else { None };
        Some(self.env.ask(Question::Legal(opcode, types, memory)))
    }

    fn boolean_call(&mut self, function: Builtin, args: &[Expr]) -> Option<D::Bool> {
        use Builtin as B;
        let d = self.d;
        Some(match (function, args) {
            (B::Not, [a]) => d.not(&self.boolean(a)?),
            (B::And | B::Or, [a, b]) => {
                let first = self.boolean(a)?;
                self.short_circuit(function == B::Or, first, |this| this.boolean(b))?
            }
            (B::Xor | B::EqBools, [a, b]) => {
                let (a, b) = (self.boolean(a)?, self.boolean(b)?);
                let differ = d.and(&d.or(&a, &b), &d.not(&d.and(&a, &b)));
                if function == B::Xor { differ } else { d.not(&differ) }
            }

            (B::EqNumbers, [a, b]) => self.order(IntPredicate::Eq, a, b)?,
            (B::Lt, [a, b]) => self.order(IntPredicate::Slt, a, b)?,
            (B::Le, [a, b]) => self.order(IntPredicate::Sle, a, b)?,
            (B::Gt, [a, b]) => self.order(IntPredicate::Sgt, a, b)?,
            (B::Ge, [a, b]) => self.order(IntPredicate::Sge, a, b)?,
            (B::EqBitsNumber, [bits, number]) | (B::EqNumberBits, [number, bits]) => {
                self.number(number)?.is_read_from(d, &self.bits(bits)?)
            }
            (B::EqBits, [a, b]) => self.pair(a, b).map(|(a, b)| d.compare(IntPredicate::Eq, &a, &b))?,
            (B::Holds, [predicate, a, b]) => {
                let Predicate::Int(predicate) = self.predicate(predicate)? else { return None };
                self.pair(a, b).map(|(a, b)| d.compare(predicate, &a, &b))?
            }
            (B::IsPow2, [a]) => match self.number(a)? {
                Number::Known(value) => d.truth(value > 0 && value.count_ones() == 1),
                Number::Wide(bits) => {
                    let zero = d.int(d.width(&bits), 0);
                    let below = d.binary(BinaryOp::Sub, &bits, &d.int(d.width(&bits), 1));
                    let alone = d.compare(IntPredicate::Eq, &d.binary(BinaryOp::And, &bits, &below), &zero);
                    d.and(&d.compare(IntPredicate::Sgt, &bits, &zero), &alone)
                }
            },

            (B::EqTypes, [a, b]) => d.truth(self.ty(a)? == self.ty(b)?),
            (B::EqPredicates, [a, b]) => {
                let (a, b) = (self.predicate(a)?, self.predicate(b)?);
                let mixed = matches!(a, Predicate::Int(_)) != matches!(b, Predicate::Int(_));
                d.truth(a == b || mixed && a.keyword() == b.keyword())
            }
            (B::EqMasks, [a, b]) => d.truth(self.mask(a)? == self.mask(b)?),
            (B::IsVector, [ty]) => d.truth(self.ty(ty)?.is_vector()),
            (B::IsScalable, [ty]) => d.truth(self.ty(ty)?.is_scalable()),
            (B::IsPointer, [ty]) => d.truth(self.ty(ty)?.has_pointers()),
            (B::IsSigned, [p]) => d.truth(matches!(self.predicate(p)?, Predicate::Int(p) if p.is_signed())),

            (B::Identical, [x, y]) => self.env.fact(Fact::Identical(var_of(y)?), var_of(x)?),
            (B::NeverZero, [x]) => self.env.fact(Fact::NeverZero, var_of(x)?),
            (B::NeverPoison, [x]) => self.env.fact(Fact::NeverPoison, var_of(x)?),
            (B::OneUse, [x]) => self.env.fact(Fact::OneUse, var_of(x)?),
            (B::OneLocalUse, [x]) => self.env.fact(Fact::OneLocalUse, var_of(x)?),
            (B::TestedForZero, [x]) => self.env.fact(Fact::TestedForZero, var_of(x)?),
            (B::IsFloatConst, [x]) => self.env.fact(Fact::IsFloatConst, var_of(x)?),
            (B::Unused, [x]) => self.env.fact(Fact::Unused, var_of(x)?),
            (B::IsConst, [x]) => self.env.fact(Fact::IsConst, var_of(x)?),
            (B::IsSimple, [x]) => d.truth(self.access(x)?.is_simple()),
            (B::IsAtomic, [x]) => d.truth(self.access(x)?.ordering.is_some()),

            (B::LittleEndian, []) => d.truth(self.env.machine().endianness == Endianness::Little),
            (B::HasLegality, []) => self.env.ask(Question::HasLegality),
            (B::Legalized, []) => self.env.ask(Question::Legalized),
            (B::Feature, [Expr::Text(feature)]) => self.env.ask(Question::Feature(*feature)),
            (B::OptSize, []) => self.env.ask(Question::OptSize),
            (B::MinSize, []) => self.env.ask(Question::MinSize),
            _ => return None,
        })
    }

    #[inline]
    fn order(&mut self, predicate: IntPredicate, a: &Expr, b: &Expr) -> Option<D::Bool> {
        Some(self.number(a)?.compare(self.d, predicate, &self.number(b)?))
    }
}
