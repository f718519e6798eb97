//! Memory operands: what an instruction says about the bytes that it touches.

use super::{Llt, Text};

bitflags::bitflags! {
    /// The keywords that open a memory operand.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug, serde::Serialize, serde::Deserialize)]
    pub struct MemFlags: u8 {
        /// `load`.
        const LOAD = 1 << 0;
        /// `store`.
        const STORE = 1 << 1;
        /// `volatile`.
        const VOLATILE = 1 << 2;
        /// `non-temporal`.
        const NON_TEMPORAL = 1 << 3;
        /// `dereferenceable`.
        const DEREFERENCEABLE = 1 << 4;
        /// `invariant`.
        const INVARIANT = 1 << 5;
    }
}

/// The ordering of an atomic access.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs, reason = "LLVM's names")]
pub enum AtomicOrdering {
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// One parenthesized item after an instruction's `::`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MemAccess {
    /// Its direction and properties.
    pub flags: MemFlags,
    /// The type in memory; [`Llt::UNTYPED`] for `unknown-size`.
    pub ty: Llt,
    /// The ordering, if it is atomic.
    pub ordering: Option<AtomicOrdering>,
    /// The ordering of a compare-and-exchange that fails.
    pub failure_ordering: Option<AtomicOrdering>,
    /// The alignment of `base`, in bytes.
    pub base_align: u64,
    /// The bytes from `base` to the access.
    pub offset: i64,
    /// What the address is known to be, such as `%ir.p`, `%stack.0` or `got`. It may be empty.
    pub base: Text,
    /// The target's quoted flags.
    pub target_flags: Text,
    /// The text in `syncscope(...)`.
    pub sync_scope: Text,
    /// The `!tbaa`, `!alias.scope` and `!noalias` items.
    pub aliasing: Text,
    /// The metadata after `!range`.
    pub range: Text,
    /// The number after `addrspace`.
    pub address_space: u32,
}

impl MemAccess {
    /// An access of `ty`, aligned to `align` bytes, about which nothing else is known.
    pub fn new(flags: MemFlags, ty: Llt, align: u64) -> MemAccess {
        MemAccess {
            flags,
            ty,
            ordering: None,
            failure_ordering: None,
            base_align: align,
            offset: 0,
            base: Text::EMPTY,
            target_flags: Text::EMPTY,
            sync_scope: Text::EMPTY,
            aliasing: Text::EMPTY,
            range: Text::EMPTY,
            address_space: 0,
        }
    }

    /// The bytes that it touches; zero when that is unknown.
    #[inline]
    pub fn bytes(&self) -> u32 {
        self.ty.size().div_ceil(8)
    }

    /// The alignment of the access itself, in bytes.
    #[inline]
    pub fn align(&self) -> u64 {
        1 << (self.base_align | self.offset as u64).trailing_zeros().min(63)
    }

    /// Whether it is neither volatile nor atomic, so that it may be moved, resized or dropped.
    #[inline]
    pub fn is_simple(&self) -> bool {
        !self.flags.contains(MemFlags::VOLATILE) && self.ordering.is_none()
    }

    /// The access of `ty` that starts `offset` bytes into this one. It loses the range, which described
    /// the whole value.
    #[must_use]
    pub fn part(&self, offset: i64, ty: Llt) -> MemAccess {
        MemAccess { ty, offset: self.offset.wrapping_add(offset), range: Text::EMPTY, ..*self }
    }
}
