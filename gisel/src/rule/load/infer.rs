//! Inferring the types that a rewrite builds.
//!
//! Each built value has a type variable, and the opcode table says which are equal. A class of variables
//! takes its type from a matched value in it, from an `As`, from the shape of an instruction, from a
//! constant's own type, or from the target's preference, in that order. Whatever else must agree is checked
//! when the rule fires.

use petgraph::unionfind::UnionFind;

use crate::diagnostic::Span;
use crate::mir::{Kind, Llt, Opcode, Shape};
use crate::rule::{Builtin, Expr, Fault, TypeId};

/// The type indices of one built instruction.
pub(super) struct Relation {
    pub opcode: Opcode,
    pub types: Vec<TypeId>,
    /// The number of repeated operands, or of lanes in a mask.
    pub pieces: Expr,
}

#[derive(Default)]
pub(super) struct Inference {
    classes: UnionFind<u32>,
    /// For each variable, where it is, and what `As` or the match says it is.
    variables: Vec<(Span, Option<Expr>)>,
    /// The types of constants, which count only if nothing else decides.
    hints: Vec<(TypeId, Expr)>,
    relations: Vec<Relation>,
}

type Derive = fn(&Relation, usize, &[Option<Expr>]) -> Option<Expr>;

impl Inference {
    pub(super) fn variable(&mut self, span: Span, known: Option<Expr>) -> TypeId {
        self.variables.push((span, known));
        TypeId(self.classes.new_set())
    }

    pub(super) fn equate(&mut self, a: TypeId, b: TypeId) {
        self.classes.union(a.0, b.0);
    }

    /// Gives `id` the type in an `As`. It has that type even if its class has another, which then keeps the
    /// rule from firing.
    pub(super) fn state(&mut self, id: TypeId, ty: Expr) {
        self.variables[id.0 as usize].1 = Some(ty);
    }

    pub(super) fn hint(&mut self, id: TypeId, ty: Expr) {
        self.hints.push((id, ty));
    }

    pub(super) fn relate(&mut self, relation: Relation) {
        self.relations.push(relation);
    }

    /// The type of each variable. With `defaults`, as in an example, an open one is `s32` or `p0`.
    pub(super) fn solve(&self, defaults: bool) -> Result<Vec<Expr>, Fault> {
        let class = |id: TypeId| self.classes.find(id.0) as usize;
        let ids = || (0..self.variables.len() as u32).map(TypeId);
        let mut solved: Vec<Option<Expr>> = vec![None; self.variables.len()];
        for (id, (_, known)) in ids().zip(&self.variables) {
            solved[class(id)] = solved[class(id)].take().or_else(|| known.clone());
        }
        while let Some(open) = ids().find(|&id| solved[class(id)].is_none()) {
            let is_open = |id: TypeId| solved[class(id)].is_none();
            let by = |derive: Derive| {
                self.relations.iter().filter(|relation| relation.types.iter().copied().any(is_open)).find_map(
                    |relation| {
                        let types: Vec<_> =
                            relation.types.iter().map(|&id| solved[class(id)].clone()).collect();
                        let mut open = (0..types.len()).filter(|&index| types[index].is_none());
                        open.find_map(|index| Some((relation.types[index], derive(relation, index, &types)?)))
                    },
                )
            };
            let hinted = || self.hints.iter().find(|&&(id, _)| is_open(id)).cloned();
            // A boolean or an amount is left to follow from the other types of its instruction.
            let follows = |id: TypeId| {
                let mut slots = self.relations.iter().flat_map(|r| r.types.iter().zip(r.opcode.info().kinds));
                slots.any(|(&other, kind)| {
                    class(other) == class(id) && matches!(kind, Kind::Bool | Kind::Amount | Kind::Offset)
                })
            };
            let free = || ids().find(|&id| is_open(id) && !follows(id));
            let fallback = || {
                defaults.then(|| {
                    by(by_context).or_else(|| by(by_default)).unwrap_or_else(|| (free().unwrap_or(open), S32))
                })
            };
            let Some((id, ty)) = by(by_shape).or_else(hinted).or_else(|| by(by_preference)).or_else(fallback)
            else {
                let spans =
                    ids().filter(|&id| class(id) == class(open)).map(|id| self.variables[id.0 as usize].0);
                let innermost = spans.min_by_key(|span| span.range().len()).unwrap_or_default();
                let fault = Fault::new(innermost, "the type of this value can't be inferred");
                return Err(fault.help("give it one: `As(Type(x), ...)`"));
            };
            solved[class(id)] = Some(ty);
        }
        let own = ids()
            .zip(&self.variables)
            .map(|(id, (_, stated))| stated.clone().or_else(|| solved[class(id)].clone()));
        Ok(own.flatten().collect())
    }
}

const S32: Expr = Expr::Type(Llt::S32);

/// Type `index` of an instruction, where its shape leaves no choice.
fn by_shape(relation: &Relation, index: usize, types: &[Option<Expr>]) -> Option<Expr> {
    use Builtin::{Div, Element, LaneCount, Mul, Scalar, Width, WithLanes};
    let other = types.get(1usize.checked_sub(index)?)?.clone()?;
    let by = if index == 0 { Mul } else { Div };
    let scaled = |measure| Expr::call(by, [Expr::call(measure, [other.clone()]), relation.pieces.clone()]);
    Some(match (relation.opcode.info().shape, index) {
        (Shape::ElementOut, 0) | (Shape::ElementIn | Shape::BuildVector, 1) => Expr::call(Element, [other]),
        (Shape::BuildVector, 0) => Expr::call(WithLanes, [other, relation.pieces.clone()]),
        (Shape::Merge, _) => Expr::call(Scalar, [scaled(Width)]),
        (Shape::Concat, _) => Expr::call(WithLanes, [other.clone(), scaled(LaneCount)]),
        (_, 0) if relation.opcode == Opcode::G_SHUFFLE_VECTOR => {
            Expr::call(WithLanes, [other, relation.pieces.clone()])
        }
        _ => return None,
    })
}

/// Type `index` of an instruction, where one choice is the usual one.
fn by_preference(relation: &Relation, index: usize, types: &[Option<Expr>]) -> Option<Expr> {
    use Builtin::{
        AmountType, Div, Element, IndexType, IsVector, LaneCount, Scalar, Width, WithLanes, WithWidth,
    };
    let kind = relation.opcode.info().kinds[index];
    if kind == Kind::Index {
        return Some(Expr::call(IndexType, []));
    }
    if kind == Kind::Bool && types.len() == 1 {
        return Some(Expr::Type(Llt::S1));
    }
    let other = types.iter().flatten().next()?.clone();
    let as_integer = || Expr::call(WithWidth, [other.clone(), Expr::call(Width, [other.clone()])]);
    let share = |measure| Expr::call(Div, [Expr::call(measure, [other.clone()]), relation.pieces.clone()]);
    Some(match (kind, relation.opcode, index) {
        (Kind::Bool, ..) => Expr::call(WithWidth, [other, Expr::Number(1)]),
        (Kind::Amount, ..) => Expr::call(AmountType, [other]),
        (Kind::Offset, ..) | (_, Opcode::G_PTRTOINT, 0) | (_, Opcode::G_INTTOPTR, 1) => as_integer(),
        (_, Opcode::G_UNMERGE_VALUES, 0) => Expr::If(Box::new([
            Expr::call(IsVector, [other.clone()]),
            Expr::call(WithLanes, [other.clone(), share(LaneCount)]),
            Expr::call(Scalar, [share(Width)]),
        ])),
        (_, opcode, 0) if opcode.name().starts_with("G_VECREDUCE_") => Expr::call(Element, [other]),
        (_, opcode, _) if opcode.name().starts_with("G_CT") => other,
        (_, Opcode::G_FCOPYSIGN | Opcode::G_SHUFFLE_VECTOR, 1) => other,
        _ => return None,
    })
}

/// Type `index` of an instruction in an example: the default, in the lanes that its other types have.
fn by_context(relation: &Relation, index: usize, types: &[Option<Expr>]) -> Option<Expr> {
    let info = relation.opcode.info();
    let is_lanewise =
        matches!(info.shape, Shape::Lanewise | Shape::Widening | Shape::Narrowing | Shape::Select);
    let other = types.iter().flatten().next().filter(|_| is_lanewise && info.kinds[index] == Kind::Pointer);
    Some(Expr::call(Builtin::WithElement, [other?.clone(), Expr::Type(Llt::P0)]))
}

/// Type `index` of an instruction in an example, where nothing else decides.
fn by_default(relation: &Relation, index: usize, types: &[Option<Expr>]) -> Option<Expr> {
    let info = relation.opcode.info();
    let is_shuffled = relation.opcode == Opcode::G_SHUFFLE_VECTOR && index == 1;
    let is_lanewise =
        matches!(info.shape, Shape::Lanewise | Shape::Widening | Shape::Narrowing | Shape::Select);
    Some(match (info.kinds[index], types.iter().flatten().next()) {
        (Kind::Pointer, _) => Expr::Type(Llt::P0),
        _ if index == 1 && matches!(info.shape, Shape::BuildVector | Shape::Merge) => S32,
        _ if index == 1 && info.shape == Shape::Concat => Expr::Type(Llt::vector(2, Llt::S32)),
        (kind, other)
            if is_shuffled
                || kind == Kind::Vector && !matches!(info.shape, Shape::BuildVector | Shape::Concat) =>
        {
            let element =
                other.filter(|_| info.shape != Shape::Free && types[..2].iter().any(Option::is_some));
            Expr::call(Builtin::WithLanes, [element.cloned().unwrap_or(S32), Expr::Number(4)])
        }
        (Kind::Any | Kind::Int | Kind::Float, Some(other))
            if is_lanewise && relation.opcode.name().ends_with("CMP") =>
        {
            Expr::call(Builtin::WithWidth, [other.clone(), Expr::Number(32)])
        }
        _ => return None,
    })
}
