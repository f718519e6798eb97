//! One instruction against its row of the opcode table.

use super::{Check, limits, require};
use crate::mir::{
    Arity, Constraint, Function, Inst, Llt, MAX_TYPES, Opcode, Operand, Predicate, Properties, RegFlags,
    Slot, Traits, Types,
};
use crate::text::print_reg;

#[inline]
pub(super) fn check(f: &Function, inst: Inst) -> Check {
    let (opcode, results, args) = (f.opcode(inst), f.results(inst), f.args(inst));
    let info = opcode.info();
    require(
        !opcode.is_generic() || !f.header.properties.contains(Properties::SELECTED),
        "a selected function can't have generic instructions",
    )?;
    if info.arity == Arity::Unchecked {
        return unchecked(f, inst);
    }
    if !info.accepts_counts(results.len(), args.len()) {
        let count = |slots: &[Slot], arity, noun| match slots.len() {
            1 if info.arity == arity => format!("several {noun}s"),
            _ if info.arity == arity => format!("pairs of {noun}s"),
            1 => format!("1 {noun}"),
            count => format!("{count} {noun}s"),
        };
        let (defs, uses) =
            (count(info.defs, Arity::RepeatDefs, "result"), count(info.uses, Arity::RepeatUses, "argument"));
        return Err(format!("it takes {defs} and {uses}"));
    }
    let mut types = [Llt::UNTYPED; MAX_TYPES];
    for (index, &result) in results.iter().enumerate() {
        fill(f, info.def_slot(index), result, &mut types)
            .map_err(|fault| format!("result {} {fault}", index + 1))?;
    }
    for (index, &arg) in args.iter().enumerate() {
        fill(f, info.use_slot(index), arg, &mut types)
            .map_err(|fault| format!("argument {} {fault}", index + 1))?;
    }
    opcode.verify_types(&types, f.pieces(inst)).map_err(|error| error.to_string())?;
    limits::check(f, inst, &types)
}

/// Checks that `operand` is what `slot` holds, and notes its type.
#[inline]
fn fill(f: &Function, slot: Slot, operand: Operand, types: &mut Types) -> Check {
    let expected = match (slot, operand) {
        (Slot::Reg(index), Operand::Reg(reg, mode)) => {
            let (ty, first) = (f.ty(reg), &mut types[usize::from(index)]);
            if ty == Llt::UNTYPED {
                return Err(format!("({}) has no type", print_reg(f, reg)));
            }
            if *first != ty && *first != Llt::UNTYPED {
                return Err(format!("has the type {ty}, where {first} is needed"));
            }
            *first = ty;
            let is_whole = mode.sub.is_none() && !mode.flags.intersects(RegFlags::DEF | RegFlags::IMPLICIT);
            return require(is_whole, "must be a whole register, without `def` or `implicit`");
        }
        (Slot::Unchecked, Operand::Reg(..)) => "other than a virtual register",
        (Slot::Imm, Operand::Imm(_))
        | (Slot::Int, Operand::Int(_))
        | (Slot::Float, Operand::Float(..))
        | (Slot::IntPredicate, Operand::Predicate(Predicate::Int(_)))
        | (Slot::FloatPredicate, Operand::Predicate(Predicate::Float(_)))
        | (Slot::Block, Operand::Block(_))
        | (Slot::Symbol, Operand::Symbol(_))
        | (Slot::Mask, Operand::Mask(_))
        | (Slot::Unchecked, _) => return Ok(()),
        (Slot::Reg(_), _) => "a virtual register",
        (Slot::Imm, _) => "a number without a type",
        (Slot::Int, _) => "a typed integer, such as `i32 1`",
        (Slot::Float, _) => "a float, such as `double 1.0`",
        (Slot::IntPredicate, _) => "an `intpred(...)`",
        (Slot::FloatPredicate, _) => "a `floatpred(...)`",
        (Slot::Block, _) => "a block",
        (Slot::Symbol, _) => "a symbol",
        (Slot::Mask, _) => "a `shufflemask(...)`",
    };
    Err(format!("must be {expected}"))
}

/// Checks an instruction whose operands the table doesn't list.
fn unchecked(f: &Function, inst: Inst) -> Check {
    let (opcode, results, args) = (f.opcode(inst), f.results(inst), f.args(inst));
    if opcode.has(Traits::DEBUG) {
        let defines =
            |arg: &Operand| matches!(arg, Operand::Reg(_, mode) if mode.flags.contains(RegFlags::DEF));
        return require(results.is_empty() && !args.iter().any(defines), "it can't have a result");
    }
    let is_bare = |&reg: &_| f.ty(reg) == Llt::UNTYPED && f.constraint(reg) == Constraint::None;
    if let Some(reg) = f.result_regs(inst).find(is_bare) {
        return Err(format!("{} needs a type or a register class", print_reg(f, reg)));
    }
    let is_register = |operand: &Operand| matches!(operand, Operand::Reg(..) | Operand::Phys(..));
    match opcode {
        Opcode::COPY => {
            let is_implicit = |operand: &Operand| matches!(operand, Operand::Reg(_, mode) | Operand::Phys(_, mode) if mode.flags.contains(RegFlags::IMPLICIT));
            let is_use = |operand: &Operand| !matches!(operand, Operand::Reg(_, mode) if mode.flags.contains(RegFlags::DEF));
            let takes_one = matches!(args, [from, rest @ ..] if is_register(from) && is_use(from) && rest.iter().all(is_implicit));
            require(results.len() == 1 && takes_one, "it takes 1 result and 1 register")?;
            let ty = |operand| match operand {
                Operand::Reg(reg, crate::mir::RegMode { sub: None, .. })
                    if !matches!(f.constraint(reg), Constraint::Class(_)) =>
                {
                    f.ty(reg)
                }
                _ => Llt::UNTYPED,
            };
            let (to, from) = (ty(results[0]), ty(args[0]));
            require(to == from || to == Llt::UNTYPED || from == Llt::UNTYPED, "it can't change the type")
        }
        Opcode::PHI => require(
            matches!(results, [Operand::Reg(..)])
                && args.chunks(2).all(|pair| matches!(pair, [Operand::Reg(..), Operand::Block(_)])),
            "it takes 1 result and pairs of a register and a block",
        ),
        Opcode::IMPLICIT_DEF => require(results.len() == 1, "it takes 1 result"),
        _ if opcode.is_generic() => {
            require(matches!(args, [Operand::Intrinsic(_), ..]), "argument 1 must be an `intrinsic(...)`")?;
            let is_typed = |result: &Operand| result.reg().is_some_and(|reg| f.ty(reg) != Llt::UNTYPED);
            require(results.iter().all(is_typed), "its results must be virtual registers with types")
        }
        _ => Ok(()),
    }
}
