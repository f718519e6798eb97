//! The count in `al` that tells a variadic callee how many vector registers hold arguments.
//!
//! LLVM's translator sets it only if some argument is in the place of the `...`. A C call without a prototype has a
//! variadic type and no such argument, so its callee could lose every float.

use gisel::mir::{Function, Global, Inst, InstSpec, ModuleInfo, Name, Operand, Position, Referent};
use gisel::name;

use crate::implicit::{is_written, reads};
use crate::opcodes::OPCODES;

/// The physical registers that `call` reads.
fn inputs(f: &Function, call: Inst) -> impl Iterator<Item = Name> {
    f.args(call).iter().filter_map(|operand| match *operand {
        Operand::Phys(name, _) if !is_written(operand) => Some(name),
        _ => None,
    })
}

/// Whether `inst` may be a variadic call. MIR doesn't say which of the calls through pointers are, and a count
/// does the others no harm.
fn may_be_variadic(caller: &Global, f: &Function, inst: Inst) -> bool {
    [OPCODES.call, OPCODES.call_register].contains(&f.opcode(inst))
        && match f.args(inst).first().and_then(|&callee| f.symbol(callee)).map(|symbol| symbol.referent) {
            Some(Referent::Global(callee)) => caller.variadic_callees.contains(&callee),
            Some(_) => false,
            None => caller.has_indirect_variadic_call,
        }
}

/// Sets `al` before each variadic call that doesn't read it yet.
pub(super) fn count_vector_arguments(module: &ModuleInfo, f: &mut Function) {
    let has_any = |caller: &&Global| caller.has_indirect_variadic_call || !caller.variadic_callees.is_empty();
    let Some(caller) = module.function(&f.header.name).filter(has_any) else { return };
    let accumulator = [name!("al"), name!("ax"), name!("eax"), name!("rax")];
    let lacks_count = |&inst: &Inst| {
        may_be_variadic(caller, f, inst) && !inputs(f, inst).any(|name| accumulator.contains(&name))
    };
    for call in f.insts_since(0).filter(lacks_count).collect::<Vec<_>>() {
        let count = inputs(f, call).filter(|name| name.as_str().contains("mm")).count();
        let (al, count) = ([Operand::phys(name!("al"))], [Operand::Imm(count as i64)]);
        f.insert(
            Position::Before(call),
            InstSpec::new(OPCODES.set_count, &al, &count).located(f.debug_location(call)),
        );
        let (results, mut args) = (f.results(call).to_vec(), f.args(call).to_vec());
        let place = args.iter().position(is_written).unwrap_or(args.len());
        args.insert(place, reads("al"));
        f.set_operands(call, &results, &args);
    }
}
