//! What the opcode table can't say: the ranges of immediates and masks, the kinds of symbols, and the
//! memory operands. The operands are already known to be those of the table's row.

use super::{Check, require};
use crate::mir::{Function, Inst, Kind, Llt, MemFlags, Opcode, Operand, Referent, Shape, Traits, Types};

#[inline]
pub(super) fn check(f: &Function, inst: Inst, types: &Types) -> Check {
    let (opcode, args) = (f.opcode(inst), f.args(inst));
    let info = opcode.info();
    let [result, source, _] = *types;
    let (width, last) = (i64::from(result.width()), args.last().copied());
    let imm = last.and_then(Operand::imm).unwrap_or(0);
    let in_range = || match opcode.immediates(types) {
        range if range.contains(&imm) => Ok(()),
        range if range.is_empty() => Err("no immediate is valid for these types".to_owned()),
        range => Err(format!("its immediate must be from {} to {}", range.start(), range.end())),
    };
    if info.shape != Shape::Lanewise || args.is_empty() {
        for (_, ty) in info.kinds.iter().zip(types).filter(|entry| *entry.0 == Kind::Pointer) {
            require(ty.is_pointer(), "it needs one pointer, not a vector of them")?;
        }
    }
    match opcode {
        _ if info.traits.intersects(Traits::LOADS | Traits::STORES) => accesses(f, inst, types),
        Opcode::G_CONSTANT | Opcode::G_FCONSTANT | Opcode::G_VSCALE | Opcode::G_STEP_VECTOR => {
            let fits = matches!(last, Some(Operand::Int(bits) | Operand::Float(_, bits)) if bits.width() == result.width());
            require(fits, "the constant must be as wide as the result")?;
            require(opcode == Opcode::G_STEP_VECTOR || !result.is_vector(), "its result can't be a vector")
        }
        Opcode::G_FRAME_INDEX
        | Opcode::G_GLOBAL_VALUE
        | Opcode::G_CONSTANT_POOL
        | Opcode::G_BLOCK_ADDR
        | Opcode::G_JUMP_TABLE => referent(f, opcode, args[0]),
        Opcode::G_BRJT => referent(f, Opcode::G_JUMP_TABLE, args[1]),
        Opcode::G_BRCOND => require(result.is_scalar(), "its condition must be a scalar"),
        Opcode::G_ASSERT_ALIGN => {
            require(imm > 0 && imm.count_ones() == 1, "its alignment must be a power of two")
        }
        Opcode::G_DYN_STACKALLOC => {
            require(imm >= 0 && imm.count_ones() <= 1, "its alignment must be a power of two")
        }
        Opcode::G_FENCE => {
            require(matches!(args[0], Operand::Imm(0..=7)), "its ordering must be from 0 to 7")
        }
        Opcode::G_BSWAP => require(width % 8 == 0, "it needs a whole number of bytes"),
        Opcode::G_SCMP | Opcode::G_UCMP => require(width > 1, "its result needs at least 2 bits"),
        Opcode::G_EXTRACT_SUBVECTOR | Opcode::G_INSERT_SUBVECTOR => {
            let (whole, part) =
                if opcode == Opcode::G_INSERT_SUBVECTOR { (result, source) } else { (source, result) };
            require(whole.is_scalable() || !part.is_scalable(), "a fixed vector has no scalable part")?;
            in_range()
        }
        Opcode::G_SHUFFLE_VECTOR => {
            let Some(Operand::Mask(mask)) = last else { return Ok(()) };
            require(
                f.mask(mask).len() == result.lanes() as usize,
                "its mask needs one entry for each lane of the result",
            )?;
            require(
                f.mask(mask).iter().flatten().all(|&lane| lane < 2 * source.lanes()),
                "its mask names a lane that neither operand has",
            )
        }
        Opcode::G_SPLAT_VECTOR => require(
            source == result.element() || source.is_scalar() && source.width() > result.width(),
            "its operand must be the element, or a wider scalar",
        ),
        Opcode::G_VECTOR_COMPRESS => {
            require(source.same_lanes(result), "its mask must have the lanes of the result")
        }
        Opcode::G_BUILD_VECTOR | Opcode::G_BUILD_VECTOR_TRUNC => {
            require(!result.is_scalable(), "its result can't be scalable")
        }
        Opcode::G_BITCAST | Opcode::G_CONCAT_VECTORS | Opcode::G_UNMERGE_VALUES => {
            require(result.is_scalable() == source.is_scalable(), "it can't mix scalable and fixed types")
        }
        Opcode::G_VECREDUCE_SEQ_FADD | Opcode::G_VECREDUCE_SEQ_FMUL => require(
            result == source && result == types[2].element(),
            "its result and start must be one lane of the vector",
        ),
        _ if info.shape == Shape::Free && opcode.name().starts_with("G_VECREDUCE") => require(
            result.is_scalar() && result.width() >= source.width(),
            "its result must be a scalar that holds one lane",
        ),
        _ if matches!(last, Some(Operand::Imm(_))) => in_range(),
        _ => Ok(()),
    }
}

fn referent(f: &Function, opcode: Opcode, operand: Operand) -> Check {
    let header = &f.header;
    let has = |index: u32, count: usize| (index as usize) < count;
    let is_right = f.symbol(operand).is_some_and(|symbol| match (opcode, symbol.referent) {
        (Opcode::G_FRAME_INDEX, Referent::Stack(index)) => has(index, header.frame.objects.len()),
        (Opcode::G_FRAME_INDEX, Referent::FixedStack(index)) => has(index, header.frame.fixed.len()),
        (Opcode::G_CONSTANT_POOL, Referent::ConstantPool(index)) => has(index, header.constants.len()),
        (Opcode::G_JUMP_TABLE, Referent::JumpTable(index)) => has(index, header.jump_tables.len()),
        (Opcode::G_GLOBAL_VALUE, Referent::Global(_) | Referent::External(_)) => true,
        (Opcode::G_BLOCK_ADDR, Referent::BlockAddress(_)) => true,
        _ => false,
    });
    require(is_right, "its symbol is of the wrong kind")
}

#[inline]
fn accesses(f: &Function, inst: Inst, types: &Types) -> Check {
    let (opcode, accesses) = (f.opcode(inst), f.accesses(inst));
    match opcode {
        Opcode::G_VAARG => return Ok(()),
        Opcode::G_MEMCPY | Opcode::G_MEMMOVE | Opcode::G_MEMCPY_INLINE => {
            return require(accesses.len() == 2, "it needs 2 memory operands: a store, then a load");
        }
        Opcode::G_MEMSET | Opcode::G_BZERO => {
            return require(accesses.len() == 1, "it needs 1 memory operand");
        }
        _ => {}
    }
    let [access] = accesses else {
        return Err("it needs 1 memory operand, such as `:: (load (s32))`".to_owned());
    };
    require(access.ty != Llt::UNTYPED, "its memory operand needs a type")?;
    let value = types[usize::from(opcode == Opcode::G_INDEXED_STORE)];
    match (opcode.has(Traits::LOADS), opcode.has(Traits::STORES)) {
        (true, false) => {
            require(access.flags.contains(MemFlags::LOAD), "its memory operand must be a `load`")?
        }
        (false, true) => {
            require(access.flags.contains(MemFlags::STORE), "its memory operand must be a `store`")?
        }
        _ => {}
    }
    match opcode {
        Opcode::G_SEXTLOAD | Opcode::G_ZEXTLOAD | Opcode::G_INDEXED_SEXTLOAD | Opcode::G_INDEXED_ZEXTLOAD => {
            require(access.ty.size() < value.size(), "the type in memory must be narrower than the result")
        }
        _ => require(
            access.bytes() <= value.size().div_ceil(8),
            "the type in memory can't be larger than the value",
        ),
    }
}
