//! A GlobalISel-style combiner, legalizer and instruction selector for LLVM's MIR.
//!
//! This crate is the framework, and knows no target. Each module uses only those listed before it.
//!
//! What this reference shows keeps working in later releases. Hidden items are shared between gisel's own
//! crates, and may change.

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
