//! Finding where the bits of an artifact's result come from.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::mir::{Bits, Endianness, Flags, Function, Inst, Opcode, Operand, Reg};
use crate::pass::legalize::{Legalizer, Refusal};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Source {
    Undefined,
    Zeros,
    Ones,
    /// The bits of `reg` from `offset` up. If `field` is not zero, `reg` is a mask: around these bits, each
    /// aligned field of that many bits is all ones or all zeros.
    Value {
        reg: Reg,
        offset: u32,
        field: u32,
    },
}

/// Consecutive bits of a value that have one source. A value's runs are in order, and leave no gap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub start: u32,
    pub len: u32,
    pub source: Source,
}

pub(super) type Runs = SmallVec<[Run; 4]>;

impl Run {
    pub(super) fn end(&self) -> u32 {
        self.start + self.len
    }

    /// The register that it reads, unless that is a constant.
    pub(super) fn register(&self, f: &Function) -> Option<Reg> {
        match self.source {
            Source::Value { reg, .. } if f.literal(reg).is_none() => Some(reg),
            _ => None,
        }
    }

    /// Its bits, if they are constant.
    pub(super) fn constant(&self, f: &Function) -> Option<Bits> {
        match self.source {
            Source::Undefined => None,
            Source::Zeros => Some(Bits::zero(self.len)),
            Source::Ones => Some(Bits::ones(self.len)),
            Source::Value { reg, offset, .. } => Some(f.bits(f.literal(reg)?).extract(offset, self.len)),
        }
    }
}

/// The runs of `len` bits from `start` on, renumbered from zero. Bits past the end are undefined.
pub(super) fn slice(runs: &[Run], start: u32, len: u32) -> Runs {
    let mut sliced = Runs::new();
    let first = runs.partition_point(|run| run.end() <= start);
    for run in runs[first..].iter().take_while(|run| run.start < start + len) {
        let (from, mut source) = (run.start.max(start), run.source);
        if let Source::Value { offset, .. } = &mut source {
            *offset += from - run.start;
        }
        append(&mut sliced, run.end().min(start + len) - from, source);
    }
    let missing = len - sliced.last().map_or(0, Run::end);
    append(&mut sliced, missing, Source::Undefined);
    sliced
}

fn append(runs: &mut Runs, len: u32, source: Source) {
    let continues = |last: &Run| match last.source {
        Source::Value { reg, offset, field } => {
            source == Source::Value { reg, offset: offset + last.len, field }
        }
        other => other == source,
    };
    match runs.last_mut() {
        _ if len == 0 => {}
        Some(last) if continues(last) => last.len += len,
        last => {
            let start = last.map_or(0, |last| last.end());
            runs.push(Run { start, len, source });
        }
    }
}

/// The runs of the artifacts' results that have been traced.
#[derive(Default)]
pub(super) struct Tracer {
    runs: Vec<Run>,
    /// `None` for a sign extension that computes its bits.
    known: FxHashMap<Reg, Option<Range<usize>>>,
}

impl Tracer {
    pub(super) fn sees_through(&self, reg: Reg) -> bool {
        matches!(self.known.get(&reg), Some(Some(_)))
    }

    pub(super) fn runs(&self, f: &Function, reg: Reg) -> Runs {
        self.slice(f, reg, 0, f.ty(reg).size())
    }

    fn slice(&self, f: &Function, reg: Reg, start: u32, len: u32) -> Runs {
        match self.known.get(&reg) {
            Some(Some(range)) => slice(&self.runs[range.clone()], start, len),
            _ => {
                let source = Source::Value { reg, offset: 0, field: 0 };
                slice(&[Run { start: 0, len: f.ty(reg).size(), source }], start, len)
            }
        }
    }

    fn copy(&self, f: &Function, runs: &mut Runs, reg: Reg, start: u32, len: u32) {
        self.slice(f, reg, start, len).iter().for_each(|run| append(runs, run.len, run.source));
    }

    /// The runs of result `place` of `inst`, whose arguments have been traced.
    fn through(&self, f: &Function, inst: Inst, place: usize) -> Option<Runs> {
        use Opcode as O;
        let (opcode, args, ty) = (f.opcode(inst), f.args(inst), f.ty(f.result(inst, place)));
        let (size, width) = (ty.size(), ty.width());
        // A place past the end stays there, where its bits are undefined.
        let position = |unit: u32| {
            let last = args[args.len() - 1];
            let index =
                last.reg().and_then(|index| f.literal(index)).map(|literal| f.bits(literal).to_amount());
            index.or(last.imm().map(|index| index as u32)).unwrap_or(0).saturating_mul(unit).min(1 << 30)
        };
        let mut runs = Runs::new();
        match opcode {
            O::G_IMPLICIT_DEF => append(&mut runs, size, Source::Undefined),
            O::G_CONSTANT | O::G_FCONSTANT => {
                append(&mut runs, size, Source::Value { reg: f.result(inst, 0), offset: 0, field: 0 });
            }
            O::G_BITCAST => return Some(self.runs(f, f.arg(inst, 0))),
            O::G_UNMERGE_VALUES => return Some(self.slice(f, f.arg(inst, 0), place as u32 * size, size)),
            O::G_EXTRACT => return Some(self.slice(f, f.arg(inst, 0), position(1), size)),
            O::G_EXTRACT_VECTOR_ELT | O::G_EXTRACT_SUBVECTOR => {
                return Some(self.slice(f, f.arg(inst, 0), position(width), size));
            }
            O::G_INSERT | O::G_INSERT_VECTOR_ELT | O::G_INSERT_SUBVECTOR => {
                let (whole, part) = (f.arg(inst, 0), f.arg(inst, 1));
                let start = position(if opcode == O::G_INSERT { 1 } else { width }).min(size);
                let end = (start + f.ty(part).size()).min(size);
                self.copy(f, &mut runs, whole, 0, start);
                self.copy(f, &mut runs, part, 0, end - start);
                self.copy(f, &mut runs, whole, end, size - end);
            }
            O::G_MERGE_VALUES | O::G_BUILD_VECTOR | O::G_BUILD_VECTOR_TRUNC | O::G_CONCAT_VECTORS => {
                f.arg_regs(inst).for_each(|part| self.copy(f, &mut runs, part, 0, size / args.len() as u32));
            }
            O::G_SPLAT_VECTOR => {
                (0..ty.lanes()).for_each(|_| self.copy(f, &mut runs, f.arg(inst, 0), 0, width))
            }
            O::G_SHUFFLE_VECTOR => {
                let (Operand::Mask(mask), count) = (args[2], f.ty(f.arg(inst, 0)).lanes()) else {
                    return None;
                };
                for lane in f.mask(mask) {
                    match *lane {
                        Some(lane) => self.copy(
                            f,
                            &mut runs,
                            f.arg(inst, usize::from(lane >= count)),
                            lane % count * width,
                            width,
                        ),
                        None => append(&mut runs, width, Source::Undefined),
                    }
                }
            }
            _ => {
                let (source, from) = (f.arg(inst, 0), f.ty(f.arg(inst, 0)).width());
                for lane in 0..ty.lanes() {
                    let mut bits = self.slice(f, source, lane * from, from);
                    match opcode {
                        O::G_SEXT => bits = spread(f, &bits, width)?,
                        O::G_TRUNC if width == 1 && f.flags(inst).contains(Flags::NSW) => {
                            mark_mask(f, &mut bits[0])
                        }
                        O::G_ANYEXT | O::G_TRUNC => {}
                        _ => append(&mut bits, width.saturating_sub(from), Source::Zeros),
                    }
                    slice(&bits, 0, width).iter().for_each(|run| append(&mut runs, run.len, run.source));
                }
            }
        }
        Some(runs)
    }
}

/// Notes that all bits of `run` are equal.
fn mark_mask(f: &Function, run: &mut Run) {
    if let Source::Value { reg, offset, field } = &mut run.source
        && f.ty(*reg).is_vector()
        && run.len >= 8
        && run.len.is_power_of_two()
        && offset.is_multiple_of(run.len)
    {
        *field = run.len.max(*field);
    }
}

/// `width` copies of the single bit in `bits`, if moving bits can make them.
fn spread(f: &Function, bits: &[Run], width: u32) -> Option<Runs> {
    let [bit @ Run { len: 1, .. }] = bits else { return None };
    let source = match (bit.source, bit.constant(f)) {
        (_, Some(constant)) if !constant.is_zero() => Source::Ones,
        // Extending an undefined bit gives equal ones, which undefined bits need not be.
        (_, Some(_)) | (Source::Undefined, _) => Source::Zeros,
        (Source::Value { reg, offset, field }, _) if field != 0 => {
            let mut runs = Runs::new();
            let source = Source::Value { reg, offset: offset - offset % field, field };
            (0..width.div_ceil(field)).for_each(|_| append(&mut runs, field, source));
            return Some(runs);
        }
        _ => return None,
    };
    Some(smallvec![Run { start: 0, len: width, source }])
}

impl Legalizer<'_, '_> {
    /// Whether to look past `inst`. A legal shuffle or extension is worth keeping as a source.
    fn is_transparent(&self, inst: Inst) -> bool {
        use Opcode as O;
        let opcode = self.b.f.opcode(inst);
        self.is_deferred(inst)
            // Runs have a vector's first lane lowest, and a big-endian cast has it highest.
            || opcode == O::G_BITCAST && self.b.machine.endianness == Endianness::Little
            || matches!(opcode, O::G_IMPLICIT_DEF | O::G_MERGE_VALUES | O::G_BUILD_VECTOR)
            || matches!(opcode, O::G_CONCAT_VECTORS | O::G_EXTRACT_SUBVECTOR)
    }

    /// Traces the results of `artifact`, after those of the artifacts that feed it.
    pub(super) fn trace(&mut self, tracer: &mut Tracer, artifact: Inst) -> Result<(), Refusal> {
        let mut stack = vec![(artifact, false)];
        while let Some((inst, is_ready)) = stack.pop() {
            let f = &*self.b.f;
            if tracer.known.contains_key(&f.result(inst, 0)) {
                continue;
            }
            if !is_ready {
                stack.push((inst, true));
                let defs = f.arg_regs(inst).filter_map(|arg| f.def(arg));
                stack.extend(defs.filter(|&def| self.is_transparent(def)).map(|def| (def, false)));
                // Unreachable code may feed itself; the fuel ends that.
                self.burn(1)?;
                continue;
            }
            let before = tracer.runs.len();
            for (place, result) in f.result_regs(inst).enumerate() {
                let range = tracer.through(f, inst, place).map(|runs| {
                    tracer.runs.extend_from_slice(&runs);
                    tracer.runs.len() - runs.len()..tracer.runs.len()
                });
                tracer.known.insert(result, range);
            }
            self.burn((tracer.runs.len() - before) / 8)?;
        }
        Ok(())
    }
}
