//! Memory operands.

use super::Printer;
use crate::mir::{Inst, Llt, MemAccess, MemFlags, Spelling, Text};
use crate::text::syntax::{ACCESS_FLAGS, ORDERINGS};

impl Printer<'_> {
    pub(super) fn access(&mut self, inst: Inst, access: &MemAccess) {
        let f = self.f;
        self.put("(");
        for (keyword, _) in ACCESS_FLAGS.iter().filter(|entry| access.flags.contains(entry.1)) {
            self.put(keyword).put(" ");
        }
        self.unless_empty("", access.target_flags, " ");
        let (direction, preposition) =
            match (access.flags.contains(MemFlags::LOAD), access.flags.contains(MemFlags::STORE)) {
                (true, true) => ("load store ", " on "),
                (true, false) => ("load ", " from "),
                (false, _) => ("store ", " into "),
            };
        self.put(direction).unless_empty("syncscope(", access.sync_scope, ") ");
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            self.put(ORDERINGS[ordering as usize].0).put(" ");
        }
        if access.ty == Llt::UNTYPED {
            self.put("unknown-size");
        } else {
            let spelling = self.memory_spelling(inst, access.ty);
            self.put("(").ty(access.ty, spelling).put(")");
        }
        match f.text(access.base) {
            "" if access.offset == 0 => {}
            "" => self.put(preposition).put("unknown-address").offset(access.offset),
            base => self.put(preposition).put(base).offset(access.offset),
        }
        if access.align() != u64::from(access.bytes()) {
            self.put(", align ").number(access.align());
        }
        if access.align() != access.base_align {
            self.put(", basealign ").number(access.base_align);
        }
        self.unless_empty(", ", access.aliasing, "").unless_empty(", !range ", access.range, "");
        if access.address_space != 0 {
            self.put(", addrspace ").number(access.address_space);
        }
        self.put(")");
    }

    /// The type in memory is spelt like the value that is loaded or stored.
    #[inline]
    fn memory_spelling(&self, inst: Inst, ty: Llt) -> Spelling {
        match self.f.operands(inst).first().and_then(|operand| operand.reg()) {
            _ if self.spellings.is_empty() => Spelling::Bits,
            Some(value) if self.f.ty(value) == ty => self.spelling(value),
            _ => Spelling::Integer,
        }
    }

    #[inline]
    fn unless_empty(&mut self, before: &str, text: Text, after: &str) -> &mut Self {
        let f = self.f;
        if text == Text::EMPTY { self } else { self.put(before).put(f.text(text)).put(after) }
    }
}
