//! Register-bank selection.
//!
//! Most types fit one bank. Where a type fits both the integer and the floating-point bank, an instruction
//! that computes a value fixes its bank. Loads, constants, phis, selects and copies don't: the values that
//! they join form a web, which takes the bank that most of its producers and consumers want.
//!
//! No copies are added. The selector copies a value where an instruction needs it in another bank.

use cranelift_entity::EntityRef;
use petgraph::unionfind::UnionFind;

use super::select::{Refusal, instructions};
use super::{Context, Failure, Pass};
use crate::mir::{
    Constraint, Function, Inst, Kind, Llt, Name, Opcode, Operand, Properties, Reg, Slot, Traits,
};
use crate::rule::selection::InstructionSet;

/// What an instruction asks of one operand whose type fits both banks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    Integer,
    Float,
    /// A lane of a vector: either bank will do, and the vector's own is a little cheaper.
    Lane,
    /// The bank of the instruction's result.
    Joined,
    Either,
}

impl Demand {
    /// Positive for the floating-point bank.
    fn vote(self) -> i64 {
        match self {
            Demand::Integer => -2,
            Demand::Float => 2,
            Demand::Lane => 1,
            Demand::Joined | Demand::Either => 0,
        }
    }
}

/// The `regbankselect` pass.
pub(super) struct SelectBanks;

impl Pass for SelectBanks {
    fn name(&self) -> &str {
        "regbankselect"
    }

    fn run(&self, cx: &mut Context<'_>) -> Result<(), Failure> {
        let (set, f) = (instructions(cx)?, &mut *cx.editor.b.f);
        if f.header.properties.contains(Properties::SELECTED) {
            return Ok(());
        }
        assign_banks(f, set).map_err(|refusal| refusal.into_failure(f))
    }
}

/// Gives a bank to every typed register of `f` that has no class.
fn assign_banks(f: &mut Function, set: &InstructionSet) -> Result<(), Refusal> {
    let constraints =
        set.common_homes().map(|home| home.map_or(Constraint::None, |home| Constraint::Bank(home.bank)));
    let (others, mut has_floats) = (f.constrain_by_type(constraints), f.may_have_floats());
    let mut given = Vec::new();
    for reg in others {
        match (f.constraint(reg), f.ty(reg), f.def(reg)) {
            (Constraint::None, ty, Some(def)) if ty != Llt::UNTYPED => {
                let homeless = || Refusal::new(format!("no register holds a value of type {ty}")).at(def);
                f.set_constraint(reg, Constraint::Bank(set.home(ty).ok_or_else(homeless)?.bank));
                has_floats |= ty.is_vector();
            }
            (Constraint::Bank(name), ..) if set.class_named(name).is_some() => {
                f.set_constraint(reg, Constraint::Class(name))
            }
            (Constraint::Bank(_), ..) => given.push(reg),
            _ => {}
        }
    }
    let is_float = |&name: &Name| {
        set.class_of_register(name).is_some_and(|class| set.class(class).bank == set.float_bank)
    };
    if has_floats || f.copied_registers().iter().any(is_float) {
        let homes = set.common_homes();
        let is_open = |&reg: &Reg| {
            homes
                .get(f.type_code(reg))
                .map_or_else(|| set.home(f.ty(reg)), |&home| home)
                .is_some_and(|home| home.is_open)
                && f.def(reg).is_some()
                && matches!(f.constraint(reg), Constraint::Bank(_))
                && given.binary_search(&reg).is_err()
        };
        infer(f, set, &f.regs().filter(is_open).collect::<Vec<_>>());
    }
    f.header.properties |= Properties::REG_BANK_SELECTED;
    Ok(())
}

/// What `inst` asks of its operand `index`, counting results first.
fn demand(f: &Function, set: &InstructionSet, inst: Inst, index: usize) -> Demand {
    let opcode = f.opcode(inst);
    let of_class = |class: Option<_>| match class.map(|class| set.class(class).bank) {
        Some(bank) if bank == set.float_bank => Demand::Float,
        Some(_) => Demand::Integer,
        None => Demand::Either,
    };
    match opcode {
        Opcode::COPY => match f.operands(inst).get(index ^ 1) {
            Some(Operand::Phys(name, _)) => of_class(set.class_of_register(*name)),
            Some(&Operand::Reg(other, _)) if let Constraint::Class(name) = f.constraint(other) => {
                of_class(set.class_named(name))
            }
            _ => Demand::Joined,
        },
        Opcode::G_SELECT if index == 1 => Demand::Integer,
        Opcode::G_PHI | Opcode::G_SELECT | Opcode::G_FREEZE | Opcode::G_CONSTANT_FOLD_BARRIER => {
            Demand::Joined
        }
        Opcode::G_LOAD | Opcode::G_STORE => Demand::Either,
        _ if opcode.has(Traits::CONSTANT) => Demand::Either,
        _ => {
            let (info, results) = (opcode.info(), f.results(inst).len());
            let slot = if index < results { info.def_slot(index) } else { info.use_slot(index - results) };
            let Slot::Reg(ty) = slot else { return Demand::Either };
            let is_wide_lane = |ty: Llt| ty.is_vector() && ty.width() >= 32;
            match info.kinds[usize::from(ty)] {
                Kind::Float => Demand::Float,
                Kind::Any if f.types(inst).into_iter().any(is_wide_lane) => Demand::Lane,
                _ => Demand::Integer,
            }
        }
    }
}

/// Moves those of the `open` registers that belong there to the floating-point bank.
fn infer(f: &mut Function, set: &InstructionSet, open: &[Reg]) {
    let count = f.regs().len();
    let mut webs = UnionFind::<u32>::new(count);
    let mut votes = vec![0; count];
    let produced = |f: &Function, reg: Reg| {
        let def = f.def(reg).expect("an open register is defined");
        (def, demand(f, set, def, f.result_regs(def).position(|result| result == reg).unwrap_or(0)))
    };
    for &reg in open {
        let (def, own) = produced(f, reg);
        let is_fixed = matches!(own, Demand::Integer | Demand::Float);
        votes[reg.index()] += own.vote();
        for used in f.uses(reg) {
            let wanted = demand(f, set, used.inst, f.results(used.inst).len() + used.index);
            match f.result_regs(used.inst).next().filter(|_| wanted == Demand::Joined) {
                Some(joined) if is_fixed => votes[joined.index()] += own.vote(),
                // A constant is made afresh in each user's bank, so it joins nothing.
                Some(joined) if !f.opcode(def).has(Traits::CONSTANT) => {
                    webs.union(reg.index() as u32, joined.index() as u32);
                }
                None if !is_fixed => votes[reg.index()] += wanted.vote(),
                _ => {}
            }
        }
    }
    let mut totals = vec![0; count];
    for &reg in open {
        totals[webs.find_mut(reg.index() as u32) as usize] += votes[reg.index()];
    }
    for &reg in open {
        if totals[webs.find_mut(reg.index() as u32) as usize] > 0 {
            f.set_constraint(reg, Constraint::Bank(set.float_bank));
        }
    }
}
