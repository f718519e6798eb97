//! Bringing a function into the processor's cache ahead of a pass.
//!
//! A pass goes from an instruction to its operands and on to their registers, so it waits for each cache miss before it
//! can start the next. Reading the arenas from end to end first lets the misses overlap.

use std::hint::black_box;

use super::Function;

const CACHE_LINE: usize = 64;

/// Reads a `field` in each cache line of `items`.
#[inline(always)]
fn touch<T>(items: &[T], field: impl Fn(&T) -> u32) {
    let lines = items.chunks((CACHE_LINE / size_of::<T>()).max(1));
    black_box(lines.fold(0, |sum, line| sum ^ field(&line[0])));
}

impl Function {
    /// Prepares for a pass that is about to visit every instruction. It changes nothing.
    #[inline(never)]
    pub(crate) fn prefetch(&self) {
        touch(&self.accesses, |access| access.address_space);
        touch(&self.use_links, |link| link.inst.as_u32());
        touch(&self.operands, |operand| operand.reg().is_some().into());
        touch(self.regs.as_values_slice(), |reg| reg.code.into());
        touch(self.insts.as_values_slice(), |inst| inst.first);
    }

    /// The same for a walk along the edges between blocks.
    pub(crate) fn prefetch_edges(&self) {
        touch(self.blocks.as_values_slice(), |block| {
            block.info.successors.first().map_or(0, |edge| edge.block.as_u32())
        });
    }
}
