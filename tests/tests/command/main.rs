//! The `gisel` command as its users meet it.

mod files;
