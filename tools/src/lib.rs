//! The `gisel` command.
