//! A GlobalISel-style combiner, legalizer and instruction selector for LLVM's MIR.
//!
//! This crate is the framework, and knows no target. Each module uses only those listed before it.

pub mod diagnostic;

pub mod mir;

pub mod text;

pub mod semantics;

pub mod analysis;

pub mod verify;

pub mod build;

pub mod legality;

pub mod rule;

pub mod coverage;

pub mod prove;

pub mod pass;

pub mod lint;
