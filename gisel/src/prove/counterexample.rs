//! A refutation for people: both sides as MIR, with their values, checked once more in the interpreter.

use std::fmt::{self, Write};

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::Encoded;
use super::formula::{Model, Terms};
use super::trace::{Handle, Input, Kind, Side, Trace};
use super::typing::Typing;
use crate::diagnostic::Span;
use crate::mir::{
    Bits, BooleanContents, Endianness, Function, Inst, InstSpec, Llt, Machine, Name, Opcode, Operand,
    Position, Reg, RegLabel, Slot, Successor,
};
use crate::semantics::interpret::{Datum, Program, Refinement, Setup};
use crate::semantics::{Domain, Encoding, Value};
use crate::text::{print_body, print_inst, renumber};

/// How many ways of filling unspecified bits a replay tries.
const REPLAYS: u64 = 64;

/// Inputs on which a rule's replacement does something that its match doesn't allow.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counterexample {
    /// The `apply` that is wrong.
    pub span: Span,
    /// The types, and what is special about the machine.
    pub types: String,
    /// What goes wrong.
    pub fault: String,
    /// The matched instructions as the body of a function, with each value in a comment.
    pub before: String,
    /// The replacement, likewise.
    pub after: String,
    /// Whether it needs an input to be undef, and so to differ between uses.
    pub needs_undef: bool,
    /// Whether the interpreter, run on the two functions, saw it too.
    pub replayed: bool,
    /// Whether only a later rewrite can make the values differ.
    is_latent: bool,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "before:\n{}after:\n{}{}", self.before, self.after, self.fault)?;
        if self.needs_undef {
            f.write_str(
                "\nan input is undef, and differs between its uses: freeze it, or require NeverPoison",
            )?;
        }
        f.write_str(match self.replayed {
            true => "\nthe interpreter confirms this",
            false if self.is_latent => {
                "\nthat lets a later rewrite change the value: take the flag with `Keep`"
            }
            false => "\nthe interpreter can't show this, as it takes one choice of unspecified bits",
        })
    }
}

struct Writer<'a> {
    t: &'a Terms,
    model: &'a Model,
    trace: &'a Trace,
    floats: bool,
    /// The value of each argument, by the physical register that it comes in.
    arguments: IndexMap<Name, Datum>,
    needs_undef: bool,
}

impl Writer<'_> {
    fn datum(&self, value: &Value<Terms>) -> Datum {
        let known = |term| self.model.value(self.t, term);
        Datum::from_lanes(
            value.ty,
            value.lanes.iter().map(|lane| known(lane.poison).is_zero().then(|| known(lane.bits))),
        )
    }

    fn show(&self, datum: &Datum) -> String {
        match datum.lane(0).filter(|_| !datum.ty.is_vector()) {
            Some(bits) if self.floats && bits.width() <= 64 && Encoding::of_width(bits.width()).is_some() => {
                format!("{bits:#x} ({:?} as a float)", crate::semantics::to_double(bits))
            }
            Some(bits) if bits.is_negative() && bits.width() > 1 => format!("{datum} ({bits:#x})"),
            _ => datum.to_string(),
        }
    }

    /// The register for use `index` of the input `name`. Uses that agree share one.
    fn argument(&mut self, name: &str, index: usize, value: Datum) -> Name {
        let plain = Name::new(&name.to_lowercase());
        let agrees = self.arguments.get(&plain).is_none_or(|first| first.to_string() == value.to_string());
        let name = if agrees { plain } else { Name::new(&format!("{plain}_use{}", index + 1)) };
        self.needs_undef |= !agrees;
        self.arguments.insert(name, value);
        name
    }

    /// `side` as a function, and as text with its values.
    fn function(&mut self, side: &Side) -> (Function, String) {
        let mut f = Function::new("counterexample");
        let block = f.append_block();
        let end = Position::End(block);
        let (mut regs, mut copies) = (FxHashMap::<Handle, Reg>::default(), FxHashMap::<Name, Reg>::default());
        let (mut names, mut values, mut branch) =
            (FxHashSet::default(), FxHashMap::<Inst, String>::default(), None);
        for index in self.trace.entries_of(side) {
            let entry = &self.trace.entries[index];
            let data: Vec<Datum> = entry.values.iter().map(|value| self.datum(value)).collect();
            let mut name = entry.name.as_deref().map(Name::new);
            if let (Kind::Argument(use_index), Some(input)) = (&entry.kind, &entry.name) {
                name = Some(self.argument(input, *use_index, data[0].clone()));
                if let Some(&reg) = name.and_then(|name| copies.get(&name)) {
                    regs.insert(Handle { entry: index, result: 0 }, reg);
                    continue;
                }
            }
            let results: Vec<Reg> = data.iter().map(|datum| f.new_reg(datum.ty)).collect();
            regs.extend(
                results.iter().enumerate().map(|(result, &reg)| (Handle { entry: index, result }, reg)),
            );
            if let Some((name, &reg)) = name.filter(|name| names.insert(*name)).zip(results.first()) {
                f.set_label(reg, RegLabel::Named(name));
            }
            let defs: Vec<Operand> = results.iter().map(|&reg| reg.into()).collect();
            let inst = match &entry.kind {
                Kind::Argument(_) => {
                    copies.extend(name.zip(Some(results[0])));
                    f.insert(end, InstSpec::new(Opcode::COPY, &defs, name.map(Operand::phys).as_slice()))
                }
                Kind::Constant => constant(&mut f, end, results[0], &data[0]),
                Kind::Instruction(instruction) => {
                    let slots = (0..).map(|index| instruction.opcode.info().use_slot(index));
                    let args: Vec<Operand> = instruction
                        .args
                        .iter()
                        .zip(slots)
                        .map(|(arg, slot)| match arg {
                            Input::Reg(handle) => regs[handle].into(),
                            Input::Imm(value) => match self.model.value(self.t, *value) {
                                bits if slot == Slot::Int => {
                                    Operand::Int(f.intern_bits(&bits.sext_or_trunc(data[0].ty.width())))
                                }
                                bits => Operand::Imm(bits.to_i64().unwrap_or_default()),
                            },
                            Input::Predicate(predicate) => Operand::Predicate(*predicate),
                            Input::Mask(mask) => Operand::Mask(f.intern_mask(mask)),
                            Input::Block => (*branch.get_or_insert_with(|| f.new_block())).into(),
                        })
                        .collect();
                    let held = instruction
                        .optional_flags
                        .iter()
                        .filter(|(_, has)| self.model.value(self.t, *has).bit(0));
                    let flags = held.fold(instruction.flags, |all, (flags, _)| all | *flags);
                    f.insert(
                        end,
                        InstSpec::new(instruction.opcode, &defs, &args)
                            .flags(flags)
                            .accesses(instruction.access.as_slice()),
                    )
                }
            };
            if !matches!(entry.kind, Kind::Constant) && !data.is_empty() {
                values.insert(inst, data.iter().map(|datum| self.show(datum)).collect::<Vec<_>>().join("; "));
            }
        }
        for (index, handle) in side.results.iter().enumerate() {
            give(&mut f, end, index, regs[handle]);
        }
        if let Some(taken) = branch {
            let fallen = f.append_block();
            f.place_block(taken, None);
            for (successor, truth) in [(fallen, false), (taken, true)] {
                f.block_mut(block).successors.push(Successor { block: successor, probability: None });
                let reg = f.new_reg(Llt::S1);
                constant(&mut f, Position::End(successor), reg, &Datum::of(Llt::S1, &Bits::from_bool(truth)));
                give(&mut f, Position::End(successor), 0, reg);
            }
        }
        renumber(&mut f);
        let comments: FxHashMap<String, &String> =
            values.iter().map(|(&inst, value)| (print_inst(&f, inst).trim().to_owned(), value)).collect();
        let mut text = String::new();
        for line in print_body(&f)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && (branch.is_some() || !line.starts_with("bb.")))
        {
            let _ = match comments.get(line) {
                Some(value) => writeln!(text, "  {line:<48} ; {value}"),
                None => writeln!(text, "  {line}"),
            };
        }
        (f, text)
    }
}

fn give(f: &mut Function, end: Position, index: usize, reg: Reg) {
    let name = if index == 0 { "result".to_owned() } else { format!("result{}", index + 1) };
    f.insert(end, InstSpec::new(Opcode::COPY, &[Operand::phys(Name::new(&name))], &[reg.into()]));
}

fn constant(f: &mut Function, end: Position, reg: Reg, value: &Datum) -> Inst {
    let mut scalar = |reg: Option<Reg>, lane: usize| {
        let reg = reg.unwrap_or_else(|| f.new_reg(value.ty.element()));
        let bits = Operand::Int(f.intern_bits(&value.lanes[lane].bits.value));
        (f.insert(end, InstSpec::new(Opcode::G_CONSTANT, &[reg.into()], &[bits])), Operand::from(reg))
    };
    if !value.ty.is_vector() {
        return scalar(Some(reg), 0).0;
    }
    let lanes: Vec<Operand> = (0..value.lanes.len()).map(|lane| scalar(None, lane).1).collect();
    f.insert(end, InstSpec::new(Opcode::G_BUILD_VECTOR, &[reg.into()], &lanes))
}

fn describe(typing: &Typing) -> String {
    let Machine { endianness, scalar_booleans, vector_booleans, shift_amount_width, pointer_width } =
        typing.machine;
    let notes = [
        (endianness == Endianness::Big, ", big-endian"),
        (scalar_booleans == BooleanContents::ZeroOrOne, ", with scalar booleans of 0 or 1"),
        (scalar_booleans == BooleanContents::ZeroOrAllOnes, ", with scalar booleans of 0 or -1"),
        (vector_booleans == BooleanContents::ZeroOrOne, ", with vector booleans of 0 or 1"),
        (vector_booleans == BooleanContents::ZeroOrAllOnes, ", with vector booleans of 0 or -1"),
        (shift_amount_width.is_some(), ", with s8 shift amounts"),
        (pointer_width == 32, ", with 32-bit pointers"),
        (typing.has_short_pointer(), ", where p270 has 32 bits"),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).fold(typing.describe(), |text, (_, note)| text + note)
}

/// What `model` shows. There is no answer if the interpreter should have seen it and didn't, which would be
/// a fault in the prover.
pub(super) fn explain(
    t: &Terms,
    encoded: &Encoded,
    typing: &Typing,
    model: &Model,
    span: Span,
) -> Option<Counterexample> {
    let (claim, trace) = (&encoded.claim, &encoded.trace);
    let mut writer =
        Writer { t, model, trace, floats: claim.floats, arguments: IndexMap::new(), needs_undef: false };
    let ((old, before), (new, after)) = (writer.function(&trace.before), writer.function(&trace.after));
    let lane = |lane: &crate::semantics::Lane<Terms>| {
        writer.datum(&Value { ty: Llt::scalar(t.width(&lane.bits)), lanes: [lane.clone()].into() })
    };
    let differing = claim
        .results
        .iter()
        .map(|(old, new)| (lane(old), lane(new)))
        .find(|(old, new)| old.lane(0).is_some() && old.lane(0) != new.lane(0));
    let touches_memory = old.insts().any(|inst| !old.accesses(inst).is_empty());
    let program = Program::new(typing.machine);
    let replayed = (0..REPLAYS).any(|seed| {
        let given = writer.arguments.iter().filter(|(_, value)| !touches_memory || !value.ty.has_pointers());
        let setup =
            given.fold(Setup::arbitrary(seed), |setup, (name, value)| setup.register(*name, value.clone()));
        matches!(program.compare(&old, &new, &setup), Refinement::Broken(_))
    });
    let holds = |term| model.value(t, term).bit(0);
    let invented = encoded.invented_flags.iter().find(|&&(_, when)| !replayed && holds(when));
    let fault = match (invented, differing) {
        (Some((flag, _)), _) => {
            format!(
                "the replacement has `{}`, which no matched instruction has",
                String::from_iter(flag.keywords())
            )
        }
        _ if encoded.undefined.iter().copied().any(holds) => {
            "the replacement has undefined behaviour".to_owned()
        }
        (_, Some((old, new))) => format!(
            "the replacement gives {}, where the match gives {}",
            writer.show(&new),
            writer.show(&old)
        ),
        (_, None) => "no choice of the match's unspecified bits gives what the replacement does".to_owned(),
    };
    let has_choices = t.unknowns_from(0).iter().any(|(_, role)| role.freedom().is_some());
    let exact = !has_choices
        && !touches_memory
        && !t.has_environment()
        && old.block_capacity() == new.block_capacity();
    let (types, needs_undef, is_latent) = (describe(typing), writer.needs_undef, invented.is_some());
    (replayed || needs_undef || is_latent || !exact).then_some(Counterexample {
        span,
        types,
        fault,
        before,
        after,
        needs_undef,
        replayed,
        is_latent,
    })
}
