//! Mending what LLVM's translator gets wrong or leaves out. These are no rules: they must come before any that can be
//! switched on or off, and they make the MIR mean what the IR does.

use crate::mir::{
    Function, Global, Inst, InstSpec, Llt, ModuleInfo, Opcode, Operand, Position, Properties, Referent, Reg,
    StackObject, Text,
};

/// Readies `f` for the first pass.
pub(super) fn translation(f: &mut Function, module: &ModuleInfo) {
    let own = module.function(&f.header.name);
    mend_instructions(f, module, own);
    drop_nameless_lifetimes(f);
    // Without it, llc reuses the spill slot of a value that is needed only after a `longjmp`.
    if own.is_some_and(|own| own.has_call_that_returns_twice) {
        f.header.properties |= Properties::EXPOSES_RETURNS_TWICE;
    }
}

/// Makes `f` compute what its IR does, as a pipeline would before its first pass.
pub fn mend_meaning(f: &mut Function, module: &ModuleInfo) {
    mend_instructions(f, module, module.function(&f.header.name));
}

fn mend_instructions(f: &mut Function, module: &ModuleInfo, own: Option<&Global>) {
    drop_unfounded_hints(f);
    if own.is_some_and(|own| own.widest_switch > module.pointer_width(0)) {
        widen_range_checks(f);
    }
}

fn is_unfounded(f: &Function, hint: Inst) -> bool {
    let is_partial =
        |load| f.accesses(load).iter().any(|access| access.ty.size() < f.ty(f.arg(hint, 0)).size());
    matches!(f.opcode(hint), Opcode::G_ASSERT_SEXT | Opcode::G_ASSERT_ZEXT)
        && f.def_by(f.arg(hint, 0), Opcode::G_LOAD).is_some_and(is_partial)
}

/// The x86 translator reads a `signext` or `zeroext` argument from the stack with a `G_LOAD` that leaves the upper bits
/// unspecified, and then asserts that they are extended. Trusting that would turn a negative `short` positive, so each
/// such hint becomes a copy.
fn drop_unfounded_hints(f: &mut Function) {
    let Some(entry) = f.entry().filter(|_| !f.header.frame.fixed.is_empty()) else { return };
    for hint in f.block_insts(entry).filter(|&inst| is_unfounded(f, inst)).collect::<Vec<_>>() {
        let (result, value) = (f.results(hint)[0], f.args(hint)[0]);
        f.set_opcode(hint, Opcode::COPY);
        f.set_operands(hint, &[result], &[value]);
    }
}

/// MIR text ties a stack object to its `alloca` by name, and llc crashes when it merges the slots of objects that have
/// lost theirs. Its own passes make nameless ones, such as the buffers of a call to the atomic library. Without the marks
/// of its lifetime, an object keeps a slot to itself.
fn drop_nameless_lifetimes(f: &mut Function) {
    const MARKS: [Opcode; 2] = [Opcode::LIFETIME_START, Opcode::LIFETIME_END];
    let objects = &f.header.frame.objects;
    let is_nameless = |object: &StackObject| object.name == Text::EMPTY;
    if !objects.iter().any(is_nameless) || !MARKS.into_iter().any(|mark| f.may_have(mark)) {
        return;
    }
    let names_one = |&operand: &Operand| match f.symbol(operand).map(|symbol| symbol.referent) {
        Some(Referent::Stack(index)) => objects.get(index as usize).is_some_and(is_nameless),
        _ => false,
    };
    let marks =
        f.insts().filter(|&inst| MARKS.contains(&f.opcode(inst)) && f.args(inst).iter().any(names_one));
    marks.collect::<Vec<_>>().into_iter().for_each(|mark| f.erase(mark));
}

/// If `branch` guards a jump table by comparing its truncated index with a truncated constant, the arguments of the
/// same compare on the whole values.
fn whole_range_check(f: &Function, branch: Inst) -> Option<[Operand; 3]> {
    let whole = |part: Reg| f.def_by(part, Opcode::G_TRUNC).map(|truncation| f.arg(truncation, 0));
    let compare = f.def_by(f.arg(branch, 0), Opcode::G_ICMP)?;
    let index = f.arg(compare, 1);
    let (value, limit) = (whole(index)?, whole(f.arg(compare, 2))?);
    let mut jumps = f.successors(f.block_of(branch)).filter_map(|block| f.last_inst(block));
    let is_guard = jumps.any(|jump| f.opcode(jump) == Opcode::G_BRJT && f.arg(jump, 2) == index);
    (is_guard && f.literal(limit).is_some() && f.ty(limit) == f.ty(value))
        .then(|| [f.args(compare)[0], value.into(), limit.into()])
}

/// The translator cuts a `switch`'s value down to a pointer's width before it checks the range of a jump table, so
/// 2⁶⁴ + 1 would take the case for 1.
fn widen_range_checks(f: &mut Function) {
    let branches = f.insts().filter(|&inst| f.opcode(inst) == Opcode::G_BRCOND);
    let checks: Vec<_> =
        branches.filter_map(|branch| Some((branch, whole_range_check(f, branch)?))).collect();
    for (branch, args) in checks {
        let outside = [f.new_reg(Llt::S1).into()];
        let compare = InstSpec::new(Opcode::G_ICMP, &outside, &args).located(f.debug_location(branch));
        f.insert(Position::Before(branch), compare);
        f.set_arg(branch, 0, outside[0]);
    }
}
