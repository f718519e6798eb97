//! Checking expressions: the names in view, and the conversions between sorts.

use super::expand::Budget;
use super::syntax;
use crate::mir::{Name, Opcode, Traits};
use crate::rule::eval::node_of;
use crate::rule::function::Param;
use crate::rule::{
    Builtin, Condition, Expr, Extern, Fault, Form, NodeId, Pattern, Sort, Term, TermKind, Var,
};

/// The entries of a `let`.
pub(super) type Lets<'a> = &'a [(Name, &'a Term)];

/// An expression with its sort.
#[derive(Clone, Debug)]
pub(super) struct Typed {
    pub expr: Expr,
    pub sort: Sort,
    /// The type of bits or of a value.
    pub ty: Option<Expr>,
}

impl Typed {
    pub(super) fn new(expr: Expr, sort: Sort) -> Typed {
        Typed { expr, sort, ty: None }
    }
}

/// The names that one instance of a rule can use.
pub(super) struct Scope<'a> {
    pub pattern: &'a Pattern,
    names: &'a [(Name, Var)],
    /// The entries of `let` that are in view: a definition sees only those before it.
    pub lets: Lets<'a>,
    pub externs: &'a [Extern],
    /// Whether `ult` and its like are predicates of `G_FCMP`.
    pub float_predicates: bool,
    /// The types of what the first side of an example named.
    pub example_types: Vec<(Name, Expr)>,
    budget: Budget,
    depth: usize,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        pattern: &'a Pattern,
        names: &'a [(Name, Var)],
        lets: Lets<'a>,
        externs: &'a [Extern],
        budget: Budget,
    ) -> Self {
        let has = |opcode| pattern.nodes.iter().any(|node| node.opcode == opcode);
        let float_predicates = has(Opcode::G_FCMP) && !has(Opcode::G_ICMP);
        Scope { pattern, names, lets, externs, float_predicates, example_types: Vec::new(), budget, depth: 0 }
    }

    /// The matched variable called `name`.
    pub(super) fn var(&self, name: Name) -> Option<Var> {
        self.names.iter().find(|(known, _)| *known == name).map(|&(_, var)| var)
    }

    /// The definition of `name` in `let`, and the entries that it sees.
    pub(super) fn definition(&self, name: Name) -> Option<(&'a Term, Lets<'a>)> {
        let index = self.lets.iter().position(|(known, _)| *known == name)?;
        Some((self.lets[index].1, &self.lets[..index]))
    }

    /// Accounts for entering `term`. [`Self::leave`] follows.
    pub(super) fn enter(&mut self, term: &Term) -> Result<(), Fault> {
        self.depth += 1;
        self.budget.spend(term, self.depth)
    }

    pub(super) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// The matched instruction that `term` names.
    pub(super) fn node(&mut self, term: &Term) -> Result<NodeId, Fault> {
        let node = if let Expr::Var(var) = self.expr(term)?.expr { node_of(self.pattern, var) } else { None };
        let help = "name an instruction in `match` with `Let(name, ...)`";
        node.ok_or_else(|| term.fault(format!("`{term}` is not a matched instruction")).help(help))
    }

    /// The entries of a `when`.
    pub(super) fn conditions(&mut self, when: Option<&Term>) -> Result<Vec<Condition>, Fault> {
        when.map_or(&[][..], Term::items).iter().map(|term| self.condition(term)).collect()
    }

    pub(super) fn condition(&mut self, term: &Term) -> Result<Condition, Fault> {
        let expr = self.param(term, Param::Bool)?;
        Ok(Condition { per_lane: self.reads_lanes(&expr), expr, span: term.span })
    }

    /// Whether `expr` may differ from lane to lane.
    pub(super) fn reads_lanes(&self, expr: &Expr) -> bool {
        expr.any(
            &mut |expr| matches!(*expr, Expr::Var(var) if self.pattern.variable(var).form == Form::Lanes),
        )
    }

    /// `term` as an argument that takes `param`.
    pub(super) fn param(&mut self, term: &Term, param: Param) -> Result<Expr, Fault> {
        let typed = self.expr(term)?;
        self.require(term, &typed, param, None)
    }

    /// [`Self::convert`], or a fault at `term`.
    pub(super) fn require(
        &self,
        term: &Term,
        typed: &Typed,
        param: Param,
        shared: Option<&Expr>,
    ) -> Result<Expr, Fault> {
        self.convert(typed, param, shared).ok_or_else(|| {
            let fault =
                term.fault(format!("expected {}, but this is {}", param.describe(), typed.sort.describe()));
            match typed.sort {
                Sort::Value if !self.has_bits(typed) => {
                    fault.help(format!("to compute with it, match `Const({term})`"))
                }
                _ => fault,
            }
        })
    }

    pub(super) fn has_bits(&self, typed: &Typed) -> bool {
        typed.sort == Sort::Bits
            || matches!(typed.expr, Expr::Var(var) if self.pattern.variable(var).form.is_constant())
    }

    /// `typed` as `param`, if it can be one. `shared` is the type of the function's other bits.
    pub(super) fn convert(&self, typed: &Typed, param: Param, shared: Option<&Expr>) -> Option<Expr> {
        let (expr, has_bits) = (typed.expr.clone(), self.has_bits(typed));
        let is_access = |var| {
            let node = node_of(self.pattern, var).map(|node| self.pattern.node(node));
            node.is_some_and(|node| node.opcode.has(Traits::LOADS | Traits::STORES))
        };
        match (param, typed.sort) {
            (Param::Bool, Sort::Bool)
            | (Param::Number | Param::OnlyNumber, Sort::Number)
            | (Param::Type | Param::OnlyType, Sort::Type)
            | (Param::Predicate, Sort::Predicate)
            | (Param::Mask, Sort::Mask)
            | (Param::Text, Sort::Text) => Some(expr),
            (Param::Bits | Param::Same, _) if has_bits => Some(expr),
            (Param::Number, _) if has_bits => Some(Expr::call(Builtin::Unsigned, [expr])),
            (Param::Same, Sort::Number) => Some(Expr::call(Builtin::Wrap, [expr, shared?.clone()])),
            (Param::Type, _) => typed.ty.clone(),
            (Param::Value, Sort::Value) => typed.ty.as_ref().map(|_| expr),
            (Param::Access, Sort::Value) => matches!(expr, Expr::Var(var) if is_access(var)).then_some(expr),
            (Param::Predicate, Sort::Bool) => {
                let Expr::Bool(value) = expr else { return None };
                syntax::predicate(Name::new(&value.to_string()), true).map(Expr::Predicate)
            }
            _ => None,
        }
    }

    /// Checks `term`, whatever its sort.
    pub(super) fn expr(&mut self, term: &Term) -> Result<Typed, Fault> {
        self.enter(term)?;
        let typed = match &term.kind {
            TermKind::Int(value) => Typed::new(Expr::Number(*value), Sort::Number),
            TermKind::Str(text) => Typed::new(Expr::Text(Name::new(text)), Sort::Text),
            TermKind::Word(word) => self.word(term, *word)?,
            TermKind::Call(head, args) => self.call(term, *head, args)?,
            TermKind::List(lanes) => {
                let lanes = lanes.iter().map(|lane| self.param(lane, Param::Number));
                Typed::new(Expr::Mask(lanes.collect::<Result<_, _>>()?), Sort::Mask)
            }
            TermKind::Float(value) => {
                return Err(term
                    .fault("a float needs a type here")
                    .help(format!("write `Float({value:?}, type)`")));
            }
            _ => return Err(term.fault("expected an expression")),
        };
        self.leave();
        Ok(typed)
    }

    fn word(&mut self, term: &Term, word: Name) -> Result<Typed, Fault> {
        if let Some(var) = self.var(word) {
            let variable = self.pattern.variable(var);
            let sort = match variable.form {
                Form::Imm(_) => Sort::Number,
                Form::Predicate(_) => Sort::Predicate,
                Form::Mask(_) => Sort::Mask,
                Form::Opaque => Sort::Operand,
                _ => Sort::Value,
            };
            let ty = variable.form.is_register().then(|| self.type_of(var));
            return Ok(Typed { expr: Expr::Var(var), sort, ty });
        }
        if let Some((_, ty)) = self.example_types.iter().find(|(name, _)| *name == word) {
            return Ok(Typed::new(ty.clone(), Sort::Type));
        }
        if let Some((definition, visible)) = self.definition(word) {
            let outer = std::mem::replace(&mut self.lets, visible);
            let typed = self.expr(definition);
            self.lets = outer;
            return typed;
        }
        Ok(
            match (
                syntax::truth(term),
                syntax::predicate(word, self.float_predicates),
                syntax::type_named(word),
            ) {
                (Some(value), _, _) => Typed::new(Expr::Bool(value), Sort::Bool),
                (_, Some(predicate), _) => Typed::new(Expr::Predicate(predicate), Sort::Predicate),
                (_, _, Some(ty)) => Typed::new(Expr::Type(ty), Sort::Type),
                _ if word.as_str().starts_with(char::is_uppercase) => self.call(term, word, &[])?,
                _ => {
                    let names =
                        self.names.iter().map(|(name, _)| name).chain(self.lets.iter().map(|(name, _)| name));
                    let fault = term.fault(format!("nothing in `match` or `let` is called `{word}`"));
                    return Err(fault.suggest(word, names.map(|name| name.as_str())));
                }
            },
        )
    }

    /// The type of `var`, spelt alike for all variables that are known to share it. It names a variable that
    /// is no `Lanes` constant if it can, so that asking for a type doesn't make an expression per-lane.
    pub(super) fn type_of(&self, var: Var) -> Expr {
        let variable = self.pattern.variable(var);
        let fits = |&other: &Var| {
            let other = self.pattern.variable(other);
            other.class == variable.class && other.form != Form::Lanes
        };
        variable
            .ty
            .map_or_else(|| Expr::Var(self.pattern.vars().find(fits).unwrap_or(variable.class)), Expr::Type)
    }
}
