//! Opcodes, and the shape of a row of the opcode table.

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::opcode_table::TABLE;
use super::{MAX_TYPES, Name};

/// What an instruction does: a row of the opcode table, or any other name, such as a target's opcode.
/// An instruction that is not in the table is kept intact and taken to have side effects.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Opcode(pub(super) u32);

/// What one operand position of an opcode holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Slot {
    /// A virtual register, with the index of its type. Registers with the same index have the same type.
    Reg(u8),
    /// An untyped immediate.
    Imm,
    /// A typed integer.
    Int,
    /// A float.
    Float,
    /// An integer predicate.
    IntPredicate,
    /// A floating-point predicate.
    FloatPredicate,
    /// A basic block.
    Block,
    /// A symbolic address.
    Symbol,
    /// A shuffle mask.
    Mask,
    /// Anything.
    Unchecked,
}

/// The types that one type index of an opcode may take.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// Every type.
    Any,
    /// A scalar, or a vector of scalars.
    Int,
    /// As `Int`, of a width that has a floating-point format.
    Float,
    /// A pointer, or a vector of them.
    Pointer,
    /// As `Int`, holding truth values: `s1` lanes, or wider ones with the target's boolean contents.
    Bool,
    /// As `Int`, holding a shift amount. Any width will do, and the target prefers one.
    Amount,
    /// As `Int`, as wide as the pointer that it applies to.
    Offset,
    /// One scalar that counts lanes, bytes or entries. Any width will do.
    Index,
    /// A vector.
    Vector,
}

/// How an opcode's types relate to one another.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Shape {
    /// They don't.
    Free,
    /// All have the same lanes, and each lane of a result depends only on that lane of the operands.
    Lanewise,
    /// Lanewise, and the result's lanes are wider.
    Widening,
    /// Lanewise, and the result's lanes are narrower.
    Narrowing,
    /// Lanewise, but the condition may be one scalar.
    Select,
    /// Two different types of one size, with pointers in both or in neither.
    Bitcast,
    /// The result is one lane of type 1.
    ElementOut,
    /// Type 1 is one lane of the result.
    ElementIn,
    /// Types 0 and 1 have the same element.
    SameElement,
    /// Scalars that together make the scalar result.
    Merge,
    /// Results that together make the operand.
    Unmerge,
    /// One operand for each lane of the result.
    BuildVector,
    /// One operand for each lane of the result, and wider than it.
    BuildVectorTrunc,
    /// Vectors whose lanes together make the result.
    Concat,
}

/// Which operands of an opcode repeat.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arity {
    /// None.
    Fixed,
    /// The list of results.
    RepeatDefs,
    /// The list of arguments.
    RepeatUses,
    /// The table says nothing of the operands.
    Unchecked,
}

bitflags::bitflags! {
    /// What passes need to know of an opcode, beyond its operands.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Traits: u16 {
        /// Its first two register arguments may be exchanged.
        const COMMUTATIVE = 1 << 0;
        /// It reads memory.
        const LOADS = 1 << 1;
        /// It writes memory.
        const STORES = 1 << 2;
        /// It does something that its results and memory operands don't show.
        const SIDE_EFFECTS = 1 << 3;
        /// It ends a block.
        const TERMINATOR = 1 << 4;
        /// Control never falls through it.
        const BARRIER = 1 << 5;
        /// Some operand values are undefined behaviour, so it can't be executed speculatively.
        const MAY_TRAP = 1 << 6;
        /// It only describes the program to a debugger. Its operands are not uses.
        const DEBUG = 1 << 7;
        /// It has no register argument, and the same value everywhere in the function.
        const CONSTANT = 1 << 8;
    }
}

/// One row of the opcode table.
#[derive(Debug)]
#[non_exhaustive]
pub struct OpcodeInfo {
    /// The spelling.
    pub name: &'static str,
    /// The results.
    pub defs: &'static [Slot],
    /// The arguments.
    pub uses: &'static [Slot],
    /// Which of those repeat.
    pub arity: Arity,
    /// What each type index may be.
    pub kinds: &'static [Kind],
    /// How the types relate.
    pub shape: Shape,
    /// Its other properties.
    pub traits: Traits,
}

impl OpcodeInfo {
    /// What result `index` holds.
    #[inline]
    pub fn def_slot(&self, index: usize) -> Slot {
        Self::slot(self.defs, self.arity == Arity::RepeatDefs, index)
    }

    /// What argument `index` holds.
    #[inline]
    pub fn use_slot(&self, index: usize) -> Slot {
        Self::slot(self.uses, self.arity == Arity::RepeatUses, index)
    }

    #[inline]
    fn slot(slots: &[Slot], repeats: bool, index: usize) -> Slot {
        slots.get(if repeats { index % slots.len() } else { index }).copied().unwrap_or(Slot::Unchecked)
    }

    /// Whether an instruction may have this many results and arguments.
    pub(crate) fn accepts_counts(&self, defs: usize, uses: usize) -> bool {
        match self.arity {
            Arity::Fixed => defs == self.defs.len() && uses == self.uses.len(),
            Arity::RepeatDefs => defs > 0 && uses == self.uses.len(),
            Arity::RepeatUses => defs == self.defs.len() && uses.is_multiple_of(self.uses.len()),
            Arity::Unchecked => true,
        }
    }
}

/// The row that stands for every opcode outside the table.
static FOREIGN: OpcodeInfo = OpcodeInfo {
    name: "",
    defs: &[],
    uses: &[],
    arity: Arity::Unchecked,
    kinds: &[],
    shape: Shape::Free,
    traits: Traits::LOADS.union(Traits::STORES).union(Traits::SIDE_EFFECTS),
};

/// What the passes read of a row for nearly every instruction, small enough for all to stay in the cache.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    traits: Traits,
    /// The first operand with each type index.
    pub typed: [Typed; MAX_TYPES],
    /// Where the first two of those are among all operands, and the bits of a [`super::Typing`] that it has.
    pub places: [u8; 2],
    pub typing: u16,
}

/// Where an instruction's operands show one of its types.
#[derive(Clone, Copy)]
pub(super) struct Typed {
    pub is_arg: bool,
    /// Among the results, or among the arguments.
    pub index: u8,
}

impl Typed {
    pub(super) const NOWHERE: Typed = Typed { is_arg: false, index: u8::MAX };
}

impl Summary {
    const fn of(info: &OpcodeInfo) -> Summary {
        let mut typed = [Typed::NOWHERE; MAX_TYPES];
        let mut place = info.defs.len() + info.uses.len();
        while place > 0 {
            place -= 1;
            let (slot, found) = match place.checked_sub(info.defs.len()) {
                Some(arg) => (info.uses[arg], Typed { is_arg: true, index: arg as u8 }),
                None => (info.defs[place], Typed { is_arg: false, index: place as u8 }),
            };
            if let Slot::Reg(index) = slot {
                typed[index as usize] = found;
            }
        }
        let (mut places, mut typing, mut index) = ([0; 2], 0o700, 0);
        while index < info.kinds.len() && index < places.len() && typed[index].index != Typed::NOWHERE.index {
            places[index] = typed[index].index + if typed[index].is_arg { info.defs.len() as u8 } else { 0 };
            typing |= 7 << (3 * index);
            index += 1;
        }
        Summary { traits: info.traits, typed, places, typing }
    }
}

/// One for each row, and a last one for every opcode outside the table.
static SUMMARIES: [Summary; Opcode::COUNT + 1] = {
    let mut all = [Summary::of(&FOREIGN); Opcode::COUNT + 1];
    let mut index = 0;
    while index < Opcode::COUNT {
        all[index] = Summary::of(&TABLE[index]);
        index += 1;
    }
    all
};

impl Opcode {
    /// What defines a register that has no definition. No instruction has it.
    pub(crate) const NONE: Opcode = Opcode(u32::MAX);

    /// The number of rows in the opcode table.
    pub const COUNT: usize = TABLE.len();

    /// The opcode spelt `name`, whether or not the table has it.
    pub fn named(name: &str) -> Opcode {
        Opcode::lookup(name).unwrap_or_else(|| Opcode(Opcode::COUNT as u32 + Name::new(name).number()))
    }

    /// The table's opcode spelt `name`.
    pub fn lookup(name: &str) -> Option<Opcode> {
        static BY_NAME: LazyLock<FxHashMap<&str, Opcode>> =
            LazyLock::new(|| Opcode::all().map(|opcode| (opcode.name(), opcode)).collect());
        BY_NAME.get(name).copied()
    }

    /// Every opcode in the table.
    pub fn all() -> impl Iterator<Item = Opcode> {
        (0..Opcode::COUNT as u32).map(Opcode)
    }

    /// Its row number, if the table has it.
    #[inline]
    pub fn index(self) -> Option<usize> {
        Some(self.0 as usize).filter(|&index| index < Opcode::COUNT)
    }

    /// The spelling.
    #[inline]
    pub fn name(self) -> &'static str {
        match TABLE.get(self.0 as usize) {
            Some(info) => info.name,
            None => Name::from_number(self.0 - Opcode::COUNT as u32).as_str(),
        }
    }

    /// Its row of the table.
    #[inline]
    pub fn info(self) -> &'static OpcodeInfo {
        TABLE.get(self.0 as usize).unwrap_or(&FOREIGN)
    }

    /// The traits in its row.
    #[inline]
    pub(crate) fn traits(self) -> Traits {
        self.summary().traits
    }

    #[inline]
    pub(super) fn summary(self) -> &'static Summary {
        &SUMMARIES[self.row()]
    }

    /// Whether an instruction's [`super::Typing`] shows all its types.
    pub(crate) fn has_typing(self) -> bool {
        let info = self.info();
        let shown = (self.summary().typing & 0o77).count_ones() as usize / 3;
        shown == info.kinds.len() && matches!(info.arity, Arity::Fixed | Arity::RepeatUses)
    }

    /// By row, whether the opcode reads or gives a float.
    pub(super) const FLOAT_ROWS: [bool; Opcode::COUNT] = {
        let (mut rows, mut row) = ([false; Opcode::COUNT], 0);
        while row < Opcode::COUNT {
            rows[row] = matches!(TABLE[row].kinds, [Kind::Float, ..] | [_, Kind::Float, ..]);
            row += 1;
        }
        rows
    };

    /// Whether it reads or gives a float.
    #[inline]
    pub(crate) fn has_floats(self) -> bool {
        static ROWS: [bool; Opcode::COUNT] = Opcode::FLOAT_ROWS;
        ROWS.get(self.0 as usize).is_some_and(|&has| has)
    }

    /// Its row number; one more than the last for every opcode outside the table.
    #[inline]
    pub(crate) fn row(self) -> usize {
        (self.0 as usize).min(Opcode::COUNT)
    }

    /// Whether it has any of `traits`.
    #[inline]
    pub fn has(self, traits: Traits) -> bool {
        self.traits().intersects(traits)
    }

    /// Whether it is one of the table's `G_` opcodes, which selection must replace.
    #[inline]
    pub fn is_generic(self) -> bool {
        self.0 < Opcode::COPY.0
    }

    /// Whether it is `G_PHI` or `PHI`.
    #[inline]
    pub fn is_phi(self) -> bool {
        self == Opcode::G_PHI || self == Opcode::PHI
    }

    /// A word that is equal for equal opcodes.
    #[inline]
    pub(crate) fn key(self) -> u64 {
        self.0.into()
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Opcode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Opcode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Opcode, D::Error> {
        String::deserialize(deserializer).map(|name| Opcode::named(&name))
    }
}
