//! Lays out the global variables of an LLVM IR module, with their initializers.
//!
//! Types have their natural alignment, as on every 64-bit target. A global that can't be read is no error
//! until a run touches it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::memory::{Allocation, Byte, Contents, Region};
use crate::mir::{Bits, Llt, Machine, Name};
use crate::semantics::{Concrete, Execution, FloatOp, Rounding, Value, access};

const MAX_NESTING: u32 = 64;
/// The most bytes that an initializer may spell out, zeros at its end aside.
const MAX_INITIALIZER: u64 = 1 << 26;

/// The globals of a module, in memory.
#[derive(Default)]
pub(super) struct Image {
    pub allocations: BTreeMap<u64, Allocation>,
    /// The functions that the module only declares.
    pub declared: Vec<Name>,
    addresses: FxHashMap<String, u64>,
    aliases: FxHashMap<String, String>,
    types: FxHashMap<String, Arc<Type>>,
}

#[derive(Debug)]
struct Type {
    size: u64,
    align: u64,
    shape: Shape,
}

#[derive(Debug)]
enum Shape {
    Int(u32),
    Float(u32),
    Sequence(Arc<Type>),
    /// Fields, each with its offset.
    Struct(Vec<(u64, Arc<Type>)>),
}

impl Type {
    /// Where element `index` starts, and its type.
    fn element(&self, index: u64) -> Option<(u64, Arc<Type>)> {
        match &self.shape {
            Shape::Sequence(element) => Some((index.wrapping_mul(element.size), Arc::clone(element))),
            Shape::Struct(fields) => fields.get(index as usize).cloned(),
            _ => None,
        }
    }
}

/// The address of the block that `text` names last: MIR's `%ir-block.name`, or IR's `%name`.
pub(super) fn block_address(machine: &Machine, text: &str) -> u64 {
    let name = text.rsplit('%').next().unwrap_or(text).trim_start_matches("ir-block.");
    Region::named(machine, &format!("%{}", name.split([',', ')', ' ']).next().unwrap_or(name)))
}

impl Image {
    pub fn read(ir: &str, machine: &Machine) -> Image {
        let mut image = Image::default();
        let definitions =
            |sigil| ir.lines().filter_map(move |line| line.trim().strip_prefix(sigil)?.split_once(" = "));
        let bodies =
            definitions('%').filter_map(|(name, body)| Some((name, body.strip_prefix("type ")?))).collect();
        let mut reader = Reader {
            rest: "",
            machine,
            image: &Image::default(),
            bodies,
            types: Default::default(),
            depth: 0,
        };
        let mut variables = Vec::new();
        let mut next = Region::Globals.base(machine);
        for (name, rest) in definitions('@') {
            let name = name.trim_matches('"');
            let words = || rest.split(' ').take_while(|word| !word.contains(['[', '{', '"']));
            let Some(kind) = words().find(|word| matches!(*word, "global" | "constant" | "alias")) else {
                continue;
            };
            reader.rest = rest.split_once(kind).map_or("", |(_, after)| after);
            if kind == "alias" {
                let target = rest.rsplit('@').next().unwrap_or(rest).trim_matches('"');
                image.aliases.insert(name.to_owned(), target.to_owned());
            } else if !words().any(|word| matches!(word, "external" | "extern_weak"))
                && let Some(ty) = reader.ty()
            {
                let stated = rest
                    .rsplit_once(", align ")
                    .and_then(|(_, after)| after.split([',', ' ']).next()?.parse().ok());
                let address = (next + 64).next_multiple_of(stated.unwrap_or(ty.align).clamp(16, 1 << 32));
                next = address + ty.size;
                image.addresses.insert(name.to_owned(), address);
                variables.push((address, ty, reader.rest, kind == "global"));
            }
        }
        let Reader { bodies, types, .. } = reader;
        let mut reader = Reader { rest: "", machine, image: &image, bodies, types, depth: 0 };
        let allocations = variables.into_iter().map(|(address, ty, text, writable)| {
            reader.rest = text;
            (address, Allocation { size: ty.size, contents: reader.contents(&ty), writable })
        });
        let allocations = allocations.collect();
        let types = reader.types;
        let declared = ir
            .lines()
            .filter_map(|line| line.trim().strip_prefix("declare ")?.split_once('@')?.1.split_once('('));
        Image { allocations, types, declared: declared.map(|(name, _)| Name::new(name)).collect(), ..image }
    }

    /// The name that `name` stands for, without quotes.
    pub fn resolve<'a>(&'a self, name: &'a str) -> &'a str {
        let name = name.trim_matches('"');
        self.aliases.get(name).map_or(name, String::as_str)
    }

    pub fn address(&self, machine: &Machine, name: &str) -> u64 {
        let name = self.resolve(name);
        self.addresses.get(name).copied().unwrap_or_else(|| Region::named(machine, name))
    }

    /// The bytes of a typed constant, such as `double 1.5`.
    pub fn constant(&self, machine: &Machine, text: &str) -> Allocation {
        let types = self.types.clone();
        let mut reader =
            Reader { rest: text, machine, image: self, bodies: Default::default(), types, depth: 0 };
        let (size, contents) =
            reader.ty().map_or((1 << 12, Contents::Unreadable), |ty| (ty.size, reader.contents(&ty)));
        Allocation { size, contents, writable: false }
    }
}

/// The bytes of `text`, a typed constant, if it can be read and defines them all.
pub(crate) fn constant_bytes(machine: &Machine, text: &str) -> Option<Vec<u8>> {
    let Allocation { size, contents: Contents::Given(given), .. } = Image::default().constant(machine, text)
    else {
        return None;
    };
    if size > MAX_INITIALIZER || given.iter().any(|&byte| byte != Byte::of(byte.value)) {
        return None;
    }
    Some(given.iter().map(|byte| byte.value).chain(std::iter::repeat(0)).take(size as usize).collect())
}

struct Reader<'a, 'i> {
    rest: &'a str,
    machine: &'a Machine,
    image: &'i Image,
    /// The text of each named type.
    bodies: FxHashMap<&'a str, &'a str>,
    types: FxHashMap<String, Arc<Type>>,
    depth: u32,
}

impl<'a> Reader<'a, '_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// A keyword, number or name. A quoted one keeps its quotes.
    fn word(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let length = match text.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => text.find(|c: char| !c.is_alphanumeric() && !"_.$-+".contains(c)).unwrap_or(text.len()),
        };
        self.rest = &text[length..];
        Some(&text[..length]).filter(|word| !word.is_empty())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth > MAX_NESTING { None } else { read(self) };
        self.depth -= 1;
        result
    }

    fn ty(&mut self) -> Option<Arc<Type>> {
        self.nested(Self::plain_type).filter(|ty| ty.size < 1 << 40)
    }

    fn plain_type(&mut self) -> Option<Arc<Type>> {
        if self.eat("%") {
            let name = self.word()?;
            if !self.types.contains_key(name) {
                let after = std::mem::replace(&mut self.rest, self.bodies.remove(name)?);
                let ty = self.ty()?;
                self.types.insert(name.to_owned(), ty);
                self.rest = after;
            }
            return self.types.get(name).cloned();
        }
        let packed = self.eat("<{");
        if packed || self.eat("{") {
            let (mut fields, mut size, mut align) = (Vec::new(), 0u64, 1);
            while !self.eat(if packed { "}>" } else { "}" }) {
                let field = self.ty()?;
                let field_align = if packed { 1 } else { field.align };
                let offset = size.checked_next_multiple_of(field_align)?;
                (size, align) = (offset.checked_add(field.size)?, align.max(field_align));
                fields.push((offset, field));
                self.eat(",");
            }
            return Some(Arc::new(Type {
                size: size.checked_next_multiple_of(align)?,
                align,
                shape: Shape::Struct(fields),
            }));
        }
        let vector = self.eat("<");
        if vector || self.eat("[") {
            let count: u64 = self.word()?.parse().ok()?;
            let element = self.expect("x").and_then(|()| self.ty())?;
            self.expect(if vector { ">" } else { "]" })?;
            let size = count.checked_mul(element.size)?;
            let is_packed =
                matches!(element.shape, Shape::Int(width) if u64::from(width) != 8 * element.size);
            let align =
                if vector { size.checked_next_power_of_two().filter(|_| !is_packed)? } else { element.align };
            return Some(Arc::new(Type {
                size: size.checked_next_multiple_of(align)?,
                align,
                shape: Shape::Sequence(element),
            }));
        }
        let shape = match self.word()? {
            "ptr" => Shape::Int(self.machine.pointer_width),
            "half" | "bfloat" => Shape::Float(16),
            "float" => Shape::Float(32),
            "double" => Shape::Float(64),
            "x86_fp80" => Shape::Float(80),
            "fp128" => Shape::Float(128),
            word => Shape::Int(
                word.strip_prefix('i')?.parse().ok().filter(|width| (1..=Llt::MAX_WIDTH).contains(width))?,
            ),
        };
        let (Shape::Int(width) | Shape::Float(width)) = shape else { return None };
        let bytes = u64::from(width.div_ceil(8));
        let align = bytes.next_power_of_two().min(16);
        Some(Arc::new(Type { size: bytes.next_multiple_of(align), align, shape }))
    }

    fn contents(&mut self, ty: &Type) -> Contents {
        let mut bytes = Vec::new();
        self.value(ty, 0, &mut bytes).map_or(Contents::Unreadable, |()| Contents::Given(bytes.into()))
    }

    /// Reads a constant of type `ty` into `bytes` at `offset`. Padding and undefined parts are zero.
    fn value(&mut self, ty: &Type, offset: u64, bytes: &mut Vec<Byte>) -> Option<()> {
        if ["zeroinitializer", "undef", "poison"].iter().any(|word| self.eat(word)) {
            return Some(());
        }
        let mut put = |new: &mut dyn Iterator<Item = u8>| {
            bytes.resize(Some(offset).filter(|&offset| offset < MAX_INITIALIZER)? as usize, Byte::of(0));
            bytes.extend(new.map(Byte::of));
            Some(())
        };
        if let Shape::Int(width) | Shape::Float(width) = ty.shape {
            let value = Value::splat(&Concrete, Llt::scalar(width), &self.scalar(ty)?);
            let lanes = access::to_bytes(&Concrete, &value, value.ty, self.machine.endianness);
            return put(&mut lanes.iter().map(|lane| lane.bits.to_amount() as u8));
        }
        if self.eat("c") {
            return put(&mut unescape(self.word()?.trim_matches('"'))?.into_iter());
        }
        if self.eat("splat") {
            let element = self.expect("(").and_then(|()| self.ty()).filter(|element| element.size > 0)?;
            let text = self.rest;
            for at in (0..ty.size).step_by(element.size as usize) {
                self.rest = text;
                self.nested(|reader| reader.value(&element, offset + at, bytes))?;
            }
            return self.expect(")");
        }
        let (_, close) = [("<{", "}>"), ("{", "}"), ("[", "]"), ("<", ">")]
            .into_iter()
            .find(|(open, _)| self.eat(open))?;
        let mut index = 0;
        while !self.eat(close) {
            let (at, _) = ty.element(index)?;
            let element = self.ty()?;
            self.nested(|reader| reader.value(&element, offset.checked_add(at)?, bytes))?;
            self.eat(",");
            index += 1;
        }
        Some(())
    }

    fn typed_scalar(&mut self) -> Option<Bits> {
        let ty = self.ty()?;
        self.nested(|reader| reader.scalar(&ty))
    }

    fn scalar(&mut self, ty: &Type) -> Option<Bits> {
        let width = match ty.shape {
            Shape::Int(width) => width,
            Shape::Float(width) => return float(self.word()?, width),
            _ => return None,
        };
        if self.eat("@") {
            return Some(Bits::new(width, self.image.address(self.machine, self.word()?)));
        }
        let word = self.word()?;
        match word {
            "null" | "false" => return Some(Bits::zero(width)),
            "true" => return Some(Bits::new(width, 1)),
            _ if !word.starts_with(char::is_alphabetic) => {
                return Some(Bits::from_signed(width, &word.parse().ok()?));
            }
            _ => while self.word().is_some() {},
        }
        self.expect("(")?;
        let bits = match word {
            "blockaddress" => {
                let (inside, _) = self.rest.split_once(')')?;
                self.rest = &self.rest[inside.len()..];
                Bits::new(width, block_address(self.machine, inside))
            }
            "getelementptr" => {
                let mut ty = Arc::new(Type { size: 0, align: 1, shape: Shape::Sequence(self.ty()?) });
                let mut address = self.expect(",").and_then(|()| self.typed_scalar())?.to_u64()?;
                while self.eat(",") {
                    let (offset, element) = ty.element(self.typed_scalar()?.to_i64()? as u64)?;
                    (address, ty) = (address.wrapping_add(offset), element);
                }
                Bits::new(width, address)
            }
            "inttoptr" | "ptrtoint" | "trunc" | "bitcast" => {
                let bits = self.typed_scalar()?;
                self.expect("to").and_then(|()| self.ty())?;
                bits.zext_or_trunc(width)
            }
            "add" | "sub" => {
                let a = self.typed_scalar()?.zext_or_trunc(width);
                let b = self.expect(",").and_then(|()| self.typed_scalar())?.zext_or_trunc(width);
                if word == "add" { a.add(&b) } else { a.sub(&b) }
            }
            _ => return None,
        };
        self.expect(")").map(|()| bits)
    }
}

/// A float as LLVM IR spells it. Without a letter for its format, it is spelt as a double.
fn float(word: &str, width: u32) -> Option<Bits> {
    let hex = |digits| u128::from_str_radix(digits, 16).ok();
    let double = match word.strip_prefix("0x") {
        Some(digits) if digits.starts_with(['H', 'R', 'K']) => {
            return Some(Bits::from_u128(width, hex(&digits[1..])?));
        }
        Some(digits) if digits.starts_with('L') => {
            return Some(Bits::from_u128(width, hex(&digits[1..])?.rotate_left(64)));
        }
        Some(digits) => hex(digits)? as u64,
        None => word.parse::<f64>().ok()?.to_bits(),
    };
    let bits = Bits::new(64, double);
    Some(if width == 64 {
        bits
    } else {
        Concrete.float(FloatOp::Convert(Rounding::TiesToEven), &[&bits], width)
    })
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut rest, mut bytes) = (text, Vec::new());
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let length = if escape.starts_with('\\') { 1 } else { 2 };
        bytes.push(if length == 1 { b'\\' } else { u8::from_str_radix(escape.get(..2)?, 16).ok()? });
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}
