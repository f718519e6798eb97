//! Emitting a plan.

use gisel::mir::{Bits, Inst, Name, Operand, Reg};
use gisel::pass::select::{Refusal, Selector};
use smallvec::SmallVec;

use super::gather::Gathered;
use super::guess::Level;
use super::mask::{Byte, HALF};
use super::plan::{Node, Plan};
use super::step::{IDENTITY, Step};
use crate::select::{address, pool};

/// x86's letter for a lane of `unit` bytes.
fn letter(unit: usize) -> &'static str {
    ["B", "W", "D", "Q", "DQ"][unit.ilog2() as usize]
}

/// The name of the form `suffix` of an instruction on registers of `size` bytes.
fn spell(stem: &str, suffix: &str, size: usize) -> Name {
    let parts =
        if size > HALF { ["V", stem.trim_start_matches('V'), "Y", suffix] } else { ["", stem, "", suffix] };
    Name::new(&parts.concat())
}

fn imm(value: usize) -> Operand {
    Operand::Imm(value as i64)
}

/// A register that holds `bytes`, of which there are 16 or 32.
pub(super) fn constant(cx: &mut Selector<'_>, bytes: &[u8]) -> Result<Reg, Refusal> {
    let is_all = |value| bytes.iter().all(|&byte| byte == value);
    let idioms = [(0, ["V_SET0", "AVX_SET0"]), (0xff, ["V_SETALLONES", "AVX2_SETALLONES"])];
    if let Some((_, names)) = idioms.into_iter().find(|&(value, _)| is_all(value)) {
        return Ok(cx.emit(Name::new(names[bytes.len() / HALF - 1]), &[], None)?[0]);
    }
    let lanes = bytes.as_chunks().0.iter().map(|&lane| Bits::new(64, u64::from_le_bytes(lane)));
    let lanes: SmallVec<[Bits; 4]> = lanes.collect();
    let (address, access) = cx.capture(|cx| pool::give_lanes(cx, &lanes))?;
    let name = if bytes.len() > HALF {
        "VMOVUPSYrm"
    } else if is_avx(cx) {
        "VMOVAPSrm"
    } else {
        "MOVAPSrm"
    };
    Ok(cx.emit(Name::new(name), &address, access)?[0])
}

fn is_avx(cx: &Selector<'_>) -> bool {
    cx.features().has(gisel::name!("avx"))
}

pub(super) struct Emitter<'a, 's> {
    cx: &'a mut Selector<'s>,
    level: Level,
    gathered: &'a Gathered,
    /// For each source, the vector register that holds it by now.
    moved: SmallVec<[Option<Reg>; 4]>,
}

impl<'a, 's> Emitter<'a, 's> {
    pub(super) fn run(
        cx: &'a mut Selector<'s>,
        level: Level,
        gathered: &'a Gathered,
        plan: &Plan,
    ) -> Result<Reg, Refusal> {
        Emitter { cx, level, gathered, moved: SmallVec::from_elem(None, gathered.inputs.len()) }.value(plan)
    }

    /// The load of `source`, if it has `size` bytes and may become part of an instruction that reads it.
    fn load(&self, source: u8, size: usize) -> Option<Inst> {
        let input = self.gathered.inputs[usize::from(source)];
        input.load.filter(|_| self.cx.function().ty(input.reg).size() as usize == 8 * size)
    }

    fn loaded(&self, plan: &Plan, size: usize) -> Option<Inst> {
        if let Node::Source(source) = plan.node { self.load(source, size) } else { None }
    }

    fn emit(&mut self, name: Name, args: &[Operand]) -> Result<Reg, Refusal> {
        Ok(self.cx.emit(name, args, None)?[0])
    }

    /// Emits `name` with the address of `load` between two lists of operands.
    fn emit_load(
        &mut self,
        name: Name,
        before: &[Operand],
        load: Inst,
        after: &[Operand],
    ) -> Result<Reg, Refusal> {
        let (pointer, access) = (self.cx.function().args(load)[0], self.cx.function().accesses(load)[0]);
        let (address, _) = self.cx.capture(|cx| address::addr(cx, &[pointer]))?;
        Ok(self.cx.emit(name, &[before, &address, after].concat(), Some(access))?[0])
    }

    fn value(&mut self, plan: &Plan) -> Result<Reg, Refusal> {
        match &plan.node {
            Node::Constant(mask) => {
                // A byte that doesn't matter repeats the pattern of the others, which llc can then broadcast.
                let value = |byte: &Byte| if let &Byte::Constant(value) = byte { Some(value) } else { None };
                let like =
                    |place: usize| mask.0[place % 8..].iter().step_by(8).chain(&mask.0).find_map(value);
                let bytes =
                    (0..mask.size()).map(|place| value(&mask.0[place]).or_else(|| like(place)).unwrap_or(0));
                constant(self.cx, &bytes.collect::<SmallVec<[u8; 32]>>())
            }
            &Node::Source(source) => {
                let reg = self.moved[usize::from(source)].map_or_else(|| self.source(source), Ok)?;
                Ok(*self.moved[usize::from(source)].insert(reg))
            }
            Node::Step(step, size, operands) => match self.step_from_memory(*step, *size, operands)? {
                Some(result) => Ok(result),
                None => {
                    let first = self.value(&operands[0])?;
                    let second = operands.get(1).map_or(Ok(first), |second| self.value(second))?;
                    self.step(*step, *size, first, second.into())
                }
            },
        }
    }

    fn source(&mut self, source: u8) -> Result<Reg, Refusal> {
        let reg = self.gathered.inputs[usize::from(source)].reg;
        let Some(size) = self.gathered.sources[usize::from(source)].scalar else { return Ok(reg) };
        match (size, self.load(source, size)) {
            (8, Some(load)) => self.emit_load(Name::new("MOVQI2PQIrm"), &[], load, &[]),
            (4, Some(load)) => self.emit_load(Name::new("MOVDI2PDIrm"), &[], load, &[]),
            (8, None) => self.emit(Name::new("MOV64toPQIrr"), &[reg.into()]),
            (_, load) => {
                let extend = Name::new(if size == 1 { "MOVZX32rm8" } else { "MOVZX32rm16" });
                let reg = load.map_or(Ok(reg), |load| self.emit_load(extend, &[], load, &[]))?;
                self.emit(Name::new("MOVDI2PDIrr"), &[reg.into()])
            }
        }
    }

    /// Emits a step that reads less than a register from memory. llc folds the loads of whole registers.
    fn step_from_memory(
        &mut self,
        step: Step,
        size: usize,
        operands: &[Plan],
    ) -> Result<Option<Reg>, Refusal> {
        let (name, load, after) = match (step, operands) {
            (Step::Extend { from, to, .. }, [only]) => {
                (spell(&stem(step), "rm", size), self.loaded(only, size / to * from), None)
            }
            (Step::Broadcast(HALF), [only]) => (Name::new("VBROADCASTI128rm"), self.loaded(only, HALF), None),
            (Step::Broadcast(unit), [only]) => {
                (spell(&stem(step), "rm", size), self.loaded(only, unit), None)
            }
            (Step::Unpack { unit: 8, high: false }, [_, high]) if size == HALF => {
                (Name::new("MOVHPSrm"), self.loaded(high, 8), None)
            }
            (Step::Concat, [_, high]) => (Name::new("VINSERTI128rmi"), self.loaded(high, HALF), Some(imm(1))),
            (Step::Insert { unit, lane, source }, _) => {
                (spell(&stem(step), "rmi", size), self.load(source, unit), Some(imm(lane)))
            }
            _ => return Ok(None),
        };
        let Some(load) = load else { return Ok(None) };
        let keeps_first = operands.len() == 2 || after.is_some();
        let first = keeps_first.then(|| self.value(&operands[0])).transpose()?.map(Operand::from);
        self.emit_load(name, first.as_slice(), load, after.as_slice()).map(Some)
    }

    fn step(&mut self, step: Step, size: usize, first: Reg, b: Operand) -> Result<Reg, Refusal> {
        let a = Operand::from(first);
        let mut table = |byte: &dyn Fn(usize) -> u8| {
            constant(self.cx, &(0..size).map(byte).collect::<SmallVec<[u8; 32]>>()).map(Operand::from)
        };
        let spread = |bits: u32| move |place: usize| if bits >> place & 1 != 0 { 0xff } else { 0 };
        let (suffix, args): (_, &[Operand]) = match step {
            Step::Words(halves) => {
                let mut changes =
                    ["PSHUFLW", "PSHUFHW"].into_iter().zip(halves).filter(|&(_, order)| order != IDENTITY);
                return changes.try_fold(first, |value, (stem, order)| {
                    self.emit(spell(stem, "ri", size), &[value.into(), imm(order.into())])
                });
            }
            Step::Concat | Step::Broadcast(HALF) => {
                return self.emit(Name::new("VINSERTI128rri"), &[a, b, imm(1)]);
            }
            Step::UpperHalf => return self.emit(Name::new("VEXTRACTI128rri"), &[a, imm(1)]),
            Step::Halves(order) => return self.emit(Name::new("VPERM2I128rri"), &[a, b, imm(order.into())]),
            Step::Dwords(order) | Step::Qwords(order) => ("ri", &[a, imm(order.into())]),
            Step::Bytes(control) => ("rr", &[a, table(&|place| control[place])?]),
            Step::AnyDwords(control) => {
                ("rr", &[table(&|place| if place % 4 == 0 { control[place / 4] } else { 0 })?, a])
            }
            Step::And { keep } => ("rr", &[a, table(&spread(keep))?]),
            Step::Signs => ("rr", &[table(&|_| 0)?, a]),
            Step::Blend { unit: 1, second } => ("rrr", &[a, b, table(&spread(second))?]),
            Step::Blend { unit, second } => {
                let lanes =
                    (0..8.min(size / unit)).map(|lane| (second as usize >> (lane * unit) & 1) << lane);
                let args = [a, b, imm(lanes.sum())];
                let is_old = unit == 4 && self.level < Level::Avx2;
                return self
                    .emit(spell(&if is_old { "BLENDPS".into() } else { stem(step) }, "rri", size), &args);
            }
            Step::Shufps(order) => ("rri", &[a, b, imm(order.into())]),
            Step::Align(by) => ("rri", &[a, b, imm(by)]),
            Step::Insertps { from, to } => ("rri", &[a, b, imm(from << 6 | to << 4)]),
            Step::Insert { lane, source, .. } => {
                ("rri", &[a, self.gathered.inputs[usize::from(source)].reg.into(), imm(lane)])
            }
            Step::ShiftLeft { unit, by } | Step::ShiftRight { unit, by } | Step::ShiftSigned { unit, by } => {
                ("ri", &[a, imm(if unit == HALF { by } else { (8 * by).min(8 * unit - 1) })])
            }
            Step::KeepLowQword | Step::Extend { .. } | Step::Broadcast(_) => ("rr", &[a]),
            Step::Unpack { .. } | Step::MoveLow(_) | Step::Or { .. } | Step::Pack { .. } => ("rr", &[a, b]),
        };
        self.emit(spell(&stem(step), suffix, size), args)
    }
}

/// The mnemonic of `step`.
fn stem(step: Step) -> String {
    let choose = |first: bool, words: [&'static str; 2]| words[usize::from(!first)];
    let parts: &[&str] = match step {
        Step::Dwords(_) => &["PSHUFD"],
        Step::Words(_) => &["PSHUFLW"],
        Step::Bytes(_) => &["PSHUFB"],
        Step::Unpack { unit, high } => &["PUNPCK", choose(high, ["H", "L"]), letter(unit), letter(2 * unit)],
        Step::Shufps(_) => &["SHUFPS"],
        Step::Align(_) => &["PALIGNR"],
        Step::ShiftLeft { unit, .. } => &["PSLL", letter(unit)],
        Step::ShiftRight { unit, .. } => &["PSRL", letter(unit)],
        Step::ShiftSigned { unit, .. } => &["PSRA", letter(unit)],
        Step::Signs => &["PCMPGTB"],
        Step::MoveLow(unit) => &[choose(unit == 4, ["MOVSS", "MOVSD"])],
        Step::KeepLowQword => &["MOVZPQILo2PQI"],
        Step::Blend { unit, .. } => &[["VPBLENDVB", "PBLENDW", "VPBLENDD"][unit / 2]],
        Step::Or { .. } => &["POR"],
        Step::And { .. } => &["PAND"],
        Step::Pack { unit, signed } => {
            &["PACK", choose(signed, ["SS", "US"]), letter(2 * unit), letter(unit)]
        }
        Step::Extend { from, to, signed } => {
            &["PMOV", choose(signed, ["SX", "ZX"]), letter(from), letter(to)]
        }
        Step::Broadcast(unit) => &["VPBROADCAST", letter(unit)],
        Step::Insert { unit, .. } => &["PINSR", letter(unit)],
        Step::Insertps { .. } => &["INSERTPS"],
        Step::Concat => &["VINSERTI128"],
        Step::UpperHalf => &["VEXTRACTI128"],
        Step::Halves(_) => &["VPERM2I128"],
        Step::Qwords(_) => &["VPERMQ"],
        Step::AnyDwords(_) => &["VPERMD"],
    };
    parts.concat()
}
