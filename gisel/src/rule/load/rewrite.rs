//! Checking the terms of an `apply`, or of an example, into steps. [`super::instruction`] has the rest.

use super::infer::{Inference, Relation};
use super::scope::Scope;
use super::syntax;
use crate::build::Numeric;
use crate::mir::{Kind, Name, Opcode};
use crate::rule::function::Param;
use crate::rule::{
    Builtin, Condition, ConstantValue, Expr, Fault, Form, NodeId, Origin, Pattern, Product, Rewrite, Sort,
    Step, Term, TermKind, TypeId, Var,
};

/// The most steps in one rewrite.
const MAX_STEPS: usize = 512;

/// A register in a rewrite, with its type variable.
pub(super) type Built = (Origin, TypeId);

/// Checks the `apply` of a case, and adds the conditions that it implies to `when`.
pub(super) fn load(scope: &mut Scope<'_>, apply: &Term, when: &mut Vec<Condition>) -> Result<Rewrite, Fault> {
    let root = scope.pattern.node(NodeId::ROOT);
    let kinds: Vec<_> =
        root.operands().take(root.results.len()).map(|(_, slot)| syntax::kind(root.opcode, slot)).collect();
    let mut loader = Loader::new(scope, false);
    let mut values = loader.results(apply, &kinds)?;
    // An instruction may have a result to spare. A tuple may not: nothing would check what it builds there.
    if kinds.len() == 1 && !matches!(apply.kind, TermKind::Tuple(_) | TermKind::List(_)) {
        values.truncate(1);
    }
    if values.len() != kinds.len() {
        let fault = apply.fault(format!(
            "{} has {} results, but this gives {}",
            root.opcode,
            kinds.len(),
            values.len()
        ));
        return Err(if values.len() == 1 && kinds.len() > 1 {
            fault.help("give a tuple: `(value, flag)`")
        } else {
            fault
        });
    }
    let mut implied = |function, var, span| {
        when.insert(0, Condition { expr: Expr::call(function, [Expr::Var(var)]), per_lane: false, span });
    };
    for (&value, &var) in values.iter().zip(&root.results) {
        match value {
            Some((_, ty)) => {
                let (_, root_type) = loader.matched(apply, var);
                loader.inference.equate(ty, root_type);
            }
            None => implied(Builtin::Unused, var, apply.span),
        }
    }
    for step in loader.steps.iter().filter(|step| step.site != NodeId::ROOT) {
        if let Product::Instruction { access: Some(_), .. } = step.product {
            implied(Builtin::OneUse, loader.scope.pattern.node(step.site).results[0], step.span);
        }
    }
    Ok(Rewrite { types: loader.inference.solve(false)?, steps: loader.steps, results: origins(&values) })
}

fn origins(values: &[Option<Built>]) -> Vec<Option<Origin>> {
    values.iter().map(|value| value.map(|(origin, _)| origin)).collect()
}

/// The two sides of an example, which share their inputs and the types of their results.
pub(in crate::rule) struct Sides {
    pub rewrite: Rewrite,
    /// For each side, the steps that are its own, and its results.
    pub sides: Vec<(std::ops::Range<usize>, Vec<Option<Origin>>)>,
    /// The values of `Used`.
    pub used: Vec<Origin>,
}

/// Checks the `before` term of an example, and its `after` term if it has one.
pub(in crate::rule) fn load_sides(terms: &[Term]) -> Result<Sides, Fault> {
    let pattern = Pattern::default();
    let mut scope = Scope::new(&pattern, &[], &[], &[], Default::default());
    let mut loader = Loader::new(&mut scope, true);
    let (mut sides, mut before) = (Vec::new(), Vec::<Option<Built>>::new());
    let mut used = Vec::new();
    for term in terms {
        let start = loader.steps.len();
        let mut values = loader.results(term, &vec![Kind::Any; before.len()])?;
        if sides.is_empty() {
            before.clone_from(&values);
            used = std::mem::take(&mut loader.used);
            // The other side may fix types that this one leaves open, so a failure here is not final.
            let types = loader.inference.solve(true).unwrap_or_default();
            let typed = loader
                .named
                .iter()
                .filter_map(|&(name, (_, id))| Some((name, types.get(id.0 as usize)?.clone())));
            loader.scope.example_types = typed.collect();
        } else if values.len() < before.len() {
            return Err(term.fault(format!("expected {} values, one for each result", before.len())));
        }
        values.truncate(before.len());
        for ((_, a), (_, b)) in before.iter().zip(&values).filter_map(|(a, b)| a.zip(*b)) {
            loader.inference.equate(a, b);
        }
        sides.push((start..loader.steps.len(), origins(&values)));
    }
    let rewrite = Rewrite { types: loader.inference.solve(true)?, steps: loader.steps, results: Vec::new() };
    Ok(Sides { rewrite, sides, used })
}

/// Turns terms into steps.
pub(super) struct Loader<'s, 'a> {
    pub scope: &'s mut Scope<'a>,
    steps: Vec<Step>,
    pub inference: Inference,
    /// What `Let` and `let` have named so far, and an example's inputs.
    named: Vec<(Name, Built)>,
    /// The matched instruction before which the current term is built.
    pub site: NodeId,
    pub is_example: bool,
    /// The values that an example says have another user.
    used: Vec<Origin>,
}

impl<'s, 'a> Loader<'s, 'a> {
    fn new(scope: &'s mut Scope<'a>, is_example: bool) -> Self {
        let (steps, named, used) = (Vec::new(), Vec::new(), Vec::new());
        Loader { scope, steps, inference: Inference::default(), named, site: NodeId::ROOT, is_example, used }
    }

    /// The values that `term` gives for results of these `kinds`; none for `_`.
    fn results(&mut self, term: &Term, kinds: &[Kind]) -> Result<Vec<Option<Built>>, Fault> {
        let kind = |index: usize| kinds.get(index).copied().unwrap_or(Kind::Any);
        if !matches!(term.kind, TermKind::Tuple(_) | TermKind::List(_)) {
            return Ok(self.values(term, kind(0), kinds.len())?.into_iter().map(Some).collect());
        }
        let mut values = Vec::new();
        for item in term.items() {
            let is_unused = item.word().is_some_and(|word| word.as_str() == "_");
            let value = if is_unused {
                Some(None)
            } else {
                self.values(item, kind(values.len()), 1)?.first().copied().map(Some)
            };
            values.extend(value);
        }
        Ok(values)
    }

    pub(super) fn value(&mut self, term: &Term, kind: Kind) -> Result<Built, Fault> {
        self.values(term, kind, 1)?
            .first()
            .copied()
            .ok_or_else(|| term.fault("this instruction has no result"))
    }

    /// All the results of `term`, in a place that holds `kind` and expects `wanted` of them.
    fn values(&mut self, term: &Term, kind: Kind, wanted: usize) -> Result<Vec<Built>, Fault> {
        self.scope.enter(term)?;
        let values = match (syntax::instruction(term)?, &term.kind) {
            (Some((opcode, args)), _) => self.instruction(term, opcode, args, kind, wanted)?,
            (_, TermKind::Call(head, _)) if let Some(values) = self.form(term, *head, kind, wanted)? => {
                values
            }
            (_, TermKind::Word(word)) if let Some(value) = self.named_value(term, *word, kind)? => {
                vec![value]
            }
            _ => vec![self.constant(term, kind)?],
        };
        self.scope.leave();
        Ok(values)
    }

    pub(super) fn push(
        &mut self,
        term: &Term,
        product: Product,
        results: Vec<TypeId>,
    ) -> Result<Vec<Built>, Fault> {
        if self.steps.len() == MAX_STEPS || results.len() >= usize::from(u8::MAX) {
            return Err(term.fault(format!("a case may build at most {MAX_STEPS} values")));
        }
        let step = self.steps.len() as u16;
        let values =
            results.iter().zip(0..).map(|(&ty, result)| (Origin::Built { step, result }, ty)).collect();
        self.steps.push(Step { product, results, site: self.site, span: term.span });
        Ok(values)
    }

    fn push_one(&mut self, term: &Term, product: Product) -> Result<Built, Fault> {
        let ty = self.inference.variable(term.span, None);
        Ok(self.push(term, product, vec![ty])?[0])
    }

    fn matched(&mut self, term: &Term, var: Var) -> Built {
        (Origin::Matched(var), self.inference.variable(term.span, Some(self.scope.type_of(var))))
    }

    /// The register that `word` names, unless it is an expression.
    fn named_value(&mut self, term: &Term, word: Name, kind: Kind) -> Result<Option<Built>, Fault> {
        let too_late = || term.fault(format!("`{word}` may not exist yet where the new load goes"));
        let step_of = |(origin, _): Built| {
            if let Origin::Built { step, .. } = origin { Some(usize::from(step)) } else { None }
        };
        if let Some(&(_, value)) = self.named.iter().find(|(name, _)| *name == word) {
            let is_early = match value.0 {
                Origin::Matched(var) => self.is_available(var),
                Origin::Built { step, .. } => {
                    [NodeId::ROOT, self.steps[usize::from(step)].site].contains(&self.site)
                }
            };
            return if is_early { Ok(Some(value)) } else { Err(too_late()) };
        }
        if let Some(var) = self.scope.var(word) {
            return match &self.scope.pattern.variable(var).form {
                Form::Result(NodeId::ROOT, _) => {
                    Err(term.fault("`apply` replaces the root, so it can't use the root's value"))
                }
                form if !form.is_register() => Ok(None),
                _ if self.is_available(var) => Ok(Some(self.matched(term, var))),
                form if form.is_constant() => Ok(None),
                _ => Err(too_late()),
            };
        }
        if let Some((definition, visible)) = self.scope.definition(word) {
            let outer = std::mem::replace(&mut self.scope.lets, visible);
            let value = self.value(definition, kind)?;
            self.scope.lets = outer;
            // A constant is made anew at each use, so that each can have its own type.
            if step_of(value)
                .is_some_and(|step| !matches!(self.steps[step].product, Product::Constant { .. }))
            {
                self.named.push((word, value));
            }
            return Ok(Some(value));
        }
        if !self.is_example || syntax::truth(term).is_some() || syntax::float(term, kind).is_some() {
            return Ok(None);
        }
        syntax::binder(term)?;
        let input = self.push_one(term, Product::Input(word))?;
        self.named.push((word, input));
        Ok(Some(input))
    }

    /// Whether `var` is defined before the instruction at the current site, because that depends on it.
    fn is_available(&self, var: Var) -> bool {
        let pattern = self.scope.pattern;
        let mut reached = pattern.node(self.site).args.iter().fold(0u64, |set, arg| set | 1 << arg.0);
        for _ in &pattern.variables {
            let inputs = pattern
                .vars()
                .filter(|from| reached >> from.0 & 1 == 1)
                .flat_map(|from| pattern.inputs(from));
            reached = inputs.fold(reached, |set, input| set | 1 << input.0);
        }
        self.site == NodeId::ROOT || reached >> var.0 & 1 == 1
    }

    /// A call that is neither an instruction nor an expression.
    fn form(
        &mut self,
        term: &Term,
        head: Name,
        kind: Kind,
        wanted: usize,
    ) -> Result<Option<Vec<Built>>, Fault> {
        let only = |what: &str| term.exactly::<1>(&format!("{head}({what})")).map(|[inner]| inner);
        Ok(Some(match head.as_str() {
            "Let" => {
                let [names, inner] = term.exactly("Let(name, term)")?;
                let values = self.values(inner, kind, wanted.max(names.items().len()))?;
                for (index, name) in names.items().iter().enumerate() {
                    let value =
                        *values.get(index).ok_or_else(|| name.fault("there is no result for this name"))?;
                    let Some(word) = syntax::binder(name)? else { continue };
                    if self.scope.var(word).is_some()
                        || !self.is_example && self.named.iter().any(|(n, _)| *n == word)
                    {
                        return Err(name.fault(format!("`{word}` already names something else")));
                    }
                    self.named.insert(0, (word, value));
                }
                values
            }
            "First" => vec![self.value(only("instruction")?, kind)?],
            "Second" => {
                let second = self.values(only("instruction")?, Kind::Any, 2)?.get(1).copied();
                vec![second.ok_or_else(|| term.fault("expected an instruction with two results"))?]
            }
            "Splat" => {
                let (scalar, element) = self.value(only("value")?, kind)?;
                let (vector, ty) = self.push_one(term, Product::Splat(scalar))?;
                let types = vec![element, ty];
                self.inference.relate(Relation {
                    opcode: Opcode::G_EXTRACT_VECTOR_ELT,
                    types,
                    pieces: Expr::Number(1),
                });
                vec![(vector, ty)]
            }
            "Used" if self.is_example => {
                let value = self.value(only("value")?, kind)?;
                self.used.push(value.0);
                vec![value]
            }
            "As" => {
                let [ty, inner] = term.exactly("As(type, term)")?;
                let ty = self.scope.param(ty, Param::Type)?;
                self.stated(ty, inner, kind, wanted)?
            }
            _ if let Some(ty) = syntax::type_named(head) => {
                self.stated(Expr::Type(ty), only("term")?, kind, wanted)?
            }
            _ => return Ok(None),
        }))
    }

    fn stated(&mut self, ty: Expr, inner: &Term, kind: Kind, wanted: usize) -> Result<Vec<Built>, Fault> {
        let values = self.values(inner, kind, wanted)?;
        match values.first() {
            Some(&(Origin::Built { .. }, id)) => self.inference.state(id, ty),
            Some(_) => {
                return Err(inner
                    .fault("a matched value has its type already")
                    .help("test it in `match` or `when`"));
            }
            None => return Err(inner.fault("this instruction has no result")),
        }
        Ok(values)
    }

    fn constant(&mut self, term: &Term, kind: Kind) -> Result<Built, Fault> {
        if let Some(value) = syntax::float(term, kind) {
            let value = ConstantValue::Float(value);
            return self
                .push_one(term, Product::Constant { value, per_lane: false, numeric: Numeric::Float });
        }
        let typed = self.scope.expr(term)?;
        let per_lane = self.scope.reads_lanes(&typed.expr);
        let value = match typed.sort {
            Sort::Bool => ConstantValue::Bool(typed.expr),
            Sort::Number => ConstantValue::Number(typed.expr),
            _ if self.scope.has_bits(&typed) => ConstantValue::Bits(typed.expr),
            sort => return Err(term.fault(format!("expected a value, but this is {}", sort.describe()))),
        };
        let numeric = if kind == Kind::Float { Numeric::Float } else { Numeric::Int };
        let (origin, id) = self.push_one(term, Product::Constant { value, per_lane, numeric })?;
        if let Some(ty) = typed.ty {
            self.inference.hint(id, ty);
        }
        Ok((origin, id))
    }
}
