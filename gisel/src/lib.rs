//! A GlobalISel-style combiner, legalizer and instruction selector for LLVM's MIR.
//!
//! This crate is the framework, and knows no target. Each module uses only those listed before it.
//!
//! What this reference shows keeps working in later releases. Hidden items are shared between gisel's own
//! crates, and may change.
//!
//! # Building a function
//!
//! A [`Builder`](build::Builder) folds constants and merges duplicates as it goes. [`text`] reads and prints
//! whole files.
//!
//! ```
//! use gisel::build::Builder;
//! use gisel::mir::{Function, Llt, Machine, Name, Opcode, Operand};
//!
//! let mut f = Function::new("triple");
//! let mut b = Builder::new(&mut f, Machine::default());
//! let x = b.f.new_reg(Llt::S32);
//! b.define(Opcode::COPY, &[x], &[Operand::phys(Name::new("edi"))]);
//! let three = b.int(Llt::S32, 3);
//! let product = b.binary(Opcode::G_MUL, x, three);
//! assert_eq!(b.binary(Opcode::G_MUL, x, three), product);
//! b.define(Opcode::named("RET"), &[], &[product.into()]);
//!
//! gisel::verify::verify(&f)?;
//! assert!(gisel::text::print_body(&f).contains("%2:_(s32) = G_MUL %0, %1"));
//! # Ok::<(), gisel::diagnostic::Diagnostic>(())
//! ```
//!
//! # Loading rules and running a pipeline
//!
//! A [`RuleBook`](rule::RuleBook) puts your rules ahead of a target's. [`Generic`](pass::Generic) only combines;
//! `gisel_target_x86::X86` in its place has the built-in rules, and selects.
//!
//! ```
//! use gisel::diagnostic::Source;
//! use gisel::mir::ModuleInfo;
//! use gisel::pass::{Generic, Pipeline, Target};
//! use gisel::rule::{RuleBook, RuleSet};
//! use gisel::text;
//!
//! let target = Generic::default();
//! let ron = r#"[Rule(name: "double", match: G_MUL(x, 2), apply: G_SHL(x, 1))]"#;
//! let mut mine = RuleSet::with_externs_of(target.rules());
//! mine.load(&Source::new("mine.ron", ron), target.instructions()).map_err(|mut errors| errors.remove(0))?;
//! let pipeline = Pipeline::with_rules(&target, RuleBook::new([&mine, target.rules()]));
//!
//! let mut f = text::parse_function("%x:_(s8) = COPY $al\n%c = G_CONSTANT i8 2\n%y = G_MUL %c, %x\nRET %y")?;
//! pipeline.run(&mut f, &ModuleInfo::default())?;
//! assert!(text::print_body(&f).contains("%y:_(s8) = G_SHL %x"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Adding a native combine
//!
//! A rewrite that no pattern can say is a [`Native`](rule::Native). This one takes any number of operands.
//!
//! ```
//! use gisel::mir::{Inst, Machine, ModuleInfo, Opcode};
//! use gisel::pass::{Generic, Pipeline};
//! use gisel::rule::{Editor, Native, RuleSet};
//! use gisel::text;
//!
//! fn all_undef(e: &mut Editor<'_>, build: Inst) -> bool {
//!     let f = &e.b.f;
//!     let fires = f.arg_regs(build).all(|lane| f.def_by(lane, Opcode::G_IMPLICIT_DEF).is_some());
//!     if fires {
//!         let undef = e.b.undef(f.ty(f.result(build, 0)));
//!         e.b.replace(build, &[undef]);
//!     }
//!     fires
//! }
//! static ALL_UNDEF: Native = Native::new("all_undef", &[Opcode::G_BUILD_VECTOR], all_undef);
//!
//! let mut rules = RuleSet::default();
//! rules.add_native(&ALL_UNDEF);
//! let mut f = text::parse_function("%u:_(s8) = G_IMPLICIT_DEF\n%v:_(<2 x s8>) = G_BUILD_VECTOR %u, %u\nRET %v")?;
//! Pipeline::new(&Generic::new(Machine::default(), rules)).run(&mut f, &ModuleInfo::default())?;
//! assert!(text::print_body(&f).contains("%v:_(<2 x s8>) = G_IMPLICIT_DEF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Adding a pass
//!
//! A [`Pass`](pass::Pass) takes a verified function, and must leave one.
//!
//! ```
//! use gisel::mir::{Flags, ModuleInfo};
//! use gisel::pass::{Context, Failure, Generic, Pass, Pipeline, standard_pass};
//! use gisel::text;
//!
//! struct DropFlags;
//!
//! impl Pass for DropFlags {
//!     fn name(&self) -> &str {
//!         "drop-flags"
//!     }
//!
//!     fn run(&self, cx: &mut Context<'_>) -> Result<(), Failure> {
//!         let f = &mut *cx.editor.b.f;
//!         for inst in f.insts().collect::<Vec<_>>() {
//!             f.set_flags(inst, Flags::empty());
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let target = Generic::default();
//! let pipeline = Pipeline::new(&target).passes([&DropFlags, standard_pass("combine").unwrap()]);
//! let mut f = text::parse_function("%x:_(s8) = COPY $al\n%a = nsw G_ADD %x, %x\n%b = nuw G_ADD %x, %x\nRET %a, %b")?;
//! pipeline.run(&mut f, &ModuleInfo::default())?;
//! assert!(text::print_body(&f).contains("%a:_(s8) = G_ADD %x, %x\n  RET %a(s8), %a(s8)"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod diagnostic;

pub mod mir;

pub mod text;

pub mod semantics;

pub mod analysis;

pub mod verify;

pub mod build;

pub mod legality;

pub mod rule;

#[doc(hidden)]
pub mod coverage;

#[doc(hidden)]
pub mod prove;

pub mod pass;

#[doc(hidden)]
pub mod lint;
