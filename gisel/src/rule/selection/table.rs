//! A target's registers and instructions, as the selector sees them.

use std::sync::OnceLock;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::units::{UnitTable, Units};
use crate::mir::{Features, Flags, Llt, Name, Opcode};

/// A register class of one [`InstructionSet`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct ClassId(pub(crate) u8);

/// A family of one [`InstructionSet`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) struct FamilyId(pub(crate) u32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Class {
    pub(crate) name: Name,
    pub(crate) bank: Name,
    /// The sizes of the values that live here unless an instruction asks for something else.
    pub(crate) sizes: Vec<u32>,
    /// The size of the largest value that it holds.
    pub(crate) bits: u32,
    /// The index that names it as the low part of a wider register.
    pub(crate) sub: Option<Name>,
    /// The subclass that a wider register needs in order to have that part.
    pub(crate) inside: Option<ClassId>,
    /// The class that has all its registers, and more.
    pub(crate) within: Option<ClassId>,
    /// The class that a value passes through on its way to or from another bank.
    pub(crate) via: Option<ClassId>,
}

/// One result or operand in an instruction's signature.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) enum Place {
    /// A virtual register of a class, read through a sub-register index if there is one.
    Register(ClassId, Option<Name>),
    /// A physical register, which the selector copies to or from.
    Fixed(Name, ClassId),
    /// A constant, which must fit a signed number of this many bits.
    Immediate(u8),
    /// An address.
    Memory,
    /// The address of a load of this many bits, which the instruction does itself.
    Load(u32),
    /// A block, symbol or other operand, as it is.
    Any,
    /// A register whose contents don't matter. It takes no argument, and nor do those below.
    Undefined(ClassId),
    /// This number.
    Number(i64),
    /// This sub-register index.
    Index(Name),
}

impl Place {
    /// The one of [`Kinds`] that its argument must be, if it takes one.
    #[inline]
    pub(crate) fn kind(self) -> Option<u64> {
        match self {
            Place::Register(..) | Place::Fixed(..) => Some(Kinds::REGISTER),
            Place::Immediate(_) => Some(Kinds::IMMEDIATE),
            Place::Load(_) => Some(Kinds::LOAD),
            Place::Memory => Some(Kinds::MEMORY),
            Place::Any => Some(Kinds::OTHER),
            Place::Undefined(_) | Place::Number(_) | Place::Index(_) => None,
        }
    }
}

/// One way to spell a target instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Form {
    pub(crate) opcode: Opcode,
    pub(crate) results: SmallVec<[Place; 1]>,
    pub(crate) operands: SmallVec<[Place; 3]>,
    pub(crate) reads: SmallVec<[Name; 4]>,
    pub(crate) writes: SmallVec<[Name; 4]>,
    pub(crate) flags: Flags,
    /// The alignment that its memory operand must have.
    pub(crate) align: u64,
    /// Whether it has at most one result, and no result or operand is in a physical register.
    pub(crate) is_plain: bool,
}

/// The types for which a form stands in its family.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) enum TypeKey {
    Any,
    Type(Llt),
    Size(u32),
    /// The vectors of one size.
    Vector(u32),
}

impl TypeKey {
    /// `ty` has no pointers.
    #[inline]
    pub(crate) fn covers(self, ty: Llt) -> bool {
        match self {
            TypeKey::Any => true,
            TypeKey::Type(only) => ty == only,
            TypeKey::Size(only) => ty.size() == only,
            TypeKey::Vector(only) => ty.size() == only && ty.is_vector(),
        }
    }
}

/// The kinds of operand that each position of an argument list may hold, packed so that one test rules out
/// most forms. A bit after the last position gives the length.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) struct Kinds(u64);

impl Kinds {
    pub(crate) const MAX_ARGUMENTS: usize = 10;
    pub(crate) const REGISTER: u64 = 1;
    pub(crate) const IMMEDIATE: u64 = 2;
    pub(crate) const LOAD: u64 = 4;
    pub(crate) const MEMORY: u64 = 8;
    pub(crate) const OTHER: u64 = 16;
    const END: u64 = 32;
    const STRIDE: usize = 6;

    /// None if there are too many.
    pub(crate) fn of(positions: impl IntoIterator<Item = u64>) -> Option<Kinds> {
        let mut positions = positions.into_iter().chain([Kinds::END]).enumerate();
        positions.try_fold(Kinds(0), |all, (index, kinds)| {
            (index < Kinds::MAX_ARGUMENTS).then(|| all.with(index, kinds))
        })
    }

    #[inline]
    pub(crate) fn with(self, index: usize, kinds: u64) -> Kinds {
        Kinds(self.0 | kinds << (Kinds::STRIDE * index))
    }

    #[inline]
    pub(crate) fn includes(self, other: Kinds) -> bool {
        other.0 & !self.0 == 0
    }

    /// The same with the first two positions exchanged.
    #[inline]
    pub(crate) fn swapped(self) -> Kinds {
        let differences = (self.0 ^ self.0 >> Kinds::STRIDE) & (Kinds::END - 1);
        Kinds(self.0 ^ differences ^ differences << Kinds::STRIDE)
    }
}

/// A form in its family, with the conditions under which it is chosen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Member {
    pub(crate) key: TypeKey,
    pub(crate) bank: Option<Name>,
    /// A bit for each of [`InstructionSet::features`].
    pub(crate) needs: u64,
    pub(crate) kinds: Kinds,
    /// Whether its first two arguments may be exchanged.
    pub(crate) commutes: bool,
    pub(crate) form: u32,
}

/// What a term gives to the instruction around it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) enum Yield {
    Register,
    Immediate,
    Memory,
    Other,
}

/// A name that patterns may call: Rust code in the target, or the patterns that define it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Callee {
    pub(crate) takes: usize,
    pub(crate) yields: Vec<Yield>,
}

/// A target's register banks, register classes and instructions, read from its RON tables.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InstructionSet {
    pub(crate) integer_bank: Name,
    pub(crate) float_bank: Name,
    pub(crate) classes: Vec<Class>,
    /// The class of each small size in the integer bank, where nearly all values are.
    pub(crate) integer_classes: Vec<Option<ClassId>>,
    pub(crate) registers: IndexMap<Name, ClassId, FxBuildHasher>,
    pub(super) units: UnitTable,
    pub(crate) features: Vec<Name>,
    pub(crate) forms: Vec<Form>,
    /// The opcodes that a later pass may turn into a branch.
    pub(crate) splitting: Vec<Opcode>,
    pub(crate) families: IndexMap<Name, Vec<Member>, FxBuildHasher>,
    pub(crate) natives: IndexMap<Name, Callee, FxBuildHasher>,
    pub(crate) matchers: IndexMap<Name, Callee, FxBuildHasher>,
    pub(crate) constants: IndexMap<Name, i64, FxBuildHasher>,
    /// The native that turns a pointer into an address, and the number of operands in one.
    pub(crate) address: Option<(usize, usize)>,
    #[serde(skip)]
    pub(super) index: OnceLock<Index>,
}

/// Quicker ways into a finished table. A name's number differs from one process to the next, so they aren't stored.
#[derive(Clone, Debug)]
pub(super) struct Index {
    /// By the number of a name: the class that has it, and the class of the physical register that has it.
    named: Vec<[Option<ClassId>; 2]>,
    /// The units of each physical register, likewise.
    units: Vec<Units>,
    class_names: Box<[Option<Name>; 257]>,
    /// For each of [`Llt::COMMON`].
    homes: [Option<Home>; Llt::COMMON.len()],
}

/// Where the values of one type live.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Home {
    /// The usual bank.
    pub(crate) bank: Name,
    /// Whether the floating-point bank could take its place.
    pub(crate) is_open: bool,
}

impl InstructionSet {
    /// The table as bytes that the same version of this crate reads back much faster than RON.
    pub fn precompile(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a table is plain data")
    }

    /// The table that [`Self::precompile`] wrote.
    ///
    /// # Panics
    /// If the bytes came from anywhere else.
    pub fn from_precompiled(bytes: &[u8]) -> InstructionSet {
        postcard::from_bytes(bytes).expect("the table was precompiled by this version")
    }

    /// The class called `name`.
    #[inline]
    pub fn class_named(&self, name: Name) -> Option<ClassId> {
        match self.index.get() {
            Some(index) => index.named.get(name.number() as usize)?[0],
            None => {
                self.classes.iter().position(|class| class.name == name).map(|index| ClassId(index as u8))
            }
        }
    }

    /// The class of the physical register `name`.
    #[inline]
    pub(crate) fn class_of_register(&self, name: Name) -> Option<ClassId> {
        self.index().named.get(name.number() as usize)?[1]
    }

    /// The units of each physical register, by the number of its name.
    pub(crate) fn units_by_name(&self) -> &[Units] {
        &self.index().units
    }

    /// No name, and then that of each class.
    pub(crate) fn class_names(&self) -> &[Option<Name>; 257] {
        &self.index().class_names
    }

    #[inline]
    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let classes = (0..).zip(&self.classes).map(|(id, class)| (class.name, ClassId(id), 0));
            let mut named = Vec::new();
            for (name, class, side) in
                classes.chain(self.registers.iter().map(|(&name, &class)| (name, class, 1)))
            {
                named.resize(named.len().max(name.number() as usize + 1), [None; 2]);
                named[name.number() as usize][side].get_or_insert(class);
            }
            let name = |index: usize| Some(self.classes.get(index.checked_sub(1)?)?.name);
            let homes = Llt::COMMON.map(|ty| self.home(ty));
            Index {
                named,
                units: self.units.by_name(),
                class_names: Box::new(std::array::from_fn(name)),
                homes,
            }
        })
    }

    /// The home of each of [`Llt::COMMON`].
    pub(crate) fn common_homes(&self) -> &[Option<Home>; Llt::COMMON.len()] {
        &self.index().homes
    }

    /// Where a value of type `ty` lives, if any register holds it.
    pub(crate) fn home(&self, ty: Llt) -> Option<Home> {
        let holds = |bank| self.class_for(bank, ty.size()).is_some();
        let (bank, is_open) = match (holds(self.integer_bank), holds(self.float_bank)) {
            _ if ty.is_scalable() || ty == Llt::UNTYPED => return None,
            (_, true) if ty.is_vector() => (self.float_bank, false),
            (true, floats) => {
                (self.integer_bank, floats && ty.is_scalar() && self.float_bank != self.integer_bank)
            }
            (false, _) => (self.classes.iter().map(|class| class.bank).find(|&bank| holds(bank))?, false),
        };
        Some(Home { bank, is_open })
    }

    /// The names that patterns may give as `defines`, in the table's order.
    pub fn matchers(&self) -> impl ExactSizeIterator<Item = Name> {
        self.matchers.keys().copied()
    }

    /// Each target opcode, with the CPU features that it needs.
    pub fn requirements(&self) -> impl Iterator<Item = (Opcode, Vec<Name>)> {
        let own = self.families.iter().flat_map(|(name, members)| {
            members.iter().find(|member| self.forms[member.form as usize].opcode.name() == name.as_str())
        });
        own.map(|member| {
            let needed = self.features.iter().enumerate().filter(|(bit, _)| member.needs >> bit & 1 != 0);
            (self.forms[member.form as usize].opcode, needed.map(|(_, &name)| name).collect())
        })
    }

    #[inline]
    pub(crate) fn class(&self, id: ClassId) -> &Class {
        &self.classes[usize::from(id.0)]
    }

    /// The class for a value of `size` bits in `bank`.
    #[inline]
    pub(crate) fn class_for(&self, bank: Name, size: u32) -> Option<ClassId> {
        match self.integer_classes.get(size as usize) {
            Some(&class) if bank == self.integer_bank => class,
            _ => self.search_classes(bank, size),
        }
    }

    pub(super) fn search_classes(&self, bank: Name, size: u32) -> Option<ClassId> {
        let index = self.classes.iter().position(|class| class.bank == bank && class.sizes.contains(&size));
        index.map(|index| ClassId(index as u8))
    }

    /// Whether every register of `inner` is in `outer`.
    #[inline]
    pub(crate) fn is_within(&self, inner: ClassId, outer: ClassId) -> bool {
        std::iter::successors(Some(inner), |&class| self.class(class).within).any(|class| class == outer)
    }

    #[inline]
    pub(crate) fn family(&self, name: Name) -> Option<FamilyId> {
        self.families.get_index_of(&name).map(|index| FamilyId(index as u32))
    }

    pub(crate) fn family_name(&self, family: FamilyId) -> Name {
        self.families.keys()[family.0 as usize]
    }

    #[inline]
    pub(crate) fn members(&self, family: FamilyId) -> &[Member] {
        &self.families[family.0 as usize]
    }

    /// `features` in the form of [`Member::needs`].
    pub(crate) fn feature_bits(&self, features: &Features) -> u64 {
        self.features.iter().enumerate().map(|(bit, &name)| u64::from(features.has(name)) << bit).sum()
    }
}
