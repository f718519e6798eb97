//! Small random changes to a function, which take an example to the edges of its rule's conditions.

use fastrand::Rng;
use gisel::mir::{
    Bits, Flags, Function, Inst, InstSpec, IntPredicate, Llt, MemFlags, Opcode, Operand, Position, Predicate,
    Reg, Traits,
};

type Mutation = fn(&mut Function, Inst, &mut Rng) -> Option<()>;

const MUTATIONS: [Mutation; 9] = [
    change_constant,
    change_constant,
    change_operand,
    change_operand,
    change_opcode,
    add_flag,
    change_access,
    add_store,
    hoist,
];

/// `f` after up to three changes, each of which leaves it valid.
pub fn mutated(f: &Function, rng: &mut Rng) -> Function {
    let (mut f, mut wanted) = (f.clone(), rng.u32(1..=3));
    for _ in 0..50 {
        let mut next = f.clone();
        let inst = rng.choice(f.insts().collect::<Vec<_>>()).unwrap();
        if rng.choice(MUTATIONS).unwrap()(&mut next, inst, rng).is_some()
            && gisel::verify::verify(&next).is_ok()
        {
            (f, wanted) = (next, wanted - 1);
        }
        if wanted == 0 {
            break;
        }
    }
    f
}

fn change_constant(f: &mut Function, inst: Inst, rng: &mut Rng) -> Option<()> {
    let &[Operand::Int(literal)] = f.args(inst) else { return None };
    let (old, width) = (f.bits(literal), literal.width());
    let new = match rng.u32(..6) {
        0 => old.add(&Bits::from_i64(width, rng.i64(-2..=2))),
        1 => old.xor(&Bits::new(width, 1).shl(rng.u32(..width))),
        2 => Bits::low_mask(width, rng.u32(..=width)),
        3 => old.shl(rng.choice([1, 8]).unwrap()),
        4 => old.neg(),
        _ => Bits::new(width, rng.choice([0, 1, 2, 3, 4, 8, 16, 24]).unwrap()),
    };
    let new = f.intern_bits(&new);
    f.set_arg(inst, 0, Operand::Int(new));
    Some(())
}

/// A register of type `ty` that something defines.
fn any_value(f: &Function, ty: Llt, rng: &mut Rng) -> Option<Reg> {
    rng.choice(f.regs().filter(|&reg| f.ty(reg) == ty && f.def(reg).is_some()).collect::<Vec<_>>())
}

fn change_operand(f: &mut Function, inst: Inst, rng: &mut Rng) -> Option<()> {
    let index = rng.choice(0..f.args(inst).len()).filter(|_| f.opcode(inst).is_generic())?;
    let new = match f.args(inst)[index] {
        Operand::Reg(old, _) => any_value(f, f.ty(old), rng)?.into(),
        Operand::Predicate(Predicate::Int(_)) => rng.choice(IntPredicate::ALL)?.into(),
        Operand::Imm(old) if f.opcode(inst) == Opcode::G_SEXT_INREG => Operand::Imm(old + rng.i64(-8..=8)),
        Operand::Mask(mask) => {
            let (mut lanes, sources) = (f.mask(mask).to_vec(), 2 * f.ty(f.arg(inst, 0)).lanes());
            let lane = rng.usize(..lanes.len());
            lanes[lane] = rng.u32(..=sources).checked_sub(1);
            Operand::Mask(f.intern_mask(&lanes))
        }
        _ => return None,
    };
    f.set_arg(inst, index, new);
    Some(())
}

fn change_opcode(f: &mut Function, inst: Inst, rng: &mut Rng) -> Option<()> {
    use Opcode as O;
    const KIN: [&[Opcode]; 5] = [
        &[O::G_ADD, O::G_SUB, O::G_MUL, O::G_AND, O::G_OR, O::G_XOR],
        &[O::G_SHL, O::G_LSHR, O::G_ASHR, O::G_ROTL],
        &[O::G_ZEXT, O::G_SEXT, O::G_ANYEXT],
        &[O::G_LOAD, O::G_ZEXTLOAD, O::G_SEXTLOAD],
        &[O::G_UDIV, O::G_SDIV, O::G_UREM, O::G_SREM],
    ];
    let kin = KIN.iter().find(|kin| kin.contains(&f.opcode(inst)))?;
    f.set_opcode(inst, *rng.choice(*kin)?);
    f.set_flags(inst, Flags::empty());
    Some(())
}

fn add_flag(f: &mut Function, inst: Inst, rng: &mut Rng) -> Option<()> {
    let flag = match f.opcode(inst) {
        Opcode::G_ADD | Opcode::G_SUB | Opcode::G_MUL | Opcode::G_SHL | Opcode::G_TRUNC => {
            rng.choice([Flags::NUW, Flags::NSW])?
        }
        Opcode::G_LSHR | Opcode::G_ASHR | Opcode::G_UDIV | Opcode::G_SDIV => Flags::EXACT,
        Opcode::G_OR => Flags::DISJOINT,
        Opcode::G_ZEXT => Flags::NNEG,
        Opcode::G_ICMP => Flags::SAMESIGN,
        _ => return None,
    };
    f.set_flags(inst, f.flags(inst) | flag);
    Some(())
}

fn change_access(f: &mut Function, inst: Inst, rng: &mut Rng) -> Option<()> {
    let &[mut access] = f.accesses(inst) else { return None };
    match rng.choice([0, 8, 16, 32])? {
        0 => access.flags |= MemFlags::VOLATILE,
        width => access.ty = Some(Llt::scalar(width)).filter(|_| access.ty.is_scalar())?,
    }
    f.set_accesses(inst, &[access]);
    Some(())
}

/// Adds a store, before `inst`, of any value through any pointer.
fn add_store(f: &mut Function, inst: Inst, rng: &mut Rng) -> Option<()> {
    let mut access = f.insts().find_map(|inst| f.accesses(inst).first().copied())?;
    let value = any_value(f, rng.choice([Llt::S8, Llt::S16, Llt::S32])?, rng)?;
    (access.flags, access.ty) = (MemFlags::STORE, f.ty(value));
    let args = [value.into(), any_value(f, Llt::P0, rng)?.into()];
    f.insert(Position::Before(inst), InstSpec::new(Opcode::G_STORE, &[], &args).accesses(&[access]));
    Some(())
}

fn hoist(f: &mut Function, inst: Inst, _: &mut Rng) -> Option<()> {
    let previous = f
        .previous_inst(inst)
        .filter(|_| f.opcode(inst).has(Traits::LOADS | Traits::STORES) && f.opcode(inst).is_generic())?;
    f.move_inst(inst, Position::Before(previous));
    Some(())
}
