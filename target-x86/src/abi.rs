//! What a module or function can ask of x86-64 code that our selector doesn't give. Ignoring one of these
//! would make code that is wrong, or that lacks a protection, without a word.

use std::iter::successors;

use gisel::mir::{Function, Inst, Llt, ModuleInfo, Opcode, Operand, Referent, Reg};
use gisel::name;

use crate::opcodes::OPCODES;

/// Parts of the triples whose object format, calling convention or thread-local storage is not System V's ELF.
const FOREIGN_SYSTEMS: [&str; 12] = [
    "windows", "win32", "mingw", "cygwin", "uefi", "apple", "darwin", "x32", "scei", "android", "ohos",
    "openbsd",
];

/// The starts of the entries of `target-features` that change how ordinary operations are done.
const FOREIGN_FEATURES: [&str; 5] = ["+soft-float", "+retpoline", "+lvi-", "+tagged-globals", "+egpr"];

/// The CPUs that have `egpr` unasked. It adds `r16` to `r31` to our register classes, and a VEX instruction can't
/// encode those.
const APX_CPUS: [&str; 2] = ["diamondrapids", "novalake"];

/// The entries that take away what our code uses unasked. Even a copy of a struct goes through XMM registers.
const LOST_FEATURES: [&str; 4] = ["-sse", "-sse2", "-x87", "-cmov"];

/// Function attributes, each with what it asks for.
const FOREIGN_ATTRIBUTES: [(&str, &str); 4] = [
    ("split-stack", "a split stack"),
    ("noimplicitfloat", "integer code that leaves the XMM registers alone"),
    ("indirect-tls-seg-refs", "thread-local accesses without a segment"),
    // llc would restore the register that holds the result, too.
    ("no_caller_saved_registers", "every register saved"),
];

/// Our passes put a phi's inputs at the ends of blocks, which an exception skips.
pub(crate) const LANDING_PAD: &str = "a landing pad";

/// The value of the `Code Model` flag for the small model.
const SMALL: u64 = 1;

/// The first thing that `f` needs and we don't support.
pub(crate) fn obstacle(module: &ModuleInfo, f: &Function) -> Option<String> {
    let own = module.function(&f.header.name);
    let attribute = |name: &str| own.and_then(|own| own.attributes.get(name)).map(String::as_str);
    let flag = |name: &str| module.flags.get(name).copied();
    let is_foreign = |triple: &&String| {
        !triple.ends_with("-linux-gnu") && FOREIGN_SYSTEMS.iter().any(|part| triple.contains(part))
    };
    if let Some(triple) = module.triple.as_ref().filter(is_foreign) {
        return Some(format!("the ABI of {triple}"));
    }
    // LLVM's translator leaves out Win64's shadow space, and doesn't tell llc which saved registers hold results.
    if let Some(convention) = attribute("calling-convention") {
        return Some(format!("the calling convention {convention}"));
    }
    let is_foreign = |feature: &&str| {
        LOST_FEATURES.contains(feature) || FOREIGN_FEATURES.iter().any(|start| feature.starts_with(start))
    };
    let features = attribute("target-features").unwrap_or_default();
    let has_apx =
        attribute("target-cpu").is_some_and(|cpu| APX_CPUS.contains(&cpu)) && !features.contains("-egpr");
    if let Some(feature) = features.split(',').find(is_foreign).or(has_apx.then_some("+egpr")) {
        return Some(format!("the feature {feature}"));
    }
    let has_flag = |name: &str| flag(name).is_some_and(|on| on != 0);
    let calls_indirectly = || f.insts().any(|inst| f.opcode(inst) == OPCODES.call_register);
    let may_flush =
        |name: &str| attribute(name).is_some_and(|modes| modes.split(',').any(|mode| mode != "ieee"));
    let needs = [
        (
            module.has_large_data || flag("Code Model").is_some_and(|model| model != SMALL),
            "a code model other than the small one",
        ),
        (attribute("use-soft-float") == Some("true"), "soft floating point"),
        (
            has_flag("cf-protection-branch") && !f.header.jump_tables.is_empty(),
            "a jump table under branch tracking",
        ),
        (
            has_flag("cf-protection-branch") && module.has_untracked_calls && calls_indirectly(),
            "an indirect call that may be exempt from branch tracking",
        ),
        (
            module.has_calls_that_save_nothing && f.insts().any(|inst| f.opcode(inst) == OPCODES.frame_setup),
            "a call that may keep no register",
        ),
        (own.is_some_and(|own| own.has_landing_pad), LANDING_PAD),
        (own.is_some_and(|own| own.has_must_tail), "a call that must be a jump"),
        (
            own.is_some_and(|own| own.has_float_va_arg),
            "a `va_arg` of a float, which MIR takes for an integer",
        ),
        (has_flag("kcfi") && calls_indirectly(), "a type check before an indirect call"),
        (
            f.may_have(Opcode::G_FCANONICALIZE)
                && ["denormal-fp-math", "denormal-fp-math-f32"].into_iter().any(may_flush),
            "a canonical form of subnormals that may be flushed",
        ),
        (
            f.header.jump_table_kind.is_some_and(|kind| kind != name!("label-difference32")),
            "a jump table of absolute addresses; translate it with -relocation-model=pic",
        ),
    ];
    let asked = FOREIGN_ATTRIBUTES.map(|(name, need)| (attribute(name).is_some(), need));
    let need = needs.into_iter().chain(asked).find(|need| need.0).map(|need| need.1);
    need.or(own.and_then(|own| own.unmet_need)).or_else(|| misplaced_value(f)).map(str::to_owned)
}

/// An argument or result that LLVM's translator has not put where System V, and so all other code, has it.
fn misplaced_value(f: &Function) -> Option<&'static str> {
    let x87 = [name!("fp0"), name!("fp1")];
    let may_pair = f.may_have(Opcode::G_MERGE_VALUES) || f.may_have(Opcode::G_UNMERGE_VALUES);
    if !may_pair && !x87.iter().any(|&name| f.may_copy(name)) {
        return None;
    }
    f.insts().find_map(|inst| match (f.opcode(inst), f.operands(inst)) {
        // The third float of a returned aggregate, which needs a conversion and gets a copy.
        (
            Opcode::COPY,
            &[Operand::Phys(name, _), Operand::Reg(value, _)]
            | &[Operand::Reg(value, _), Operand::Phys(name, _)],
        ) if x87.contains(&name) && (1..80).contains(&f.ty(value).size()) => {
            Some("a float or a double in an x87 register")
        }
        (Opcode::G_MERGE_VALUES | Opcode::G_UNMERGE_VALUES, _) if is_torn_pair(f, inst) => {
            Some("a 128-bit argument in an aligned slot of the stack")
        }
        _ => None,
    })
}

/// Whether `inst` joins or splits an `i128` argument that is on the stack, but not whole at a multiple of 16
/// bytes. The translator places its halves as if they were two arguments.
fn is_torn_pair(f: &Function, inst: Inst) -> bool {
    let is_whole = |low: Option<i64>, high: i64| low.is_some_and(|low| low % 16 == 0 && high == low + 8);
    match (f.results(inst), f.args(inst)) {
        (&[_], &[Operand::Reg(low, _), Operand::Reg(high, _)]) if f.ty(low) == Llt::S64 => {
            incoming_offset(f, high).is_some_and(|high| !is_whole(incoming_offset(f, low), high))
        }
        (&[Operand::Reg(low, _), Operand::Reg(high, _)], &[Operand::Reg(whole, _)])
            if f.ty(whole) == Llt::S128 =>
        {
            f.users(high).any(|store| {
                // The store of the low half comes just before the three instructions of this one's address.
                let mut earlier = successors(f.previous_inst(store), |&inst| f.previous_inst(inst)).take(4);
                outgoing_offset(f, store, high).is_some_and(|high| {
                    !is_whole(earlier.find_map(|other| outgoing_offset(f, other, low)), high)
                })
            })
        }
        _ => false,
    }
}

/// Where `value` is among the function's arguments on the stack.
fn incoming_offset(f: &Function, value: Reg) -> Option<i64> {
    let address = f.def_by(f.arg(f.def_by(value, Opcode::G_LOAD)?, 0), Opcode::G_FRAME_INDEX)?;
    let Referent::FixedStack(index) = f.symbol(f.args(address)[0])?.referent else { return None };
    Some(f.header.frame.fixed.get(index as usize)?.offset)
}

/// Where `store` puts `value` among a call's arguments on the stack.
fn outgoing_offset(f: &Function, store: Inst, value: Reg) -> Option<i64> {
    if f.opcode(store) != Opcode::G_STORE || f.arg(store, 0) != value {
        return None;
    }
    let address = f.def_by(f.arg(store, 1), Opcode::G_PTR_ADD)?;
    f.def_by(f.arg(address, 0), Opcode::COPY)
        .filter(|&copy| f.args(copy) == [Operand::phys(name!("rsp"))])?;
    f.literal(f.arg(address, 1))?.to_i64()
}
