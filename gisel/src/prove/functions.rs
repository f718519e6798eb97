//! Whether one function refines another: by proof where both can be written as formulas, else by testing.

use std::collections::BTreeMap;

use super::Prover;
use super::claim::{Claim, Outcome};
use super::encode::LATENT;
use super::execute::{Behaviour, Space, Touch, World, execute};
use super::formula::{Model, Term, Terms};
use crate::mir::{Bits, Flags, Function, Llt, MemFlags};
use crate::semantics::interpret::{Comparison, Datum, Mismatch, Program, Refinement, Setup};
use crate::semantics::{Arithmetic, Domain, linkage};

/// How many ways of filling unspecified bits a replay tries.
const REPLAYS: u64 = 64;

/// Whether a function does only what its earlier form allows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Equivalence {
    /// It does, for all arguments and memory.
    Proved,
    /// Testing found no difference. The text says why there is no proof.
    Tested(Comparison, String),
    /// It doesn't, as the interpreter has seen.
    Refuted(Box<Mismatch>),
}

impl Prover {
    /// Whether `after` refines `before`. Both have passed the verifier. They are first run on `trials` samples.
    pub fn compare(
        &self,
        program: &Program<'_>,
        before: &Function,
        after: &Function,
        trials: u32,
    ) -> Equivalence {
        match program.test(before, after, trials) {
            Ok(comparison) => {
                self.prove(program, before, after).unwrap_or_else(|why| Equivalence::Tested(comparison, why))
            }
            Err(mismatch) => Equivalence::Refuted(mismatch),
        }
    }

    fn prove(
        &self,
        program: &Program<'_>,
        before: &Function,
        after: &Function,
    ) -> Result<Equivalence, String> {
        let (t, mut world) = (&Terms::default(), World::default());
        let budget = self.product_budget();
        let oracle = self.oracle(&budget).ok_or("there is no solver")?;
        if let Some(flag) = LATENT.into_iter().find(|&flag| has_flag(after, flag) && !has_flag(before, flag))
        {
            return Err(format!("the new code makes up `{}`", String::from_iter(flag.keywords())));
        }
        t.in_source.set(true);
        let old = execute(t, before, program.machine(), &mut world)?;
        t.in_source.set(false);
        let new = execute(t, after, program.machine(), &mut world)?;
        let floats = before.insts().any(|inst| before.opcode(inst).has_floats());
        let model = match (Claim { floats, ..claim(t, &mut world, &old, &new)? }).settle(t, Some(oracle)) {
            Outcome::Proved => return Ok(Equivalence::Proved),
            Outcome::Open => return Err("the solver gave up".to_owned()),
            Outcome::Refuted(model) => model,
        };
        // The formulas know less than the interpreter of globals and of undef, so it has the last word.
        let start = setup(t, &model, &mut world, &old, &new);
        let replay = |seed| {
            let setup = start.clone().choices(seed);
            let Refinement::Broken(difference) = program.compare(before, after, &setup) else { return None };
            Some(Equivalence::Refuted(Box::new(Mismatch { setup, difference })))
        };
        (0..REPLAYS)
            .find_map(replay)
            .ok_or_else(|| "the solver found a difference that the interpreter doesn't show".to_owned())
    }
}

fn has_flag(f: &Function, flag: Flags) -> bool {
    f.insts().any(|inst| f.flags(inst).contains(flag) && f.opcode(inst).has_floats())
}

fn claim(t: &Terms, world: &mut World, old: &Behaviour, new: &Behaviour) -> Result<Claim, String> {
    if !old.exits.iter().chain(&new.exits).is_sorted_by(|a, b| a == b) {
        return Err("the returns differ in their immediates".to_owned());
    }
    let premises = old.undefined.iter().map(|undefined| t.not(undefined)).collect();
    let mut claim = Claim { premises, faults: new.undefined.clone(), ..Claim::default() };
    for (name, expected) in &old.results {
        let found =
            new.results.get(name).ok_or_else(|| format!("the new code returns nothing in ${name}"))?;
        claim.results.extend(expected.lanes.iter().cloned().zip(linkage::copy(t, found, expected.ty).lanes));
    }
    if let Some(name) = new.results.keys().find(|&name| !old.results.contains_key(name)) {
        return Err(format!("only the new code returns something in ${name}"));
    }
    for touch in new.touches.iter().filter(|touch| touch.space == Space::Shared) {
        // The new code is at fault unless the old code has a touch of this byte that `vouches` for it.
        let mut require = |vouches: &dyn Fn(&Touch) -> Option<Term>| {
            let shared = old.touches.iter().filter(|old| old.space == Space::Shared);
            let known =
                shared.filter_map(|old| Some(t.and(&vouches(old)?, &t.equal(&old.address, &touch.address))));
            claim.faults.push(t.and(&touch.guard, &t.not(&t.any(known))));
        };
        for promise in (touch.flags & (MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT)).iter() {
            require(&|old| old.flags.contains(promise).then(|| t.truth(true)));
        }
        if !is_safe(touch) {
            require(&|old| (old.stored.is_some() || touch.stored.is_none()).then_some(old.guard));
        }
    }
    let written = old.touches.iter().filter(|touch| touch.space == Space::Shared && touch.stored.is_some());
    for address in written.map(|touch| touch.address).collect::<indexmap::IndexSet<Term>>() {
        let [old, new] = [old, new].map(|side| world.read(t, &side.touches, Space::Shared, address));
        claim.results.push((old, new));
    }
    Ok(claim)
}

/// Whether it is a read that says that it can't fault.
fn is_safe(touch: &Touch) -> bool {
    touch.stored.is_none() && touch.flags.contains(MemFlags::DEREFERENCEABLE)
}

/// The arguments of `model`, and the memory that is known to exist there.
fn setup(t: &Terms, model: &Model, world: &mut World, old: &Behaviour, new: &Behaviour) -> Setup {
    let (mut setup, known) = (Setup::exact(), |term| model.value(t, term));
    for (name, value) in &world.registers {
        let lanes = value.lanes.iter().map(|lane| known(lane.poison).is_zero().then(|| known(lane.bits)));
        setup = setup.register(*name, Datum::from_lanes(value.ty, lanes));
    }
    let mut shared = BTreeMap::new();
    // A safe load may have been widened. The new code's word is taken for that, though it proves nothing.
    let has_safe = old.touches.iter().any(is_safe);
    let touches = old.touches.iter().chain(new.touches.iter().filter(|touch| has_safe && is_safe(touch)));
    for touch in touches.filter(|touch| known(touch.guard).bit(0)) {
        let address = known(touch.address).to_u64().unwrap_or_default();
        let byte: Bits = known(world.read(t, &[], touch.space, touch.address).bits);
        match touch.space {
            Space::Shared => drop(shared.insert(address, byte.to_amount() as u8)),
            Space::Arguments => setup = setup.stack_argument(address as i64, Datum::of(Llt::S8, &byte)),
            Space::Stack(_) => {}
        }
    }
    let shared: Vec<(u64, u8)> = shared.into_iter().collect();
    let runs = shared.chunk_by(|a, b| a.0 + 1 == b.0);
    runs.fold(setup, |setup, run| setup.buffer(run[0].0, run.iter().map(|(_, byte)| *byte).collect()))
}
