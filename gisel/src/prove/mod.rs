//! Refinement queries and the solver process.
