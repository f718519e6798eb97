//! The order in which instructions are selected, and the handling of phis, copies and constants.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Refusal, Selector};
use crate::mir::{Block, Constraint, Function, Inst, Opcode, Operand, Position, Reg, RegMode, Traits};
use crate::rule::selection::{ClassId, Units};

/// The most constants that may be made one for another.
const MAX_DEPTH: usize = 32;

/// The blocks that the entry reaches, each after those that it dominates, and then the others.
fn postorder(f: &Function) -> (Vec<Block>, Vec<Block>) {
    f.prefetch_edges();
    let mut seen = vec![false; f.block_capacity()];
    let mut order = Vec::with_capacity(seen.len());
    let mut path: Vec<(Block, usize)> = Vec::with_capacity(seen.len());
    path.extend(f.entry().map(|entry| (entry, 0)));
    while let Some((block, visited)) = path.last_mut() {
        seen[block.index()] = true;
        match f.block(*block).successors.get(*visited) {
            Some(next) => {
                *visited += 1;
                path.extend((!seen[next.block.index()]).then_some((next.block, 0)));
            }
            None => order.extend(path.pop().map(|(block, _)| block)),
        }
    }
    (order, f.blocks().filter(|block| !seen[block.index()]).collect())
}

/// Gives each `DBG_VALUE` of a constant the number itself, since the constant's register is about to go.
fn describe_constants(f: &mut Function) {
    let is_located = |inst| f.debug_location(inst) != crate::mir::Text::EMPTY;
    if !f.may_have(Opcode::DBG_VALUE) || !f.blocks().filter_map(|block| f.last_inst(block)).any(is_located) {
        return;
    }
    let constant = |inst| match *f.args(inst) {
        [Operand::Reg(reg, _), offset, ..] if offset.imm().is_none() && !f.ty(reg).is_vector() => Some((
            inst,
            super::choose::immediate(f, reg.into())
                .filter(|_| f.def_by(reg, Opcode::G_CONSTANT).is_some())?,
        )),
        _ => None,
    };
    let found: Vec<_> =
        f.insts().filter(|&inst| f.opcode(inst) == Opcode::DBG_VALUE).filter_map(constant).collect();
    found.into_iter().for_each(|(inst, value)| f.set_arg(inst, 0, Operand::Imm(value)));
}

impl Selector<'_> {
    pub(super) fn select_function(&mut self) -> Result<(), Refusal> {
        self.f.prefetch();
        let (reachable, unreachable) = postorder(self.f);
        describe_constants(self.f);
        for &block in unreachable.iter().chain(&reachable) {
            let mut next = self.f.first_inst(block);
            while let Some(phi) = next.filter(|&inst| self.f.opcode(inst).is_phi()) {
                next = self.f.next_inst(phi);
                self.select_phi(phi).map_err(|refusal| refusal.at(phi))?;
            }
        }
        for (blocks, is_reachable) in [(unreachable, false), (reachable, true)] {
            self.readers_are_selected = is_reachable;
            blocks.into_iter().try_for_each(|block| self.select_block(block))?;
        }
        self.check_inherited()?;
        self.target.finish(self.f, self.first_emitted);
        self.commit_classes();
        Ok(())
    }

    #[inline]
    fn begin(&mut self, root: Inst, position: Position) {
        (self.root, self.position, self.location) = (root, position, self.f.debug_location(root));
        self.first_new = self.f.inst_capacity();
        self.renamed.clear();
        self.matches.inputs.clear();
        self.matches.choices.clear();
    }

    /// Makes each incoming constant in the block that it comes from. That goes before the block's branch
    /// is selected, and so before the compare that the branch brings along.
    fn select_phi(&mut self, phi: Inst) -> Result<(), Refusal> {
        if self.f.opcode(phi) == Opcode::PHI {
            return Ok(());
        }
        self.f.set_opcode(phi, Opcode::PHI);
        let class = self.class_of(self.f.result(phi, 0))?;
        for index in (0..self.f.args(phi).len()).step_by(2) {
            let (Some(value), Some(from)) =
                (self.f.args(phi)[index].reg(), self.f.args(phi)[index + 1].block())
            else {
                continue;
            };
            if !self.is_constant(value)
                && self.known_class(value).is_some_and(|own| self.set.is_within(own, class))
            {
                continue;
            }
            self.begin(phi, self.f.before_branches(from));
            self.location = crate::mir::Text::EMPTY;
            let placed = self.place(value, class)?;
            self.f.set_arg(phi, index, placed);
        }
        Ok(())
    }

    fn select_block(&mut self, block: Block) -> Result<(), Refusal> {
        let mut next = self.f.last_inst(block);
        let mut live = Units::empty();
        while let Some(inst) = next {
            let after = self.f.next_inst(inst);
            self.begin(inst, Position::Before(inst));
            let is_replaced = self.select_inst(inst, block).map_err(|refusal| refusal.at(inst))?;
            live = self.pass_root(live, is_replaced).map_err(|refusal| refusal.at(inst))?;
            if !is_replaced && self.first_new == self.f.inst_capacity() {
                next = self.f.previous_inst(inst);
                continue;
            }
            let first = self.emitted().last().or(if is_replaced { after } else { Some(inst) });
            if is_replaced {
                self.erase(inst);
            }
            self.report();
            next = first.map_or(self.f.last_inst(block), |first| self.f.previous_inst(first));
        }
        self.enter_block(block, live);
        Ok(())
    }

    /// Returns whether `inst` is to be erased.
    #[inline]
    fn select_inst(&mut self, inst: Inst, block: Block) -> Result<bool, Refusal> {
        let opcode = self.f.opcode(inst);
        if self.f.is_dead(inst) && !opcode.has(Traits::DEBUG) {
            return Ok(true);
        }
        if !opcode.is_generic() {
            return match opcode {
                Opcode::COPY => self.select_copy(inst),
                _ if opcode == Opcode::PHI || opcode.has(Traits::DEBUG) => Ok(false),
                _ => Ok(self.target.select(self, inst)? || self.localize_constants(inst).map(|()| false)?),
            };
        }
        if opcode == Opcode::G_BR && self.f.args(inst)[0].block() == self.f.next_block(block) {
            return Ok(true);
        }
        match *self.f.results(inst) {
            [] => self.select_generic(inst, &[])?,
            [Operand::Reg(only, _)] => self.select_generic(inst, &[only])?,
            _ => self.select_generic(inst, &self.f.result_regs(inst).collect::<SmallVec<[Reg; 4]>>())?,
        }
        Ok(true)
    }

    /// Emits what the generic `inst` does, into `results`.
    #[inline(never)]
    fn select_generic(&mut self, inst: Inst, results: &[Reg]) -> Result<(), Refusal> {
        let start = self.start();
        if let Some(application) = self.find_for_root(inst) {
            self.apply(&application, results)?;
            self.audit(start, inst, results)
        } else if let (Opcode::G_IMPLICIT_DEF, &[result]) = (self.f.opcode(inst), results) {
            self.insert(crate::mir::InstSpec::new(Opcode::IMPLICIT_DEF, &[result.into()], &[]));
            Ok(())
        } else if inst == self.root && self.target.select(self, inst)? {
            Ok(())
        } else {
            Err(Refusal::new("no pattern matches it on this CPU").at(inst))
        }
    }

    fn select_copy(&mut self, inst: Inst) -> Result<bool, Refusal> {
        let is_classed = |this: &mut Self, reg| this.known_class(reg).is_some();
        let (&[to], &[from]) = (self.f.results(inst), self.f.args(inst)) else {
            return self.localize_constants(inst).map(|()| false);
        };
        match [to, from] {
            [Operand::Reg(to, RegMode::PLAIN), Operand::Reg(from, RegMode::PLAIN)]
                if is_classed(self, to) && is_classed(self, from) =>
            {
                self.assign(to, from).map(|()| true)
            }
            [Operand::Phys(name, _), Operand::Reg(from, RegMode::PLAIN)] if is_classed(self, from) => {
                let own = self.class_of(from)?;
                let placed = self.place(from, self.partner(own, name))?;
                if placed != from {
                    self.f.set_arg(inst, 0, placed);
                }
                Ok(false)
            }
            [Operand::Reg(to, RegMode::PLAIN), source @ Operand::Phys(name, _)] if is_classed(self, to) => {
                let own = self.class_of(to)?;
                let class = self.partner(own, name);
                if class != own {
                    let whole = self.new_reg(class);
                    self.copy(whole.into(), source);
                    self.assign(to, whole)?;
                }
                Ok(class != own)
            }
            _ => self.localize_constants(inst).map(|()| false),
        }
    }

    /// The class in which a value of class `own` is copied to or from the physical register `name`.
    #[inline]
    fn partner(&self, own: ClassId, name: crate::mir::Name) -> ClassId {
        let Some(physical) = self.set.class_of_register(name) else { return own };
        let (a, b) = (self.set.class(own), self.set.class(physical));
        if a.bank == b.bank && a.sub == b.sub { own } else { physical }
    }

    /// Gives an instruction that is kept as it is its own copy of each constant that it reads.
    #[inline(always)]
    fn localize_constants(&mut self, inst: Inst) -> Result<(), Refusal> {
        if self.f.arg_regs(inst).next().is_none() { Ok(()) } else { self.localize_each(inst) }
    }

    #[inline(never)]
    fn localize_each(&mut self, inst: Inst) -> Result<(), Refusal> {
        for index in 0..self.f.args(inst).len() {
            if let Operand::Reg(value, mode) = self.f.args(inst)[index]
                && self.is_constant(value)
            {
                let class = self.class_of(value)?;
                let placed = self.place(value, class)?;
                self.f.set_arg(inst, index, Operand::Reg(placed, mode));
            }
        }
        Ok(())
    }

    /// Whether `reg` is made afresh before each reader. The translator puts constants in the entry block, and
    /// there they would take a register all through the function. llc merges and hoists the copies.
    #[inline]
    pub(super) fn is_constant(&self, reg: Reg) -> bool {
        self.f.maker(reg) == Opcode::G_CONSTANT || self.may_be_constant(reg) && self.is_other_constant(reg)
    }

    #[inline(always)]
    pub(super) fn may_be_constant(&self, reg: Reg) -> bool {
        let maker = self.f.maker(reg);
        (maker == Opcode::G_BUILD_VECTOR) | maker.has(Traits::CONSTANT)
    }

    #[inline(never)]
    fn is_other_constant(&self, reg: Reg) -> bool {
        let f = &*self.f;
        let Some(def) = f.def(reg) else { return false };
        let is_literal = |lane| f.literal(lane).is_some() || f.def_by(lane, Opcode::G_IMPLICIT_DEF).is_some();
        match f.opcode(def) {
            Opcode::G_BUILD_VECTOR => f.arg_regs(def).all(is_literal),
            _ => self.target.rematerializes(self.setting.module, f, def),
        }
    }

    /// Emits the constant `reg` again, in the bank of `class` if it fits there. It goes before all else that was
    /// emitted for the root, since it may change state that those instructions pass to one another.
    pub(super) fn rematerialize(&mut self, reg: Reg, class: ClassId) -> Result<Reg, Refusal> {
        let def = self.f.def(reg).filter(|_| self.depth < MAX_DEPTH);
        let def = def.ok_or_else(|| Refusal::new("the pattern for a constant needs that same constant"))?;
        let (constraint, position) = (self.f.constraint(reg), self.position);
        let own = match self.set.class_for(self.set.class(class).bank, self.f.ty(reg).size()) {
            Some(own) if !self.f.ty(reg).is_vector() => own,
            _ => self.class_of(reg)?,
        };
        let copy = self.new_reg(own);
        self.position = self.emitted().last().map_or(position, Position::Before);
        self.f.set_constraint(reg, Constraint::Bank(self.set.class(own).bank));
        self.depth += 1;
        let (mut result, start) = (copy, self.start());
        match self.find_for_root(def) {
            Some(application) => {
                result = self.apply_for_value(&application, copy)?;
                self.audit(start, def, &[])?;
            }
            None => self.select_generic(def, &[copy])?,
        }
        self.depth -= 1;
        self.f.set_constraint(reg, constraint);
        self.position = position;
        Ok(result)
    }

    /// Erases `inst`, and at once whatever only it kept alive, so that use counts stay exact.
    #[inline]
    fn erase(&mut self, inst: Inst) {
        if self.f.is_live(inst) {
            self.f.erase_with_orphans(inst, &mut self.orphans);
        }
    }
}
