//! The intermediate representation: types, opcodes, operands and functions.
//!
//! It knows nothing of text, of what an opcode computes, or of any target.

mod bits;
mod flags;
mod function;
mod header;
mod llt;
mod machine;
mod memory;
mod name;
mod opcode;
mod opcode_table;
mod operand;
mod predicate;
mod typing;

pub use bits::Bits;
pub use flags::Flags;
pub(crate) use function::Typing;
pub use function::{BlockInfo, Change, Constraint, Function, InstSpec, Position, RegLabel, Successor, Use};
pub use header::{Frame, Header, PoolConstant, Properties, StackObject};
pub(crate) use header::{Numbering, Origin, Spelling};
pub use llt::{Llt, ParseLltError};
pub use machine::{Attributes, BooleanContents, Endianness, Features, Global, Machine, ModuleInfo, TlsModel};
pub use memory::{AtomicOrdering, MemAccess, MemFlags};
pub use name::Name;
pub use opcode::{Arity, Kind, Opcode, OpcodeInfo, Shape, Slot, Traits};
pub use operand::{
    Block, FloatFormat, Inst, Literal, Mask, Operand, Referent, Reg, RegFlags, RegMode, Symbol, SymbolRef,
    Text,
};
pub use predicate::{FloatPredicate, IntPredicate, Outcomes, Predicate};
pub use typing::{MAX_TYPES, TypeError, Types};
