//! Instruction selection.
//!
//! The selector visits readers before definitions, so the largest pattern takes an instruction together with
//! those that feed it, and these die unless something else reads them. It knows no target: the instructions
//! and patterns are data, and [`SelectionTarget`] holds the little that needs code.

mod apply;
mod audit;
mod choose;
mod classes;
mod emit;
mod example;
mod find;
mod pool;
mod preserve;
mod walk;

pub use example::run_pattern_example;

use std::sync::OnceLock;

use super::banks::SelectBanks;
use super::physical::Physical;
use super::{Cause, Context, Failure, Observer, Pass};
use crate::analysis::Analyses;
use crate::diagnostic::Diagnostic;
use crate::mir::{
    Block, Function, Inst, Llt, MemAccess, ModuleInfo, Name, Operand, Position, Properties, Reg, Text,
};
use crate::rule::selection::{ClassId, InstructionSet, Units};
use crate::rule::{Editor, Matcher, RuleId, Setting};
use crate::text;

/// Rust code that a pattern calls by name. It is given its arguments, may emit instructions, and yields
/// operands with [`Selector::give`].
pub type Native = fn(&mut Selector<'_>, &[Operand]) -> Result<(), Refusal>;

/// What a target does in Rust, beside its instruction table and patterns. Every method is optional.
pub trait SelectionTarget: Sync {
    /// The code for a `Native` or `Address` record of its instruction table.
    fn native(&self, _name: &str) -> Option<Native> {
        None
    }

    /// Sees each function before any of it is selected.
    fn prepare(&self, _module: &ModuleInfo, _f: &mut Function) {}

    /// Whether the instruction `constant`, which has no register argument, may be repeated before any reader.
    fn rematerializes(&self, _module: &ModuleInfo, _f: &Function, _constant: Inst) -> bool {
        true
    }

    /// Sees each generic instruction that no pattern matches, and each of the target's own that was in the
    /// input. It returns whether it emitted a replacement, and the selector then erases `inst`.
    fn select(&self, _cx: &mut Selector<'_>, _inst: Inst) -> Result<bool, Refusal> {
        Ok(false)
    }

    /// Sees each function once it is selected. [`Function::insts_since`] `first_emitted` are the selector's work.
    fn finish(&self, _f: &mut Function, _first_emitted: usize) {}
}

/// A target that is all data.
impl SelectionTarget for () {}

/// Why a function can't be selected.
#[derive(Debug)]
pub struct Refusal(Box<Grounds>);

#[derive(Debug)]
struct Grounds {
    reason: String,
    inst: Option<Inst>,
    failure: fn(Diagnostic) -> Failure,
}

impl Refusal {
    /// A refusal whose `reason` completes the sentence "can't select this instruction: ...".
    #[cold]
    pub fn new(reason: impl Into<String>) -> Refusal {
        Refusal(Box::new(Grounds { reason: reason.into(), inst: None, failure: Failure::Unsupported }))
    }

    fn of_faulty_rule(reason: String) -> Refusal {
        Refusal(Box::new(Grounds { reason, inst: None, failure: Failure::FaultyRule }))
    }

    /// The same, about `inst` unless it is about another already.
    pub(crate) fn at(mut self, inst: Inst) -> Refusal {
        self.0.inst.get_or_insert(inst);
        self
    }

    /// The failure of a pass on `f`.
    pub(super) fn into_failure(self, f: &Function) -> Failure {
        let (Grounds { reason, inst, failure }, name) = (*self.0, &f.header.name);
        failure(match inst {
            Some(inst) => {
                let message =
                    format!("can't select `{}` in `{name}`: {reason}", text::print_inst(f, inst).trim());
                text::locate(f, inst, Diagnostic::error(message))
            }
            None => text::locate_function(f, Diagnostic::error(format!("can't select `{name}`: {reason}"))),
        })
    }
}

/// An instruction table, bound to a target's code and to one set of CPU features.
pub(super) struct Binding {
    feature_bits: u64,
    common_classes: [Option<ClassId>; 8],
    /// By their index in the table.
    natives: Vec<Option<Native>>,
}

/// The selection of one function.
pub struct Selector<'a> {
    f: &'a mut Function,
    analyses: &'a mut Analyses,
    setting: &'a Setting<'a>,
    feature_bits: u64,
    target: &'a dyn SelectionTarget,
    set: &'a InstructionSet,
    natives: &'a [Option<Native>],
    matcher: Matcher<'a>,
    observer: Option<&'a mut dyn Observer>,
    /// The patterns that the observer has yet to hear of.
    fired: Vec<(Cause, Inst)>,
    /// The interpreted patterns whose instructions have yet to be checked.
    unaudited: Vec<RuleId>,

    /// By register index, found when first needed.
    classes: Vec<Option<ClassId>>,
    /// By [`Llt::code`], the class of a common type in the integer bank.
    common_classes: [Option<ClassId>; 8],
    pool: pool::Pool,
    /// The index of the first instruction that the selector emitted.
    first_emitted: usize,
    /// Whether every reader of the root's results is selected. It is so but in unreachable code.
    readers_are_selected: bool,
    physical: Physical<'a>,
    /// The blocks that take physical registers from a predecessor, each with its units.
    inherited: Vec<(Block, Units)>,

    /// The instruction that is being replaced.
    root: Inst,
    /// Where the next instruction goes, and its place in the source program.
    position: Position,
    location: Text,
    /// The index of the first instruction that was emitted for the root.
    first_new: usize,
    /// How many patterns are running inside the root's.
    depth: usize,
    /// The matched values that another took over, with `Gives`.
    renamed: Vec<(Reg, Reg)>,
    matches: find::Matches,
    /// The operands and memory operands of the instructions that are being built.
    operands: Vec<Operand>,
    accesses: Vec<MemAccess>,
    /// Their arguments that go in physical registers.
    fixed: Vec<(Name, Reg)>,
    /// The instructions that may have lost their last reader.
    orphans: Vec<Inst>,
}

/// The `select` pass.
pub(super) struct Select;

impl Pass for Select {
    fn name(&self) -> &str {
        "select"
    }

    fn run(&self, cx: &mut Context<'_>) -> Result<(), Failure> {
        if cx.editor.b.f.header.properties.contains(Properties::SELECTED) {
            return Ok(());
        }
        if !cx.editor.b.f.header.properties.contains(Properties::REG_BANK_SELECTED) {
            SelectBanks.run(cx)?;
        }
        let set = instructions(cx)?;
        let Context { editor: Editor { b, analyses, setting }, matcher, target, observer, binding, .. } = cx;
        let target = target.and_then(|target| target.selection()).unwrap_or(&());
        let own = OnceLock::new();
        let binding = binding.unwrap_or(&own).get_or_init(|| Binding {
            feature_bits: set.feature_bits(setting.features),
            common_classes: std::array::from_fn(|code| {
                set.class_for(set.integer_bank, Llt::COMMON.get(code)?.size())
            }),
            natives: set.natives.keys().map(|name| target.native(name.as_str())).collect(),
        });
        let f = &mut *b.f;
        f.keep_journal(false);
        f.header.properties |= Properties::SELECTED;
        target.prepare(setting.module, f);
        let Some(root) = f.insts().next() else { return Ok(()) };
        let first_emitted = f.inst_capacity();
        let mut selector = Selector {
            classes: vec![None; 2 * f.regs().len()],
            f,
            analyses,
            feature_bits: binding.feature_bits,
            setting,
            target,
            set,
            natives: &binding.natives,
            matcher: Matcher::new(matcher.book()),
            observer: observer.as_mut().map(|observer| &mut **observer as &mut dyn Observer),
            fired: Vec::new(),
            unaudited: Vec::new(),
            common_classes: binding.common_classes,
            pool: pool::Pool::default(),
            first_emitted,
            readers_are_selected: false,
            physical: Physical::of(set),
            inherited: Vec::new(),
            root,
            position: Position::Before(root),
            location: Text::EMPTY,
            first_new: first_emitted,
            depth: 0,
            renamed: Vec::new(),
            matches: find::Matches::new(),
            operands: Vec::with_capacity(32),
            accesses: Vec::with_capacity(4),
            fixed: Vec::new(),
            orphans: Vec::with_capacity(16),
        };
        selector.select_function().map_err(|refusal| refusal.into_failure(selector.f))
    }
}

/// The instruction table of the target.
pub(super) fn instructions<'a>(cx: &Context<'a>) -> Result<&'a InstructionSet, Failure> {
    let missing = || Failure::Usage(Diagnostic::error("this target has no instructions to select"));
    cx.target.and_then(|target| target.instructions()).ok_or_else(missing)
}
