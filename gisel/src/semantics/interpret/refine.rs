//! Whether one run refines another, and the search for inputs on which it doesn't.

use std::fmt;

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::calls::stranger;
use super::memory::Byte;
use super::step::MAX_VALUE_BITS;
use super::{Datum, End, Observation, Partial, Program, Run, Setup, sample};
use crate::mir::{Bits, Function, Llt, Name, Opcode};
use crate::semantics::{Lane, Value, linkage};

/// What two runs from one [`Setup`] show.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Refinement {
    /// The second did something that the first allows, to the end.
    Holds,
    /// They agree as far as they can be compared, and this is what cut that short.
    Inconclusive(String),
    /// The second did this, which the first doesn't allow.
    Broken(String),
}

const BYTES_PER_TRIAL: u64 = 16 << 10;

/// How the reasons start that the first run gives for an inconclusive comparison.
const OLD_CODE: &str = "the old code";
/// And those that the second run gives.
const NEW_CODE: &str = "the new code";

impl Refinement {
    fn undetermined() -> Refinement {
        Refinement::Inconclusive(format!("{OLD_CODE} depends on unspecified bits"))
    }
}

impl Run {
    /// What every run of this code would have shown, as far as this one got.
    fn comparable(&self) -> &[Observation] {
        &self.observations[..self.determined.unwrap_or(self.observations.len())]
    }

    /// Whether `after` does only what this run allows. Poison allows any value, unspecified bits any bits,
    /// and undefined behaviour anything from there on.
    pub fn refined_by(&self, after: &Run) -> Refinement {
        for (index, expected) in self.comparable().iter().enumerate() {
            let difference = match (after.observations.get(index), &after.end) {
                (Some(found), _) => match expected.difference_in_call(found) {
                    None if expected.shows_other_locals(found) => return Refinement::undetermined(),
                    difference => difference.or_else(|| expected.difference_in_memory(found)),
                },
                (None, End::Unsupported(_) | End::OutOfFuel) => {
                    return Refinement::Inconclusive(format!("{NEW_CODE} {}", after.end));
                }
                (None, end) => Some(format!("the old code {}, but the new code {end}", expected.event)),
            };
            if let Some(difference) = difference {
                return Refinement::Broken(difference);
            }
        }
        match self.end {
            _ if !self.is_determined() => Refinement::undetermined(),
            End::Returned | End::Exited(_) | End::Trapped if self.output != after.output => {
                Refinement::Broken("the printed text differs".into())
            }
            End::Returned | End::Exited(_) | End::Trapped => Refinement::Holds,
            _ => Refinement::Inconclusive(format!("{OLD_CODE} {}", self.end)),
        }
    }
}

fn allows(before: &Lane<Partial>, after: &Lane<Partial>) -> bool {
    let differing = before.bits.value.xor(&after.bits.value).and(&before.bits.unspecified.not());
    // A lane that is wholly unspecified may stand for poison: the translator turns poison into undef.
    before.poison.is_possible()
        || differing.is_zero() && (!after.poison.value || before.bits.unspecified.is_ones())
}

impl Byte {
    pub(super) fn allows(self, after: Byte) -> bool {
        allows(&self.to_lane(), &after.to_lane())
    }
}

impl Datum {
    /// Whether `after` is a value that this one allows.
    pub fn allows(&self, after: &Datum) -> bool {
        let after = linkage::copy(&Partial::new(Some(0)), after, self.ty);
        self.lanes.iter().zip(&after.lanes).all(|(before, after)| allows(before, after))
    }
}

impl Observation {
    fn difference_in_call(&self, after: &Observation) -> Option<String> {
        let event = &self.event;
        if *event != after.event {
            return Some(format!("the old code {event}, but the new code {}", after.event));
        }
        for (name, expected) in &self.values {
            match after.values.iter().find(|(found, _)| found == name) {
                Some((_, found)) if expected.allows(found) => {}
                Some((_, found)) => {
                    return Some(format!("it {event} with {found} in ${name}, not {expected}"));
                }
                None if self.unnamed.contains(name) => {}
                None => return Some(format!("it {event} with nothing in ${name}, not {expected}")),
            }
        }
        None
    }

    /// Whether `after` settled an open argument or stored value, of any type, so that it points into another stack
    /// object or none. That is allowed, but the callee then sees and changes other memory than in this run.
    fn shows_other_locals(&self, after: &Observation) -> bool {
        self.shown != after.shown
            && (self.values.iter().any(|(_, value)| !value.is_exact())
                || self.memory.values().any(|(_, byte)| byte.to_u8().is_none()))
    }

    fn difference_in_memory(&self, after: &Observation) -> Option<String> {
        let event = &self.event;
        let show = |byte: Byte| Value { ty: Llt::S8, lanes: [byte.to_lane()].into() };
        let differing = (self.memory != after.memory).then(|| self.memory.iter().chain(&after.memory));
        for (address, &(untouched, _)) in differing.into_iter().flatten() {
            let [expected, found] =
                [self, after].map(|run| run.memory.get(address).map_or(untouched, |byte| byte.1));
            if !expected.allows(found) {
                let (found, expected) = (show(found), show(expected));
                return Some(format!("it {event} with {found} in the byte at {address:#x}, not {expected}"));
            }
        }
        self.ordered.difference(&after.ordered).map(|how| format!("it {event} after {how}"))
    }
}

/// Inputs on which a function does something that its earlier form doesn't allow.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mismatch {
    /// The inputs.
    pub setup: Setup,
    /// What goes wrong.
    pub difference: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, value)) in self.setup.registers.iter().enumerate() {
            write!(f, "{} ${name} = {value}, ", if index == 0 { "for" } else { "and" })?;
        }
        f.write_str(&self.difference)
    }
}

/// The result of testing that found no [`Mismatch`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// The runs that were compared to their end.
    pub complete: u32,
    /// The runs that were compared up to some call, but not to their end.
    pub partial: u32,
    /// The runs in which the old code ends, and the new code is still going after 64 times as long.
    pub stalled: u32,
    /// Why the last of the other runs was not.
    pub obstacle: Option<String>,
}

impl Setup {
    /// Made-up surroundings for `f`, with arguments at boundaries, near its constants, equal or poison.
    pub fn sample(f: &Function, seed: u64) -> Setup {
        let mut rng = sample::keyed(seed, &[0]);
        let mut notable: Vec<Bits> =
            f.regs().filter_map(|reg| f.literal(reg)).take(64).map(|l| f.bits(l)).collect();
        let mut setup = Setup::arbitrary(seed);
        let can_be_held = |(_, ty): &(Name, Llt)| !ty.is_scalable() && ty.size() <= MAX_VALUE_BITS;
        for (name, ty) in linkage::parameters(f).into_iter().filter(can_be_held) {
            let lanes: Vec<_> = (0..ty.lanes()).map(|_| sample_lane(&mut rng, ty, &notable)).collect();
            notable.extend(lanes.iter().take(2).flatten().cloned());
            setup = setup.register(name, Datum::from_lanes(ty, lanes));
        }
        setup
    }

    /// The same, with stack objects where `after` has them. A pass may raise their alignment.
    fn aligned_for(self, after: &Function) -> Setup {
        Setup { alignments: after.header.frame.objects.iter().map(|object| object.align).collect(), ..self }
    }
}

fn sample_lane(rng: &mut Rng, ty: Llt, notable: &[Bits]) -> Option<Bits> {
    let width = ty.width();
    Some(match rng.u32(..32) {
        _ if ty.has_pointers() && rng.u32(..16) != 0 => sample::pointer(rng, width),
        0 => return None,
        1..=6 if !notable.is_empty() => {
            let near = Bits::from_i64(width, [0, 0, 1, -1][rng.usize(..4)]);
            notable[rng.usize(..notable.len())].sext_or_trunc(width).add(&near)
        }
        _ => sample::any(rng, width),
    })
}

/// An intrinsic that `before` needs and `after` doesn't call. What it does is made up, so a right expansion of it
/// differs too.
fn replaced_intrinsic(before: &Function, after: &Function) -> Option<Name> {
    let kept: FxHashSet<Name> = after.insts().filter_map(|inst| after.intrinsic(inst)).collect();
    let needed = before.insts().filter(|&inst| {
        before.opcode(inst) != Opcode::G_INTRINSIC
            || before.result_regs(inst).any(|reg| before.use_count(reg) > 0)
    });
    needed.filter_map(|inst| before.intrinsic(inst)).find(|name| !kept.contains(name))
}

impl Program<'_> {
    /// Whether `after` refines `before` when both start from `setup`.
    pub fn compare(&self, before: &Function, after: &Function, setup: &Setup) -> Refinement {
        let setup = setup.clone().aligned_for(after);
        self.compare_with(before, &self.run(before, &setup), after, &setup)
    }

    fn compare_with(&self, before: &Function, expected: &Run, after: &Function, setup: &Setup) -> Refinement {
        // Lowering may multiply the instructions, but what the old code never reached can't be compared.
        let fuel = expected.steps.saturating_mul(if expected.end == End::OutOfFuel { 2 } else { 64 });
        let setup = Setup {
            fuel: fuel.saturating_add(100_000),
            // The store that made the old code's end a return may have become a call, or nothing.
            may_run_off: expected.ran_off,
            observations: expected.comparable().len(),
            ..setup.clone()
        };
        let found = self.run(after, &setup);
        let is_new = |&name: &Name| !before.insts().any(|inst| stranger(before, inst) == Some(name));
        match expected.refined_by(&found) {
            Refinement::Broken(_) if let Some(name) = replaced_intrinsic(before, after) => {
                Refinement::Inconclusive(format!("{NEW_CODE} replaces `{name}`, which is not modelled"))
            }
            Refinement::Broken(_) if let Some(name) = found.made_up.into_iter().find(is_new) => {
                Refinement::Inconclusive(format!("{NEW_CODE} brings in `{name}`, which is not modelled"))
            }
            refinement => refinement,
        }
    }

    /// Compares `before` and `after` on `trials` [samples](Setup::sample), the same ones every time. It stops
    /// early when the runs have written 16 KiB for each trial that was asked for.
    pub fn test(
        &self,
        before: &Function,
        after: &Function,
        trials: u32,
    ) -> Result<Comparison, Box<Mismatch>> {
        let (mut comparison, outlasts) = (Comparison::default(), format!("{NEW_CODE} {}", End::OutOfFuel));
        let mut written = 0;
        for seed in 0..trials {
            let setup = Setup::sample(before, seed.into()).aligned_for(after);
            let expected = self.run(before, &setup);
            match self.compare_with(before, &expected, after, &setup) {
                Refinement::Holds => comparison.complete += 1,
                Refinement::Inconclusive(why) => {
                    comparison.partial +=
                        u32::from(why.starts_with(OLD_CODE) && !expected.comparable().is_empty());
                    comparison.stalled += u32::from(why == outlasts && expected.end != End::OutOfFuel);
                    comparison.obstacle = Some(why);
                }
                Refinement::Broken(difference) => return Err(Box::new(Mismatch { setup, difference })),
            }
            written += expected.observations.iter().map(|seen| seen.memory.len() as u64).sum::<u64>();
            if written > BYTES_PER_TRIAL * u64::from(trials) {
                break;
            }
        }
        Ok(comparison)
    }
}
