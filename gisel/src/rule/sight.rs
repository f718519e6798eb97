//! What the combiner need not look at: the instructions that no combine starts at, and the changes that none can see.

use super::forest::CONSTANT_MAKERS;
use super::{Form, Native, Pattern};
use crate::mir::{Arity, Opcode, Traits};

/// When the combiner's first sweep comes to an instruction. Like instructions go together, which a processor predicts well.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Turn {
    /// It is a constant that no rule starts at, and so can only be merged or erased.
    Constant,
    Copy,
    Last,
    /// It is never dead, and nothing rewrites it.
    Never,
}

impl Turn {
    pub(crate) fn of(opcode: Opcode, has_rules: bool) -> Turn {
        match opcode {
            Opcode::COPY => Turn::Copy,
            _ if has_rules => Turn::Last,
            _ if opcode.has(Traits::CONSTANT) => Turn::Constant,
            _ if opcode.has(Traits::DEBUG)
                || opcode.info().defs.is_empty() && opcode.info().arity != Arity::Unchecked =>
            {
                Turn::Never
            }
            _ => Turn::Last,
        }
    }
}

/// A set of the table's opcodes.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct Opcodes([u64; (Opcode::COUNT + 1).div_ceil(64)]);

impl Opcodes {
    fn insert(&mut self, opcode: Opcode) {
        self.0[opcode.row() / 64] |= u64::from(opcode.index().is_some()) << (opcode.row() % 64);
    }

    #[inline]
    pub(crate) fn contains(&self, opcode: Opcode) -> bool {
        self.0[opcode.row() / 64] >> (opcode.row() % 64) & 1 == 1
    }
}

/// For each opcode, those of the users from which some combine reads its operands or flags.
#[derive(Debug)]
pub(crate) struct Sight(Vec<Opcodes>);

impl Default for Sight {
    /// Every instruction sees constants, and every access sees the sums that make its address.
    fn default() -> Sight {
        let mut sight = Sight(vec![Opcodes::default(); Opcode::COUNT]);
        for user in Opcode::all() {
            CONSTANT_MAKERS.into_iter().for_each(|maker| sight.add(user, maker));
            if user == Opcode::G_PTR_ADD || user.has(Traits::LOADS | Traits::STORES) {
                sight.add(user, Opcode::G_PTR_ADD);
            }
        }
        sight
    }
}

impl Sight {
    fn add(&mut self, user: Opcode, def: Opcode) {
        if let Some(def) = def.index() {
            self.0[def].insert(user);
        }
    }

    pub(super) fn add_pattern(&mut self, pattern: &Pattern) {
        for user in &pattern.nodes {
            for &arg in &user.args {
                match pattern.variable(arg).form {
                    Form::Result(def, _) => self.add(user.opcode, pattern.node(def).opcode),
                    Form::Splat(scalar) if let Form::Result(def, _) = pattern.variable(scalar).form => {
                        CONSTANT_MAKERS
                            .into_iter()
                            .for_each(|maker| self.add(maker, pattern.node(def).opcode));
                    }
                    _ => {}
                }
            }
        }
    }

    pub(super) fn add_native(&mut self, native: &Native) {
        let Some(through) = native.through else {
            let mut all = Opcodes::default();
            Opcode::all().for_each(|opcode| all.insert(opcode));
            return self.0.fill(all);
        };
        for &user in native.roots.iter().chain(through) {
            through.iter().for_each(|&def| self.add(user, def));
        }
    }

    /// The users through which a combine may read into an instruction with the opcode `def`.
    #[inline]
    pub(crate) fn watchers(&self, def: Opcode) -> Option<&Opcodes> {
        self.0.get(def.index()?)
    }
}
