//! The x86-64 target: System V, position-independent code, for the CPU levels x86-64, v2 and v3.
//!
//! ```
//! use gisel::{mir::ModuleInfo, pass::Pipeline, text};
//!
//! let mut f = text::parse_function("%0:_(s32) = COPY $edi\n%1:_(s32) = G_MUL %0, %0\n$eax = COPY %1")?;
//! Pipeline::new(&gisel_target_x86::X86).run(&mut f, &ModuleInfo::default())?;
//! assert!(text::print_body(&f).contains("%1:gr32 = IMUL32rr %0, %0"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod abi;
mod cpu;
mod implicit;
mod legalize;
mod opcodes;
mod select;

use std::sync::LazyLock;

use gisel::legality::Table;
use gisel::mir::{Attributes, Features, Function, Machine, ModuleInfo};
use gisel::pass::Target;
use gisel::pass::legalize::Runtime;
use gisel::pass::select::SelectionTarget;
use gisel::rule::selection::InstructionSet;
use gisel::rule::{Externs, RuleSet};

/// The x86-64 target.
#[derive(Clone, Copy, Debug, Default)]
pub struct X86;

impl X86 {
    /// The names of the CPU levels, lowest first.
    pub fn cpus() -> impl Iterator<Item = &'static str> {
        cpu::levels()
    }

    /// The features of the CPU that LLVM calls `cpu`.
    pub fn cpu_features(cpu: &str) -> Features {
        cpu::features(cpu, "")
    }
}

impl Target for X86 {
    fn machine(&self) -> Machine {
        *legalize::table().machine()
    }

    fn legality(&self) -> Option<&Table> {
        Some(legalize::table())
    }

    fn rules(&self) -> &RuleSet {
        static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
            let mut rules = gisel::include_rules!();
            rules.extend(gisel_rules::built_in());
            rules
        });
        &RULES
    }

    fn features(&self, attributes: &Attributes) -> Features {
        cpu::features_of(attributes)
    }

    fn obstacle(&self, module: &ModuleInfo, f: &Function) -> Option<String> {
        abi::obstacle(module, f)
    }

    fn runtime(&self) -> Option<&dyn Runtime> {
        Some(&legalize::SystemV)
    }

    fn instructions(&self) -> Option<&InstructionSet> {
        static TABLE: LazyLock<InstructionSet> = LazyLock::new(|| {
            InstructionSet::from_precompiled(include_bytes!(concat!(env!("OUT_DIR"), "/instructions.bin")))
        });
        Some(&TABLE)
    }

    fn selection(&self) -> Option<&dyn SelectionTarget> {
        Some(self)
    }

    fn externs(&self) -> Option<&dyn Externs> {
        Some(self)
    }
}
