//! Calls, which arrive lowered: calling through memory, and jumping to a sibling instead of calling it.

use std::iter::successors;

use gisel::mir::{
    Flags, Function, Inst, InstSpec, ModuleInfo, Opcode, Operand, Properties, Referent, Traits,
};
use gisel::name;
use gisel::pass::select::{Refusal, Selector};
use smallvec::SmallVec;

use super::address;
use crate::implicit::is_written;
use crate::opcodes::OPCODES;

/// The most instructions between a call and the load of its callee, or the start of its frame.
const WINDOW: usize = 64;

fn before(f: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    let earlier = successors(f.previous_inst(inst), |&inst| f.previous_inst(inst));
    earlier.filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)).take(WINDOW)
}

/// The load of the callee of `call`, if the call can do it instead.
fn callee_load(f: &Function, call: Inst) -> Option<Inst> {
    let callee = f.args(call).first()?.reg().filter(|&callee| f.has_one_use(callee))?;
    let load = f.def_by(callee, Opcode::G_LOAD).filter(|&load| !f.has_effects(load))?;
    let is_harmless = |&inst: &Inst| {
        [OPCODES.frame_setup, OPCODES.set_count].contains(&f.opcode(inst))
            || !f.has_effects(inst) && f.results(inst) != [Operand::phys(name!("rsp"))]
    };
    before(f, call).take_while(is_harmless).find(|&inst| inst == load)
}

/// Replaces the indirect `call` with one through memory, if it can.
pub(super) fn call_through_memory(cx: &mut Selector<'_>, call: Inst) -> Result<bool, Refusal> {
    let f = cx.function();
    let Some(load) = callee_load(f, call) else { return Ok(false) };
    let (accesses, rest) = (f.accesses(load).to_owned(), f.args(call)[1..].to_owned());
    let address = address::operands(cx, f.arg(load, 0), false)?;
    cx.insert(InstSpec::new(OPCODES.call_memory, &[], &[&address, &rest[..]].concat()).accesses(&accesses));
    Ok(true)
}

/// Stops llc from making a branch of a conditional move in the frame that `setup` opens, which is selected by now. It
/// would not tell the new blocks of the arguments on the stack.
pub(super) fn keep_frame_in_one_block(f: &mut Function, setup: Inst) {
    let mut next = f.next_inst(setup).filter(|_| f.args(setup).first() != Some(&Operand::Imm(0)));
    let ends = [OPCODES.frame_destroy, OPCODES.frame_setup];
    while let Some(inst) = next.filter(|&inst| !ends.contains(&f.opcode(inst))) {
        if f.opcode(inst).name().starts_with("CMOV") {
            f.set_flags(inst, f.flags(inst) | Flags::UNPREDICTABLE);
        }
        next = f.next_inst(inst);
    }
}

/// Makes `G_FSQRT` of the call that `end` closes, if that is the fast path of a square root.
///
/// Before translation, llc splits a call of `sqrt` in two. The first is free of side effects and meant to become
/// the instruction; the second, in a block that it names `call.sqrt`, runs only to set `errno`.
pub(super) fn inline_square_root(f: &mut Function, end: Inst) -> Option<()> {
    let mut earlier = before(f, end);
    let (result, call) = (earlier.next()?, earlier.next().filter(|&call| f.opcode(call) == OPCODES.call)?);
    let callee = f.symbol(*f.args(call).first()?)?.referent;
    if callee != Referent::Global(name!("sqrt")) && callee != Referent::Global(name!("sqrtf")) {
        return None;
    }
    let (argument, setup) =
        (earlier.next()?, earlier.next().filter(|&setup| f.opcode(setup) == OPCODES.frame_setup)?);
    let xmm0 = [Operand::phys(name!("xmm0"))];
    let later = successors(f.next_inst(end), |&inst| f.next_inst(inst));
    let is_fast_path = f.args(result) == xmm0
        && f.results(argument) == xmm0
        && f.successors(f.block_of(end)).any(|block| f.text(f.block(block).label).starts_with(".call.sqrt"))
        && later.map(|inst| f.opcode(inst)).all(|opcode| opcode != OPCODES.frame_setup);
    let value = f.args(argument).first()?.reg().filter(|_| is_fast_path)?;
    f.results(result).first()?.reg().filter(|&root| f.ty(root) == f.ty(value))?;
    drop(earlier);
    f.set_opcode(result, Opcode::G_FSQRT);
    f.set_arg(result, 0, value);
    [call, argument, setup].into_iter().for_each(|inst| f.erase(inst));
    Some(())
}

/// Whether `f` may be gone while its last callee runs. That must not be able to see its frame. A function that
/// saves other registers than its callees do has met an obstacle already.
fn may_jump(module: &ModuleInfo, f: &Function) -> bool {
    let pins_frame = Properties::EXPOSES_RETURNS_TWICE | Properties::FRAME_ADDRESS_TAKEN;
    let forbids = |(name, value): (&String, &String)| match name.as_str() {
        "disable-tail-calls" => value != "false",
        "optnone" | "sanitize_thread" => true,
        // The callee would get the stack back as it came, misaligned.
        "stackrealign" | "alignstack" => true,
        _ => false,
    };
    f.header.frame.objects.is_empty()
        && !f.header.properties.intersects(pins_frame)
        && !module
            .function(&f.header.name)
            .is_some_and(|own| own.has_no_tail || own.attributes.iter().any(forbids))
}

/// Whether a call's `operand` is on the x87's stack, or in a register that the epilogue restores, as Swift's context is.
fn needs_caller(operand: &Operand) -> bool {
    const STARTS: [&str; 5] = ["fp", "r12", "r13", "r14", "r15"];
    matches!(operand, Operand::Phys(name, _) if STARTS.iter().any(|start| name.as_str().starts_with(start)))
}

/// The call whose results `ret` returns unchanged, with every instruction of that call that a jump doesn't need.
fn last_call(f: &Function, ret: Inst) -> Option<(Inst, SmallVec<[Inst; 8]>)> {
    let is_copy = |&inst: &Inst| f.opcode(inst) == Opcode::COPY;
    let mut earlier = before(f, ret).peekable();
    let mut dropped: SmallVec<[Inst; 8]> = std::iter::from_fn(|| earlier.next_if(is_copy)).collect();
    let returned = dropped.len();
    dropped.push(earlier.next().filter(|&inst| f.opcode(inst) == OPCODES.frame_destroy)?);
    dropped.extend(std::iter::from_fn(|| earlier.next_if(is_copy)));
    let call =
        earlier.next().filter(|&call| [OPCODES.call, OPCODES.call_register].contains(&f.opcode(call)))?;
    let setup = earlier.find(|&inst| f.opcode(inst) == OPCODES.frame_setup)?;

    let passes_on = |&copy: &Inst| {
        let source = f.args(copy)[0].reg().and_then(|value| f.def(value));
        source
            .is_some_and(|source| dropped[returned..].contains(&source) && f.args(source) == f.results(copy))
    };
    let is_only_returned = |&copy: &Inst| {
        f.results(copy)[0].reg().is_some_and(|value| f.users(value).all(|user| dropped.contains(&user)))
    };
    let is_sibling = dropped[..returned].iter().all(passes_on)
        && dropped[returned + 1..].iter().all(is_only_returned)
        && f.args(ret).len() == returned + 1
        && [ret, setup].iter().all(|&inst| f.args(inst).first() == Some(&Operand::Imm(0)))
        && f.args(call).get(1) == Some(&Operand::Keyword(name!("csr_64")))
        && !f.args(call).iter().any(needs_caller);
    dropped.push(setup);
    is_sibling.then_some((call, dropped))
}

/// Replaces `ret` and the call before it with a jump, if the ABI allows that.
pub(super) fn jump_to_sibling(cx: &mut Selector<'_>, ret: Inst) -> Result<bool, Refusal> {
    let f = cx.function();
    let Some((call, dropped)) = last_call(f, ret).filter(|_| may_jump(cx.module(), f)) else {
        return Ok(false);
    };
    let (callee, location) = (f.args(call)[0], f.debug_location(call));
    let rest: Vec<_> = f.args(call)[1..].iter().filter(|operand| !is_written(operand)).copied().collect();
    let load =
        callee_load(f, call).filter(|&load| address::is_one_register(f, f.block_of(ret), f.arg(load, 0)));
    let accesses = load.map_or(Vec::new(), |load| f.accesses(load).to_owned());

    // The target must be in a register that the epilogue doesn't restore.
    let survive = |cx: &mut Selector<'_>, operand: Operand| {
        operand.reg().map_or(Ok(operand), |reg| cx.register(reg, name!("gr64_tc")))
    };
    let (opcode, mut args) = match load {
        Some(load) => (OPCODES.jump_memory, address::operands(cx, f.arg(load, 0), false)?.to_vec()),
        None if callee.reg().is_some() => (OPCODES.jump_register, vec![callee]),
        None => (OPCODES.jump, vec![callee]),
    };
    args[0] = survive(cx, args[0])?;
    args.push(Operand::Imm(0));
    args.extend(rest);
    let f = cx.function_mut();
    dropped.into_iter().chain([call]).for_each(|inst| f.erase(inst));
    f.insert(
        gisel::mir::Position::Before(ret),
        InstSpec::new(opcode, &[], &args).accesses(&accesses).located(location),
    );
    f.header.properties |= Properties::HAS_TAIL_CALL;
    Ok(true)
}
