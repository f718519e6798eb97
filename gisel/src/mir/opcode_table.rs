//! The opcode table: the operands, types and properties of every generic opcode.
//!
//! A row reads `OPCODES: [results] [arguments] [kind of each type index] Shape, arity, traits;`.

use super::opcode::{Arity, Kind, Opcode, OpcodeInfo, Shape, Slot, Traits};

const T0: Slot = Slot::Reg(0);
const T1: Slot = Slot::Reg(1);
const T2: Slot = Slot::Reg(2);
const IMM: Slot = Slot::Imm;
const INT: Slot = Slot::Int;
const FLOAT: Slot = Slot::Float;
const IPRED: Slot = Slot::IntPredicate;
const FPRED: Slot = Slot::FloatPredicate;
const BLOCK: Slot = Slot::Block;
const SYMBOL: Slot = Slot::Symbol;
const MASK: Slot = Slot::Mask;
const OTHER: Slot = Slot::Unchecked;

macro_rules! row {
    ($name:ident, ([$($def:ident)*] [$($use:ident)*] [$($kind:ident)*] $shape:ident $arity:ident $($traits:ident)*)) => {
        OpcodeInfo {
            name: stringify!($name),
            defs: &[$($def),*],
            uses: &[$($use),*],
            arity: Arity::$arity,
            kinds: &[$(Kind::$kind),*],
            shape: Shape::$shape,
            traits: Traits::empty()$(.union(Traits::$traits))*,
        }
    };
}

macro_rules! opcodes {
    ($($($name:ident)+ : $row:tt)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($($name,)+)* }

        #[allow(missing_docs, reason = "LLVM's names")]
        impl Opcode {
            $($(pub const $name: Opcode = Opcode(Row::$name as u32);)+)*
        }

        pub(super) static TABLE: [OpcodeInfo; [$($(Row::$name,)+)*].len()] = [$($(row!($name, $row),)+)*];
    };
}

opcodes! {
    // Values without register arguments.
    G_IMPLICIT_DEF: ([T0] [] [Any] Free Fixed CONSTANT)
    G_CONSTANT: ([T0] [INT] [Any] Free Fixed CONSTANT)
    G_FCONSTANT: ([T0] [FLOAT] [Float] Free Fixed CONSTANT)
    G_FRAME_INDEX G_GLOBAL_VALUE G_CONSTANT_POOL G_BLOCK_ADDR G_JUMP_TABLE:
        ([T0] [SYMBOL] [Pointer] Free Fixed CONSTANT)
    G_VSCALE: ([T0] [INT] [Int] Free Fixed CONSTANT)
    G_STEP_VECTOR: ([T0] [INT] [Vector] Free Fixed CONSTANT)
    G_PTRAUTH_GLOBAL_VALUE: ([T0] [OTHER IMM T1 IMM] [Pointer Any] Free Fixed)

    // Values passed on.
    G_PHI: ([T0] [T0 BLOCK] [Any] Free RepeatUses)
    G_FREEZE G_CONSTANT_FOLD_BARRIER: ([T0] [T0] [Any] Lanewise Fixed)
    G_ASSERT_ZEXT G_ASSERT_SEXT: ([T0] [T0 IMM] [Int] Lanewise Fixed)
    G_ASSERT_ALIGN: ([T0] [T0 IMM] [Any] Lanewise Fixed)
    G_SELECT: ([T0] [T1 T0 T0] [Any Bool] Select Fixed)

    // Casts.
    G_ANYEXT G_SEXT G_ZEXT: ([T0] [T1] [Int Int] Widening Fixed)
    G_TRUNC G_TRUNC_SSAT_S G_TRUNC_SSAT_U G_TRUNC_USAT_U: ([T0] [T1] [Int Int] Narrowing Fixed)
    G_SEXT_INREG: ([T0] [T0 IMM] [Int] Lanewise Fixed)
    G_INTTOPTR: ([T0] [T1] [Pointer Int] Lanewise Fixed)
    G_PTRTOINT: ([T0] [T1] [Int Pointer] Lanewise Fixed)
    G_ADDRSPACE_CAST: ([T0] [T1] [Pointer Pointer] Lanewise Fixed)
    G_BITCAST: ([T0] [T1] [Any Any] Bitcast Fixed)

    // Integer arithmetic.
    G_ADD G_MUL G_AND G_OR G_XOR G_SMIN G_SMAX G_UMIN G_UMAX G_UMULH G_SMULH G_UADDSAT G_SADDSAT G_ABDS G_ABDU
    G_UAVGFLOOR G_UAVGCEIL G_SAVGFLOOR G_SAVGCEIL: ([T0] [T0 T0] [Int] Lanewise Fixed COMMUTATIVE)
    G_SUB G_USUBSAT G_SSUBSAT: ([T0] [T0 T0] [Int] Lanewise Fixed)
    G_SDIV G_UDIV G_SREM G_UREM: ([T0] [T0 T0] [Int] Lanewise Fixed MAY_TRAP)
    G_SDIVREM G_UDIVREM: ([T0 T0] [T0 T0] [Int] Lanewise Fixed MAY_TRAP)
    G_ABS G_BSWAP G_BITREVERSE: ([T0] [T0] [Int] Lanewise Fixed)
    G_CTLZ G_CTLZ_ZERO_UNDEF G_CTTZ G_CTTZ_ZERO_UNDEF G_CTPOP: ([T0] [T1] [Int Int] Lanewise Fixed)
    G_SHL G_LSHR G_ASHR G_ROTL G_ROTR G_USHLSAT G_SSHLSAT: ([T0] [T0 T1] [Int Amount] Lanewise Fixed)
    G_FSHL G_FSHR: ([T0] [T0 T0 T1] [Int Amount] Lanewise Fixed)
    G_SBFX G_UBFX: ([T0] [T0 T1 T1] [Int Amount] Lanewise Fixed)
    G_UADDO G_SADDO G_UMULO G_SMULO: ([T0 T1] [T0 T0] [Int Bool] Lanewise Fixed COMMUTATIVE)
    G_USUBO G_SSUBO: ([T0 T1] [T0 T0] [Int Bool] Lanewise Fixed)
    G_UADDE G_SADDE: ([T0 T1] [T0 T0 T1] [Int Bool] Lanewise Fixed COMMUTATIVE)
    G_USUBE G_SSUBE: ([T0 T1] [T0 T0 T1] [Int Bool] Lanewise Fixed)
    G_SMULFIX G_UMULFIX G_SMULFIXSAT G_UMULFIXSAT: ([T0] [T0 T0 IMM] [Int] Lanewise Fixed COMMUTATIVE)
    G_SDIVFIX G_UDIVFIX G_SDIVFIXSAT G_UDIVFIXSAT: ([T0] [T0 T0 IMM] [Int] Lanewise Fixed MAY_TRAP)
    G_ICMP: ([T0] [IPRED T1 T1] [Bool Any] Lanewise Fixed)
    G_SCMP G_UCMP: ([T0] [T1 T1] [Int Any] Lanewise Fixed)
    G_PTR_ADD G_PTRMASK: ([T0] [T0 T1] [Pointer Offset] Lanewise Fixed)

    // Floating point.
    G_FADD G_FMUL G_FMINNUM G_FMAXNUM G_FMINNUM_IEEE G_FMAXNUM_IEEE G_FMINIMUM G_FMAXIMUM G_FMINIMUMNUM
    G_FMAXIMUMNUM: ([T0] [T0 T0] [Float] Lanewise Fixed COMMUTATIVE)
    G_FSUB G_FDIV G_FREM G_FPOW G_FATAN2: ([T0] [T0 T0] [Float] Lanewise Fixed)
    G_FMA G_FMAD: ([T0] [T0 T0 T0] [Float] Lanewise Fixed COMMUTATIVE)
    G_FNEG G_FABS G_FCANONICALIZE G_FSQRT G_FCEIL G_FFLOOR G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC
    G_INTRINSIC_ROUND G_INTRINSIC_ROUNDEVEN G_FEXP G_FEXP2 G_FEXP10 G_FLOG G_FLOG2 G_FLOG10 G_FCOS G_FSIN G_FTAN
    G_FACOS G_FASIN G_FATAN G_FCOSH G_FSINH G_FTANH: ([T0] [T0] [Float] Lanewise Fixed)
    G_FSINCOS G_FMODF: ([T0 T0] [T0] [Float] Lanewise Fixed)
    G_FFREXP: ([T0 T1] [T0] [Float Int] Lanewise Fixed)
    G_FLDEXP: ([T0] [T0 T1] [Float Int] Lanewise Fixed)
    G_FPOWI: ([T0] [T0 T1] [Float Index] Free Fixed)
    G_FCOPYSIGN: ([T0] [T0 T1] [Float Float] Lanewise Fixed)
    G_FCMP: ([T0] [FPRED T1 T1] [Bool Float] Lanewise Fixed)
    G_IS_FPCLASS: ([T0] [T1 IMM] [Bool Float] Lanewise Fixed)
    G_FPEXT: ([T0] [T1] [Float Float] Widening Fixed)
    G_FPTRUNC: ([T0] [T1] [Float Float] Narrowing Fixed)
    G_INTRINSIC_FPTRUNC_ROUND: ([T0] [T1 IMM] [Float Float] Narrowing Fixed)
    G_FPTOSI G_FPTOUI G_FPTOSI_SAT G_FPTOUI_SAT G_LROUND G_LLROUND G_INTRINSIC_LRINT G_INTRINSIC_LLRINT:
        ([T0] [T1] [Int Float] Lanewise Fixed)
    G_SITOFP G_UITOFP: ([T0] [T1] [Float Int] Lanewise Fixed)
    G_STRICT_FADD G_STRICT_FSUB G_STRICT_FMUL G_STRICT_FDIV G_STRICT_FREM:
        ([T0] [T0 T0] [Float] Lanewise Fixed SIDE_EFFECTS)
    G_STRICT_FMA: ([T0] [T0 T0 T0] [Float] Lanewise Fixed SIDE_EFFECTS)
    G_STRICT_FSQRT: ([T0] [T0] [Float] Lanewise Fixed SIDE_EFFECTS)
    G_STRICT_FLDEXP: ([T0] [T0 T1] [Float Int] Lanewise Fixed SIDE_EFFECTS)

    // Parts and wholes.
    G_EXTRACT: ([T0] [T1 IMM] [Any Any] Free Fixed)
    G_INSERT: ([T0] [T0 T1 IMM] [Any Any] Free Fixed)
    G_MERGE_VALUES: ([T0] [T1] [Any Any] Merge RepeatUses)
    G_UNMERGE_VALUES: ([T0] [T1] [Any Any] Unmerge RepeatDefs)
    G_BUILD_VECTOR: ([T0] [T1] [Vector Any] BuildVector RepeatUses)
    G_BUILD_VECTOR_TRUNC: ([T0] [T1] [Vector Int] BuildVectorTrunc RepeatUses)
    G_CONCAT_VECTORS: ([T0] [T1] [Vector Vector] Concat RepeatUses)
    G_SPLAT_VECTOR: ([T0] [T1] [Vector Any] Free Fixed)
    G_INSERT_VECTOR_ELT: ([T0] [T0 T1 T2] [Vector Any Index] ElementIn Fixed)
    G_EXTRACT_VECTOR_ELT: ([T0] [T1 T2] [Any Vector Index] ElementOut Fixed)
    G_INSERT_SUBVECTOR: ([T0] [T0 T1 IMM] [Vector Vector] SameElement Fixed)
    G_EXTRACT_SUBVECTOR: ([T0] [T1 IMM] [Vector Vector] SameElement Fixed)
    G_SHUFFLE_VECTOR: ([T0] [T1 T1 MASK] [Any Any] SameElement Fixed)
    G_VECTOR_COMPRESS: ([T0] [T0 T1 T0] [Vector Bool] Free Fixed)
    G_VECREDUCE_ADD G_VECREDUCE_MUL G_VECREDUCE_AND G_VECREDUCE_OR G_VECREDUCE_XOR G_VECREDUCE_SMAX
    G_VECREDUCE_SMIN G_VECREDUCE_UMAX G_VECREDUCE_UMIN: ([T0] [T1] [Int Int] Free Fixed)
    G_VECREDUCE_FADD G_VECREDUCE_FMUL G_VECREDUCE_FMAX G_VECREDUCE_FMIN G_VECREDUCE_FMAXIMUM
    G_VECREDUCE_FMINIMUM: ([T0] [T1] [Float Float] ElementOut Fixed)
    G_VECREDUCE_SEQ_FADD G_VECREDUCE_SEQ_FMUL: ([T0] [T1 T2] [Float Float Float] Free Fixed)

    // Memory.
    G_LOAD: ([T0] [T1] [Any Pointer] Free Fixed LOADS)
    G_SEXTLOAD G_ZEXTLOAD: ([T0] [T1] [Int Pointer] Free Fixed LOADS)
    G_STORE: ([] [T0 T1] [Any Pointer] Free Fixed STORES)
    G_INDEXED_LOAD G_INDEXED_SEXTLOAD G_INDEXED_ZEXTLOAD:
        ([T0 T1] [T1 T2 IMM] [Any Pointer Offset] Free Fixed LOADS)
    G_INDEXED_STORE: ([T0] [T1 T0 T2 IMM] [Pointer Any Offset] Free Fixed STORES)
    G_MEMCPY G_MEMMOVE: ([] [T0 T1 T2 IMM] [Pointer Pointer Index] Free Fixed LOADS STORES)
    G_MEMCPY_INLINE: ([] [T0 T1 T2] [Pointer Pointer Index] Free Fixed LOADS STORES)
    G_MEMSET: ([] [T0 T1 T2 IMM] [Pointer Int Index] Free Fixed STORES)
    G_BZERO: ([] [T0 T1 IMM] [Pointer Index] Free Fixed STORES)
    G_PREFETCH: ([] [T0 IMM IMM IMM] [Pointer] Free Fixed SIDE_EFFECTS)
    G_FENCE: ([] [IMM IMM] [] Free Fixed SIDE_EFFECTS)
    G_ATOMIC_CMPXCHG_WITH_SUCCESS: ([T0 T1] [T2 T0 T0] [Any Bool Pointer] Free Fixed LOADS STORES)
    G_ATOMIC_CMPXCHG: ([T0] [T1 T0 T0] [Any Pointer] Free Fixed LOADS STORES)
    G_ATOMICRMW_XCHG G_ATOMICRMW_ADD G_ATOMICRMW_SUB G_ATOMICRMW_AND G_ATOMICRMW_NAND G_ATOMICRMW_OR
    G_ATOMICRMW_XOR G_ATOMICRMW_MAX G_ATOMICRMW_MIN G_ATOMICRMW_UMAX G_ATOMICRMW_UMIN G_ATOMICRMW_FADD
    G_ATOMICRMW_FSUB G_ATOMICRMW_FMAX G_ATOMICRMW_FMIN G_ATOMICRMW_FMAXIMUM G_ATOMICRMW_FMINIMUM
    G_ATOMICRMW_UINC_WRAP G_ATOMICRMW_UDEC_WRAP G_ATOMICRMW_USUB_COND G_ATOMICRMW_USUB_SAT:
        ([T0] [T1 T0] [Any Pointer] Free Fixed LOADS STORES)

    // The stack and other machine state.
    G_DYN_STACKALLOC: ([T0] [T1 IMM] [Pointer Index] Free Fixed SIDE_EFFECTS)
    G_STACKSAVE: ([T0] [] [Pointer] Free Fixed SIDE_EFFECTS)
    G_STACKRESTORE G_VASTART: ([] [T0] [Pointer] Free Fixed SIDE_EFFECTS)
    G_VAARG: ([T0] [T1 IMM] [Any Pointer] Free Fixed LOADS STORES SIDE_EFFECTS)
    G_GET_FPENV G_GET_FPMODE G_GET_ROUNDING G_READCYCLECOUNTER G_READSTEADYCOUNTER:
        ([T0] [] [Int] Free Fixed SIDE_EFFECTS)
    G_SET_FPENV G_SET_FPMODE G_SET_ROUNDING: ([] [T0] [Int] Free Fixed SIDE_EFFECTS)
    G_RESET_FPENV G_RESET_FPMODE G_TRAP G_DEBUGTRAP G_INVOKE_REGION_START: ([] [] [] Free Fixed SIDE_EFFECTS)
    G_UBSANTRAP: ([] [IMM] [] Free Fixed SIDE_EFFECTS)
    G_READ_REGISTER: ([T0] [OTHER] [Any] Free Fixed SIDE_EFFECTS)
    G_WRITE_REGISTER: ([] [OTHER T0] [Any] Free Fixed SIDE_EFFECTS)
    G_INTRINSIC G_INTRINSIC_W_SIDE_EFFECTS G_INTRINSIC_CONVERGENT G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS:
        ([] [] [] Free Unchecked LOADS STORES SIDE_EFFECTS)

    // Control flow.
    G_BR: ([] [BLOCK] [] Free Fixed TERMINATOR BARRIER)
    G_BRCOND: ([] [T0 BLOCK] [Bool] Free Fixed TERMINATOR)
    G_BRINDIRECT: ([] [T0] [Pointer] Free Fixed TERMINATOR BARRIER)
    G_BRJT: ([] [T0 SYMBOL T1] [Pointer Index] Free Fixed TERMINATOR BARRIER)

    // The target-independent opcodes that outlive selection. `COPY` stays the first of them.
    COPY PHI IMPLICIT_DEF SUBREG_TO_REG INSERT_SUBREG EXTRACT_SUBREG REG_SEQUENCE: ([] [] [] Free Unchecked)
    LIFETIME_START LIFETIME_END: ([] [] [] Free Unchecked SIDE_EFFECTS)
    DBG_VALUE DBG_VALUE_LIST DBG_INSTR_REF DBG_PHI DBG_LABEL: ([] [] [] Free Unchecked DEBUG)
}
