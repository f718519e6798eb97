//! From an instruction back to the line that it came from.

use std::iter::successors;

use cranelift_entity::EntityRef;

use crate::diagnostic::Diagnostic;
use crate::mir::{Function, Inst};

/// `diagnostic`, placed at the name of `f` if that was read from text.
pub fn locate_function(f: &Function, diagnostic: Diagnostic) -> Diagnostic {
    match &f.header.origin {
        Some(origin) => diagnostic.at(&origin.source, origin.name),
        None => diagnostic,
    }
}

/// `diagnostic`, placed at `inst`. For an instruction that a pass made, the place is the line that first
/// defined its result, or else a result soon after it. That search takes time linear in the function.
pub fn locate(f: &Function, inst: Inst, diagnostic: Diagnostic) -> Diagnostic {
    let Some(origin) = &f.header.origin else { return diagnostic };
    let start = successors(Some(inst), |&inst| f.next_inst(inst)).take(16).find_map(|inst| {
        // A replacement has a new register, but inherits the old one's name.
        let by_name = || {
            let name = super::print_reg(f, f.result_regs(inst).next()?);
            origin.insts.iter().find(|&&start| {
                let rest = origin.source.text()[start as usize..].strip_prefix(&name);
                rest.is_some_and(|rest| rest.starts_with([':', ',', ' ', '(']))
            })
        };
        origin.insts.get(inst.index()).or_else(by_name).or_else(|| {
            let reg = f.result_regs(inst).find(|reg| reg.index() < origin.regs.read)?;
            let defines = |&index: &usize| f.result_regs(Inst::new(index)).any(|result| result == reg);
            (0..origin.insts.len()).find(defines).map(|index| &origin.insts[index])
        })
    });
    let Some(&start) = start else { return locate_function(f, diagnostic) };
    let line = origin.source.text()[start as usize..].lines().next().unwrap_or_default();
    diagnostic.at(&origin.source, origin.source.span_of(line.trim_end()))
}
