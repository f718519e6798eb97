//! Checking one built instruction: its arguments, its memory operand and its flags.

use super::infer::Relation;
use super::rewrite::{Built, Loader};
use super::scope::Typed;
use super::syntax;
use crate::mir::{Arity, Flags, Kind, MemFlags, Opcode, Slot, Traits};
use crate::rule::function::Param;
use crate::rule::{Access, Argument, Builtin, Condition, Expr, Fault, NodeId, Product, Sort, Term, TypeId};

impl Loader<'_, '_> {
    /// The results of `opcode`, in a place that holds `around` and expects `wanted` of them.
    pub(super) fn instruction(
        &mut self,
        term: &Term,
        opcode: Opcode,
        args: &[Term],
        around: Kind,
        wanted: usize,
    ) -> Result<Vec<Built>, Fault> {
        let info = opcode.info();
        if opcode.is_phi() || matches!(opcode, Opcode::G_CONSTANT | Opcode::G_FCONSTANT) {
            return Err(term
                .fault(format!("a rule can't build {opcode}"))
                .help("a constant is written as its value"));
        }
        let (args, flag_terms) = syntax::split_flags(opcode, args);
        let is_access = opcode.has(Traits::LOADS | Traits::STORES);
        let (args, memory) =
            args.split_at(if is_access { args.len().min(info.uses.len()) } else { args.len() });
        syntax::check_count(term, opcode, args.len())?;
        let types: Vec<_> = info.kinds.iter().map(|_| self.inference.variable(term.span, None)).collect();
        let is_volatile =
            |flag: &&Term| self.is_example && flag.word().is_some_and(|word| word.as_str() == "volatile");
        let (volatile, flag_terms): (Vec<_>, Vec<_>) = flag_terms.iter().partition(is_volatile);

        let outer_site = self.site;
        let access = match memory {
            _ if !is_access => None,
            _ if self.is_example => {
                Some(self.new_access(opcode, memory.first(), types[0], !volatile.is_empty())?)
            }
            [memory] => Some(self.access(opcode, memory)?),
            _ => return Err(term.fault(format!("{opcode} needs one `Mem(...)` after its arguments"))),
        };
        let count = if info.arity == Arity::RepeatDefs { wanted.max(2) } else { info.defs.len() };
        let mut pieces =
            Expr::Number(if info.arity == Arity::RepeatDefs { count } else { args.len() } as i128);
        let mut arguments = Vec::new();
        for (index, arg) in args.iter().enumerate() {
            let slot = info.use_slot(index);
            arguments.push(match slot {
                Slot::Reg(type_index) => {
                    let kind = syntax::kind(opcode, slot);
                    let inherits = matches!(kind, Kind::Any | Kind::Vector)
                        && around == Kind::Float
                        && opcode != Opcode::G_BITCAST;
                    let (origin, ty) = self.value(arg, if inherits { around } else { kind })?;
                    self.inference.equate(ty, types[usize::from(type_index)]);
                    Argument::Reg(origin)
                }
                Slot::Mask => {
                    let mask = self.uniform(arg, Param::Mask)?;
                    pieces = Expr::call(Builtin::MaskLength, [mask.clone()]);
                    Argument::Mask(mask)
                }
                _ => self.operand(arg, slot)?,
            });
        }
        let (flags, optional_flags) = self.flags(&flag_terms)?;
        let results = (0..count).filter_map(|index| match info.def_slot(index) {
            Slot::Reg(type_index) => Some(types[usize::from(type_index)]),
            _ => None,
        });
        let product = Product::Instruction { opcode, args: arguments, flags, optional_flags, access };
        let values = self.push(term, product, results.collect());
        self.inference.relate(Relation { opcode, types, pieces });
        self.site = outer_site;
        values
    }

    /// An expression that is the same in every lane.
    fn uniform(&mut self, term: &Term, param: Param) -> Result<Expr, Fault> {
        let expr = self.scope.param(term, param)?;
        if self.scope.reads_lanes(&expr) {
            return Err(term
                .fault("this must be the same in every lane")
                .help("match `Const` in place of `Lanes`"));
        }
        Ok(expr)
    }

    fn operand(&mut self, term: &Term, slot: Slot) -> Result<Argument, Fault> {
        match slot {
            Slot::Imm | Slot::Int => Ok(Argument::Imm(self.uniform(term, Param::Number)?)),
            Slot::IntPredicate | Slot::FloatPredicate => {
                let outer = std::mem::replace(&mut self.scope.float_predicates, slot == Slot::FloatPredicate);
                let expr = self.uniform(term, Param::Predicate)?;
                self.scope.float_predicates = outer;
                if let Expr::Predicate(predicate) = expr {
                    syntax::check_predicate(term, predicate, slot)?;
                }
                Ok(Argument::Predicate(expr))
            }
            _ => match self.scope.expr(term)? {
                Typed { expr: Expr::Var(var), sort: Sort::Operand, .. } => Ok(Argument::Opaque(var)),
                _ => Err(term.fault("expected a matched block or symbol")),
            },
        }
    }

    /// A `Mem` term. What is built from now on goes where that access is.
    fn access(&mut self, opcode: Opcode, term: &Term) -> Result<Access, Fault> {
        let (of, part) = match term.call() {
            Some((head, [of, part @ ..])) if head.as_str() == "Mem" && matches!(part.len(), 0 | 2) => {
                (of, part)
            }
            _ => return Err(term.fault("expected `Mem(access)` or `Mem(access, offset, type)`")),
        };
        let node = self.scope.node(of)?;
        let direction = |opcode: Opcode| opcode.info().traits & (Traits::LOADS | Traits::STORES);
        let matched = self.scope.pattern.node(node).opcode;
        if direction(matched) != direction(opcode) || self.site != NodeId::ROOT && self.site != node {
            return Err(of.fault(format!("this {opcode} can't take the place of that {matched}")));
        }
        self.site = node;
        Ok(match part {
            [offset, ty] => {
                Access::Part(node, self.uniform(offset, Param::Number)?, self.scope.param(ty, Param::Type)?)
            }
            _ => Access::Like(node),
        })
    }

    fn new_access(
        &mut self,
        opcode: Opcode,
        ty: Option<&Term>,
        value: TypeId,
        volatile: bool,
    ) -> Result<Access, Fault> {
        let mut flags = MemFlags::empty();
        flags.set(MemFlags::LOAD, opcode.has(Traits::LOADS));
        flags.set(MemFlags::STORE, opcode.has(Traits::STORES));
        flags.set(MemFlags::VOLATILE, volatile);
        let Some(term) = ty else { return Ok(Access::New(flags, value)) };
        let ty = self.scope.param(term, Param::Type)?;
        Ok(Access::New(flags, self.inference.variable(term.span, Some(ty))))
    }

    fn flags(&mut self, terms: &[&Term]) -> Result<(Flags, Vec<(Flags, Condition)>), Fault> {
        let (mut always, mut optional) = (Flags::empty(), Vec::new());
        for &term in terms {
            match term.call() {
                Some((head, [flags, holders @ ..]))
                    if head.as_str() == "Keep" && (1..=16).contains(&holders.len()) =>
                {
                    let nodes = holders
                        .iter()
                        .map(|holder| self.scope.node(holder))
                        .collect::<Result<Vec<_>, _>>()?;
                    for flag in syntax::flags(flags)? {
                        let each = nodes.iter().map(|&node| Expr::HasFlags(node, flag));
                        let all = each.reduce(|all, next| Expr::call(Builtin::And, [all, next]));
                        optional.extend(
                            all.map(|expr| (flag, Condition { expr, per_lane: false, span: term.span })),
                        );
                    }
                }
                Some((head, [condition, flags])) if head.as_str() == "If" => {
                    optional.push((syntax::flags(flags)?, self.scope.condition(condition)?));
                }
                Some((_, [_, ..])) => {
                    return Err(
                        term.fault("expected a flag, `Keep(flag, instruction)` or `If(condition, flag)`")
                    );
                }
                _ => always |= syntax::flags(term)?,
            }
        }
        Ok((always, optional))
    }
}
