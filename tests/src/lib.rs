//! What the integration tests share.

pub mod calls;
pub mod engines;
pub mod generate;
