//! Constant folding: the semantics, run on the constants that define an instruction's arguments.

use smallvec::{SmallVec, smallvec};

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
    picked_lanes(f, opcode, args).or_else(|| evaluated(f, op, args))
}

/// The lanes that a shuffle or an extraction takes. Evaluation would read all the others too, so taking a long
/// vector apart would be quadratic.
fn picked_lanes(f: &Function, opcode: O, args: &[Operand]) -> Option<Folded> {
    let source = args.first()?.reg().filter(|&source| has_fixed_type(f, source))?;
    let count = f.ty(source).lanes();
    let lanes = match (opcode, &args[1..]) {
        (O::G_EXTRACT_VECTOR_ELT, &[Operand::Reg(index, _)]) => {
            let index = Some(f.bits(f.literal(index)?).to_amount()).filter(|&index| index < count)?;
            smallvec![lane(f, source, index)]
        }
        (O::G_SHUFFLE_VECTOR, &[Operand::Reg(second, _), Operand::Mask(mask)]) => {
            let pick = |index: u32| lane(f, if index < count { source } else { second }, index % count);
            f.mask(mask).iter().map(|index| index.and_then(pick)).collect()
        }
        _ => return None,
    };
    Some(smallvec![lanes])
}

fn evaluated(f: &Function, op: Operation<'_>, args: &[Operand]) -> Option<Folded> {
    let regs = args.iter().filter_map(|arg| arg.reg());
    let mut values = regs.map(|reg| constant(f, reg)).collect::<Option<SmallVec<[_; 3]>>>()?;
    // Undefined lanes have been read as poison. That is right only where they give undefined lanes.
    if !keeps_undef(op, &values) {
        let arms = if op.opcode == O::G_SELECT { 1 } else { values.len() };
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

fn has_fixed_type(f: &Function, reg: Reg) -> bool {
    !f.ty(reg).is_scalable() && f.ty(reg) != Llt::UNTYPED
}

/// Lane `index` of a constant `reg`, unless it is undefined.
fn lane(f: &Function, reg: Reg, index: u32) -> Option<Bits> {
    let scalar = f.def_by(reg, O::G_BUILD_VECTOR).map_or(reg, |build| f.arg(build, index as usize));
    Some(f.bits(f.literal(scalar)?).sext_or_trunc(f.ty(reg).width()))
}

/// The value of a constant `reg`, with poison zeros for its undefined lanes.
fn constant(f: &Function, reg: Reg) -> Option<Value<Concrete>> {
    let ty = f.ty(reg);
    let lane = |index| match lane(f, reg, index) {
        Some(bits) => Lane::new(bits, false),
        None => Lane::poison(&Concrete, ty.width()),
    };
    has_fixed_type(f, reg).then(|| Value::from_fn(ty, lane))
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use super::*;
    use crate::text::parse_function;

    #[test]
    fn picking_lanes_agrees_with_evaluation() {
        let mut body = "%u:_(s8) = G_IMPLICIT_DEF
             %0:_(s8) = G_CONSTANT i8 0
             %1:_(s8) = G_CONSTANT i8 1
             %2:_(s8) = G_CONSTANT i8 2
             %x:_(s8) = G_CONSTANT i8 -7
             %a:_(<3 x s8>) = G_BUILD_VECTOR %x, %u, %2
             %b:_(<3 x s8>) = G_BUILD_VECTOR %1, %0, %u
             %c:_(<3 x s8>) = G_IMPLICIT_DEF\n"
            .to_owned();
        for (a, b) in [("a", "b"), ("b", "c"), ("c", "a")] {
            body += &format!(
                "%s{a}:_(<7 x s8>) = G_SHUFFLE_VECTOR %{a}, %{b}, shufflemask(5, 0, undef, 3, 2, 4, 1)\n"
            );
            for index in 0..3 {
                body += &format!("%e{a}{index}:_(s8) = G_EXTRACT_VECTOR_ELT %{a}, %{index}\n");
            }
        }
        let (f, machine) = (&parse_function(&body).unwrap(), &Machine::default());
        let mut picked = 0;
        for inst in f.insts() {
            let (opcode, results) = (f.opcode(inst), &[f.ty(f.result(inst, 0))]);
            if let Some(lanes) = picked_lanes(f, opcode, f.args(inst)) {
                let op = Operation { opcode, flags: Flags::empty(), results, machine };
                assert_eq!(Some(lanes), evaluated(f, op, f.args(inst)));
                picked += 1;
            }
        }
        assert_eq!(picked, 12);
    }
}
