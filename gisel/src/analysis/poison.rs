//! Which instructions can make poison or undefined bits out of well-defined arguments.

use crate::mir::{Flags, Function, Inst, Kind, Opcode, Operand};

/// Whether `inst` can have a result that is undef or poison although no argument is.
pub(super) fn can_create_poison(f: &Function, inst: Inst) -> bool {
    if f.flags(inst).intersects(Flags::POISON) {
        return true;
    }
    let lanes_or_width = |index: usize, lanes: bool| {
        let ty = f.ty(f.arg(inst, 0));
        let limit = if lanes { ty.lanes() } else { ty.width() };
        f.splat_literal(f.arg(inst, index)).is_none_or(|literal| f.bits(literal).to_amount() >= limit)
    };
    let opcode = f.opcode(inst);
    // A wide boolean may have undefined upper bits, or ones that break the machine's convention.
    let boolean = opcode.info().kinds.iter().position(|&kind| kind == Kind::Bool);
    if boolean.is_some_and(|index| f.types(inst)[index].width() > 1) {
        return true;
    }
    match opcode {
        Opcode::G_SHL | Opcode::G_LSHR | Opcode::G_ASHR => lanes_or_width(1, false),
        Opcode::G_EXTRACT_VECTOR_ELT => lanes_or_width(1, true),
        Opcode::G_INSERT_VECTOR_ELT => lanes_or_width(2, true),
        Opcode::G_SHUFFLE_VECTOR => {
            !matches!(f.args(inst)[2], Operand::Mask(mask) if !f.mask(mask).contains(&None))
        }
        _ => !is_total(opcode),
    }
}

/// Whether every well-defined input gives a well-defined result, or undefined behaviour.
fn is_total(opcode: Opcode) -> bool {
    macro_rules! among {
        ($($name:ident)*) => { matches!(opcode, $(Opcode::$name)|*) };
    }
    among! {
        G_CONSTANT G_FCONSTANT G_FRAME_INDEX G_GLOBAL_VALUE G_CONSTANT_POOL G_BLOCK_ADDR G_JUMP_TABLE G_FREEZE
        G_CONSTANT_FOLD_BARRIER G_SELECT G_SEXT G_ZEXT G_TRUNC G_SEXT_INREG G_INTTOPTR G_PTRTOINT G_BITCAST
        G_ADD G_SUB G_MUL G_AND G_OR G_XOR G_SMIN G_SMAX G_UMIN G_UMAX G_UMULH G_SMULH G_UADDSAT G_SADDSAT
        G_USUBSAT G_SSUBSAT G_SDIV G_UDIV G_SREM G_UREM G_ABS G_BSWAP G_BITREVERSE G_CTLZ G_CTTZ G_CTPOP G_ROTL
        G_ROTR G_FSHL G_FSHR G_UADDO G_SADDO G_USUBO G_SSUBO G_UMULO G_SMULO G_UADDE G_SADDE G_USUBE G_SSUBE
        G_ICMP G_SCMP G_UCMP G_PTR_ADD G_PTRMASK G_FADD G_FSUB G_FMUL G_FDIV G_FMA G_FNEG G_FABS G_FCOPYSIGN
        G_FCMP G_FPEXT G_FPTRUNC G_SITOFP G_UITOFP G_MERGE_VALUES G_UNMERGE_VALUES G_BUILD_VECTOR
        G_CONCAT_VECTORS G_SPLAT_VECTOR
    }
}
