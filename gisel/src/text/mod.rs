//! MIR text, as `llc` prints it and as people type it.
//!
//! A [`Module`] splits a file into its IR and one [`Document`] for each function. Documents are
//! independent, so each can be read, changed, printed and dropped on its own thread. Reading checks
//! syntax only: [`crate::verify`] checks the rest.
//!
//! ```
//! use gisel::text::{parse_function, print_body};
//! let f = parse_function("%x:_(s32) = COPY $edi \n %y = nsw G_ADD %x, %x")?;
//! assert_eq!(print_body(&f), "bb.0:\n  %x:_(s32) = COPY $edi\n  %y:_(s32) = nsw G_ADD %x, %x\n");
//! # Ok::<(), gisel::diagnostic::Diagnostic>(())
//! ```

mod cursor;
mod float;
mod ir;
mod module;
mod place;
mod print;
mod read;
mod syntax;
mod yaml;

pub use module::{Document, Module};
pub use place::{locate, locate_function};
pub use print::{print_block, print_body, print_function, print_inst, print_reg, renumber};
pub use read::parse_function;

/// Only a text of more bytes than this is searched on several threads. A thread that joins runs other tasks meanwhile,
/// which deadlocks a caller who reads a small module while holding a lock that those tasks want.
const LARGE: usize = 1 << 20;
/// How much one thread takes at a time. It stays in the processor's cache through several searches.
const PIECE: usize = LARGE / 8;

/// The fewest pieces of a text of `length` bytes that are worth a task.
fn pieces_for_each_task(length: usize) -> usize {
    if length > LARGE { 1 } else { usize::MAX }
}

#[cfg(test)]
mod tests;
