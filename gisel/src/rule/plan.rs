//! A rewrite worked out for one match: every type, constant and flag, checked but not yet built.
//!
//! The combiner builds a plan, and the prover interprets it.

use smallvec::{SmallVec, smallvec};

use super::eval::{Environment, Evaluator, Number, float_bits};
use super::{Access, Argument, ConstantValue, NodeId, Origin, Product, Rewrite, Step, Var};
use crate::build::Numeric;
use crate::diagnostic::Span;
use crate::mir::{
    Arity, BooleanContents, Flags, Kind, Llt, MAX_TYPES, MemAccess, Name, Opcode, Predicate, Slot, TypeError,
    Types,
};
use crate::semantics::Domain;

/// One entry for each step of a [`Rewrite`].
#[non_exhaustive]
pub struct Plan<D: Domain> {
    /// What each step makes.
    pub steps: Vec<Planned<D>>,
    /// Whether every number fits its type. The case fires only if so.
    pub fits: D::Bool,
}

/// A step with its types and constants.
#[non_exhaustive]
pub struct Planned<D: Domain> {
    /// The types of its results.
    pub results: SmallVec<[Llt; 2]>,
    /// What it is.
    pub item: Item<D>,
}

/// What a planned step makes.
pub enum Item<D: Domain> {
    /// A constant, with bits for each lane or for all.
    Constant(Numeric, SmallVec<[D::Bits; 1]>),
    /// A vector with one register in every lane.
    Splat(Origin),
    /// An instruction.
    Instruction(Instruction<D>),
    /// An argument of an example's function.
    Input(Name),
}

/// A planned instruction.
#[non_exhaustive]
pub struct Instruction<D: Domain> {
    /// Its opcode.
    pub opcode: Opcode,
    /// The type at each type index.
    pub types: Types,
    /// Its arguments.
    pub args: SmallVec<[PlannedArg; 3]>,
    /// The flags that it has.
    pub flags: Flags,
    /// The flags that it has under a condition that isn't known. The concrete domain has none.
    pub unknown_flags: Vec<(Flags, D::Bool)>,
    /// Its memory operand.
    pub access: Option<MemAccess>,
}

/// An argument of a planned instruction.
#[derive(Clone, Debug)]
pub enum PlannedArg {
    /// A register.
    Reg(Origin),
    /// An immediate.
    Imm(i64),
    /// The factor of a `G_VSCALE` or `G_STEP_VECTOR`, where the domain doesn't know it.
    Unknown,
    /// A predicate.
    Predicate(Predicate),
    /// A shuffle mask.
    Mask(Vec<Option<u32>>),
    /// A matched block or symbol.
    Opaque(Var),
}

/// Why a case can't be built in one match.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// An expression has no value.
    #[error("an expression in it has no value")]
    NoValue,
    /// A constant doesn't fit.
    #[error("the constant doesn't fit in {0}")]
    DoesNotFit(Llt),
    /// Two types that must be equal aren't.
    #[error("it would have {0} where {1} is needed")]
    Mismatch(Llt, Llt),
    /// The opcode refuses the types.
    #[error("{0} would be ill typed: {1}")]
    IllTyped(Opcode, TypeError),
    /// The opcode refuses an immediate, a mask, a predicate or a memory operand.
    #[error("{0} would have an operand that is out of range")]
    OutOfRange(Opcode),
    /// A boolean is wider than `s1`, in a rule without `wide_booleans`.
    #[error("a boolean would be {0}, and the rule doesn't say `wide_booleans: true`")]
    WideBoolean(Llt),
    /// The function is legalized, and this isn't legal.
    #[error("{0} would not be legal at {1}")]
    Illegal(Opcode, Llt),
    /// A conditional branch would become another kind or none, and leave its block's successors and phis stale.
    #[error("{DROPS_EDGE}")]
    DropsEdge,
}

/// What [`Obstacle::DropsEdge`] says, and the lint that foresees it.
pub(crate) const DROPS_EDGE: &str = "it would drop an edge; branch on `true` or `false` instead";

impl<D: Domain> Plan<D> {
    /// The type of `origin`.
    #[inline]
    pub fn ty(&self, env: &impl Environment<D>, origin: Origin) -> Llt {
        match origin {
            Origin::Matched(var) => env.ty(var),
            Origin::Built { step, result } => self.steps[usize::from(step)].results[usize::from(result)],
        }
    }
}

impl<D: Domain, E: Environment<D>> Evaluator<'_, D, E> {
    /// Works out `rewrite` for this match. A failure names the step at fault, if it is one step's.
    pub fn plan(
        &mut self,
        rewrite: &Rewrite,
        wide_booleans: bool,
    ) -> Result<Plan<D>, (Obstacle, Option<Span>)> {
        if rewrite.drops_edge(self.pattern) {
            return Err((Obstacle::DropsEdge, None));
        }
        let mut plan = Plan { steps: Vec::with_capacity(rewrite.steps.len()), fits: self.d.truth(true) };
        for step in &rewrite.steps {
            self.step(rewrite, step, &mut plan, wide_booleans)
                .map_err(|obstacle| (obstacle, Some(step.span)))?;
        }
        let roots = self.pattern.nodes.first().map_or(&[][..], |root| &root.results);
        for (&root, &result) in roots.iter().zip(&rewrite.results) {
            let Some(result) = result else { continue };
            same(plan.ty(self.env, result), self.env.ty(root)).map_err(|obstacle| (obstacle, None))?;
        }
        Ok(plan)
    }

    /// Adds `step` to `plan`.
    fn step(
        &mut self,
        rewrite: &Rewrite,
        step: &Step,
        plan: &mut Plan<D>,
        wide: bool,
    ) -> Result<(), Obstacle> {
        let mut results = SmallVec::<[Llt; 2]>::new();
        for id in &step.results {
            results.push(self.ty(&rewrite.types[id.0 as usize]).ok_or(Obstacle::NoValue)?);
        }
        let item = match &step.product {
            Product::Constant { value, per_lane, numeric } => {
                let ty = results[0];
                let count = if *per_lane { self.lane_count().ok_or(Obstacle::NoValue)? } else { 1 };
                if count > 1 && (count != ty.lanes() || ty.is_scalable()) {
                    return Err(Obstacle::DoesNotFit(ty));
                }
                let mut lanes = SmallVec::new();
                for lane in 0..count {
                    self.lane = lane;
                    let bits = self.lane_of(value, ty, &mut plan.fits);
                    self.lane = 0;
                    lanes.push(bits?);
                }
                Item::Constant(*numeric, lanes)
            }
            Product::Splat(scalar) => {
                same(plan.ty(self.env, *scalar), results[0].element())?;
                Item::Splat(*scalar)
            }
            Product::Input(name) => Item::Input(*name),
            Product::Instruction { opcode, args, flags, optional_flags, access } => {
                let mut instruction = Instruction {
                    opcode: *opcode,
                    types: [Llt::UNTYPED; MAX_TYPES],
                    args: smallvec![],
                    flags: *flags,
                    unknown_flags: Vec::new(),
                    access: None,
                };
                for arg in args {
                    instruction.args.push(self.argument(*opcode, arg).ok_or(Obstacle::NoValue)?);
                }
                for (flag, condition) in optional_flags {
                    let holds = self.holds(condition).ok_or(Obstacle::NoValue)?;
                    match self.d.known_truth(&holds) {
                        Some(known) => instruction.flags |= if known { *flag } else { Flags::empty() },
                        None => instruction.unknown_flags.push((*flag, holds)),
                    }
                }
                if let Some(access) = access {
                    instruction.access = Some(self.new_access(rewrite, access).ok_or(Obstacle::NoValue)?);
                }
                instruction.check(&results, |origin| plan.ty(self.env, origin), wide)?;
                if let Some(Access::Like(node) | Access::Part(node, ..)) = access {
                    self.check_address_space(&instruction, *node)?;
                }
                Item::Instruction(instruction)
            }
        };
        plan.steps.push(Planned { results, item });
        Ok(())
    }

    fn lane_of(&mut self, value: &ConstantValue, ty: Llt, fits: &mut D::Bool) -> Result<D::Bits, Obstacle> {
        let (d, width) = (self.d, ty.width());
        let bits = match value {
            ConstantValue::Number(expr) => {
                let number = self.number(expr).ok_or(Obstacle::NoValue)?;
                *fits = d.and(fits, &number.fits(d, width));
                (d.known_truth(fits) != Some(false)).then(|| number.wrap(d, width))
            }
            ConstantValue::Bits(expr) => {
                Some(self.bits(expr).ok_or(Obstacle::NoValue)?).filter(|bits| d.width(bits) == width)
            }
            ConstantValue::Bool(expr) => {
                let all_ones = self.env.machine().booleans(ty) == BooleanContents::ZeroOrAllOnes;
                let holds = self.boolean(expr).ok_or(Obstacle::NoValue)?;
                Some(d.choose(&holds, &d.int(width, if all_ones { -1 } else { 1 }), &d.int(width, 0)))
            }
            ConstantValue::Float(value) => float_bits(*value, width).map(|bits| d.constant(bits)),
        };
        bits.ok_or(Obstacle::DoesNotFit(ty))
    }

    fn argument(&mut self, opcode: Opcode, argument: &Argument) -> Option<PlannedArg> {
        Some(match argument {
            Argument::Reg(origin) => PlannedArg::Reg(*origin),
            Argument::Imm(expr)
                if opcode.info().uses == [Slot::Int]
                    && matches!(self.number(expr)?, Number::Wide(bits) if self.d.known_bits(&bits).is_none()) =>
            {
                PlannedArg::Unknown
            }
            Argument::Imm(expr) => PlannedArg::Imm(self.known_number(expr)?),
            Argument::Predicate(expr) => PlannedArg::Predicate(self.predicate(expr)?),
            Argument::Mask(expr) => PlannedArg::Mask(self.mask(expr)?),
            Argument::Opaque(var) => PlannedArg::Opaque(*var),
        })
    }

    /// An equal address in another space is other memory.
    fn check_address_space(&self, new: &Instruction<D>, old: NodeId) -> Result<(), Obstacle> {
        let found = new.opcode.info().kinds.iter().position(|&kind| kind == Kind::Pointer);
        match (found, self.pattern.node(old).operand_of(Kind::Pointer)) {
            (Some(index), Some(address)) => same(new.types[index], self.env.ty(address)),
            _ => Ok(()),
        }
    }

    fn new_access(&mut self, rewrite: &Rewrite, access: &Access) -> Option<MemAccess> {
        match access {
            Access::Like(node) => self.env.access(*node),
            Access::Part(node, offset, ty) => {
                let (whole, offset, ty) =
                    (self.env.access(*node)?, self.known_number::<u32>(offset)?, self.ty(ty)?);
                let part = whole.part(offset.into(), ty);
                (offset.checked_add(part.bytes())? <= whole.bytes()).then_some(part)
            }
            Access::New(flags, ty) => {
                let ty = self.ty(&rewrite.types[ty.0 as usize])?;
                Some(MemAccess::new(*flags, ty, ty.size().div_ceil(8).next_power_of_two().into()))
            }
        }
    }
}

#[inline]
fn same(found: Llt, needed: Llt) -> Result<(), Obstacle> {
    if found == needed { Ok(()) } else { Err(Obstacle::Mismatch(found, needed)) }
}

impl<D: Domain> Instruction<D> {
    /// Fills in `types`, and checks all that the verifier would.
    fn check(&mut self, results: &[Llt], ty: impl Fn(Origin) -> Llt, wide: bool) -> Result<(), Obstacle> {
        let info = self.opcode.info();
        let args = self.args.iter().enumerate().filter_map(|(index, arg)| match arg {
            PlannedArg::Reg(origin) => Some((info.use_slot(index), ty(*origin))),
            _ => None,
        });
        for (slot, ty) in
            results.iter().enumerate().map(|(index, &ty)| (info.def_slot(index), ty)).chain(args)
        {
            let Slot::Reg(index) = slot else { continue };
            let known = &mut self.types[usize::from(index)];
            *known = if *known == Llt::UNTYPED { ty } else { same(ty, *known).map(|()| ty)? };
            if !wide && info.kinds[usize::from(index)] == Kind::Bool && ty.width() != 1 {
                return Err(Obstacle::WideBoolean(ty));
            }
        }
        let pieces = if info.arity == Arity::RepeatDefs { results.len() } else { self.args.len() };
        self.opcode
            .verify_types(&self.types, pieces)
            .map_err(|error| Obstacle::IllTyped(self.opcode, error))?;
        let in_range = self.args.iter().enumerate().all(|(index, arg)| match (arg, info.use_slot(index)) {
            (PlannedArg::Imm(value), _) => self.opcode.accepts_immediate(&self.types, *value),
            (PlannedArg::Mask(mask), _) => {
                let [result, source, _] = self.types;
                mask.len() == result.lanes() as usize
                    && mask.iter().flatten().all(|&lane| lane < 2 * source.lanes())
            }
            (PlannedArg::Predicate(Predicate::Int(_)), slot) => slot == Slot::IntPredicate,
            (PlannedArg::Predicate(Predicate::Float(_)), slot) => slot == Slot::FloatPredicate,
            _ => true,
        });
        let fits_memory = self.access.is_none_or(|access| match self.opcode {
            Opcode::G_SEXTLOAD | Opcode::G_ZEXTLOAD => access.ty.size() < self.types[0].size(),
            Opcode::G_LOAD | Opcode::G_STORE => access.bytes() <= self.types[0].size().div_ceil(8),
            _ => true,
        });
        if in_range && fits_memory { Ok(()) } else { Err(Obstacle::OutOfRange(self.opcode)) }
    }
}
