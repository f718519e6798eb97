//! Building a vector from runs of bits: shuffles of the source vectors, then inserts of the scalars.

use smallvec::SmallVec;

use super::trace::{Run, Runs, Source, slice};
use crate::build::{Numeric, Regs};
use crate::mir::{Bits, Llt, Opcode, Operand, Reg};
use crate::pass::legalize::Legalizer;

/// Where one granule of the result comes from. A granule is a lane of the type in which it is shuffled.
#[derive(Clone)]
enum Granule {
    Undefined,
    Constant(Bits),
    /// A granule of a vector, by its bit offset.
    Lane(Reg, u32),
    Scalar(Runs),
}

type Mask = SmallVec<[Option<u32>; 16]>;

/// The vector that is half of `ty`, if there is one.
fn halved(ty: Llt) -> Option<Llt> {
    (ty.lanes() >= 4 && ty.lanes().is_multiple_of(2)).then(|| ty.with_lanes(ty.lanes() / 2))
}

/// Whether halving or doubling the vector `source` brings it to the size of `shape`.
fn reaches(source: Llt, shape: Llt) -> bool {
    let mut halves = std::iter::successors(Some(source), |&ty| halved(ty));
    halves.any(|part| part.size() == shape.size())
        || shape.size().is_multiple_of(source.size()) && (shape.size() / source.size()).is_power_of_two()
}

impl Legalizer<'_, '_> {
    /// The register type that has the size of `ty` in lanes of `width` bits.
    pub(super) fn with_granule(&self, ty: Llt, width: u32) -> Option<Llt> {
        let lanes = Some(ty.size() / width).filter(|lanes| (2..=Llt::MAX_LANES).contains(lanes))?;
        let vector = Llt::vector(lanes, Llt::scalar(width));
        (vector.size() == ty.size() && self.legality.is_register_type(vector)).then_some(vector)
    }

    /// The type of each half of `ty`, if the machine takes its register apart that way.
    pub(super) fn half_type(&self, ty: Llt) -> Option<Llt> {
        let half = halved(ty)?;
        self.is_legal(Opcode::G_EXTRACT_SUBVECTOR, &[half, ty]).then_some(half)
    }

    pub(super) fn half(&mut self, vector: Reg, upper: bool) -> Reg {
        let half = self.ty(vector).with_lanes(self.ty(vector).lanes() / 2);
        let first = Operand::Imm(if upper { half.lanes().into() } else { 0 });
        self.b.value(Opcode::G_EXTRACT_SUBVECTOR, half, &[vector.into(), first])
    }

    pub(super) fn assemble_vector(&mut self, ty: Llt, runs: &[Run]) -> Reg {
        let runs = self.prefer_vectors(ty, runs);
        let widths = [ty.width(), 64, 32, 16, 8].into_iter().filter_map(|width| self.with_granule(ty, width));
        // A scalar that spans lanes is poison if one of the lanes that it is read from is.
        let reads_lanes = |granule: &Granule| match granule {
            Granule::Scalar(runs) => {
                runs.iter().filter_map(|run| run.register(self.b.f)).any(|reg| self.ty(reg).is_vector())
            }
            _ => false,
        };
        let plans = widths.map(|shape| (shape, self.granules(ty, shape, &runs)));
        let plans = plans
            .filter(|(shape, granules)| shape.width() <= ty.width() || !granules.iter().any(reads_lanes));
        let cost = |granule: &Granule| match granule {
            Granule::Scalar(runs) => {
                let reads = runs.iter().filter_map(|run| run.register(self.b.f));
                reads.map(|reg| if self.ty(reg).is_vector() { 3 } else { 2 }).sum::<usize>() * 2 - 1
            }
            _ => 0,
        };
        let mut best: Option<(usize, Llt, Vec<Granule>)> = None;
        for (shape, granules) in plans {
            let total = granules.iter().map(cost).sum();
            if best.as_ref().is_none_or(|best| total < best.0) {
                best = Some((total, shape, granules));
            }
            if total == 0 {
                break;
            }
        }
        let Some((_, shape, granules)) = best else {
            let lanes = (0..ty.lanes()).map(|lane| slice(&runs, lane * ty.width(), ty.width()));
            let lanes: Regs = lanes.map(|lane| self.assemble_scalar(ty.element(), &lane)).collect();
            return self.b.combine(ty, &lanes);
        };
        if let Some(half) = self.half_type(ty).filter(|_| self.goes_by_halves(ty, &granules)) {
            let halves =
                [0, half.size()].map(|start| self.assemble_vector(half, &slice(&runs, start, half.size())));
            return self.b.combine(ty, &halves);
        }
        let value = self.shuffle_granules(shape, ty.width(), &granules);
        self.reinterpret(ty, value)
    }

    /// The scalar `ty` by one shuffle and one extract, if it is made of scattered bytes of vectors, as a short
    /// vector is for its store.
    pub(super) fn collect_lanes(&mut self, ty: Llt, runs: &[Run]) -> Option<Reg> {
        let f = &*self.b.f;
        let is_bytes = |run: &Run| match run.source {
            Source::Value { reg, offset, .. } => {
                f.ty(reg).is_vector() && (offset | run.len).is_multiple_of(8)
            }
            _ => run.len.is_multiple_of(8),
        };
        let second = runs.iter().filter_map(|run| run.register(f)).nth(1)?;
        if !ty.is_scalar() || !runs.iter().all(is_bytes) {
            return None;
        }
        let narrowest = self.half_type(self.ty(second)).unwrap_or(self.ty(second));
        let shape = self.with_granule(narrowest, ty.width())?;
        let vector = self.assemble_vector(shape, &slice(runs, 0, shape.size()));
        let first = self.b.int(self.b.machine.index_type(), 0);
        Some(self.b.value(Opcode::G_EXTRACT_VECTOR_ELT, ty, &[vector.into(), first.into()]))
    }

    /// Moves into a vector each scalar that gives several lanes, such as a short vector's load.
    fn prefer_vectors(&mut self, ty: Llt, runs: &[Run]) -> Runs {
        let mut runs = Runs::from(runs);
        let narrowest = self.half_type(ty).unwrap_or(ty);
        for index in 0..runs.len() {
            let (Some(scalar), Source::Value { offset, .. }) =
                (runs[index].register(self.b.f), runs[index].source)
            else {
                continue;
            };
            let from = self.ty(scalar);
            let vector = if self.is_opaque(from) {
                let vector = self.with_granule(from, ty.width());
                vector
                    .filter(|&vector| self.is_legal(Opcode::G_BITCAST, &[vector, from]))
                    .map(|to| self.reinterpret(to, scalar))
            } else if from.is_scalar() && offset != 0 && offset.is_multiple_of(8) {
                self.with_granule(narrowest, from.width()).map(|vector| {
                    let mut lanes = Regs::from_elem(self.b.undef(from), vector.lanes() as usize);
                    lanes[0] = scalar;
                    self.b.combine(vector, &lanes)
                })
            } else {
                None
            };
            for run in &mut runs {
                if let (Some(vector), Source::Value { reg, .. }) = (vector, &mut run.source)
                    && *reg == scalar
                {
                    *reg = vector;
                }
            }
        }
        runs
    }

    fn granules(&self, ty: Llt, shape: Llt, runs: &[Run]) -> Vec<Granule> {
        let width = shape.width();
        let granule = |index| {
            let runs = slice(runs, index * width, width);
            if runs.iter().all(|run| run.register(self.b.f).is_none()) {
                return self.constant_bits(width, &runs).map_or(Granule::Undefined, Granule::Constant);
            }
            match runs[0].source {
                // A granule is poison if any lane in it is, so it may span lanes only if all are one lane's.
                Source::Value { reg, offset, .. }
                    if self.ty(reg).is_vector()
                        && reaches(self.ty(reg), shape)
                        && offset.is_multiple_of(width)
                        && runs[1..].iter().all(|run| run.source == Source::Undefined)
                        && (width <= self.ty(reg).width() || runs.len() == 1 && width <= ty.width()) =>
                {
                    Granule::Lane(reg, offset)
                }
                _ => Granule::Scalar(runs),
            }
        };
        (0..shape.lanes()).map(granule).collect()
    }

    /// Whether a double-length register is better built as two halves than by shuffling it whole.
    fn goes_by_halves(&self, ty: Llt, granules: &[Granule]) -> bool {
        let mut sources: SmallVec<[Reg; 4]> = SmallVec::new();
        for granule in granules {
            if let Granule::Lane(reg, _) = granule
                && !sources.contains(reg)
            {
                sources.push(*reg);
            }
        }
        let is_short = |&reg: &Reg| self.ty(reg).size() < ty.size();
        let has_scalars = granules.iter().any(|granule| matches!(granule, Granule::Scalar(_)));
        let upper_is_undefined =
            granules[granules.len() / 2..].iter().all(|granule| matches!(granule, Granule::Undefined));
        match sources.len() {
            0 => has_scalars && upper_is_undefined,
            count => has_scalars || sources.iter().all(is_short) && (count > 1 || upper_is_undefined),
        }
    }

    /// The part of `vector` that holds bit `offset`, as a `shape`, and that bit's place in it.
    fn as_shape(&mut self, shape: Llt, mut vector: Reg, mut offset: u32) -> (Reg, u32) {
        while self.ty(vector).size() > shape.size() {
            let size = self.ty(vector).size() / 2;
            (vector, offset) = (self.half(vector, offset >= size), offset % size);
        }
        while self.ty(vector).size() < shape.size() {
            let (ty, undef) = (self.ty(vector), self.b.undef(self.ty(vector)));
            vector = self.b.combine(ty.with_lanes(ty.lanes() * 2), &[vector, undef]);
        }
        (self.reinterpret(shape, vector), offset)
    }

    /// The `shape` that `granules` make. It will be read in lanes of `lane_width` bits.
    fn shuffle_granules(&mut self, shape: Llt, lane_width: u32, granules: &[Granule]) -> Reg {
        let (element, count) = (shape.element(), granules.len());
        if !granules.iter().any(|granule| matches!(granule, Granule::Lane(..))) {
            let lanes = granules.iter().map(|granule| match granule {
                Granule::Constant(bits) => self.b.constant(element, bits.clone()),
                Granule::Scalar(runs) => self.assemble_scalar(element, runs),
                _ => self.b.undef(element),
            });
            let lanes: Regs = lanes.collect();
            let is_undefined = granules.iter().all(|granule| matches!(granule, Granule::Undefined));
            return if is_undefined { self.b.undef(shape) } else { self.b.combine(shape, &lanes) };
        }
        let constants = granules.iter().map(|granule| match granule {
            Granule::Constant(bits) => Some(bits.clone()),
            _ => None,
        });
        let mut constants: Vec<Option<Bits>> = constants.collect();
        if constants.iter().flatten().all(Bits::is_zero) {
            constants = vec![Some(Bits::zero(shape.width()))];
        }
        let constants = self.b.lanes(shape, Numeric::Int, &constants);
        let mut picks: Vec<Option<(Reg, u32)>> = Vec::with_capacity(count);
        for (granule, place) in granules.iter().zip(0..) {
            picks.push(match *granule {
                Granule::Lane(reg, offset) => {
                    let (source, offset) = self.as_shape(shape, reg, offset);
                    Some((source, offset / shape.width()))
                }
                Granule::Constant(_) => Some((constants, place)),
                _ => None,
            });
        }
        // A gap in a mask is poison, which would spoil the rest of its lane.
        let per_lane = (lane_width / shape.width()).max(1) as usize;
        for (picks, granules) in picks.chunks_mut(per_lane).zip(granules.chunks(per_lane)) {
            let has_scalar =
                per_lane > 1 && granules.iter().any(|granule| matches!(granule, Granule::Scalar(_)));
            let filler = picks.iter().flatten().next().copied().or(has_scalar.then_some((constants, 0)));
            picks.iter_mut().for_each(|pick| *pick = pick.or(filler));
        }
        let mut value = self.shuffle_picks(&picks);
        for (granule, place) in granules.iter().zip(0..) {
            if let Granule::Scalar(runs) = granule {
                let (lane, index) =
                    (self.assemble_scalar(element, runs), self.b.int(self.b.machine.index_type(), place));
                value = self.b.value(
                    Opcode::G_INSERT_VECTOR_ELT,
                    shape,
                    &[value.into(), lane.into(), index.into()],
                );
            }
        }
        value
    }

    /// The vector whose lanes are `picks`, by a tree of shuffles with two sources each.
    fn shuffle_picks(&mut self, picks: &[Option<(Reg, u32)>]) -> Reg {
        let count = picks.len() as u32;
        let mut sources: Vec<(Reg, Mask)> = Vec::new();
        for &(source, _) in picks.iter().flatten() {
            if sources.iter().all(|&(known, _)| known != source) {
                let own = picks.iter().map(|pick| pick.filter(|pick| pick.0 == source).map(|pick| pick.1));
                sources.push((source, own.collect()));
            }
        }
        while sources.len() > 1 {
            let pairs = sources.chunks(2).map(|pair| {
                let [(a, from_a), (b, from_b)] = pair else { return pair[0].clone() };
                let mask: Mask =
                    from_a.iter().zip(from_b).map(|(a, b)| a.or(b.map(|lane| lane + count))).collect();
                let in_place = mask.iter().zip(0..).map(|(lane, place)| lane.map(|_| place));
                (self.b.shuffle(*a, *b, &mask), in_place.collect())
            });
            sources = pairs.collect();
        }
        let (source, mask) = &sources[0];
        self.b.shuffle(*source, *source, mask)
    }
}
