//! Small functions in which a rule's pattern matches: the evidence on which the lints rest.
//!
//! A witness has only what the pattern asks for: its inputs are unrelated and unknown, and its instructions
//! have no other flags. Types, constants and predicates are drawn at random, from a seed that the rule fixes.

use fastrand::Rng;

use crate::build::{Builder, Numeric};
use crate::mir::{
    Bits, FloatPredicate, Function, Inst, InstSpec, IntPredicate, Kind, Llt, MAX_TYPES, Machine, MemAccess,
    MemFlags, Name, Opcode, Operand, Outcomes, Predicate, Reg, RegFlags, RegLabel, RegMode, Slot, Traits,
    Types,
};
use crate::rule::eval::float_bits;
use crate::rule::{Expr, Form, Node, NodeId, Pattern, Rule, Subject, Var};

const WIDTHS: [u32; 16] = [32, 32, 32, 64, 64, 64, 8, 8, 16, 16, 1, 4, 24, 80, 128, 256];
const FLOATS: [f64; 10] = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 3.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
/// How often the types of one instruction are drawn before the witness is given up.
const TYPE_DRAWS: usize = 24;
/// The first witnesses are of `s32`, since a report shows the first that will do.
const PLAIN_DRAWS: usize = 2;

/// A function, and the place in it where the pattern matches.
pub(super) struct Witness {
    pub f: Function,
    pub subject: Subject,
}

/// Draws witnesses for one rule.
pub(super) struct Sampler<'r> {
    rule: &'r Rule,
    machine: Machine,
    rng: Rng,
    drawn: usize,
    /// What the conditions mention, and so what they are likely to want.
    numbers: Vec<i64>,
    floats: Vec<f64>,
    types: Vec<Llt>,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl<'r> Sampler<'r> {
    /// None if the pattern has an operand that can't be made up, such as a symbol.
    pub(super) fn new(rule: &'r Rule, machine: Machine) -> Option<Sampler<'r>> {
        let (mut numbers, mut floats, mut types) = (vec![0, 1, -1], FLOATS.to_vec(), Vec::new());
        for condition in rule.when.iter().chain(rule.cases.iter().flat_map(|case| &case.when)) {
            condition.expr.any(&mut |expr| {
                match *expr {
                    Expr::Number(number) => numbers.push(number as i64),
                    Expr::Float(float, _) => floats.push(float),
                    Expr::Type(ty) => types.push(ty),
                    _ => {}
                }
                false
            });
        }
        let is_plain = rule.pattern.variables.iter().all(|variable| variable.form != Form::Opaque);
        is_plain.then(|| Sampler {
            rule,
            machine,
            rng: Rng::with_seed(rule.fingerprint),
            drawn: 0,
            numbers,
            floats,
            types,
        })
    }

    /// Draws `types` as often as those that the conditions mention.
    pub(super) fn favour(&mut self, types: impl Iterator<Item = Llt>) {
        self.types.extend(types);
    }

    /// One more witness, unless this draw is ill typed. Its conditions may not hold.
    pub(super) fn draw(&mut self) -> Option<Witness> {
        self.drawn += 1;
        let (types, pattern) = (self.draw_types()?, &self.rule.pattern);
        let mut f = Function::new("witness");
        let (operands, constants) = (vec![None; types.len()], Vec::new());
        let b = Builder::new(&mut f, self.machine);
        let mut draft = Draft { sampler: self, pattern, b, types, operands, constants };
        let (subject, results) = match pattern.subject {
            Some(var) => {
                let reg = draft.register(var)?;
                let def = draft.b.f.def(reg).filter(|_| draft.sampler.rule.defines.is_none());
                (def.map_or(Subject::Value(reg), Subject::Inst), vec![reg])
            }
            None => draft
                .node(NodeId::ROOT)
                .map(|root| (Subject::Inst(root), draft.b.f.result_regs(root).collect()))?,
        };
        let uses = results.into_iter().map(|reg| Operand::Reg(reg, RegMode::with(RegFlags::IMPLICIT)));
        draft.b.define(Opcode::named("RET"), &[], &uses.collect::<Vec<_>>());
        drop(draft);
        Some(Witness { f, subject })
    }

    /// A type for each variable.
    fn draw_types(&mut self) -> Option<Vec<Llt>> {
        let pattern = &self.rule.pattern;
        let class = |var| usize::from(pattern.variable(var).class.0);
        let mut classes = vec![None; pattern.variables.len()];
        for var in pattern.vars() {
            classes[class(var)] = classes[class(var)].or(pattern.variable(var).ty);
        }
        for node in &pattern.nodes {
            classes = (0..TYPE_DRAWS).find_map(|_| {
                let (mut trial, mut types) = (classes.clone(), [Llt::UNTYPED; MAX_TYPES]);
                for (var, slot) in node.operands() {
                    let Slot::Reg(index) = slot else { continue };
                    let known: Vec<Llt> = trial.iter().flatten().copied().collect();
                    let kind = node.opcode.info().kinds[usize::from(index)];
                    types[usize::from(index)] =
                        *trial[class(var)].get_or_insert_with(|| self.draw_type(kind, &known));
                }
                node.opcode
                    .verify_types(&types, node.results.len().max(node.args.len()))
                    .is_ok()
                    .then_some(trial)
            })?;
        }
        for var in pattern.vars() {
            let ty = *classes[class(var)].get_or_insert_with(|| self.draw_type(Kind::Any, &[]));
            if let Form::Splat(scalar) = pattern.variable(var).form {
                classes[class(scalar)].get_or_insert(ty.element());
            }
        }
        pattern.vars().map(|var| classes[class(var)]).collect()
    }

    /// A type of `kind`, which is often akin to one of `known`.
    fn draw_type(&mut self, kind: Kind, known: &[Llt]) -> Llt {
        let mentioned = pick(&mut self.rng, &self.numbers);
        let width = match u32::try_from(mentioned) {
            Ok(width @ 2..=256) if self.rng.u8(..4) == 0 => (width + 1 - self.rng.u32(..3)).max(1),
            _ => pick(&mut self.rng, &WIDTHS),
        };
        let (pointer, lanes) =
            (Llt::pointer(0, self.machine.pointer_width), pick(&mut self.rng, &[2, 2, 4, 4, 3, 8, 16, 32]));
        let kin = if known.is_empty() { Llt::scalar(width) } else { pick(&mut self.rng, known) };
        let ty = match self.rng.u8(..16) {
            _ if self.drawn <= PLAIN_DRAWS => Llt::S32,
            0..=1 if !self.types.is_empty() => pick(&mut self.rng, &self.types),
            0..=3 => kin,
            4..=7 => kin.with_element(Llt::scalar(width)),
            8 => kin.with_element(Llt::scalar((kin.width() * 2).min(512))),
            9 => kin.with_element(Llt::scalar(kin.width().div_ceil(2))),
            10 => kin.element(),
            11 => Llt::scalar(width),
            12 => Llt::vector(lanes, kin.element()),
            13 => Llt::vector(lanes, Llt::scalar(width)),
            14 if self.rng.u8(..8) == 0 => Llt::scalable_vector(lanes, kin.element()),
            14 => Llt::vector((pick(&mut self.rng, &[128, 256]) / kin.width()).max(2), kin.element()),
            _ => pointer,
        };
        match kind {
            Kind::Pointer => ty.with_element(pointer),
            Kind::Offset => ty.with_element(Llt::scalar(pointer.width())),
            Kind::Bool if !self.rule.wide_booleans || self.rng.bool() => ty.with_element(Llt::S1),
            Kind::Vector if !ty.is_vector() => Llt::vector(lanes, ty),
            _ => ty,
        }
    }

    /// An integer, which is often akin to a mentioned number or to one of the `earlier` constants.
    fn draw_bits(&mut self, width: u32, earlier: &[Bits]) -> Bits {
        let (one, small) = (Bits::new(width, 1), self.rng.u32(..=width));
        let bits = match self.rng.u8(..10) {
            0..=1 if !earlier.is_empty() => earlier[self.rng.usize(..earlier.len())].sext_or_trunc(width),
            0..=2 => Bits::from_i64(width, pick(&mut self.rng, &self.numbers)),
            3..=4 => Bits::from_i64(width, small.into()),
            5 => one.shl(small),
            6 => Bits::low_mask(width, pick(&mut self.rng, &[small, width / 2, width - 1, width.min(8)])),
            7 => Bits::from_i64(width, pick(&mut self.rng, &[width / 2, width - 1, width]).into()),
            8 => Bits::from_i64(width, self.rng.i64(2..10)),
            _ => Bits::from_i64(width, self.rng.i64(..)),
        };
        match self.rng.u8(..12) {
            0 => bits.not(),
            1 => bits.neg(),
            2 => bits.add(&one),
            3 => bits.sub(&one),
            _ => bits,
        }
    }

    fn draw_predicate(&mut self, slot: Slot) -> Option<Predicate> {
        match slot {
            Slot::FloatPredicate => Some(Predicate::Float(FloatPredicate::from_outcomes(
                Outcomes::from_bits_truncate(self.rng.u8(..16)),
            ))),
            _ => {
                IntPredicate::from_outcomes(Outcomes::from_bits_truncate(self.rng.u8(1..7)), self.rng.bool())
                    .map(Predicate::Int)
            }
        }
    }
}

/// One witness under construction.
struct Draft<'s, 'r, 'f> {
    sampler: &'s mut Sampler<'r>,
    pattern: &'r Pattern,
    b: Builder<'f>,
    /// By variable.
    types: Vec<Llt>,
    operands: Vec<Option<Operand>>,
    constants: Vec<Bits>,
}

impl Draft<'_, '_, '_> {
    fn node(&mut self, id: NodeId) -> Option<Inst> {
        let node = self.pattern.node(id);
        let mut types = [Llt::UNTYPED; MAX_TYPES];
        for (var, slot) in node.operands() {
            if let Slot::Reg(index) = slot {
                types[usize::from(index)] = self.types[usize::from(var.0)];
            }
        }
        let args = node
            .operands()
            .skip(node.results.len())
            .map(|(var, slot)| self.argument(var, slot, node, &types));
        let args = args.collect::<Option<Vec<_>>>()?;
        let mut results = Vec::new();
        for &var in &node.results {
            results.push(self.b.f.new_reg(self.types[usize::from(var.0)]).into());
            self.operands[usize::from(var.0)] = results.last().copied();
        }
        let touches = [(Traits::LOADS, MemFlags::LOAD), (Traits::STORES, MemFlags::STORE)];
        let flags: MemFlags =
            touches.into_iter().filter(|touch| node.opcode.has(touch.0)).map(|touch| touch.1).collect();
        let memory = match node.opcode {
            Opcode::G_ZEXTLOAD | Opcode::G_SEXTLOAD => {
                Some(Llt::scalar(pick(&mut self.sampler.rng, &[8, 16, 32])))
                    .filter(|ty| ty.size() < types[0].size())?
            }
            _ => types[0],
        };
        let align = u64::from(memory.size().div_ceil(8)).next_power_of_two();
        let access = (!flags.is_empty()).then(|| MemAccess::new(flags, memory, align));
        Some(self.b.insert(
            InstSpec::new(node.opcode, &results, &args).flags(node.flags).accesses(access.as_slice()),
        ))
    }

    fn argument(&mut self, var: Var, slot: Slot, node: &Node, types: &Types) -> Option<Operand> {
        if let Some(known) = self.operands[usize::from(var.0)] {
            return Some(known);
        }
        let sampler = &mut *self.sampler;
        let operand = match &self.pattern.variable(var).form {
            Form::Imm(wanted) => {
                let near = [
                    pick(&mut sampler.rng, &sampler.numbers),
                    sampler.rng.i64(0..64),
                    8 * sampler.rng.i64(0..9),
                ];
                let value = wanted.unwrap_or(pick(&mut sampler.rng, &near));
                match slot {
                    Slot::Int => Operand::Int(self.b.f.intern_bits(&Bits::from_i64(types[0].width(), value))),
                    _ => node.opcode.accepts_immediate(types, value).then_some(Operand::Imm(value))?,
                }
            }
            Form::Predicate(wanted) => Operand::Predicate(wanted.or_else(|| sampler.draw_predicate(slot))?),
            Form::Mask(wanted) => {
                let (count, limit) = (types[0].lanes(), 2 * types[1].lanes());
                let mask = wanted
                    .clone()
                    .unwrap_or_else(|| (0..count).map(|_| Some(sampler.rng.u32(..limit))).collect());
                let fits = mask.len() == count as usize && mask.iter().flatten().all(|&lane| lane < limit);
                fits.then(|| Operand::Mask(self.b.f.intern_mask(&mask)))?
            }
            _ => self.register(var)?.into(),
        };
        self.operands[usize::from(var.0)] = Some(operand);
        Some(operand)
    }

    fn register(&mut self, var: Var) -> Option<Reg> {
        let (index, variable) = (usize::from(var.0), self.pattern.variable(var));
        if let Some(known) = self.operands[index] {
            return known.reg();
        }
        let (ty, width) = (self.types[index], self.types[index].width());
        let is_float = self.pattern.nodes.iter().any(|node| {
            let kinds = node.opcode.info().kinds;
            node.operands().any(|(v, slot)| {
                v == var && matches!(slot, Slot::Reg(i) if kinds[usize::from(i)] == Kind::Float)
            })
        });
        let reg = match variable.form {
            Form::Result(node, result) => self.node(node).map(|inst| self.b.f.result(inst, result.into()))?,
            Form::Splat(scalar) => {
                let scalar = self
                    .register(scalar)
                    .filter(|&reg| ty.is_vector() && self.b.f.ty(reg) == ty.element())?;
                self.b.splat(ty, scalar)
            }
            Form::Int(value) => self.b.lanes(
                ty,
                Numeric::Int,
                &[Some(Bits::from_u128(128, value as u128).sext_or_trunc(width))],
            ),
            Form::Float(value) => self.b.lanes(ty, Numeric::Float, &[Some(float_bits(value, width)?)]),
            Form::Const | Form::Lanes => {
                let varies = variable.form == Form::Lanes && !ty.is_scalable() && self.sampler.rng.bool();
                let lanes = (0..if varies { ty.lanes() } else { 1 }).map(|_| match is_float {
                    true => float_bits(pick(&mut self.sampler.rng, &self.sampler.floats), width).map(Some),
                    false => Some(Some(self.sampler.draw_bits(width, &self.constants))),
                });
                let lanes = lanes.collect::<Option<Vec<_>>>()?;
                self.constants.extend(lanes[0].clone());
                self.b.lanes(ty, if is_float { Numeric::Float } else { Numeric::Int }, &lanes)
            }
            _ => {
                let (reg, name) =
                    (self.b.f.new_reg(ty), variable.name.unwrap_or_else(|| Name::new(&format!("in{index}"))));
                self.b.f.set_label(reg, RegLabel::Named(name));
                self.b.define(Opcode::COPY, &[reg], &[Operand::phys(name)]);
                reg
            }
        };
        self.operands[index] = Some(reg.into());
        Some(reg)
    }
}
