//! The verifier: types, SSA form and control flow.
