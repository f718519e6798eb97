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

type Opcodes = [u64; Opcode::COUNT.div_ceil(64)];

/// For each opcode, those of the definitions whose operands or flags some combine reads from there.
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
        if let Some((user, def)) = user.index().zip(def.index()) {
            self.0[user][def / 64] |= 1 << (def % 64);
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
        let Some(through) = native.through else { return self.0.fill([u64::MAX; _]) };
        for &user in native.roots.iter().chain(through) {
            through.iter().for_each(|&def| self.add(user, def));
        }
    }

    /// Whether a combine may read through an instruction with the opcode `user` into one with `def`.
    #[inline]
    pub(crate) fn reaches(&self, user: Opcode, def: Opcode) -> bool {
        user.index().zip(def.index()).is_some_and(|(user, def)| self.0[user][def / 64] >> (def % 64) & 1 == 1)
    }
}
