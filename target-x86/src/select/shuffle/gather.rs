//! Reading a mask off the generic instructions that move bytes.

use gisel::mir::{Constraint, Function, Inst, Opcode, Operand, Reg};
use gisel::name;
use gisel::pass::select::Selector;
use smallvec::SmallVec;

use super::mask::{Byte, Mask, Source};

/// The most instructions that one byte is followed through. It allows for an insert into each of 32 lanes.
const MAX_STEPS: usize = 48;
/// How far above a source a compare is looked for.
const MAX_MASK_DEPTH: usize = 4;

/// A value that a mask reads.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub reg: Reg,
    /// The load that gives it, if the shuffle may do that itself.
    pub load: Option<Inst>,
}

pub(super) struct Gathered {
    pub mask: Mask,
    pub inputs: SmallVec<[Input; 4]>,
    pub sources: SmallVec<[Source; 4]>,
    /// The instructions above the root that the mask makes needless, bitcasts aside.
    pub absorbed: SmallVec<[Inst; 4]>,
}

/// Where an instruction takes one byte of its result from.
enum Origin {
    Known(Byte),
    Byte(Reg, usize),
    Sign(Reg, usize),
}

fn bytes(f: &Function, reg: Reg) -> usize {
    f.ty(reg).size() as usize / 8
}

/// The origin of byte `index` of the result of `inst`, if that only moves bytes.
fn origin(f: &Function, inst: Inst, index: usize) -> Option<Origin> {
    let (args, result) = (f.args(inst), f.results(inst).first()?.reg()?);
    let unit = (f.ty(result).width() as usize / 8).max(1);
    let last = || match *args.last()? {
        Operand::Reg(reg, _) => Some(f.bits(f.literal(reg)?).to_amount() as usize),
        other => usize::try_from(other.imm()?).ok(),
    };
    let within = |reg, index| {
        if index < bytes(f, reg) { Origin::Byte(reg, index) } else { Origin::Known(Byte::Undefined) }
    };
    Some(match f.opcode(inst) {
        Opcode::G_IMPLICIT_DEF => Origin::Known(Byte::Undefined),
        Opcode::G_CONSTANT | Opcode::G_FCONSTANT => Origin::Known(Byte::Constant(
            f.bits(f.literal(result)?).extract(8 * index as u32, 8).to_u64()? as u8,
        )),
        Opcode::G_BITCAST => Origin::Byte(f.arg(inst, 0), index),
        Opcode::G_BUILD_VECTOR | Opcode::G_CONCAT_VECTORS => {
            let part = bytes(f, f.arg(inst, 0));
            Origin::Byte(f.arg(inst, index / part), index % part)
        }
        Opcode::G_EXTRACT_SUBVECTOR | Opcode::G_EXTRACT_VECTOR_ELT => {
            within(f.arg(inst, 0), last()? * unit + index)
        }
        Opcode::G_INSERT_VECTOR_ELT if last()? == index / unit => Origin::Byte(f.arg(inst, 1), index % unit),
        Opcode::G_INSERT_VECTOR_ELT => Origin::Byte(f.arg(inst, 0), index),
        Opcode::G_SHUFFLE_VECTOR => {
            let (Operand::Mask(mask), size) = (args[2], bytes(f, f.arg(inst, 0))) else { return None };
            match f.mask(mask)[index / unit].map(|lane| lane as usize * unit + index % unit) {
                Some(index) => Origin::Byte(f.arg(inst, index / size), index % size),
                None => Origin::Known(Byte::Undefined),
            }
        }
        Opcode::G_SEXT_INREG if f.ty(result).is_vector() => match last().filter(|bits| bits % 8 == 0)? / 8 {
            kept if index % unit < kept => Origin::Byte(f.arg(inst, 0), index),
            kept => Origin::Sign(f.arg(inst, 0), index - index % unit + kept - 1),
        },
        _ => return None,
    })
}

/// Whether `inst` gives no code worth sharing, so that a reader may look through it whoever else reads it.
fn is_free(f: &Function, inst: Inst) -> bool {
    let is_known = |lane| f.literal(lane).is_some() || f.def_by(lane, Opcode::G_IMPLICIT_DEF).is_some();
    match f.opcode(inst) {
        Opcode::G_IMPLICIT_DEF | Opcode::G_CONSTANT | Opcode::G_FCONSTANT | Opcode::G_BITCAST => true,
        Opcode::G_EXTRACT_VECTOR_ELT => true,
        Opcode::G_EXTRACT_SUBVECTOR => f.args(inst)[1] == Operand::Imm(0),
        Opcode::G_BUILD_VECTOR => f.arg_regs(inst).all(is_known),
        _ => false,
    }
}

impl Gathered {
    /// The mask of `root`, which moves bytes. If `absorbs`, it takes in the like instructions that only it needs.
    pub(super) fn new(cx: &Selector<'_>, root: Inst, absorbs: bool) -> Option<Gathered> {
        let (inputs, sources, absorbed) = Default::default();
        let mut this = Gathered { mask: Mask::UNDEFINED, inputs, sources, absorbed };
        for place in 0..bytes(cx.function(), cx.function().result(root, 0)) {
            this.mask.0[place] = this.trace(cx, root, place, absorbs)?;
        }
        Some(this)
    }

    fn trace(&mut self, cx: &Selector<'_>, root: Inst, place: usize, absorbs: bool) -> Option<Byte> {
        let f = cx.function();
        let (mut reader, mut next, mut is_sign, mut dies) = (root, origin(f, root, place)?, false, true);
        let mut steps = 0..MAX_STEPS;
        let byte = loop {
            is_sign |= matches!(next, Origin::Sign(..));
            let (reg, index) = match next {
                Origin::Known(byte) => break byte,
                Origin::Byte(reg, index) | Origin::Sign(reg, index) => (reg, index),
            };
            let def = f.def(reg)?;
            dies = dies && f.block_of(def) == f.block_of(root) && f.users(reg).all(|user| user == reader);
            let is_free = is_free(f, def);
            let is_open = (is_free || absorbs && dies) && steps.next().is_some();
            let Some(above) = is_open.then(|| origin(f, def, index)).flatten() else {
                let number = self.number(cx, reg, dies);
                break Byte::Of(number as u8, self.sources[number].canonical(index));
            };
            if !is_free && !self.absorbed.contains(&def) {
                self.absorbed.push(def);
            }
            (reader, next) = (def, above);
        };
        Some(if is_sign { byte.sign(&self.sources) } else { byte })
    }

    /// The number of the source `reg`. If it `dies`, nothing else reads it.
    fn number(&mut self, cx: &Selector<'_>, reg: Reg, dies: bool) -> usize {
        if let Some(number) = self.inputs.iter().position(|input| input.reg == reg) {
            return number;
        }
        let (f, size) = (cx.function(), bytes(cx.function(), reg));
        let load = f.def_by(reg, Opcode::G_LOAD).filter(|&load| {
            dies && matches!(f.accesses(load), [access] if access.ty.size() == f.ty(reg).size())
                && cx.can_move_load(load)
        });
        self.inputs.push(Input { reg, load });
        self.sources.push(if f.ty(reg).is_vector() {
            Source { scalar: None, field: mask_field(f, reg, MAX_MASK_DEPTH), zeros: zero_bytes(f, reg) }
        } else if size <= 8 && (load.is_some() || f.constraint(reg) != Constraint::Bank(name!("vecr"))) {
            // MOVD and MOVQ clear the rest of the register.
            Source { scalar: Some(size), field: 0, zeros: 0xffff >> size.max(4) << size.max(4) }
        } else {
            Source::default()
        });
        self.inputs.len() - 1
    }
}

/// The amount of the shift `inst`, if it is one constant in every lane and in range.
fn amount(f: &Function, inst: Inst) -> Option<u32> {
    let amount = f.bits(f.splat_literal(f.arg(inst, 1))?).to_amount();
    (amount < f.ty(f.arg(inst, 0)).width()).then_some(amount)
}

/// See [`Source::field`].
fn mask_field(f: &Function, reg: Reg, depth: usize) -> usize {
    let (Some(def), ty) = (f.def(reg).filter(|_| depth > 0 && f.ty(reg).is_vector()), f.ty(reg)) else {
        return 0;
    };
    let (unit, above) = (ty.width() as usize / 8, |arg| mask_field(f, arg, depth - 1));
    match f.opcode(def) {
        Opcode::G_ICMP | Opcode::G_FCMP => unit,
        Opcode::G_ASHR if amount(f, def) == Some(ty.width() - 1) => unit,
        Opcode::G_BUILD_VECTOR if f.splat_literal(reg).and_then(|literal| literal.to_i64()) == Some(-1) => {
            unit
        }
        Opcode::G_AND | Opcode::G_OR | Opcode::G_XOR | Opcode::G_BITCAST | Opcode::G_EXTRACT_SUBVECTOR => {
            f.arg_regs(def).map(above).min().unwrap_or(0)
        }
        _ => 0,
    }
}

/// See [`Source::zeros`]. These bytes are zero in the register even where a lane is poison.
fn zero_bytes(f: &Function, reg: Reg) -> u32 {
    let Some(def) = f.def(reg) else { return 0 };
    let unit = f.ty(reg).width() as usize / 8;
    let is_zero = |index: usize| match f.opcode(def) {
        Opcode::G_LSHR => amount(f, def).is_some_and(|amount| index % unit + amount as usize / 8 >= unit),
        Opcode::G_UMIN => (f.splat_literal(f.arg(def, 1)))
            .is_some_and(|most| f.bits(most).lshr((index % unit * 8) as u32).is_zero()),
        Opcode::G_AND => (f.def_by(f.arg(def, 1), Opcode::G_BUILD_VECTOR))
            .and_then(|build| f.literal(f.arg(build, index / unit)))
            .is_some_and(|lane| f.bits(lane).extract((index % unit * 8) as u32, 8).is_zero()),
        _ => false,
    };
    (0..bytes(f, reg)).map(|index| u32::from(is_zero(index)) << index).sum()
}
