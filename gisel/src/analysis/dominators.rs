//! Dominance between blocks.
