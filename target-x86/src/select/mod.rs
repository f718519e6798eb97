//! The Rust side of selection: the natives and functions that the patterns call, and the few instructions
//! that no pattern can describe.

mod address;
mod calls;
mod cleanup;
mod compares;
mod frame;
mod fusion;
mod operands;
mod pool;
mod shuffle;
mod symbols;
mod variadic;

use gisel::mir::{AtomicOrdering, Constraint, Function, Inst, ModuleInfo, Name, Opcode, Operand, Reg};
use gisel::name;
use gisel::pass::select::{Native, Refusal, SelectionTarget, Selector};
use gisel::rule::{Externs, Query, Value};

use crate::X86;
use crate::abi::LANDING_PAD;
use crate::opcodes::OPCODES;

/// The code behind each `Native` and `Address` record of the instruction table.
const NATIVES: &[(&str, Native)] = &[
    ("Addr", address::addr),
    ("Sum", address::sum),
    ("Scaled", address::scaled),
    ("Displaced", address::displace),
    ("Updated", fusion::updated),
    ("Temporary", frame::temporary),
    ("Stack", frame::stack),
    ("RedZone", frame::red_zone),
    ("Pool", pool::pool),
    ("PoolSplat", pool::pool_splat),
    ("Shuffle", shuffle::shuffle),
    ("Fill", shuffle::fill),
    ("Global", symbols::global_address),
    ("Cc", operands::condition),
    ("Invert", operands::invert),
    ("Count", operands::count),
];

impl SelectionTarget for X86 {
    fn native(&self, name: &str) -> Option<Native> {
        NATIVES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    fn prepare(&self, module: &ModuleInfo, f: &mut Function) {
        variadic::count_vector_arguments(module, f);
    }

    fn rematerializes(&self, module: &ModuleInfo, f: &Function, constant: Inst) -> bool {
        // The address of a thread-local variable may take a call, which can't go inside another.
        f.opcode(constant) != Opcode::G_GLOBAL_VALUE
            || !f
                .symbol(f.args(constant)[0])
                .is_some_and(|symbol| symbols::is_thread_local(module, symbol.referent))
    }

    fn select(&self, cx: &mut Selector<'_>, inst: Inst) -> Result<bool, Refusal> {
        match cx.function().opcode(inst) {
            Opcode::G_DYN_STACKALLOC => frame::allocate(cx, inst).map(|()| true),
            Opcode::G_INTRINSIC | Opcode::G_INTRINSIC_W_SIDE_EFFECTS => {
                frame::intrinsic(cx, inst).map(|()| true)
            }
            opcode if opcode == OPCODES.frame_setup => {
                calls::keep_frame_in_one_block(cx.function_mut(), inst);
                Ok(false)
            }
            opcode if opcode == OPCODES.frame_destroy => {
                Ok(calls::inline_square_root(cx.function_mut(), inst).is_some())
            }
            opcode if opcode == OPCODES.ret => calls::jump_to_sibling(cx, inst),
            opcode if opcode == OPCODES.call_register => calls::call_through_memory(cx, inst),
            // MIR without its IR has met no obstacle.
            opcode if opcode == OPCODES.unwind_label => Err(Refusal::new(format!("it needs {LANDING_PAD}"))),
            _ => Ok(false),
        }
    }

    fn finish(&self, f: &mut Function, first_emitted: usize) {
        cleanup::finish(f, first_emitted);
    }
}

impl Externs for X86 {
    fn call(&self, name: Name, args: &[Value], query: &mut Query<'_>) -> Option<Value> {
        let f = query.f;
        Some(Value::Bool(match *args {
            [Value::Reg(sum)] if name == name!("WantsLea") => address::wants_lea(f, sum),
            [Value::Reg(reg)] if name == name!("InXmm") => {
                f.constraint(reg) == Constraint::Bank(name!("vecr"))
            }
            [Value::Reg(value), Value::Reg(condition)] if name == name!("CanSink") => {
                fusion::can_sink(f, value, condition)
            }
            [Value::Reg(value), Value::Reg(loaded), Value::Reg(condition)]
                if name == name!("IsUpdatedInPlace") =>
            {
                fusion::is_updated_in_place(f, value, loaded, condition) == Some(true)
            }
            [Value::Reg(value), Value::Text(opcode)] if name == name!("Sibling") => {
                return fusion::sibling(f, value, Opcode::lookup(opcode.as_str())?).map(Value::Reg);
            }
            [Value::Inst(store)] if name == name!("IsSequentiallyConsistent") => {
                f.accesses(store).iter().any(|access| access.ordering == Some(AtomicOrdering::SeqCst))
            }
            [Value::Operand(table), Value::Number(width)] if name == name!("IsLowMaskTable") => {
                symbols::is_low_mask_table(query.setting.module, f.symbol(table)?, width.try_into().ok()?)
            }
            _ => return None,
        }))
    }
}

fn register(operand: Operand) -> Result<Reg, Refusal> {
    operand.reg().ok_or_else(|| Refusal::new("an operand is not a virtual register"))
}

fn number(cx: &Selector<'_>, operand: Operand) -> Result<i64, Refusal> {
    cx.immediate(operand).ok_or_else(|| Refusal::new("an operand is not a constant"))
}

fn attribute<'a>(module: &'a ModuleInfo, f: &Function, name: &str) -> Option<&'a str> {
    module.function(&f.header.name)?.attributes.get(name).map(String::as_str)
}
