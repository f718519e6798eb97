//! Facts about control flow, values and memory.
//!
//! A fact about a value means "it is poison, or this holds", in every lane and for every choice of its
//! undefined bits.

mod alias;
mod cache;
mod demand;
pub(crate) mod dominators;
mod facts;
mod fp_classes;
mod known_bits;
mod lanes;
mod poison;
mod window;

#[doc(hidden)]
pub use alias::Access;
pub use alias::{Address, Base, Location};
pub use cache::Analyses;
pub(crate) use cache::Answer;
#[doc(hidden)]
pub use demand::{FlagPolicy, demanded_of_arg};
pub use fp_classes::FpClasses;
pub use known_bits::KnownBits;
#[doc(hidden)]
pub use lanes::{LaneSource, Lanes, lane_source, splat_source};
pub(crate) use window::accesses_around;
#[doc(hidden)]
pub use window::accesses_before;

#[cfg(test)]
mod tests;
