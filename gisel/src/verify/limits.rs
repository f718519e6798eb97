//! What the opcode table can't say: the ranges of immediates and masks, the kinds of symbols, and the
//! memory operands. The operands are already known to be those of the table's row.

use super::{Check, require};
use crate::mir::{Function, Inst, Llt, MemFlags, Opcode, Operand, Referent, Traits, Types};

#[inline]
pub(super) fn check(f: &Function, inst: Inst, types: &Types) -> Check {
    let (opcode, args) = (f.opcode(inst), f.args(inst));
    let info = opcode.info();
    let [result, source, _] = *types;
    let last = args.last().copied();
    let imm = last.and_then(Operand::imm).unwrap_or(0);
    let in_range = || match opcode.immediates(types) {
        range if range.contains(&imm) => Ok(()),
        range if range.is_empty() => Err("no immediate is valid for these types".to_owned()),
        range => Err(format!("its immediate must be from {} to {}", range.start(), range.end())),
    };
    match opcode {
        _ if info.traits.intersects(Traits::LOADS | Traits::STORES) => accesses(f, inst, types),
        Opcode::G_CONSTANT | Opcode::G_FCONSTANT | Opcode::G_VSCALE | Opcode::G_STEP_VECTOR => {
            let fits = matches!(last, Some(Operand::Int(bits) | Operand::Float(_, bits)) if bits.width() == result.width());
            require(fits, "the constant must be as wide as the result")
        }
        Opcode::G_FRAME_INDEX
        | Opcode::G_GLOBAL_VALUE
        | Opcode::G_CONSTANT_POOL
        | Opcode::G_BLOCK_ADDR
        | Opcode::G_JUMP_TABLE => referent(f, opcode, args[0]),
        Opcode::G_BRJT => referent(f, Opcode::G_JUMP_TABLE, args[1]),
        Opcode::G_ASSERT_ALIGN => {
            require(imm > 0 && imm.count_ones() == 1, "its alignment must be a power of two")
        }
        Opcode::G_DYN_STACKALLOC => {
            require(imm >= 0 && imm.count_ones() <= 1, "its alignment must be a power of two")
        }
        Opcode::G_FENCE => {
            require(matches!(args[0], Operand::Imm(0..=7)), "its ordering must be from 0 to 7")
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
