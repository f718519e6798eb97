//! Register-bank selection.
//!
//! Most types fit one bank. Where a type fits both the integer and the floating-point bank, an instruction
//! that computes a value fixes its bank. Loads, constants, phis, selects and copies don't: the values that
//! they join form a web, which takes the bank that most of its producers and consumers want.
//!
//! No copies are added. The selector copies a value where an instruction needs it in another bank.

mod webs;

use cranelift_entity::EntitySet;

use super::select::{Refusal, instructions};
use super::{Context, Failure, Pass};
use crate::mir::{Constraint, Function, Llt, Name, Opcode, Properties};
use crate::rule::selection::InstructionSet;
use webs::Webs;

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
    let is_float = |&name: &Name| {
        set.class_of_register(name).is_some_and(|class| set.class(class).bank == set.float_bank)
    };
    let mut copies_ask = f.copied_registers().iter().any(is_float);
    let (mut given, mut on_vectors) = (Vec::new(), EntitySet::new());
    for reg in f.constrain_by_type(constraints) {
        match (f.constraint(reg), f.ty(reg), f.def(reg)) {
            (Constraint::None, ty, Some(def)) if ty != Llt::UNTYPED => {
                let homeless = || Refusal::new(format!("no register holds a value of type {ty}")).at(def);
                f.set_constraint(reg, Constraint::Bank(set.home(ty).ok_or_else(homeless)?.bank));
            }
            (Constraint::Bank(name), ..) if set.class_named(name).is_some() => {
                f.set_constraint(reg, Constraint::Class(name))
            }
            (Constraint::Bank(_), ..) => given.push(reg),
            _ => {}
        }
        copies_ask |= matches!(f.constraint(reg), Constraint::Class(_));
        if f.ty(reg).is_vector() {
            on_vectors.extend(f.users(reg).chain(f.def(reg)));
        }
    }
    let has_askers = copies_ask || f.may_have_floats();
    let may_ask = |opcode: Opcode| opcode.has_floats() | (copies_ask & (opcode == Opcode::COPY));
    let askers = f.insts_since(if has_askers { 0 } else { f.inst_capacity() });
    let askers = askers.filter(|&inst| may_ask(f.opcode(inst))).chain(on_vectors.iter());
    for reg in (Webs { f, set, given: &given }).floats(askers) {
        f.set_constraint(reg, Constraint::Bank(set.float_bank));
    }
    f.header.properties |= Properties::REG_BANK_SELECTED;
    Ok(())
}
