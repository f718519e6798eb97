//! Random functions over every opcode and many odd types. Each loads its inputs from the buffer in `$rdi` and
//! stores its results to the one in `$rsi`.

use std::fmt::Write;

use fastrand::Rng;
use gisel::mir::{
    Arity, Bits, FloatFormat, FloatPredicate, IntPredicate, Kind, Llt, Opcode, Shape, Slot, Traits, Types,
};

const WIDTHS: [u32; 27] =
    [1, 1, 2, 3, 7, 8, 8, 8, 13, 16, 16, 16, 24, 32, 32, 32, 32, 48, 64, 64, 64, 65, 80, 128, 128, 200, 256];
const FLOAT_WIDTHS: [u32; 7] = [16, 32, 32, 64, 64, 80, 128];
const LANES: [u32; 11] = [2, 2, 3, 4, 4, 4, 5, 8, 8, 16, 33];

/// The opcodes that compute a value from registers alone.
pub fn pure_opcodes() -> Vec<Opcode> {
    let impure =
        Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS | Traits::TERMINATOR | Traits::CONSTANT;
    let skipped = [
        // Its own generator makes these.
        Opcode::G_PHI,
        // x86 has none of these.
        Opcode::G_PTRAUTH_GLOBAL_VALUE,
        Opcode::G_INTRINSIC_FPTRUNC_ROUND,
        // The interpreter knows one address space.
        Opcode::G_ADDRSPACE_CAST,
        // Random inputs would break their promises.
        Opcode::G_ASSERT_ZEXT,
        Opcode::G_ASSERT_SEXT,
        Opcode::G_ASSERT_ALIGN,
    ];
    Opcode::all()
        .filter(|opcode| opcode.is_generic() && !opcode.has(impure) && !skipped.contains(opcode))
        .collect()
}

/// An instruction's types, its number of repeated operands, and its immediate.
pub type Choice = (Types, usize, u32);

/// Whether `opcode` has a meaning at `types` that the tests can compare.
pub fn suits(opcode: Opcode, types: Types, pieces: usize) -> bool {
    let info = opcode.info();
    let too_large = types.iter().any(|ty| ty.size() > 2500);
    let counts_fit =
        !opcode.name().starts_with("G_CT") || types[1].width().unbounded_shr(types[0].width()) == 0;
    let orders_fit = !opcode.name().ends_with("CMP") || info.kinds[0] == Kind::Bool || types[0].width() > 1;
    let swaps_bytes = opcode != Opcode::G_BSWAP || types[0].width().is_multiple_of(16);
    let reduces = !opcode.name().starts_with("G_VECREDUCE") || types.iter().any(|ty| ty.is_vector());
    let shuffles = info.shape != Shape::SameElement || types[1].is_vector();
    let has_pointers = types[..2].iter().any(|ty| ty.has_pointers());
    let keeps_pointers =
        !has_pointers || !matches!(info.shape, Shape::Bitcast | Shape::Merge | Shape::Unmerge);
    // The C library has no routines for half, and rounding its result again may change the last bit.
    let is_library =
        ["POW", "FEXP", "LOG", "SIN", "COS", "TAN"].iter().any(|stem| opcode.name().contains(stem));
    let rounds_once = !is_library || types[0].width() != 16;
    rounds_once
        && !too_large
        && counts_fit
        && orders_fit
        && swaps_bytes
        && reduces
        && shuffles
        && keeps_pointers
        && opcode.check_types(&types, pieces).is_ok()
}

/// What an input's lanes should be.
#[derive(Clone, Copy)]
pub enum Content {
    /// Any integer.
    Integer,
    /// Any float.
    Float,
    /// 1.0 or -1.0, whose sums and products are the same in any order.
    Unit,
    /// A wide boolean of x86: 0, or else 1 in a scalar and -1 in a vector, as this says it is.
    Boolean(bool),
    /// A number below this.
    Below(u32),
    /// This number.
    Exactly(u32),
}

/// A function in the making.
pub struct Generator {
    /// The source of its choices.
    pub rng: Rng,
    /// The body so far.
    pub text: String,
    registers: usize,
    /// The values that later instructions may use, by number.
    pub values: Vec<(usize, Llt)>,
    inputs: Vec<(Llt, Content)>,
    /// The bytes of the two buffers that are in use.
    pub used: [u32; 2],
    /// The number of blocks so far.
    pub blocks: u32,
}

fn room(ty: Llt) -> u32 {
    ty.size().div_ceil(8).next_multiple_of(8)
}

impl Generator {
    /// An empty function.
    pub fn new(seed: u64) -> Generator {
        let text = "bb.0:\n%0:_(p0) = COPY $rdi\n%1:_(p0) = COPY $rsi\n".to_owned();
        Generator {
            rng: Rng::with_seed(seed),
            text,
            registers: 2,
            values: Vec::new(),
            inputs: Vec::new(),
            used: [0; 2],
            blocks: 1,
        }
    }

    /// One of `choices`.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Adds an instruction with results of `types`, and returns the number of the first.
    pub fn define(&mut self, types: &[Llt], rest: &str) -> usize {
        let first = self.registers;
        self.registers += types.len();
        let results: Vec<String> =
            types.iter().zip(first..).map(|(ty, reg)| format!("%{reg}:_({ty})")).collect();
        writeln!(self.text, "{} = {rest}", results.join(", ")).unwrap();
        first
    }

    /// The address of the next free room for a `ty` in a buffer.
    pub fn address(&mut self, buffer: usize, ty: Llt) -> usize {
        let offset = self.define(&[Llt::S64], &format!("G_CONSTANT i64 {}", self.used[buffer]));
        self.used[buffer] += room(ty);
        self.define(&[Llt::P0], &format!("G_PTR_ADD %{buffer}, %{offset}"))
    }

    /// The address of a new input. The buffer is taken to be as aligned as that must be.
    pub fn input(&mut self, ty: Llt, content: Content, align: u32) -> usize {
        while !self.used[0].is_multiple_of(align) {
            self.inputs.push((Llt::S64, Content::Integer));
            self.used[0] += room(Llt::S64);
        }
        self.inputs.push((ty, content));
        self.address(0, ty)
    }

    /// Adds the load of a new input.
    pub fn load(&mut self, ty: Llt, content: Content) -> usize {
        let address = self.input(ty, content, 1);
        self.define(&[ty], &format!("G_LOAD %{address} :: (load ({ty}), align 1)"))
    }

    /// Adds a constant.
    pub fn constant(&mut self, ty: Llt, content: Content) -> usize {
        let scalar = |this: &mut Self| {
            let bits = lane(&mut this.rng, ty.width(), content, false);
            this.define(&[ty.element()], &format!("G_CONSTANT i{} {bits}", ty.width()))
        };
        let (first, is_splat) = (scalar(self), self.rng.bool());
        if !ty.is_vector() {
            return first;
        }
        let lanes: Vec<String> =
            (0..ty.lanes()).map(|_| format!("%{}", if is_splat { first } else { scalar(self) })).collect();
        self.define(&[ty], &format!("G_BUILD_VECTOR {}", lanes.join(", ")))
    }

    fn operand(&mut self, ty: Llt, content: Content) -> usize {
        let known: Vec<usize> =
            self.values.iter().filter(|value| value.1 == ty).map(|value| value.0).collect();
        match (content, self.rng.u8(..8)) {
            (Content::Integer | Content::Float, 2..) if !known.is_empty() => self.pick(&known),
            (Content::Below(_), ..4) | (Content::Integer, 0) if !ty.has_pointers() => {
                self.constant(ty, content)
            }
            _ => self.load(ty, content),
        }
    }

    fn ty(&mut self, kind: Kind, lanes: u32) -> Llt {
        let element = match kind {
            Kind::Bool => Llt::scalar(self.pick(&[1, 1, 1, 1, 1, 1, 8, 32])),
            Kind::Float => Llt::scalar(self.pick(&FLOAT_WIDTHS)),
            Kind::Pointer => Llt::P0,
            Kind::Offset => Llt::S64,
            Kind::Index => return self.pick(&[Llt::S32, Llt::S64, Llt::S64]),
            Kind::Any | Kind::Vector if self.rng.u8(..10) == 0 => Llt::P0,
            _ => Llt::scalar(self.pick(&WIDTHS)),
        };
        Llt::vector(if element.width() > 64 { lanes.min(3) } else { lanes }, element)
    }

    /// Types that may suit `opcode`, and its number of repeated operands. One is often that of an earlier value.
    fn guess_types(&mut self, opcode: Opcode) -> (Types, usize) {
        let info = opcode.info();
        let earlier = (!self.values.is_empty()).then(|| self.values[self.rng.usize(..self.values.len())].1);
        let lanes = earlier.map_or_else(|| if self.rng.bool() { 1 } else { self.pick(&LANES) }, Llt::lanes);
        let mut types = Types::default();
        for (ty, &kind) in types.iter_mut().zip(info.kinds) {
            *ty = self.ty(kind, lanes);
        }
        let source = info
            .uses
            .iter()
            .find_map(|slot| if let Slot::Reg(index) = slot { Some(usize::from(*index)) } else { None });
        let source = if opcode == Opcode::G_SELECT { 0 } else { source.unwrap_or(0) };
        types[source] = earlier.filter(|_| info.kinds[source] != Kind::Offset).unwrap_or(types[source]);
        let (pieces, other_lanes, [result, from, _]) = (self.rng.u32(2..6), self.pick(&LANES), types);
        match (info.shape, opcode) {
            (Shape::Select, _) if self.rng.bool() => types[1] = Llt::S1,
            (Shape::Bitcast, _) => {
                let count = self.pick(&[1, other_lanes, from.size(), (from.size() / 8).max(1)]);
                types[0] = Llt::vector(count, Llt::scalar((from.size() / count).max(1)));
            }
            (Shape::ElementOut, _) | (_, Opcode::G_VECREDUCE_SEQ_FADD | Opcode::G_VECREDUCE_SEQ_FMUL) => {
                types[0] = from.element();
                if info.kinds.get(2) == Some(&Kind::Float) {
                    types = [from.element(), from.element(), from.with_lanes(other_lanes)];
                }
            }
            (Shape::ElementIn, _) | (_, Opcode::G_SPLAT_VECTOR) => types[1] = result.element(),
            (Shape::SameElement, _) => types[1 - source] = types[source].with_lanes(other_lanes),
            (Shape::Merge, _) => types[0] = Llt::scalar(from.size() * pieces),
            (Shape::Unmerge, _) if from.is_vector() => {
                types[0] = from.with_lanes((from.lanes() / pieces).max(1))
            }
            (Shape::Unmerge, _) => types[0] = Llt::scalar((from.size() / pieces).max(1)),
            (Shape::BuildVector | Shape::Concat, _) => types[0] = from.with_lanes(from.lanes() * pieces),
            (Shape::BuildVectorTrunc, _) => types[0] = result.with_lanes(pieces),
            (_, Opcode::G_VECTOR_COMPRESS) => types[1] = result.with_width(1),
            (_, Opcode::G_FLDEXP) => types[1] = from.with_width(self.pick(&[16, 32, 32, 64])),
            (_, Opcode::G_FFREXP | Opcode::G_FPOWI) => types[1] = from.with_width(32),
            _ if opcode.name().starts_with("G_VECREDUCE") => types[0] = from.element(),
            _ if opcode.name().contains("RINT") || opcode.name().ends_with("LROUND") => {
                let gives_integer = info.kinds.len() == 2;
                types[0] = if gives_integer { result.with_width(self.pick(&[32, 64])) } else { types[0] };
            }
            _ if opcode.name().starts_with("G_CT") && self.rng.bool() => types[0] = from,
            _ if info.kinds.get(1) == Some(&Kind::Amount) => {
                types[1] = result.with_width(self.pick(&[result.width(), result.width(), 16, 64]));
            }
            _ => {}
        }
        (types, pieces as usize)
    }

    /// An immediate that suits `opcode` at `types`, if there is one.
    fn immediate(&mut self, opcode: Opcode, [result, from, _]: Types) -> Option<u32> {
        let mut within = |whole: u32, part: u32, step: u32| {
            (part < whole).then(|| self.rng.u32(..=(whole - part) / step) * step)
        };
        let plain = result.is_scalar() && from.is_scalar();
        match opcode {
            Opcode::G_EXTRACT => within(from.size(), result.size(), 1).filter(|_| plain),
            Opcode::G_INSERT => within(result.size(), from.size(), 1).filter(|_| plain),
            Opcode::G_EXTRACT_SUBVECTOR => within(from.lanes(), result.lanes(), result.lanes()),
            Opcode::G_INSERT_SUBVECTOR => within(result.lanes(), from.lanes(), from.lanes()),
            Opcode::G_IS_FPCLASS => {
                Some(if self.rng.bool() { self.rng.u32(..1024) } else { self.pick(&[3, 0x1f8, 0x207]) })
            }
            Opcode::G_SEXT_INREG => within(result.width(), 2, 1).map(|bits| bits + 1),
            _ => Some(self.rng.u32(..result.width())),
        }
    }

    /// A choice that suits `opcode`: the one that [`Self::instruction`] would have made in place of this call.
    pub fn choose(&mut self, opcode: Opcode) -> Option<Choice> {
        (0..200).find_map(|_| {
            let (types, pieces) = self.guess_types(opcode);
            self.complete(opcode, types, pieces)
        })
    }

    /// The same for these `types` and `pieces`, if they suit `opcode`.
    pub fn complete(&mut self, opcode: Opcode, types: Types, pieces: usize) -> Option<Choice> {
        suits(opcode, types, pieces).then_some(())?;
        let immediate =
            if opcode.info().uses.contains(&Slot::Imm) { self.immediate(opcode, types)? } else { 0 };
        Some((types, pieces, immediate))
    }

    /// Adds an `opcode` at some types, unless it finds none.
    pub fn instruction(&mut self, opcode: Opcode) -> bool {
        let Some(choice) = self.choose(opcode) else { return false };
        self.add(opcode, choice);
        true
    }

    /// Adds an `opcode` as chosen.
    pub fn add(&mut self, opcode: Opcode, (types, pieces, immediate): Choice) {
        let info = opcode.info();
        let repeats = |arity| if info.arity == arity { pieces } else { 1 };
        let mut args = Vec::new();
        for &slot in info.uses.repeat(repeats(Arity::RepeatUses)).iter() {
            args.push(match slot {
                Slot::Reg(index) => {
                    let wraps = ["G_ROT", "G_FSH"].iter().any(|stem| opcode.name().starts_with(stem));
                    let content = match info.kinds[usize::from(index)] {
                        Kind::Float
                            if matches!(opcode, Opcode::G_VECREDUCE_FADD | Opcode::G_VECREDUCE_FMUL) =>
                        {
                            Content::Unit
                        }
                        Kind::Float => Content::Float,
                        Kind::Bool if types[usize::from(index)].width() > 1 => {
                            Content::Boolean(types[usize::from(index)].is_vector())
                        }
                        Kind::Amount if info.uses.len() == 3 && !wraps => {
                            Content::Below(types[0].width() / 2 + 1)
                        }
                        Kind::Amount if !wraps => Content::Below(types[0].width()),
                        Kind::Index => Content::Below(types[0].lanes().max(types[1].lanes())),
                        _ => Content::Integer,
                    };
                    format!("%{}", self.operand(types[usize::from(index)], content))
                }
                Slot::IntPredicate => format!("intpred({})", self.pick(&IntPredicate::ALL).keyword()),
                Slot::FloatPredicate => format!("floatpred({})", self.pick(&FloatPredicate::ALL).keyword()),
                Slot::Mask => {
                    let lanes =
                        (0..types[0].lanes()).map(|_| self.rng.u32(..2 * types[1].lanes()).to_string());
                    format!("shufflemask({})", lanes.collect::<Vec<_>>().join(", "))
                }
                _ => immediate.to_string(),
            });
        }
        let result = |slot: &Slot| {
            if let Slot::Reg(index) = slot { types[usize::from(*index)] } else { unreachable!() }
        };
        let results: Vec<Llt> = info.defs.repeat(repeats(Arity::RepeatDefs)).iter().map(result).collect();
        let first = self.define(&results, &format!("{opcode} {}", args.join(", ")));
        self.values.extend((first..).zip(results));
    }

    /// Adds a loop that exchanges two values some number of times.
    pub fn exchange_loop(&mut self) {
        let Some(&(_, ty)) = self.values.last() else { return };
        let [a, b] = [(); 2].map(|()| self.operand(ty, Content::Integer));
        let (turns, one) =
            (self.load(Llt::S8, Content::Below(4)), self.define(&[Llt::S8], "G_CONSTANT i8 1"));
        let (before, inner, first) = (self.blocks - 1, self.blocks, self.registers);
        self.blocks += 2;
        writeln!(self.text, "G_BR %bb.{inner}\nbb.{inner}:").unwrap();
        for (ty, start, next) in [(ty, a, first + 1), (ty, b, first), (Llt::S8, turns, first + 3)] {
            self.define(&[ty], &format!("G_PHI %{start}, %bb.{before}, %{next}, %bb.{inner}"));
        }
        self.define(&[Llt::S8, Llt::S1], &format!("G_USUBO %{}, %{one}", first + 2));
        writeln!(self.text, "G_BRCOND %{}, %bb.{}\nG_BR %bb.{inner}\nbb.{1}:", first + 4, inner + 1).unwrap();
        self.values.extend([(first, ty), (first + 1, ty)]);
    }

    /// Adds `bytes` to each buffer, for instructions that are written by hand.
    pub fn reserve(&mut self, bytes: u32) {
        self.inputs.push((Llt::vector(bytes / 8, Llt::S64), Content::Integer));
        self.used = self.used.map(|used| used + bytes);
    }

    /// Stores the last `count` values, and gives the function's body.
    pub fn finish(&mut self, count: usize) -> String {
        for (value, ty) in self.values.split_off(self.values.len().saturating_sub(count)) {
            let address = self.address(1, ty);
            writeln!(self.text, "G_STORE %{value}, %{address} :: (store ({ty}), align 1)").unwrap();
        }
        format!("{}RET 0\n", self.text)
    }

    /// Contents for the two buffers. Tame inputs are small and positive, so that few results are poison.
    pub fn buffers(&mut self, tame: bool) -> [Vec<u8>; 2] {
        let mut bytes = Vec::new();
        for &(ty, content) in &self.inputs {
            let lanes = (0..ty.lanes()).map(|_| lane(&mut self.rng, ty.width(), content, tame));
            let bits = lanes.reduce(|low, high| high.concat(&low)).unwrap().zext_or_trunc(room(ty) * 8);
            bytes.extend((0..room(ty)).map(|byte| bits.extract(byte * 8, 8).to_u64().unwrap() as u8));
        }
        [bytes, vec![0xa5; self.used[1] as usize]]
    }
}

fn lane(rng: &mut Rng, width: u32, content: Content, tame: bool) -> Bits {
    let words = (0..width.div_ceil(64)).map(|_| Bits::new(64, rng.u64(..)));
    let random = words.reduce(|low, high| high.concat(&low)).unwrap().zext_or_trunc(width);
    let (one, place) = (Bits::new(width, 1), rng.u32(..width));
    match content {
        Content::Below(limit) => Bits::new(32, rng.u32(..limit).into()).zext_or_trunc(width),
        Content::Boolean(in_vector) => Bits::from_i64(width, rng.i64(0..2) * if in_vector { -1 } else { 1 }),
        Content::Exactly(value) => Bits::new(32, value.into()).zext_or_trunc(width),
        Content::Integer if tame => random.lshr(width / 2 + 1).or(&one),
        Content::Integer => match rng.u8(..10) {
            0 => Bits::zero(width),
            1 => Bits::signed_min(width),
            2 => Bits::signed_max(width),
            3 => Bits::ones(width).shl(place),
            4 => one.shl(place),
            5 | 6 => random.ashr(place),
            _ => random,
        },
        Content::Unit => Bits::from_u128(
            width,
            match width {
                16 => 0x3c00,
                32 => 0x3f80 << 16,
                64 => 0x3ff0 << 48,
                80 => 0x3fff_8000 << 48,
                _ => 0x3fff << 112,
            },
        )
        .or(&Bits::new(width, rng.u64(..2)).shl(width - 1)),
        Content::Float => {
            let point = FloatFormat::of_width(width).unwrap().precision() - 1;
            let low = point + u32::from(width == 80);
            let bias = (1u64 << (width - low - 2)) - 1;
            let exponent = match rng.u8(..8) {
                _ if tame => bias - 1 + rng.u64(..3),
                0 => 0,
                1 => 2 * bias + 1,
                2 => rng.u64(..2 * bias),
                3 => (bias + rng.u64(..260)).min(2 * bias),
                _ => (bias - 2 + rng.u64(..68)).min(2 * bias),
            };
            let fraction = random.and(&Bits::low_mask(width, point));
            let fraction = if rng.bool() {
                fraction
            } else {
                fraction.and(&Bits::ones(width).shl(point - rng.u32(..3)))
            };
            let leading = Bits::new(width, u64::from(width == 80 && exponent != 0)).shl(point);
            let sign = Bits::new(width, u64::from(!tame && rng.bool())).shl(width - 1);
            Bits::new(width, exponent).shl(low).or(&fraction).or(&leading).or(&sign)
        }
    }
}
