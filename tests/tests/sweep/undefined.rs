//! Instructions that read an undefined value. Any result will do, but llc must take the code, and other values must
//! survive it.

use gisel::mir::{Kind, Llt, Opcode};
use gisel_tests::generate::{Content, Generator};

use crate::forms;

/// Adds an `opcode` that is offered an undefined operand, while a value of that type waits in a register.
pub fn write(g: &mut Generator, opcode: Opcode) {
    let (widths, content): (&[u32], _) = if opcode.info().kinds.contains(&Kind::Float) {
        (&[16, 32, 64, 80, 80, 128], Content::Float)
    } else {
        (&[1, 8, 16, 32, 64, 80, 128], Content::Integer)
    };
    let ty = Llt::vector(g.pick(&[1, 1, 1, 2, 4]), Llt::scalar(g.pick(widths)));
    let bystander = forms::load(g, ty, content, "volatile ");
    let undefined = g.define(&[ty], "G_IMPLICIT_DEF");
    g.values.push((undefined, ty));
    // Where the opcode takes no such type, the undefined value is only stored.
    g.instruction(opcode);
    g.values.push((bystander, ty));
}
