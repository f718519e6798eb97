//! The order of blocks, and of the instructions in each.

use std::iter::successors;

use cranelift_entity::packed_option::PackedOption;

use super::{BlockData, Function};
use crate::mir::{Block, Inst, Traits};

/// The gap that appending leaves between ranks.
const STRIDE: u64 = 1 << 30;
/// The most that an insertion takes of a gap, so that a long run of insertions fits in one.
const STEP: u64 = 1 << 12;

/// An instruction's place in its block.
#[derive(Clone, Debug, Default)]
pub(super) struct Links {
    /// None once the instruction is erased.
    block: PackedOption<Block>,
    previous: PackedOption<Inst>,
    next: PackedOption<Inst>,
    /// Increases along the block.
    rank: u64,
}

/// A place for an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    /// Just before an instruction.
    Before(Inst),
    /// At the very end of a block.
    End(Block),
}

impl Function {
    /// A block that is not yet in the layout.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Puts `block`, which is not yet in the layout, just after `previous`, or else last.
    pub fn place_block(&mut self, block: Block, previous: Option<Block>) {
        let previous = previous.or(self.last_block.expand());
        let before = previous.map_or(&mut self.first_block, |previous| &mut self.blocks[previous].next);
        let next = std::mem::replace(before, block.into());
        *next.expand().map_or(&mut self.last_block, |next| &mut self.blocks[next].previous) = block.into();
        (self.blocks[block].previous, self.blocks[block].next) = (previous.into(), next);
    }

    /// Takes `block`, which must be empty and which nothing may refer to, out of the layout.
    pub fn remove_block(&mut self, block: Block) {
        debug_assert!(self.first_inst(block).is_none());
        let BlockData { previous, next, .. } = std::mem::take(&mut self.blocks[block]);
        *previous.expand().map_or(&mut self.first_block, |previous| &mut self.blocks[previous].next) = next;
        *next.expand().map_or(&mut self.last_block, |next| &mut self.blocks[next].previous) = previous;
    }

    /// A new block at the end of the layout.
    pub fn append_block(&mut self) -> Block {
        let block = self.new_block();
        self.place_block(block, None);
        block
    }

    /// The entry block.
    #[inline]
    pub fn entry(&self) -> Option<Block> {
        self.first_block.expand()
    }

    /// The last block in the layout.
    #[inline]
    pub fn last_block(&self) -> Option<Block> {
        self.last_block.expand()
    }

    /// The block that `block` falls through to.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].next.expand()
    }

    /// The block before `block` in the layout.
    #[inline]
    pub fn previous_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].previous.expand()
    }

    /// The blocks in layout order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        successors(self.entry(), |&block| self.next_block(block))
    }

    /// The instructions of `block` in order.
    #[inline]
    pub fn block_insts(&self, block: Block) -> impl Iterator<Item = Inst> {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// Every instruction in layout order.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = Inst> {
        let (mut block, mut next) = (self.entry(), None);
        std::iter::from_fn(move || {
            while next.is_none() {
                next = self.first_inst(block?);
                block = self.next_block(block?);
            }
            let inst = next?;
            next = self.next_inst(inst);
            Some(inst)
        })
    }

    /// The first instruction of `block`.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first.expand()
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand()
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].links.next.expand()
    }

    /// The instruction before `inst` in its block.
    #[inline]
    pub fn previous_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].links.previous.expand()
    }

    /// Whether `inst` is still in the function.
    #[inline]
    pub fn is_live(&self, inst: Inst) -> bool {
        self.insts[inst].links.block.is_some()
    }

    /// The block of `inst`.
    ///
    /// # Panics
    /// If `inst` was erased.
    #[inline]
    #[track_caller]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst].links.block.expect("the instruction is in a block")
    }

    /// The block of `position`.
    #[inline]
    pub fn block_at(&self, position: Position) -> Block {
        match position {
            Position::Before(inst) => self.block_of(inst),
            Position::End(block) => block,
        }
    }

    /// Whether `a` is before `b`, which is in the same block. It takes constant time.
    #[inline]
    pub fn precedes(&self, a: Inst, b: Inst) -> bool {
        debug_assert_eq!(self.block_of(a), self.block_of(b));
        self.insts[a].links.rank < self.insts[b].links.rank
    }

    /// The first place after `inst` for an instruction that is no phi.
    pub fn after(&self, inst: Inst) -> Position {
        self.past_phis(self.block_of(inst), self.next_inst(inst))
    }

    /// The first place in `block` for an instruction that is no phi.
    pub fn after_phis(&self, block: Block) -> Position {
        self.past_phis(block, self.first_inst(block))
    }

    fn past_phis(&self, block: Block, from: Option<Inst>) -> Position {
        successors(from, |&inst| self.next_inst(inst))
            .find(|&inst| !self.opcode(inst).is_phi())
            .map_or(Position::End(block), Position::Before)
    }

    /// The place in `block` before its branches: the generic ones, and the target's instructions that name a block.
    pub fn before_branches(&self, block: Block) -> Position {
        let is_branch = |&inst: &Inst| match self.opcode(inst) {
            opcode if opcode.index().is_some() => opcode.has(Traits::TERMINATOR),
            _ => self.args(inst).iter().any(|arg| arg.block().is_some()),
        };
        successors(self.last_inst(block), |&inst| self.previous_inst(inst))
            .filter(|&inst| !self.opcode(inst).has(Traits::DEBUG))
            .take_while(is_branch)
            .last()
            .map_or(Position::End(block), Position::Before)
    }

    /// Moves `inst` to `position`.
    pub fn move_inst(&mut self, inst: Inst, position: Position) {
        if position != Position::Before(inst) {
            self.unlink(inst);
            self.link(inst, position);
        }
    }

    #[inline(always)]
    pub(super) fn link(&mut self, inst: Inst, position: Position) {
        let (block, previous, next, high) = match position {
            Position::Before(next) => {
                let links = &mut self.insts[next].links;
                let block = links.block.expect("the instruction is in a block");
                (block, std::mem::replace(&mut links.previous, inst.into()), Some(next), links.rank)
            }
            Position::End(block) => {
                (block, std::mem::replace(&mut self.blocks[block].last, inst.into()), None, u64::MAX / 2)
            }
        };
        let (rank, crowded) = match previous.expand() {
            None => {
                self.blocks[block].first = inst.into();
                (high - STRIDE, false)
            }
            Some(previous) => {
                let links = &mut self.insts[previous].links;
                links.next = inst.into();
                match next {
                    None => (links.rank + STRIDE, false),
                    Some(_) => (links.rank + ((high - links.rank) / 2).min(STEP), high - links.rank < 2),
                }
            }
        };
        self.insts[inst].links = Links { block: block.into(), previous, next: next.into(), rank };
        if crowded {
            self.spread(inst, rank);
        }
    }

    /// Ranks the instructions from `first` evenly above `low`. It takes the shortest run whose span
    /// exceeds the square of its length, which makes an insertion cost amortized logarithmic time.
    #[cold]
    fn spread(&mut self, first: Inst, low: u64) {
        let (mut count, mut end) = (1, self.next_inst(first));
        let step = loop {
            let Some(inst) = end else { break STRIDE };
            let span = self.insts[inst].links.rank - low;
            if span > 16 * (count + 1) * (count + 1) {
                break span / (count + 1);
            }
            (count, end) = (count + 1, self.next_inst(inst));
        };
        let mut next = Some(first);
        for place in 1..=count {
            let Some(inst) = next else { break };
            self.insts[inst].links.rank = low + place * step;
            next = self.next_inst(inst);
        }
    }

    #[inline(always)]
    pub(super) fn unlink(&mut self, inst: Inst) {
        let block = self.block_of(inst);
        let Links { previous, next, .. } = std::mem::take(&mut self.insts[inst].links);
        *previous.expand().map_or(&mut self.blocks[block].first, |p| &mut self.insts[p].links.next) = next;
        *next.expand().map_or(&mut self.blocks[block].last, |n| &mut self.insts[n].links.previous) = previous;
    }
}

#[cfg(test)]
mod tests {
    use crate::mir::{Function, InstSpec, Opcode, Position};

    #[test]
    fn order_holds_under_crowded_insertion() {
        let mut f = Function::new("f");
        let block = f.append_block();
        let spec = InstSpec::new(Opcode::G_TRAP, &[], &[]);
        f.insert(Position::End(block), spec);
        let mut newest = f.insert(Position::End(block), spec);
        for _ in 0..5000 {
            newest = f.insert(Position::Before(newest), spec);
        }
        let insts: Vec<_> = f.insts().collect();
        assert_eq!(insts.len(), 5002);
        assert!(insts.windows(2).all(|pair| f.precedes(pair[0], pair[1])));
    }
}
