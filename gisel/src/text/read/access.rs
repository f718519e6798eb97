//! Memory operands.

use super::{Reader, Result};
use crate::mir::{Llt, MemAccess, MemFlags};
use crate::text::syntax::{self, ACCESS_FLAGS, ORDERINGS};

/// Far more bytes than the four kinds of aliasing metadata take.
const MAX_METADATA: usize = 1000;

impl Reader<'_> {
    /// Reads one parenthesized item after `::`.
    pub(super) fn access(&mut self) -> Result<MemAccess> {
        self.cursor.expect(b'(')?;
        let mut access = MemAccess::new(MemFlags::empty(), Llt::UNTYPED, 1);
        self.keywords(&mut access)?;
        if !access.flags.intersects(MemFlags::LOAD | MemFlags::STORE) {
            return Err(self.cursor.expected("`load` or `store`"));
        }
        access.ty = self.memory_type()?;
        access.base_align = u64::from(access.bytes()).next_power_of_two();
        self.cursor.skip_space();
        if ["from", "into", "on"].iter().any(|word| self.cursor.eat_text(word)) {
            self.cursor.skip_space();
            let base =
                self.cursor.balanced(|byte, next| matches!((byte, next), (b',' | b'+', _) | (b' ', b'-')))?;
            if base != "unknown-address" {
                access.base = self.f.add_text(base);
            }
            access.offset = self.cursor.offset()?;
        }
        while self.cursor.eat(b',') {
            self.attribute(&mut access)?;
        }
        self.cursor.expect(b')').map(|()| access)
    }

    /// Reads what comes before the type.
    fn keywords(&mut self, access: &mut MemAccess) -> Result<()> {
        loop {
            let next = self.cursor.skip_space();
            let start = self.cursor.at;
            if next == b'"' {
                let flags = self.cursor.balanced(|byte, _| byte.is_ascii_lowercase())?;
                access.target_flags = self.f.add_text(flags);
                continue;
            }
            match self.cursor.word() {
                "" => return Ok(()),
                "load" => access.flags |= MemFlags::LOAD,
                "store" => access.flags |= MemFlags::STORE,
                "syncscope" => access.sync_scope = self.f.add_text(self.cursor.parenthesized()?),
                word => match (syntax::find(&ACCESS_FLAGS, word), syntax::find(&ORDERINGS, word)) {
                    (Some(flag), _) => access.flags |= flag,
                    (_, Some(ordering)) if access.ordering.is_none() => access.ordering = Some(ordering),
                    (_, Some(ordering)) => access.failure_ordering = Some(ordering),
                    (None, None) => {
                        self.cursor.at = start;
                        return Ok(());
                    }
                },
            }
        }
    }

    /// Reads `(s32)`, `unknown-size`, or the count of bytes that LLVM wrote before version 13.
    fn memory_type(&mut self) -> Result<Llt> {
        if self.cursor.eat(b'(') {
            self.cursor.skip_space();
            let ty = if self.cursor.eat_text("s0") { Llt::UNTYPED } else { self.ty()?.0 };
            return self.cursor.expect(b')').map(|()| ty);
        }
        if self.cursor.eat_text("unknown-size") {
            return Ok(Llt::UNTYPED);
        }
        let error = self.cursor.clone();
        match self.cursor.number::<u32>() {
            Ok(bytes) if (1..=Llt::MAX_WIDTH / 8).contains(&bytes) => Ok(Llt::scalar(8 * bytes)),
            _ => Err(error.expected("the type in memory, such as `(s32)`")),
        }
    }

    /// Reads one item after a comma.
    fn attribute(&mut self, access: &mut MemAccess) -> Result<()> {
        let is_metadata = self.cursor.skip_space() == b'!';
        let start = self.cursor.at;
        if self.cursor.eat_text("!range") {
            self.cursor.skip_space();
            access.range = self.f.add_text(self.cursor.balanced(|byte, _| byte == b',')?);
            return Ok(());
        }
        if is_metadata {
            let item = self.cursor.balanced(|byte, _| byte == b',')?;
            access.aliasing = match self.f.text(access.aliasing) {
                earlier if earlier.len() > MAX_METADATA => {
                    return Err(self.cursor.error_since(start, "this access has too much metadata"));
                }
                "" => self.f.add_text(item),
                earlier => self.f.add_text(&format!("{earlier}, {item}")),
            };
            return Ok(());
        }
        let word = self.cursor.word();
        self.cursor.skip_space();
        match word {
            "addrspace" => access.address_space = self.cursor.number()?,
            "align" | "basealign" => {
                access.base_align = self.cursor.number()?;
                if !access.base_align.is_power_of_two() {
                    return Err(self.cursor.error_since(start, "an alignment must be a power of two"));
                }
            }
            _ => {
                return Err(self
                    .cursor
                    .error_since(start, "expected `align`, `basealign`, `addrspace` or metadata"));
            }
        }
        Ok(())
    }
}
