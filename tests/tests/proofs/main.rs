//! The prover, the interpreter, and the proof of every built-in rule.

mod effects;
mod functions;
mod gate;
mod mutants;
mod native;

use gisel::prove::{Prover, Solver};

/// A prover with an empty cache, and the solver that `cargo xtask test` puts on the path.
fn prover() -> Prover {
    let solver = std::env::var("GISEL_SOLVER").unwrap_or_else(|_| "z3".to_owned());
    Prover::new(Solver::new(vec![solver]).expect("`cargo xtask test` installs z3"))
}
