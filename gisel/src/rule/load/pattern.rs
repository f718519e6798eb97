//! Checking a `match` term into a [`Pattern`].

use petgraph::unionfind::UnionFind;

use super::syntax;
use crate::mir::{Arity, Flags, Kind, Llt, MAX_TYPES, Name, Opcode, Slot, Traits};
use crate::rule::model::{MAX_NODES, MAX_VARIABLES};
use crate::rule::{Fault, Form, Node, NodeId, Pattern, RuleKind, Term, TermKind, Var, Variable};

/// The most instructions in one `match` that also match the other way round.
const MAX_COMMUTING: usize = 8;

const FORMS: [&str; 7] = ["Let", "Second", "Const", "Lanes", "Splat", "Undef", "As"];

/// The names of a pattern's variables. One variable may have several.
pub(super) type Names = Vec<(Name, Var)>;

/// Checks `term`. A pattern that `defines` a matcher starts from a value, as does one that is no instruction.
pub(super) fn load(term: &Term, kind: RuleKind, defines: bool) -> Result<(Pattern, Names), Fault> {
    let mut loader = Loader { pattern: Pattern::default(), names: Vec::new(), kind };
    let root = loader.value(term, Kind::Any, Wrapping::default())?;
    let Loader { mut pattern, mut names, .. } = loader;
    let is_instruction = matches!(pattern.variable(root).form, Form::Result(_, 0) | Form::Instruction(_));
    if defines || !is_instruction {
        if kind != RuleKind::Pattern || !defines && pattern.variable(root).form == Form::Any {
            return Err(term.fault("`match` must be an instruction, such as `G_ADD(x, y)`"));
        }
        pattern.subject = Some(root);
    }
    if names.iter().any(|&(name, var)| name.as_str() == "root" && var != root) {
        return Err(term.fault("`root` is the name of the outermost instruction; choose another"));
    }
    names.push((Name::new("root"), root));
    pattern.variables[usize::from(root.0)].name.get_or_insert(Name::new("root"));
    if pattern.nodes.iter().filter(|node| node.commutes_at().is_some()).count() > MAX_COMMUTING {
        return Err(term.fault(format!("at most {MAX_COMMUTING} instructions of a `match` may commute")));
    }
    check_acyclic(&pattern)?;
    infer_classes(&mut pattern)?;
    Ok((pattern, names))
}

/// What the terms around a value say of it.
#[derive(Clone, Copy, Default)]
struct Wrapping<'t> {
    /// A name for it, or one for each result of its instruction.
    names: Option<&'t Term>,
    ty: Option<Llt>,
    result: usize,
}

struct Loader {
    pattern: Pattern,
    names: Names,
    kind: RuleKind,
}

impl Loader {
    /// The variable called `name`, or a new one, which must be of `form`.
    fn variable(&mut self, term: &Term, name: Option<Name>, form: Form) -> Result<Var, Fault> {
        let Some(&(name, var)) = self.names.iter().find(|(known, _)| Some(*known) == name) else {
            let var = Var(self.pattern.variables.len() as u8);
            if usize::from(var.0) == MAX_VARIABLES {
                return Err(term.fault(format!("a `match` may have at most {MAX_VARIABLES} operands")));
            }
            self.pattern.variables.push(Variable { name, form, ty: None, class: var, span: term.span });
            self.names.extend(name.map(|name| (name, var)));
            return Ok(var);
        };
        let known = &mut self.pattern.variables[usize::from(var.0)].form;
        if *known == Form::Any && form.is_register() {
            *known = form;
        } else if *known != form && !(form == Form::Any && known.is_register()) {
            return Err(term.fault(format!("`{name}` already names something else in this `match`")));
        }
        Ok(var)
    }

    fn value<'t>(&mut self, term: &'t Term, kind: Kind, around: Wrapping<'t>) -> Result<Var, Fault> {
        if let Some((opcode, args)) = syntax::instruction(term)? {
            return self.instruction(term, opcode, args, around);
        }
        let (name, form) = match &term.kind {
            _ if let Some(value) = syntax::float(term, kind) => (None, Form::Float(value)),
            _ if let Some(value) = syntax::truth(term) => (None, Form::Int(value.into())),
            TermKind::Int(value) => (None, Form::Int(*value)),
            TermKind::Word(_) => (syntax::binder(term)?, Form::Any),
            TermKind::Call(head, _) => match head.as_str() {
                "Const" => (syntax::binder(&term.exactly::<1>("Const(name)")?[0])?, Form::Const),
                "Lanes" => (syntax::binder(&term.exactly::<1>("Lanes(name)")?[0])?, Form::Lanes),
                "Splat" => {
                    let [scalar] = term.exactly("Splat(value)")?;
                    (None, Form::Splat(self.value(scalar, kind, Wrapping::default())?))
                }
                _ => return self.wrapper(term, *head, kind, around),
            },
            _ => return Err(term.fault("expected a name, a constant or an instruction")),
        };
        if around.result > 0 {
            return Err(term.fault("expected an instruction with two results"));
        }
        let outer_name = around.names.map(syntax::binder).transpose()?.flatten();
        let var = self.variable(term, name.or(outer_name), form)?;
        if let Some(alias) = outer_name.filter(|_| name.is_some()) {
            if self.names.iter().any(|&(known, other)| known == alias && other != var) {
                return Err(term.fault(format!("`{alias}` already names something else in this `match`")));
            }
            self.names.push((alias, var));
        }
        self.require_type(term, var, around.ty)
    }

    fn wrapper<'t>(
        &mut self,
        term: &'t Term,
        head: Name,
        kind: Kind,
        mut around: Wrapping<'t>,
    ) -> Result<Var, Fault> {
        let inner = match head.as_str() {
            "Let" => {
                let [names, inner] = term.exactly("Let(name, term)")?;
                if around.names.replace(names).is_some() {
                    return Err(names.fault("this value has a name already"));
                }
                inner
            }
            "Second" => {
                around.result = 1;
                &term.exactly::<1>("Second(instruction)")?[0]
            }
            "As" => {
                let [ty, inner] = term.exactly("As(type, term)")?;
                let named = ty.word().and_then(syntax::type_named);
                around.ty = Some(named.ok_or_else(|| ty.fault("expected a type, such as `s32` or `v4s32`"))?);
                inner
            }
            _ if let Some(ty) = syntax::type_named(head) => {
                around.ty = Some(ty);
                &term.exactly::<1>(&format!("{head}(term)"))?[0]
            }
            _ => {
                let known = FORMS.into_iter().chain(Opcode::all().map(Opcode::name));
                return Err(term.fault(format!("`{head}` can't be matched")).suggest(head, known));
            }
        };
        self.value(inner, kind, around)
    }

    fn require_type(&mut self, term: &Term, var: Var, ty: Option<Llt>) -> Result<Var, Fault> {
        let known = &mut self.pattern.variables[usize::from(var.0)].ty;
        if let Some((known, ty)) = known.zip(ty).filter(|(known, ty)| known != ty) {
            return Err(term.fault(format!("this can't be both {known} and {ty}")));
        }
        *known = known.or(ty);
        Ok(var)
    }

    fn instruction(
        &mut self,
        term: &Term,
        opcode: Opcode,
        args: &[Term],
        around: Wrapping<'_>,
    ) -> Result<Var, Fault> {
        let (info, id) = (opcode.info(), NodeId(self.pattern.nodes.len() as u8));
        let (args, flags) = syntax::split_flags(opcode, args);
        syntax::check_count(term, opcode, args.len())?;
        if usize::from(id.0) == MAX_NODES {
            return Err(term.fault(format!("a `match` may have at most {MAX_NODES} instructions")));
        }
        let is_inner = id != NodeId::ROOT;
        let has_effects = opcode.has(Traits::STORES | Traits::SIDE_EFFECTS);
        if opcode.is_phi() || is_inner && has_effects && self.kind != RuleKind::Pattern {
            return Err(
                term.fault(format!("{opcode} can't be matched here: its value depends on where it stands"))
            );
        }
        let flags =
            flags.iter().try_fold(Flags::empty(), |all, flag| syntax::flags(flag).map(|flag| all | flag))?;
        self.pattern.nodes.push(Node {
            opcode,
            flags,
            results: Vec::new(),
            args: Vec::new(),
            span: term.span,
        });

        let names = around.names.map_or(&[][..], Term::items);
        let count = if info.arity == Arity::RepeatDefs { names.len().max(2) } else { info.defs.len() };
        let fits = if count == 0 { !is_inner && around.ty.is_none() } else { around.result < count };
        if !fits || names.len() > 1 && names.len() != count {
            return Err(term.fault(format!("{opcode} has {count} results")));
        }
        let mut results = Vec::new();
        for index in 0..count.max(1) {
            let name = if names.len() > 1 {
                names.get(index)
            } else {
                names.first().filter(|_| index == around.result)
            };
            let form = if count == 0 { Form::Instruction(id) } else { Form::Result(id, index as u8) };
            results.push(self.variable(
                name.unwrap_or(term),
                name.map(syntax::binder).transpose()?.flatten(),
                form,
            )?);
        }
        let value = results[around.result.min(results.len() - 1)];
        results.truncate(count);
        let args =
            args.iter().enumerate().map(|(index, arg)| self.argument(arg, opcode, info.use_slot(index)));
        let args = args.collect::<Result<_, _>>()?;
        let node = &mut self.pattern.nodes[usize::from(id.0)];
        (node.results, node.args) = (results, args);
        self.require_type(term, value, around.ty)
    }

    fn argument(&mut self, term: &Term, opcode: Opcode, slot: Slot) -> Result<Var, Fault> {
        let lane = |lane: &Term| match lane.kind {
            TermKind::Int(source) => Ok(u32::try_from(source).ok()),
            _ => Err(lane.fault("expected a lane number, or -1")),
        };
        let (name, form) = match (slot, &term.kind) {
            (Slot::Reg(_), _) => return self.value(term, syntax::kind(opcode, slot), Wrapping::default()),
            (Slot::IntPredicate | Slot::FloatPredicate, _) => {
                match term.word().and_then(|word| syntax::predicate(word, slot == Slot::FloatPredicate)) {
                    Some(predicate) => {
                        (None, Form::Predicate(Some(syntax::check_predicate(term, predicate, slot)?)))
                    }
                    None => (syntax::binder(term)?, Form::Predicate(None)),
                }
            }
            (Slot::Imm | Slot::Int, &TermKind::Int(value)) => {
                (None, Form::Imm(Some(value.try_into().map_err(|_| term.fault("an immediate has 64 bits"))?)))
            }
            (Slot::Mask, TermKind::List(lanes)) => {
                (None, Form::Mask(Some(lanes.iter().map(lane).collect::<Result<_, _>>()?)))
            }
            (Slot::Imm | Slot::Int, _) => (syntax::binder(term)?, Form::Imm(None)),
            (Slot::Mask, _) => (syntax::binder(term)?, Form::Mask(None)),
            _ => (syntax::binder(term)?, Form::Opaque),
        };
        self.variable(term, name, form)
    }
}

fn check_acyclic(pattern: &Pattern) -> Result<(), Fault> {
    let edges = pattern.vars().flat_map(|var| pattern.inputs(var).iter().map(move |input| (var.0, input.0)));
    let graph = petgraph::graph::DiGraph::<(), ()>::from_edges(
        edges.map(|(from, to)| (u32::from(from), u32::from(to))),
    );
    petgraph::algo::toposort(&graph, None).map(drop).map_err(|cycle| {
        Fault::new(
            pattern.variables[cycle.node_id().index()].span,
            "this value would be computed from itself",
        )
    })
}

/// Groups the variables that the opcode table gives one type, and spreads stated types through each group.
fn infer_classes(pattern: &mut Pattern) -> Result<(), Fault> {
    let mut classes = UnionFind::<u8>::new(pattern.variables.len());
    for node in &pattern.nodes {
        let mut first = [None; MAX_TYPES];
        for (var, slot) in node.operands() {
            if let Slot::Reg(index) = slot {
                classes.union(*first[usize::from(index)].get_or_insert(var.0), var.0);
            }
        }
    }
    for var in pattern.vars() {
        let members = || pattern.vars().filter(|other| classes.equiv(other.0, var.0));
        let (class, ty) =
            (members().next().unwrap_or(var), members().find_map(|other| pattern.variable(other).ty));
        let variable = &mut pattern.variables[usize::from(var.0)];
        if let Some((own, other)) = variable.ty.zip(ty).filter(|(own, other)| own != other) {
            return Err(Fault::new(
                variable.span,
                format!("this is {own}, but its instruction makes it {other}"),
            ));
        }
        (variable.class, variable.ty) = (class, ty);
    }
    for node in &pattern.nodes {
        for (var, slot) in node.operands() {
            let (kind, variable) = (syntax::kind(node.opcode, slot), pattern.variable(var));
            if let Some(ty) = variable.ty.filter(|&ty| !kind.accepts(ty)) {
                return Err(Fault::new(
                    variable.span,
                    format!("{} needs {} here, not {ty}", node.opcode, kind.describe()),
                ));
            }
        }
    }
    Ok(())
}
