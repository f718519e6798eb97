//! Constant folding: the semantics, run on the constants that define an instruction's arguments.

use smallvec::SmallVec;

use super::{Arg, Concrete, Lane, Operation, Value, evaluate, float};
use crate::mir::{Bits, Flags, Function, Llt, Machine, Opcode as O, Operand, Reg, Traits};

/// The bits of each lane of each result. A lane without bits may become `G_IMPLICIT_DEF`.
pub type Folded = SmallVec<[SmallVec<[Option<Bits>; 1]>; 2]>;

/// What an instruction computes, if all its register arguments are constants, undefined, or vectors built
/// of those. There is no answer where it has undefined behaviour, where the C library decides the last
/// bit, or where it is itself how a constant is spelt.
///
/// ```
/// use gisel::mir::{Bits, Flags, Function, InstSpec, Llt, Machine, Opcode, Operand, Position};
/// let mut f = Function::new("f");
/// let (entry, x) = (f.append_block(), f.new_reg(Llt::S8));
/// let hundred = Operand::Int(f.intern_bits(&Bits::new(8, 100)));
/// f.insert(Position::End(entry), InstSpec::new(Opcode::G_CONSTANT, &[x.into()], &[hundred]));
/// let sum = |flags| {
///     gisel::semantics::fold(&f, &Machine::default(), Opcode::G_ADD, flags, &[Llt::S8], &[x.into(), x.into()])
/// };
/// assert_eq!(sum(Flags::NUW).unwrap()[0][0], Some(Bits::new(8, 200)));
/// assert_eq!(sum(Flags::NSW).unwrap()[0][0], None);
/// ```
#[inline]
pub fn fold(
    f: &Function,
    machine: &Machine,
    opcode: O,
    flags: Flags,
    results: &[Llt],
    args: &[Operand],
) -> Option<Folded> {
    if opcode == O::G_BUILD_VECTOR || !args.iter().filter_map(|arg| arg.reg()).all(|reg| is_constant(f, reg))
    {
        return None;
    }
    fold_constants(f, Operation { opcode, flags, results, machine }, args)
}

#[inline]
fn is_constant(f: &Function, reg: Reg) -> bool {
    let is_leaf = |opcode| matches!(opcode, O::G_CONSTANT | O::G_FCONSTANT | O::G_IMPLICIT_DEF);
    f.def(reg).is_some_and(|def| match f.opcode(def) {
        O::G_BUILD_VECTOR => {
            f.arg_regs(def).all(|lane| f.def(lane).is_some_and(|def| is_leaf(f.opcode(def))))
        }
        opcode => is_leaf(opcode),
    })
}

fn fold_constants(f: &Function, op: Operation<'_>, args: &[Operand]) -> Option<Folded> {
    let opcode = op.opcode;
    if opcode.has(Traits::CONSTANT | Traits::SIDE_EFFECTS)
        || opcode == O::G_CONSTANT_FOLD_BARRIER
        || float::is_approximate(opcode)
    {
        return None;
    }
    let regs = args.iter().filter_map(|arg| arg.reg());
    let mut values = regs.map(|reg| constant(f, reg)).collect::<Option<SmallVec<[_; 3]>>>()?;
    // Undefined lanes have been read as poison. That is right only where they give undefined lanes.
    if !keeps_undef(op, &values) {
        let arms = if opcode == O::G_SELECT { 1 } else { values.len() };
        values[..arms].iter_mut().flat_map(|value| &mut value.lanes).for_each(|lane| lane.poison = false);
    }
    let mut next = values.iter();
    let args = args.iter().map(|&arg| match arg {
        Operand::Reg(..) => next.next().map(Arg::Value),
        _ => Arg::of_constant(&Concrete, f, arg),
    });
    let evaluation = evaluate(&Concrete, op, &args.collect::<Option<SmallVec<[_; 3]>>>()?).ok()?;
    let lanes =
        |value: Value<Concrete>| value.lanes.into_iter().map(|l| (!l.poison).then_some(l.bits)).collect();
    (!evaluation.undefined).then(|| evaluation.results.into_iter().map(lanes).collect())
}

/// Whether each result lane that reads an undefined lane can have any value.
fn keeps_undef(op: Operation<'_>, values: &[Value<Concrete>]) -> bool {
    match op.opcode {
        O::G_ADD | O::G_SUB | O::G_XOR | O::G_PTR_ADD | O::G_TRUNC | O::G_ANYEXT | O::G_FNEG => true,
        O::G_BSWAP | O::G_BITREVERSE | O::G_BUILD_VECTOR_TRUNC | O::G_CONCAT_VECTORS | O::G_SPLAT_VECTOR => {
            true
        }
        O::G_SHUFFLE_VECTOR | O::G_EXTRACT_SUBVECTOR | O::G_INSERT_SUBVECTOR => true,
        O::G_EXTRACT_VECTOR_ELT | O::G_INSERT_VECTOR_ELT => {
            let (vector, index) = (&values[0], &values[values.len() - 1]);
            !index.lanes[0].poison || vector.ty.lanes().unbounded_shr(index.ty.width()) == 0
        }
        O::G_INTTOPTR | O::G_PTRTOINT => op.results[0].width() <= values[0].ty.width(),
        O::G_BITCAST | O::G_UNMERGE_VALUES if values[0].ty.width().is_multiple_of(op.results[0].width()) => {
            true
        }
        O::G_BITCAST | O::G_UNMERGE_VALUES | O::G_MERGE_VALUES | O::G_EXTRACT | O::G_INSERT => {
            values.iter().flat_map(|value| &value.lanes).all(|lane| lane.poison)
        }
        _ => false,
    }
}

/// The value of a constant `reg`, with poison zeros for its undefined lanes.
fn constant(f: &Function, reg: Reg) -> Option<Value<Concrete>> {
    let ty = f.ty(reg);
    let lane = |reg| match f.literal(reg) {
        Some(literal) => Lane::new(f.bits(literal).sext_or_trunc(ty.width()), false),
        None => Lane::poison(&Concrete, ty.width()),
    };
    (!ty.is_scalable() && ty != Llt::UNTYPED).then(|| match f.def_by(reg, O::G_BUILD_VECTOR) {
        Some(def) => Value { ty, lanes: f.arg_regs(def).map(lane).collect() },
        None => Value::from_fn(ty, |_| lane(reg)),
    })
}
