//! Recognizes the target instructions that generic MIR already holds: calls, returns and their set-up.
//!
//! Every LLVM target spells these in the same shape, so no table of targets is needed. A call has a register
//! mask, a return ends a block that has no successors, and values cross both in physical registers.

use std::hash::BuildHasher;

use indexmap::IndexMap;

use super::{Execution, Lane, Value};
use crate::mir::{Block, Endianness, Function, Inst, Llt, Name, Opcode, Operand, RegFlags, Traits};

/// The part that an instruction outside the opcode table plays.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Role {
    /// It makes room for this many bytes of outgoing arguments.
    OpenCallFrame(u64),
    CloseCallFrame,
    Call,
    /// A call whose results are the function's.
    TailCall,
    Return,
    /// It puts a number in a physical register.
    MoveImmediate(Name, i64),
    Unknown,
}

pub(crate) fn role(f: &Function, inst: Inst) -> Role {
    let (name, args) = (f.opcode(inst).name(), f.args(inst));
    let is_mask = |operand: &Operand| match *operand {
        Operand::Keyword(word) => word.as_str().starts_with("csr"),
        Operand::Opaque(text) => f.text(text).starts_with("CustomRegMask"),
        _ => false,
    };
    let upper =
        |part: &str| name.as_bytes().windows(3).any(|word| word.eq_ignore_ascii_case(part.as_bytes()));
    if name.starts_with("ADJCALLSTACKDOWN") {
        Role::OpenCallFrame(args.first().and_then(|size| size.imm()).unwrap_or(0).max(0) as u64)
    } else if name.starts_with("ADJCALLSTACKUP") {
        Role::CloseCallFrame
    } else if args.iter().any(is_mask) {
        if name.starts_with("TCRETURN") { Role::TailCall } else { Role::Call }
    } else if let ([Operand::Phys(reg, _)], [Operand::Imm(value)]) = (f.results(inst), args)
        && name.starts_with("MOV")
    {
        Role::MoveImmediate(*reg, *value)
    } else if upper("RET") && f.results(inst).is_empty() && f.successors(f.block_of(inst)).len() == 0 {
        Role::Return
    } else {
        Role::Unknown
    }
}

/// The physical registers among the arguments of `inst` that it writes if `written`, or else reads.
pub(crate) fn physical(f: &Function, inst: Inst, written: bool) -> impl Iterator<Item = Name> {
    f.args(inst).iter().filter_map(move |operand| match *operand {
        Operand::Phys(name, mode) if mode.flags.contains(RegFlags::DEF) == written => Some(name),
        _ => None,
    })
}

/// Which of the physical registers that were `written` since the last call the return `inst` gives back. Those are
/// the ones that it names. Hand-written tests often name none, or one of another width, and then it is all of them.
pub(crate) fn returned<V: Clone, S: BuildHasher>(
    f: &Function,
    inst: Inst,
    written: &IndexMap<Name, V, S>,
) -> Vec<(Name, V)> {
    let named = physical(f, inst, false).map(|name| Some((name, written.get(&name)?.clone())));
    let named = named.collect::<Option<Vec<_>>>().filter(|named| !named.is_empty());
    named.unwrap_or_else(|| written.iter().map(|(name, value)| (*name, value.clone())).collect())
}

/// The numbers other than zero that the return `inst` has. x86's says how much of the stack it pops.
pub(crate) fn return_numbers(f: &Function, inst: Inst) -> Vec<i64> {
    f.args(inst).iter().filter_map(|arg| arg.imm()).filter(|&number| number != 0).collect()
}

/// The physical registers that `f` reads before it writes them, each with the type of its first widest copy.
pub(crate) fn parameters(f: &Function) -> Vec<(Name, Llt)> {
    let mut parameters: IndexMap<Name, Llt> = IndexMap::new();
    let mut written = Vec::new();
    for inst in f.entry().into_iter().flat_map(|entry| f.block_insts(entry)) {
        match (f.results(inst), f.args(inst)) {
            (&[Operand::Reg(reg, _)], &[Operand::Phys(name, _)]) if f.opcode(inst) == Opcode::COPY => {
                if written.contains(&name) || f.ty(reg) == Llt::UNTYPED {
                    continue;
                }
                let widest = parameters.entry(name).or_insert(f.ty(reg));
                if f.ty(reg).size() > widest.size() {
                    *widest = f.ty(reg);
                }
            }
            (&[Operand::Phys(name, _)], _) => written.push(name),
            _ if f.opcode(inst).index().is_none() && role(f, inst) != Role::Unknown => break,
            _ => {}
        }
    }
    parameters.into_iter().collect()
}

/// What a copy of `value` to a register of type `ty` holds. Bits that it adds are undefined.
pub(crate) fn copy<D: Execution>(d: &D, value: &Value<D>, ty: Llt) -> Value<D> {
    if ty == value.ty || ty == Llt::UNTYPED {
        return value.clone();
    }
    if ty.size() <= value.ty.size() {
        return Value::slice(d, &value.lanes, 0, ty);
    }
    let whole = value.bitcast(d, Llt::scalar(value.ty.size()), Endianness::Little).lanes.remove(0);
    Value::slice(d, &[Lane::new(Lane::any_extend(d, &whole.bits, ty.size()), whole.poison)], 0, ty)
}

/// Whether running off the end of `block` returns. Hand-written tests end that way, after copying their
/// results to physical registers. In LLVM's output such a block is unreachable, or ends in a call.
pub(crate) fn stops_at(f: &Function, block: Block) -> bool {
    let gives = |inst| {
        f.opcode(inst).has(Traits::STORES) && f.opcode(inst).is_generic()
            || matches!(f.results(inst), [Operand::Phys(..)])
    };
    let counts = |&inst: &Inst| gives(inst) || !f.opcode(inst).has(Traits::DEBUG) && f.has_effects(inst);
    f.successors(block).len() == 0 && f.block_insts(block).filter(counts).last().is_some_and(gives)
}

/// What messages call a value that crosses a call or return in no physical register.
pub(crate) fn operand_name(index: usize) -> Name {
    Name::new(&format!("operand{index}"))
}
