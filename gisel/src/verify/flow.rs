//! What holds between instructions: single definitions, dominance, phis and edges.

use cranelift_entity::EntityRef;

use super::{Check, report, require};
use crate::analysis::dominators::Dominators;
use crate::diagnostic::Diagnostic;
use crate::mir::{Block, Function, Inst, Opcode, Operand, Referent, Reg, RegFlags, Traits};
use crate::text::{locate_function, print_block, print_reg};

/// Sets of blocks that empty in constant time.
struct Marks {
    stamps: Vec<u32>,
    current: u32,
}

impl Marks {
    fn new(f: &Function) -> Marks {
        Marks { stamps: vec![0; f.block_capacity()], current: 0 }
    }

    #[inline]
    fn set(&mut self, blocks: impl Iterator<Item = Block>) {
        self.current += 1;
        blocks.for_each(|block| self.stamps[block.index()] = self.current);
    }

    #[inline]
    fn has(&self, block: Block) -> bool {
        self.stamps[block.index()] == self.current
    }
}

struct Flow<'a> {
    f: &'a Function,
    dominators: Dominators,
    /// The blocks up to the current one in the layout.
    passed: Vec<bool>,
    successors: Marks,
    predecessors: Marks,
    incoming: Marks,
}

pub(super) fn check(f: &Function) -> Result<(), Diagnostic> {
    let mut flow = Flow {
        f,
        dominators: Dominators::new(f),
        passed: vec![false; f.block_capacity()],
        successors: Marks::new(f),
        predecessors: Marks::new(f),
        incoming: Marks::new(f),
    };
    for block in f.blocks() {
        flow.passed[block.index()] = true;
        flow.successors.set(f.successors(block));
        flow.predecessors.set(flow.dominators.predecessors(block).iter().copied());
        let mut previous = None;
        for inst in f.block_insts(block).filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)) {
            flow.inst(inst, previous).map_err(|fault| report(f, inst, &fault))?;
            previous = Some(inst);
        }
        if flow.falls_astray(block, previous.map(|last| f.opcode(last))) {
            return Err(match previous {
                Some(last) => report(f, last, "control falls through it to no successor of its block"),
                None => {
                    let (block, name) = (print_block(f, block), &f.header.name);
                    let fault =
                        format!("invalid {block} in `{name}`: control falls through it to no successor");
                    locate_function(f, Diagnostic::error(fault))
                }
            });
        }
    }
    Ok(())
}

impl Flow<'_> {
    #[inline]
    fn inst(&mut self, inst: Inst, previous: Option<Inst>) -> Check {
        let (f, opcode) = (self.f, self.f.opcode(inst));
        if let Some(previous) =
            previous.map(|previous| f.opcode(previous)).filter(|op| op.has(Traits::TERMINATOR))
        {
            let may_end = opcode.has(Traits::TERMINATOR) || opcode.index().is_none();
            require(may_end && !previous.has(Traits::BARRIER), "it can't follow a branch in the same block")?;
        }
        self.results(inst)?;
        if opcode.is_phi() {
            let leads = f.previous_inst(inst).is_none_or(|previous| f.opcode(previous).is_phi());
            require(leads, "phis must come first in their block")?;
            return self.phi(inst);
        }
        for &arg in f.args(inst) {
            match arg {
                Operand::Reg(reg, mode) if mode.flags.contains(RegFlags::DEF) => self.only_def(reg, inst)?,
                Operand::Reg(_, mode) if mode.flags.contains(RegFlags::UNDEF) && !opcode.is_generic() => {}
                Operand::Reg(reg, _) => self.reaches(reg, f.block_of(inst), Some(inst))?,
                Operand::Block(target) if opcode.is_generic() => {
                    require(self.successors.has(target), "its target is not among the block's successors")?;
                }
                _ => {}
            }
        }
        if opcode == Opcode::G_BRJT
            && let Some(Referent::JumpTable(table)) = f.symbol(f.args(inst)[1]).map(|symbol| symbol.referent)
        {
            let is_listed =
                f.header.jump_tables[table as usize].iter().all(|&target| self.successors.has(target));
            require(is_listed, "a block of its table is not among the block's successors")?;
        }
        Ok(())
    }

    #[inline]
    fn results(&self, inst: Inst) -> Check {
        self.f.result_regs(inst).try_for_each(|reg| self.only_def(reg, inst))?;
        if self.f.results(inst).len() > 1 {
            let mut regs: smallvec::SmallVec<[Reg; 8]> = self.f.result_regs(inst).collect();
            regs.sort_unstable();
            require(
                regs.windows(2).all(|pair| pair[0] != pair[1]),
                "two of its results are the same register",
            )?;
        }
        Ok(())
    }

    #[inline]
    fn only_def(&self, reg: Reg, inst: Inst) -> Check {
        match self.f.def(reg) == Some(inst) {
            true => Ok(()),
            false => Err(format!("{} is defined more than once", print_reg(self.f, reg))),
        }
    }

    /// Checks that `reg` has its value at `user` in `block`, or else at the end of `block`.
    #[inline]
    fn reaches(&self, reg: Reg, block: Block, user: Option<Inst>) -> Check {
        let Some(def) = self.f.def(reg) else {
            return Err(format!("{} is never defined", print_reg(self.f, reg)));
        };
        let home = self.f.block_of(def);
        let reaches = if home == block {
            user.is_none_or(|user| self.f.precedes(def, user))
        } else if self.dominators.is_reachable(block) {
            self.dominators.dominates(home, block)
        } else {
            // Dead code may use anything, as long as no value comes to depend on itself.
            user.is_none() || self.dominators.is_reachable(home) || self.passed[home.index()]
        };
        if reaches {
            Ok(())
        } else {
            Err(format!("{} is not defined on every path to this use", print_reg(self.f, reg)))
        }
    }

    fn phi(&mut self, phi: Inst) -> Check {
        let (args, block) = (self.f.args(phi), self.f.block_of(phi));
        require(!args.is_empty() || !self.dominators.is_reachable(block), "it needs an incoming value")?;
        for pair in args.chunks(2) {
            let [Operand::Reg(reg, mode), Operand::Block(from)] = *pair else { continue };
            require(self.predecessors.has(from), "one of its blocks is not a predecessor")?;
            if !mode.flags.contains(RegFlags::UNDEF) || self.f.opcode(phi).is_generic() {
                self.reaches(reg, from, None)?;
            }
        }
        self.incoming.set(args.iter().filter_map(|arg| arg.block()));
        let is_complete = self.dominators.predecessors(block).iter().all(|&from| self.incoming.has(from));
        require(is_complete, "it has no value for one of the block's predecessors")
    }

    /// Whether control runs on from `block`, which ends in `last`, into a block that is not its successor. One
    /// with no successors ends in code that is never reached, and a target's own opcode may be a jump.
    fn falls_astray(&self, block: Block, last: Option<Opcode>) -> bool {
        let falls = match last {
            Some(last) if last.is_generic() => !last.has(Traits::BARRIER),
            _ => last.is_none_or(|last| last.index().is_some()) && self.dominators.is_reachable(block),
        };
        let is_listed = self.f.next_block(block).is_some_and(|next| self.successors.has(next));
        falls && !is_listed && self.f.successors(block).len() > 0
    }
}
