//! Functions that are made from the `match` of each selection pattern, so that a new pattern is tested without
//! a word from its author. Types, constants and operands are drawn until each of its cases has fired.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use gisel::mir::{Flags, FloatPredicate, IntPredicate, Kind, Llt, Opcode, Predicate, Slot, Traits, Types};
use gisel::rule::{Form, Node, NodeId, Pattern, Rule, Var};
use gisel_tests::generate::{Content, Generator};
use rayon::prelude::*;

use crate::compile::{Compiled, Compiler, Route};
use crate::forms::{self, number};

/// How many functions are drawn for one pattern before what is still cold is given up.
const ATTEMPTS: u64 = 1500;
/// How many are drawn for an instance while only its own share of some case is cold. That may be impossible.
const PATIENCE: u64 = 20;
/// How many functions that fire it each case of each instance gets in a round, at most.
const WITNESSES: usize = 2;
/// The opcodes that need a symbol, a frame or the processor's state. `written.mir` has them.
const WRITTEN: [Opcode; 9] = [
    Opcode::G_BRINDIRECT,
    Opcode::G_BRJT,
    Opcode::G_FRAME_INDEX,
    Opcode::G_GLOBAL_VALUE,
    Opcode::G_READCYCLECOUNTER,
    Opcode::G_STACKSAVE,
    Opcode::G_STACKRESTORE,
    Opcode::G_GET_ROUNDING,
    Opcode::G_SET_ROUNDING,
];

/// The instances of each pattern, with their indices.
fn records<'a>(compiler: &'a Compiler<'_>) -> BTreeMap<&'a str, Vec<(usize, &'a Rule)>> {
    let mut records = BTreeMap::<&str, Vec<_>>::new();
    for (id, rule) in compiler.patterns() {
        records.entry(rule.name.as_str()).or_default().push((id, rule));
    }
    records
}

/// The instances and the cases of patterns that are not among `fired`.
pub fn cold(compiler: &Compiler<'_>, fired: &BTreeSet<(usize, usize)>) -> Vec<String> {
    let mut cold = Vec::new();
    for (name, instances) in records(compiler) {
        let cases = 0..instances[0].1.cases.len();
        let unused =
            cases.clone().filter(|&case| instances.iter().all(|&(id, _)| !fired.contains(&(id, case))));
        cold.extend(unused.map(|case| format!("case {} of {name}", case + 1)));
        let unused =
            instances.iter().filter(|&&(id, _)| cases.clone().all(|case| !fired.contains(&(id, case))));
        cold.extend(unused.filter(|_| instances.len() > 1).map(|(_, rule)| rule.title()));
    }
    cold
}

/// The patterns of which nothing is among `fired`.
pub fn unfired<'a>(compiler: &'a Compiler<'_>, fired: &BTreeSet<(usize, usize)>) -> Vec<&'a str> {
    let has_fired = |&(id, _): &(usize, &Rule)| fired.range((id, 0)..(id + 1, 0)).next().is_some();
    let unfired = records(compiler).into_iter().filter(|(_, instances)| !instances.iter().any(has_fired));
    unfired.map(|(name, _)| name).collect()
}

/// Functions that fire the instances and the cases of each pattern that needs no written function.
pub fn witnesses(compiler: &Compiler<'_>, round: u64) -> Vec<Result<Compiled, String>> {
    let is_drawn = |rule: &Rule| rule.pattern.nodes.iter().all(|node| !WRITTEN.contains(&node.opcode));
    let records = records(compiler).into_par_iter().filter(|(_, instances)| is_drawn(instances[0].1));
    records.flat_map(|(_, instances)| search(compiler, round, &instances)).collect()
}

fn search(
    compiler: &Compiler<'_>,
    round: u64,
    instances: &[(usize, &Rule)],
) -> Vec<Result<Compiled, String>> {
    let cases = instances[0].1.cases.len();
    let (mut found, mut counts) = (Vec::new(), vec![vec![0; cases]; instances.len()]);
    let is_cold = |counts: &[Vec<usize>], case: usize| counts.iter().all(|own| own[case] == 0);
    for attempt in 0..ATTEMPTS {
        let (turn, index) = (attempt / instances.len() as u64, attempt as usize % instances.len());
        let ((id, rule), own) = (instances[index], &counts[index]);
        let is_owed = own.iter().all(|&count| count == 0) || (0..cases).any(|case| is_cold(&counts, case));
        if !is_owed && (turn >= PATIENCE || own.iter().all(|&count| count == WITNESSES)) {
            continue;
        }
        let mut g = Generator::new(rule.fingerprint ^ round << 32 ^ attempt);
        if Writer::write(&mut g, rule).is_none() {
            continue;
        }
        let (body, level) = (forms::finish(&mut g), g.rng.usize(..3));
        // A drawn function may be ill formed, or beyond the target.
        let Ok(compiled) = compiler.compile(body, level, Route::Uncombined) else { continue };
        let is_wanted = |&case: &usize| own[case] < WITNESSES && compiled.fired.contains(&(id, case));
        let Some(case) = (0..cases).find(is_wanted) else { continue };
        let compiled = compiled.with_trials(&mut g);
        if !compiled.trials.is_empty() {
            counts[index][case] += 1;
            found.push(Ok(compiled));
        }
    }
    found
}

struct Writer<'a> {
    g: &'a mut Generator,
    pattern: &'a Pattern,
    /// By variable.
    types: Vec<Llt>,
    registers: Vec<Option<usize>>,
    /// The alignment of each pointer that addresses an input.
    aligned: Vec<(usize, u32)>,
    /// The result that is stored where its operand was loaded from.
    updated: Option<usize>,
    /// The latest integer constant.
    previous: i128,
}

/// The first instruction that has `var` as a typed operand, with that operand's kind.
fn role(pattern: &Pattern, var: Var) -> Option<(&Node, Kind)> {
    let roles = pattern.nodes.iter().flat_map(|node| {
        node.operands().filter_map(move |(own, slot)| match slot {
            Slot::Reg(index) if own == var => Some((node, node.opcode.info().kinds[usize::from(index)])),
            _ => None,
        })
    });
    roles.min_by_key(|&(_, kind)| kind == Kind::Any)
}

fn register_type(g: &mut Generator, is_vector: bool) -> Llt {
    let element = Llt::scalar(g.pick(&[8, 16, 32, 32, 64, 64]));
    if is_vector {
        return Llt::vector(g.pick(&[128, 128, 256]) / element.width(), element);
    }
    let rare = g.pick(&[Llt::S1, Llt::S1, Llt::P0, Llt::scalar(80), Llt::scalar(128)]);
    g.pick(&[element, element, element, element, rare])
}

/// A type for each variable, which suits every instruction.
fn draw_types(g: &mut Generator, pattern: &Pattern) -> Option<Vec<Llt>> {
    let stated = pattern.variables.iter().filter_map(|variable| variable.ty).find(|ty| ty.is_vector());
    let is_vector = g.rng.bool();
    let main = stated.unwrap_or_else(|| register_type(g, is_vector));
    let mut types = Vec::new();
    for var in pattern.vars() {
        let (class, is_vector) = (pattern.variable(var).class, main.is_vector() && g.rng.bool());
        let mut peers =
            (0..pattern.variables.len() as u8).map(Var).filter(|&peer| pattern.variable(peer).class == class);
        let kinds: Vec<_> = peers.clone().filter_map(|peer| Some(role(pattern, peer)?.1)).collect();
        let other = if main.is_vector() && !is_vector { main.element() } else { register_type(g, is_vector) };
        let drawn = match kinds.into_iter().find(|&kind| kind != Kind::Any) {
            _ if class != var => types[usize::from(class.0)],
            Some(Kind::Bool) if main.is_vector() => g.pick(&[main, main, Llt::S1]),
            Some(Kind::Amount) if main.is_vector() => main,
            Some(Kind::Amount) => Llt::S8,
            Some(Kind::Bool) => Llt::S1,
            Some(Kind::Pointer) => Llt::P0,
            Some(Kind::Offset | Kind::Index) => Llt::S64,

            _ => g.pick(&[main, main, other]),
        };
        types.push(peers.find_map(|peer| pattern.variable(peer).ty).unwrap_or(drawn));
    }
    for var in pattern.vars() {
        if let Form::Splat(scalar) = pattern.variable(var).form {
            types[usize::from(scalar.0)] =
                Some(types[usize::from(var.0)]).filter(|ty| ty.is_vector())?.element();
        }
    }
    let fits = |node: &Node| {
        let pieces = node.args.len().max(node.results.len());
        node.opcode.check_types(&node_types(node, &types), pieces).is_ok()
    };
    pattern.nodes.iter().all(fits).then_some(types)
}

fn node_types(node: &Node, types: &[Llt]) -> Types {
    let mut own = Types::default();
    for (var, slot) in node.operands() {
        if let Slot::Reg(index) = slot {
            own[usize::from(index)] = types[usize::from(var.0)];
        }
    }
    own
}

impl Writer<'_> {
    /// Adds instructions that `rule` may match, and leaves their results among the generator's values.
    fn write(g: &mut Generator, rule: &Rule) -> Option<()> {
        let pattern = &rule.pattern;
        // Each named matcher of x86 takes a boolean.
        let boolean = pattern.subject.filter(|_| rule.defines.is_some());
        let suits = |types: &Vec<Llt>| boolean.is_none_or(|subject| types[usize::from(subject.0)] == Llt::S1);
        let types = (0..40).find_map(|_| draw_types(g, pattern).filter(suits))?;
        let mut this = Writer {
            g,
            pattern,
            registers: vec![None; types.len()],
            types,
            aligned: Vec::new(),
            updated: None,
            previous: 0,
        };
        let results = match pattern.subject {
            Some(subject) => this.value(subject).map(|_| vec![subject])?,
            None => this.node(NodeId::ROOT).map(|()| pattern.nodes[0].results.clone())?,
        };
        let has_effects = pattern.nodes.first().is_some_and(|root| root.opcode.has(Traits::STORES));
        for var in pattern.vars() {
            let is_kept = match pattern.variable(var).form {
                _ if results.contains(&var) => !has_effects || this.g.rng.bool(),
                Form::Result(node, _) => this.g.rng.u8(..8) == 0 || pattern.node(node).results.len() > 1,
                _ => false,
            };
            // An address would differ between the interpreter and the processor.
            let reg = this.registers[usize::from(var.0)].filter(|&reg| this.alignment(reg).is_none());
            let reg = reg.filter(|&reg| is_kept && (this.updated != Some(reg) || this.g.rng.u8(..8) == 0));
            this.g.values.extend(reg.map(|reg| (reg, this.types[usize::from(var.0)])));
        }
        Some(())
    }

    fn ty(&self, var: Var) -> Llt {
        self.types[usize::from(var.0)]
    }

    fn alignment(&self, reg: usize) -> Option<u32> {
        self.aligned.iter().find(|entry| entry.0 == reg).map(|entry| entry.1)
    }

    fn value(&mut self, var: Var) -> Option<usize> {
        if let Some(reg) = self.registers[usize::from(var.0)] {
            return Some(reg);
        }
        let (ty, role) = (self.ty(var), role(self.pattern, var));
        let own_types = role.map(|(node, _)| node_types(node, &self.types)).unwrap_or_default();
        let content = match role.map(|(_, kind)| kind) {
            Some(Kind::Float) => Content::Float,
            Some(Kind::Amount) => Content::Below(own_types[0].width()),
            Some(Kind::Index) => Content::Below(own_types[0].lanes().max(own_types[1].lanes())),
            _ => Content::Integer,
        };
        let reg = match self.pattern.variable(var).form {
            Form::Result(node, _) => {
                return self.node(node).and_then(|()| self.registers[usize::from(var.0)]);
            }
            Form::Int(value) => number(self.g, ty, value),
            Form::Float(value) => self.float(ty, value)?,
            Form::Splat(scalar) => {
                let content = if let Content::Below(_) = content { content } else { Content::Integer };
                let lane = forms::operand(self.g, ty.element(), content);
                self.registers[usize::from(scalar.0)] = Some(lane);
                forms::splat(self.g, ty, lane)
            }
            Form::Const | Form::Lanes => self.constant(ty, content),
            _ if ty.is_vector() && matches!(role, Some((_, Kind::Bool))) => forms::condition(self.g, ty, ty),
            _ if matches!(role, Some((_, Kind::Index))) => self.constant(ty, content),
            _ if self.g.rng.u8(..5) == 0 && !ty.has_pointers() => self.constant(ty, content),
            _ => forms::operand(self.g, ty, content),
        };
        self.registers[usize::from(var.0)] = Some(reg);
        Some(reg)
    }

    fn float(&mut self, ty: Llt, value: f64) -> Option<usize> {
        let spelling = match ty.width() {
            32 => format!("float {value:.1}"),
            64 => format!("double {value:.1}"),
            80 if value == 0.0 => format!("x86_fp80 0xK{:020}", 0),
            80 if value == 1.0 => "x86_fp80 0xK3FFF8000000000000000".to_owned(),
            _ => return None,
        };
        let scalar = self.g.define(&[ty.element()], &format!("G_FCONSTANT {spelling}"));
        Some(forms::splat(self.g, ty, scalar))
    }

    /// A constant or splat, most often of a kind for which patterns have a case.
    fn constant(&mut self, ty: Llt, content: Content) -> usize {
        let (g, width) = (&mut *self.g, ty.width().min(64));
        if !matches!(content, Content::Integer) || g.rng.u8(..6) == 0 {
            let scalar = g.constant(ty.element(), content);
            return forms::splat(g, ty, scalar);
        }
        let (bit, byte) = (1 << g.rng.u32(..width), g.rng.i128(1..256) << (g.rng.u32(..width) / 8 * 8));
        let product = g.pick(&[3, 5, 9]) * g.pick(&[2, 3, 4, 5, 8, 9]);
        let (mask, word) = (g.pick(&[0xff, 0xffff, 0xffff_ffff]), g.rng.u32(..).into());
        let value = g.pick(&[
            self.previous + 1,
            self.previous - 1,
            bit,
            -bit,
            !bit,
            bit - 1,
            byte,
            !byte,
            product,
            mask,
            word,
            !word,
            width.into(),
            (width - 1).into(),
        ]);
        self.previous = value;
        number(g, ty, value)
    }

    fn argument(&mut self, node: &Node, var: Var, slot: Slot) -> Option<String> {
        let [result, source, _] = node_types(node, &self.types);
        let predicate = match (&self.pattern.variable(var).form, slot) {
            (_, Slot::Reg(_)) => return Some(format!("%{}", self.value(var)?)),
            (Form::Imm(Some(value)), _) => return Some(value.to_string()),
            (_, Slot::Imm) => {
                let choices: &[u32] = match node.opcode {
                    Opcode::G_EXTRACT_SUBVECTOR => &[0, result.lanes()],
                    Opcode::G_FENCE | Opcode::G_PREFETCH | Opcode::G_UBSANTRAP => &[0, 1, 4, 7],
                    _ => &[8, 16, 32],
                };
                return Some(self.g.pick(choices).to_string());
            }
            (_, Slot::Mask) => {
                let lanes = (0..result.lanes()).map(|_| self.g.rng.u32(..2 * source.lanes()).to_string());
                return Some(format!("shufflemask({})", lanes.collect::<Vec<_>>().join(", ")));
            }
            (&Form::Predicate(Some(predicate)), _) => predicate,
            (_, Slot::IntPredicate) if self.g.rng.bool() => {
                Predicate::Int(self.g.pick(&[IntPredicate::Eq, IntPredicate::Ne]))
            }
            (_, Slot::IntPredicate) => Predicate::Int(self.g.pick(&IntPredicate::ALL)),
            (_, Slot::FloatPredicate) => Predicate::Float(self.g.pick(&FloatPredicate::ALL)),
            _ => return None,
        };
        Some(format!(
            "{}pred({})",
            if slot == Slot::IntPredicate { "int" } else { "float" },
            predicate.keyword()
        ))
    }

    /// Gives the pointer of the access `node` an input to address, and spells its memory operand.
    fn memory_operand(&mut self, node: &Node) -> Option<String> {
        let (is_store, mut ty) = (node.opcode == Opcode::G_STORE, node_types(node, &self.types)[0]);
        if matches!(node.opcode, Opcode::G_ZEXTLOAD | Opcode::G_SEXTLOAD) {
            ty = Some(Llt::scalar(self.g.pick(&[8, 16, 32]))).filter(|narrow| narrow.size() < ty.width())?;
        }
        let pointer = node.args[usize::from(is_store)];
        if self.registers[usize::from(pointer.0)].is_none()
            && self.pattern.variable(pointer).form == Form::Any
        {
            let is_float = node
                .results
                .first()
                .and_then(|&var| role(self.pattern, var))
                .is_some_and(|role| role.1 == Kind::Float);
            let content = if is_float {
                Content::Float
            } else {
                self.g.pick(&[Content::Integer, Content::Integer, Content::Below(2)])
            };
            let place = forms::place(self.g, ty, content);
            self.registers[usize::from(pointer.0)] = Some(place.0);
            self.aligned.push(place);
        }
        let align = self.alignment(self.registers[usize::from(pointer.0)]?)?;
        let may_be_atomic = align > 1 && ty.is_scalar() && matches!(ty.size(), 8 | 16 | 32 | 64);
        let manner = match node.opcode {
            Opcode::G_STORE if may_be_atomic && self.g.rng.u8(..4) == 0 => "store seq_cst",
            Opcode::G_STORE => "store",
            opcode if !opcode.has(Traits::STORES) => "load",
            _ if !may_be_atomic => return None,
            Opcode::G_ATOMIC_CMPXCHG | Opcode::G_ATOMIC_CMPXCHG_WITH_SUCCESS => "load store seq_cst seq_cst",
            _ => "load store seq_cst",
        };
        Some(format!(" :: ({manner} ({ty}), align {align})"))
    }

    fn node(&mut self, id: NodeId) -> Option<()> {
        let node = self.pattern.node(id);
        if matches!(node.opcode, Opcode::G_BRCOND | Opcode::G_BR) {
            let condition = if node.args.len() == 2 {
                self.value(node.args[0])?
            } else {
                forms::operand(self.g, Llt::S1, Content::Integer)
            };
            let values = [1, 2].map(|n| number(self.g, Llt::S32, n));
            let taken = forms::branch(self.g, condition, Llt::S32, values, "");
            self.g.values.push((taken, Llt::S32));
            return Some(());
        }
        let is_access = node.opcode.name().contains("LOAD")
            || node.opcode.name().contains("ATOMIC")
            || node.opcode == Opcode::G_STORE;
        let memory = if is_access { self.memory_operand(node)? } else { String::new() };
        let args = node.operands().skip(node.results.len()).map(|(var, slot)| self.argument(node, var, slot));
        let args = args.collect::<Option<Vec<_>>>()?.join(", ");
        let is_disjoint = node.opcode == Opcode::G_OR && self.g.rng.u8(..3) == 0;
        let flags: String = (node.flags | if is_disjoint { Flags::DISJOINT } else { Flags::empty() })
            .iter_names()
            .map(|(name, _)| name.to_lowercase() + " ")
            .collect();
        let text = format!("{flags}{} {args}{memory}", node.opcode);
        let types: Vec<_> = node.results.iter().map(|&var| self.ty(var)).collect();
        if node.opcode.name().ends_with("TRAP") {
            // It is compiled, and then skipped.
            let (zero, one) = (self.g.load(Llt::S32, Content::Exactly(0)), number(self.g, Llt::S32, 1));
            let skips = self.g.define(&[Llt::S1], &format!("G_ICMP intpred(ne), %{zero}, %{one}"));
            let taken = forms::branch(self.g, skips, Llt::S32, [zero, one], &(text + "\n"));
            self.g.values.push((taken, Llt::S32));
        } else if types.is_empty() {
            writeln!(self.g.text, "{text}").unwrap();
        } else {
            self.add_other_half(node, &args);
            let first = self.g.define(&types, &text);
            node.results
                .iter()
                .zip(first..)
                .for_each(|(var, reg)| self.registers[usize::from(var.0)] = Some(reg));
            self.store_in_place(node, first);
        }
        Some(())
    }

    /// May add the other half of the product `node`, which patterns look for before their match.
    fn add_other_half(&mut self, node: &Node, args: &str) {
        let (ty, products) = (self.ty(node.results[0]), [Opcode::G_MUL, Opcode::G_UMULH, Opcode::G_SMULH]);
        if products.contains(&node.opcode) && self.g.rng.u8(..4) == 0 {
            let sibling = format!("{} {args}", self.g.pick(&products));
            let sibling = self.g.define(&[ty], &sibling);
            self.g.values.push((sibling, ty));
        }
    }

    /// May store `result` to where an operand of `node` was loaded from.
    fn store_in_place(&mut self, node: &Node, result: usize) {
        let ty = self.ty(node.results[0]);
        let is_stored = self.pattern.nodes[0].opcode == Opcode::G_STORE;
        let load = node.args.first().and_then(|&arg| match self.pattern.variable(arg).form {
            Form::Result(load, _) if !is_stored && self.ty(arg) == ty => Some(self.pattern.node(load)),
            _ => None,
        });
        if let Some(load) = load.filter(|load| load.opcode == Opcode::G_LOAD && self.g.rng.bool())
            && let Some(pointer) = self.registers[usize::from(load.args[0].0)]
        {
            writeln!(self.g.text, "G_STORE %{result}, %{pointer} :: (store ({ty}), align 1)").unwrap();
            self.updated = Some(result);
        }
    }
}
