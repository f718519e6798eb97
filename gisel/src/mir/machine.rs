//! What the framework knows of a machine and of a module, as data.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Llt, Name};

/// The order of a value's bytes in memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
pub enum Endianness {
    /// Least significant first.
    #[default]
    Little,
    /// Most significant first.
    Big,
}

/// What the upper bits of a boolean wider than `s1` hold.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
pub enum BooleanContents {
    /// Anything: only bit 0 counts.
    #[default]
    Undefined,
    /// Zeros.
    ZeroOrOne,
    /// Copies of bit 0.
    ZeroOrAllOnes,
}

/// The conventions that give generic instructions their meaning on one machine.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Machine {
    /// The bits in a pointer of address space 0.
    pub pointer_width: u32,
    /// The byte order.
    pub endianness: Endianness,
    /// What scalar compares produce.
    pub scalar_booleans: BooleanContents,
    /// What vector compares produce.
    pub vector_booleans: BooleanContents,
    /// The preferred width of a scalar shift amount, if not that of the shifted value.
    pub shift_amount_width: Option<u32>,
}

impl Default for Machine {
    fn default() -> Machine {
        Machine {
            pointer_width: 64,
            endianness: Endianness::Little,
            scalar_booleans: BooleanContents::Undefined,
            vector_booleans: BooleanContents::Undefined,
            shift_amount_width: None,
        }
    }
}

impl Machine {
    /// The type for a new amount by which to shift a `value`. It can hold the value's width.
    #[inline]
    pub fn shift_amount_type(&self, value: Llt) -> Llt {
        match self.shift_amount_width {
            Some(width) if !value.is_vector() && value.width().unbounded_shr(width) == 0 => {
                Llt::scalar(width)
            }
            _ => value.to_integer(),
        }
    }

    /// The type for a new lane index or byte count.
    #[inline]
    pub fn index_type(&self) -> Llt {
        Llt::scalar(self.pointer_width)
    }

    /// `ty`, with any pointers in it as wide as this machine's.
    pub fn resize_pointers(&self, ty: Llt) -> Llt {
        ty.address_space().map_or(ty, |space| ty.with_element(Llt::pointer(space, self.pointer_width)))
    }

    /// What the upper bits of a boolean of type `ty` hold.
    #[inline]
    pub fn booleans(&self, ty: Llt) -> BooleanContents {
        if ty.is_vector() { self.vector_booleans } else { self.scalar_booleans }
    }
}

/// The CPU features that one function may use, by LLVM's names: `sse4.1`, `avx2`, `fma`.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Features(Vec<Name>);

impl Features {
    /// Whether `feature` is among them.
    #[inline]
    pub fn has(&self, feature: Name) -> bool {
        self.0.contains(&feature)
    }

    /// The features in alphabetical order.
    pub fn iter(&self) -> impl Iterator<Item = Name> {
        self.0.iter().copied()
    }
}

impl FromIterator<Name> for Features {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> Features {
        let mut names: Vec<Name> = names.into_iter().collect();
        names.sort_unstable_by_key(|name| name.as_str());
        names.dedup();
        Features(names)
    }
}

/// How a thread-local variable is reached, from the most general way to the cheapest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[allow(missing_docs, reason = "the ELF ABI's names")]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// What the embedded IR says of one global variable, function or alias.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Global {
    /// Whether it is a function.
    pub is_function: bool,
    /// Whether this module defines it.
    pub is_defined: bool,
    /// Whether it resolves within the linked object: `dso_local`, local linkage, or hidden or protected.
    /// An absolute symbol never does.
    pub is_dso_local: bool,
    /// Whether it is `extern_weak`, so that its address may be null.
    pub is_extern_weak: bool,
    /// Whether it is an alias or an ifunc, so that it may share an address with another name.
    pub is_alias: bool,
    /// The model that its `thread_local` names.
    pub tls: Option<TlsModel>,
    /// Whether it is a function with a landing pad, whose labels MIR text loses.
    pub has_landing_pad: bool,
    /// Whether it is a function with a `musttail` call, which LLVM translates as an ordinary one.
    pub has_must_tail: bool,
    /// Whether it has a `notail` call.
    pub has_no_tail: bool,
    /// Whether it is a function with a `va_arg` of a float, which MIR can't tell from one of an integer.
    pub has_float_va_arg: bool,
    /// Something that one of its instructions needs and selected MIR would lack, such as "the operand bundle of a call".
    pub unmet_need: Option<&'static str>,
    /// Whether it calls `setjmp`, or anything else with `returns_twice`.
    pub(crate) has_call_that_returns_twice: bool,
    /// The most bits that one of its `switch` instructions looks at.
    pub(crate) widest_switch: u32,
    /// The functions that it calls by name with a variadic type, as C also does where there is no prototype.
    pub variadic_callees: FxHashSet<Name>,
    /// Whether it makes such a call through a pointer.
    pub has_indirect_variadic_call: bool,
    /// The width and values of its elements, if it is a short array of integers that nothing can change.
    pub elements: Option<(u32, std::sync::Arc<[i64]>)>,
    /// Its stated alignment in bytes.
    pub align: Option<u64>,
    /// A function's attributes, from its line and its group: `minsize`, or `target-cpu` with a value.
    pub attributes: std::sync::Arc<Attributes>,
}

/// A function's attributes by name, unquoted. One without a value has the empty string.
pub type Attributes = FxHashMap<String, String>;

/// What passes know of the module around a function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModuleInfo {
    /// The `target triple`.
    pub triple: Option<String>,
    /// The byte order in the `target datalayout`.
    pub endianness: Endianness,
    /// The address spaces to which the `target datalayout` gives a pointer width, with that width.
    pub pointer_widths: Vec<(u32, u32)>,
    /// The module flags whose values are numbers, such as `Code Model`.
    pub flags: FxHashMap<String, u64>,
    /// Whether the module has the `PIE Level` flag, and so becomes part of an executable.
    pub is_pie: bool,
    /// Whether a variable has `code_model "large"`, and so may be far from the code.
    pub has_large_data: bool,
    /// Whether a function or a call has `nocf_check`, and so does without branch tracking.
    pub has_untracked_calls: bool,
    /// Whether a function or a call has `no_callee_saved_registers`, which the call's register mask doesn't show.
    pub has_calls_that_save_nothing: bool,
    /// The globals, by the name in [`Referent::Global`](super::Referent::Global).
    pub globals: FxHashMap<Name, Global>,
}

impl ModuleInfo {
    /// The bits in a pointer to `address_space`.
    pub fn pointer_width(&self, address_space: u32) -> u32 {
        let stated = |space| self.pointer_widths.iter().rfind(|entry| entry.0 == space);
        stated(address_space).or(stated(0)).map_or(64, |entry| entry.1)
    }
}
