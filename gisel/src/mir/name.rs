//! Interned names: opcodes, registers, register classes and symbols.

use std::cell::RefCell;
use std::fmt;
use std::num::NonZeroU32;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

type Index = FxHashMap<&'static str, Name>;

static SPELLINGS: boxcar::Vec<&'static str> = boxcar::Vec::new();
static SHARED: LazyLock<Mutex<Index>> = LazyLock::new(Mutex::default);

thread_local! {
    /// Keeps threads off the shared lock for the names that they have seen before.
    static SEEN: RefCell<Index> = RefCell::default();
}

/// A string that compares, hashes and copies as one word, and lives as long as the process.
///
/// Its number depends on thread timing, so a `Name` has no order and no output may depend on its hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(NonZeroU32);

impl Name {
    /// The name spelt `text`.
    pub fn new(text: &str) -> Name {
        SEEN.with_borrow_mut(|seen| {
            if let Some(&name) = seen.get(text) {
                return name;
            }
            let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
            let name = shared.get(text).copied().unwrap_or_else(|| {
                let spelling: &'static str = Box::leak(text.into());
                let name = Name::from_number(SPELLINGS.push(spelling) as u32);
                shared.insert(spelling, name);
                name
            });
            seen.insert(name.as_str(), name);
            name
        })
    }

    /// The spelling.
    #[inline]
    pub fn as_str(self) -> &'static str {
        SPELLINGS[self.number() as usize]
    }

    #[inline]
    pub(crate) fn number(self) -> u32 {
        self.0.get() - 1
    }

    #[inline]
    pub(crate) fn from_number(number: u32) -> Name {
        Name(NonZeroU32::MIN.saturating_add(number))
    }
}

/// The [`Name`] of a literal, interned once.
#[macro_export]
macro_rules! name {
    ($text:expr) => {{
        static NAME: ::std::sync::LazyLock<$crate::mir::Name> =
            ::std::sync::LazyLock::new(|| $crate::mir::Name::new($text));
        *NAME
    }};
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
        String::deserialize(deserializer).map(|text| Name::new(&text))
    }
}
