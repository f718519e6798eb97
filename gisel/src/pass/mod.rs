//! The passes and the pipeline that runs them.

pub mod banks;
pub mod legalize;
pub mod select;
