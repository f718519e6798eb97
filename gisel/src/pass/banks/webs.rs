//! Choosing the bank of the values that fit two.
//!
//! The integer bank is the default, and most functions have few floats. So only the webs that something wants in
//! the floating-point bank are traced.

use cranelift_entity::EntitySet;

use crate::mir::{Constraint, Function, Inst, Kind, Llt, Opcode, Operand, Reg, Slot, Traits};
use crate::rule::selection::InstructionSet;

/// What an instruction asks of one operand whose type fits both banks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    Integer,
    Float,
    /// A lane of a vector: either bank will do, and the vector's own is a little cheaper.
    Lane,
    /// The bank of the instruction's result.
    Joined,
    Either,
}

impl Demand {
    /// Positive for the floating-point bank.
    fn vote(self) -> i64 {
        match self {
            Demand::Integer => -2,
            Demand::Float => 2,
            Demand::Lane => 1,
            Demand::Joined | Demand::Either => 0,
        }
    }

    /// Whether a value that is made so stays in that bank, whatever its readers want.
    fn is_fixed(self) -> bool {
        matches!(self, Demand::Integer | Demand::Float)
    }
}

/// What `inst` asks of its operand `index`, counting results first.
fn demand(f: &Function, set: &InstructionSet, inst: Inst, index: usize) -> Demand {
    let opcode = f.opcode(inst);
    let of_class = |class: Option<_>| match class.map(|class| set.class(class).bank) {
        Some(bank) if bank == set.float_bank => Demand::Float,
        Some(_) => Demand::Integer,
        None => Demand::Either,
    };
    match opcode {
        Opcode::COPY => match f.operands(inst).get(index ^ 1) {
            Some(Operand::Phys(name, _)) => of_class(set.class_of_register(*name)),
            Some(&Operand::Reg(other, _)) if let Constraint::Class(name) = f.constraint(other) => {
                of_class(set.class_named(name))
            }
            _ => Demand::Joined,
        },
        Opcode::G_SELECT if index == 1 => Demand::Integer,
        Opcode::G_PHI | Opcode::G_SELECT | Opcode::G_FREEZE | Opcode::G_CONSTANT_FOLD_BARRIER => {
            Demand::Joined
        }
        Opcode::G_LOAD | Opcode::G_STORE => Demand::Either,
        _ if opcode.has(Traits::CONSTANT) => Demand::Either,
        _ => {
            let (info, results) = (opcode.info(), f.results(inst).len());
            let slot = if index < results { info.def_slot(index) } else { info.use_slot(index - results) };
            let Slot::Reg(ty) = slot else { return Demand::Either };
            let is_wide_lane = |ty: Llt| ty.is_vector() && ty.width() >= 32;
            match info.kinds[usize::from(ty)] {
                Kind::Float => Demand::Float,
                Kind::Any if f.types(inst).into_iter().any(is_wide_lane) => Demand::Lane,
                _ => Demand::Integer,
            }
        }
    }
}

/// The webs of one function.
pub(super) struct Webs<'a> {
    pub(super) f: &'a Function,
    pub(super) set: &'a InstructionSet,
    /// The registers that came with a bank, in order.
    pub(super) given: &'a [Reg],
}

impl Webs<'_> {
    /// The registers that belong in the floating-point bank. Only the operands of `askers` have a vote for it.
    pub(super) fn floats(&self, askers: impl Iterator<Item = Inst>) -> Vec<Reg> {
        let mut seeds = Vec::new();
        for inst in askers {
            for (index, operand) in self.f.operands(inst).iter().enumerate() {
                let is_wanted =
                    |&reg: &Reg| demand(self.f, self.set, inst, index).vote() > 0 && self.is_open(reg);
                seeds.extend(operand.reg().filter(is_wanted));
            }
        }
        let (mut seen, mut floats) = (EntitySet::new(), Vec::new());
        while let Some(seed) = seeds.pop() {
            let (first, mut total) = (floats.len(), 0);
            floats.extend(seen.insert(seed).then_some(seed));
            let mut next = first;
            while let Some(&reg) = floats.get(next) {
                total += self.votes(reg, &mut |joined| floats.extend(seen.insert(joined).then_some(joined)));
                next += 1;
            }
            if total <= 0 {
                floats.truncate(first);
            } else if let [only] = floats[first..]
                && self.production(only) == Demand::Float
            {
                seeds.extend(self.readers(only).filter_map(Result::ok));
            }
        }
        floats
    }

    /// Whether `reg` fits both banks, and is ours to place.
    fn is_open(&self, reg: Reg) -> bool {
        let (f, set) = (self.f, self.set);
        let home = set.common_homes().get(f.type_code(reg)).map_or_else(|| set.home(f.ty(reg)), |&home| home);
        home.is_some_and(|home| home.is_open)
            && f.def(reg).is_some()
            && matches!(f.constraint(reg), Constraint::Bank(_))
            && self.given.binary_search(&reg).is_err()
    }

    fn def(&self, reg: Reg) -> Inst {
        self.f.def(reg).expect("an open register is defined")
    }

    /// What the definition of the open `reg` asks of it.
    fn production(&self, reg: Reg) -> Demand {
        let def = self.def(reg);
        demand(self.f, self.set, def, self.f.result_regs(def).position(|result| result == reg).unwrap_or(0))
    }

    /// For each use of `reg`, the open value that it is joined to, or else what is asked of it.
    fn readers(&self, reg: Reg) -> impl Iterator<Item = Result<Reg, Demand>> {
        let f = self.f;
        f.uses(reg).map(move |used| {
            let wanted = demand(f, self.set, used.inst, f.results(used.inst).len() + used.index);
            let result = f.result_regs(used.inst).next();
            result.filter(|&result| wanted == Demand::Joined && self.is_open(result)).ok_or(wanted)
        })
    }

    /// The votes that `reg` brings to its web. Tells `join` of its neighbours there.
    fn votes(&self, reg: Reg, join: &mut impl FnMut(Reg)) -> i64 {
        let (f, def, own) = (self.f, self.def(reg), self.production(reg));
        if own.is_fixed() {
            return own.vote();
        }
        // A constant is made afresh in each user's bank, so it joins nothing.
        let may_join = |reg| !f.maker(reg).has(Traits::CONSTANT);
        let mut votes = own.vote();
        for reader in self.readers(reg) {
            match reader {
                Ok(joined) if may_join(reg) => join(joined),
                Ok(_) => {}
                Err(wanted) => votes += wanted.vote(),
            }
        }
        let args = (f.results(def).len()..).zip(f.args(def)).filter(|_| own == Demand::Joined);
        for (index, arg) in args {
            let is_joined =
                |&arg: &Reg| demand(f, self.set, def, index) == Demand::Joined && self.is_open(arg);
            let Some(arg) = arg.reg().filter(is_joined) else { continue };
            match self.production(arg) {
                fixed if fixed.is_fixed() => votes += fixed.vote(),
                _ if may_join(arg) => join(arg),
                _ => {}
            }
        }
        votes
    }
}
