//! The `gisel` binary.

fn main() {}
