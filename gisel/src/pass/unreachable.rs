//! Removing the blocks that a folded branch has cut off.
//!
//! Their values would keep phis from folding. `llc` removes such blocks too, but leaves phis that feed only
//! themselves, which its own verifier then rejects.

use cranelift_entity::EntitySet;

use crate::build::Builder;
use crate::mir::{Block, Function, Inst, Operand, Position};

/// The blocks that control can reach, from the entry or through an address that is taken.
fn reachable(f: &Function) -> EntitySet<Block> {
    let is_entered_sideways = |&block: &Block| {
        let label = f.text(f.block(block).label);
        ["address-taken", "landing-pad", "inlineasm-br"].iter().any(|mark| label.contains(mark))
    };
    let mut pending: Vec<Block> =
        f.entry().into_iter().chain(f.blocks().filter(is_entered_sideways)).collect();
    let mut seen = EntitySet::new();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            pending.extend(f.successors(block));
        }
    }
    seen
}

pub(super) fn prune(b: &mut Builder<'_>) {
    let f = &mut *b.f;
    let kept = reachable(f);
    let (live, dead): (Vec<Block>, Vec<Block>) = f.blocks().partition(|&block| kept.contains(block));
    let is_kept = |pair: &&[Operand]| pair[1].block().is_none_or(|from| kept.contains(from));
    let phis =
        live.iter().flat_map(|&block| f.block_insts(block).take_while(|&inst| f.opcode(inst).is_phi()));
    let stale: Vec<Inst> =
        phis.filter(|&phi| !f.args(phi).chunks_exact(2).all(|pair| is_kept(&pair))).collect();
    for phi in stale {
        let args: Vec<Operand> = f.args(phi).chunks_exact(2).filter(is_kept).flatten().copied().collect();
        let results = f.results(phi).to_vec();
        f.set_operands(phi, &results, &args);
    }
    for block in dead {
        while let Some(inst) = f.last_inst(block) {
            f.erase(inst);
        }
        f.remove_block(block);
    }
    // A table that names a removed block belonged to a removed jump.
    for table in &mut f.header.jump_tables {
        if !table.iter().all(|&block| kept.contains(block)) {
            table.clear();
        }
    }
    b.position = Position::End(live[0]);
}
