//! The stack frame: temporaries, dynamic allocation, and the intrinsics that read the frame.

use gisel::mir::{Inst, Operand, Properties, Referent, Reg, StackObject};
use gisel::name;
use gisel::pass::select::{Refusal, Selector};

use super::address::based;
use super::{attribute, number, register, symbols};

/// The most frames that `llvm.frameaddress` and `llvm.returnaddress` walk up.
const MAX_FRAME_DEPTH: i64 = 1024;

pub(super) fn temporary(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    let size = number(cx, args[0])?.unsigned_abs();
    let f = cx.function_mut();
    let index = f.header.frame.objects.len() as u32;
    f.header.frame.objects.push(StackObject {
        size,
        align: size.next_power_of_two().min(16),
        ..StackObject::default()
    });
    let symbol = f.intern_symbol(Referent::Stack(index));
    cx.give(&[symbol]);
    Ok(())
}

pub(super) fn stack(cx: &mut Selector<'_>, args: &[Operand]) -> Result<(), Refusal> {
    cx.give(&based(args[0], Operand::Imm(0)));
    Ok(())
}

pub(super) fn red_zone(cx: &mut Selector<'_>, _: &[Operand]) -> Result<(), Refusal> {
    let offset = if attribute(cx.module(), cx.function(), "noredzone").is_some() { 0 } else { -64 };
    cx.give(&based(Operand::phys(name!("rsp")), Operand::Imm(offset)));
    Ok(())
}

/// Selects `G_DYN_STACKALLOC`. Its size is already a multiple of the stack's alignment, which a module may set below
/// 16. The translator asks for an alignment only if that is not enough.
pub(super) fn allocate(cx: &mut Selector<'_>, inst: Inst) -> Result<(), Refusal> {
    let (size, align) = (cx.function().args(inst)[0], number(cx, cx.function().args(inst)[1])?);
    let mut new = match attribute(cx.module(), cx.function(), "probe-stack") {
        None => {
            let old = cx.get(name!("rsp"))?;
            cx.emit(name!("SUB64rr"), &[old.into(), size], None)?[0]
        }
        Some("inline-asm") => cx.emit(name!("PROBED_ALLOCA_64"), &[size], None)?[0],
        Some(routine) => {
            return Err(Refusal::new(format!("probing the stack with `{routine}` is not supported")));
        }
    };
    if align > 1 {
        let mask = i32::try_from(-align).map_err(|_| Refusal::new("its alignment is too large"))?;
        new = cx.emit(name!("AND64ri32"), &[new.into(), Operand::Imm(mask.into())], None)?[0];
    }
    cx.set(name!("rsp"), new)?;
    cx.set_result(new)
}

/// Selects the target-independent intrinsics that need no legalization.
pub(super) fn intrinsic(cx: &mut Selector<'_>, inst: Inst) -> Result<(), Refusal> {
    let (name, argument) = match *cx.function().args(inst) {
        [Operand::Intrinsic(name), ref rest @ ..] => (name.as_str(), rest.first().copied()),
        _ => return Err(Refusal::new("it names no intrinsic")),
    };
    let word = |cx: &mut Selector<'_>, opcode, frame: Reg| {
        cx.emit(opcode, &based(frame.into(), Operand::Imm(8)), None).map(|results| results[0])
    };
    let value = match (name, argument) {
        ("llvm.threadlocal.address", Some(variable)) => {
            // The address is taken here: a coroutine may have changed threads since the function began.
            let result = cx.function().result_regs(inst).next();
            match result.and_then(|result| symbols::thread_variable(cx.function(), result)) {
                Some(_) if result.is_some_and(|result| cx.function().use_count(result) == 0) => return Ok(()),
                Some(symbol) => symbols::address(cx, symbol)?,
                None => register(variable)?,
            }
        }
        ("llvm.thread.pointer", None) => symbols::thread_pointer(cx)?,
        ("llvm.frameaddress", Some(depth)) => frame_address(cx, depth)?,
        ("llvm.returnaddress", Some(depth)) => {
            cx.function_mut().header.properties |= Properties::RETURN_ADDRESS_TAKEN;
            frame_address(cx, depth).and_then(|frame| word(cx, name!("MOV64rm"), frame))?
        }
        ("llvm.addressofreturnaddress", None) => {
            frame_address(cx, Operand::Imm(0)).and_then(|frame| word(cx, name!("LEA64r"), frame))?
        }
        _ => return Err(Refusal::new(format!("the intrinsic `{name}` is not supported"))),
    };
    cx.set_result(value)
}

/// Each frame starts with its caller's frame pointer, and then its return address.
fn frame_address(cx: &mut Selector<'_>, depth: Operand) -> Result<Reg, Refusal> {
    let depth = number(cx, depth)?;
    if depth > MAX_FRAME_DEPTH {
        return Err(Refusal::new(format!("it walks up more than {MAX_FRAME_DEPTH} frames")));
    }
    cx.function_mut().header.properties |= Properties::FRAME_ADDRESS_TAKEN;
    (0..depth).try_fold(cx.get(name!("rbp"))?, |frame, _| {
        Ok(cx.emit(name!("MOV64rm"), &based(frame.into(), Operand::Imm(0)), None)?[0])
    })
}
