//! The part of the C library that small test programs use: memory, strings and printing.

use super::memory::{Allocation, Byte, Contents, Memory, Region};
use super::step::Interpreter;
use super::{Datum, End, PartialBool};
use crate::mir::{Inst, Llt, Machine};
use crate::semantics::linkage;

/// Defines `stdout`, which the C library's headers make `putchar` read. No other stream can be had, so its value
/// only has to differ from null.
pub(super) fn define_stdout(memory: &mut Memory<'_>, machine: &Machine) {
    let (size, contents) = (u64::from(machine.pointer_width / 8), Contents::Given([Byte::of(1)].into()));
    memory.place(Region::named(machine, "stdout"), Allocation { size, contents, writable: false });
}

impl Interpreter<'_> {
    /// The results of `call`, if the interpreter has the function `name`.
    pub(super) fn call_library(
        &mut self,
        call: Inst,
        name: &str,
        args: &[Datum],
    ) -> Result<Option<Vec<Datum>>, End> {
        let is_zero = |size: &Datum| size.is_exact() && size.to_bits().is_some_and(|size| size.is_zero());
        let result = match (name, args) {
            // An empty block operation may have any pointers, and so may the call that it becomes.
            ("memcpy" | "memmove" | "memset", [to, _, size, ..]) | ("bzero", [to, size, ..])
                if is_zero(size) =>
            {
                return Ok(Some(vec![to.clone()]));
            }
            ("memcpy" | "memmove", [to, from, size, ..]) => {
                let [to, from, size] = self.numbers([to, from, size])?;
                self.copy_bytes(to, from, size, name == "memmove").map(|()| to)?
            }
            ("memset", [to, value, size, ..]) => {
                let [to, size] = self.numbers([to, size])?;
                self.fill_bytes(to, value, size).map(|()| to)?
            }
            ("bzero", [to, size, ..]) => {
                let [to, size] = self.numbers([to, size])?;
                self.fill_bytes(to, &self.datum(Llt::S8, 0), size).map(|()| 0)?
            }
            _ if self.setup.world.is_some() => return self.call_routine(call, name, args),
            ("abort" | "__assert_fail" | "__stack_chk_fail", _) => return Err(End::Trapped),
            ("exit" | "_exit", [status, ..]) => return Err(End::Exited(self.int(status)?)),
            ("malloc", [size, ..]) => {
                self.numbers([size]).and_then(|[size]| self.heap(size, Contents::Undefined))?
            }
            ("calloc", [count, size, ..]) => {
                let [count, size] = self.numbers([count, size])?;
                self.heap(count.saturating_mul(size), Contents::Given([].into()))?
            }
            ("realloc", [old, size, ..]) => {
                let [old, size] = self.numbers([old, size])?;
                let new = self.heap(size, Contents::Undefined)?;
                let kept = self.memory.find(old).map_or(0, |(_, allocation)| allocation.size.min(size));
                self.copy_bytes(new, old, kept, false)?;
                self.release(old).map(|()| new)?
            }
            ("free", [address, ..]) => {
                self.numbers([address]).and_then(|[address]| self.release(address)).map(|()| 0)?
            }
            ("memcmp" | "bcmp", [a, b, size, ..]) => {
                let [a, b, size] = self.numbers([a, b, size])?;
                self.defined_bytes(a, size)?.cmp(&self.defined_bytes(b, size)?) as i64 as u64
            }
            ("strlen", [text, ..]) => self.string(text)?.len() as u64,
            ("strcmp", [a, b, ..]) => self.string(a)?.cmp(&self.string(b)?) as i64 as u64,
            ("putchar" | "putc" | "fputc", [character, ..]) => {
                let byte = self.int(character)? as u8;
                self.run.output.push(byte);
                byte.into()
            }
            ("fflush", _) => 0,
            ("puts", [text, ..]) => {
                let text = self.string(text)?;
                self.run.output.extend(text.iter().chain(b"\n"));
                1
            }
            ("printf", [format, ..]) => {
                let text = self.printf(call, format)?;
                self.run.output.extend(&text);
                text.len() as u64
            }
            _ => return self.call_routine(call, name, args),
        };
        Ok(Some(vec![self.datum(Llt::S64, result)]))
    }

    pub(super) fn numbers<const N: usize>(&mut self, args: [&Datum; N]) -> Result<[u64; N], End> {
        let mut numbers = [0; N];
        for (number, arg) in numbers.iter_mut().zip(args) {
            *number = self.number(arg, "an argument of the C library")?;
        }
        Ok(numbers)
    }

    fn int(&mut self, arg: &Datum) -> Result<i32, End> {
        self.numbers([&linkage::copy(&self.d, arg, Llt::S32)]).map(|[number]| number as i32)
    }

    fn heap(&mut self, size: u64, contents: Contents) -> Result<u64, End> {
        self.memory.allocate(Region::Heap, size, 16, contents)
    }

    fn release(&mut self, address: u64) -> Result<(), End> {
        if address == 0 || self.memory.is_in(Region::Heap, address) && self.memory.free(address).is_some() {
            return Ok(());
        }
        Err(End::Undefined(format!("{address:#x} is freed, but is no live block of the heap")))
    }

    fn defined_bytes(&mut self, address: u64, size: u64) -> Result<Vec<u8>, End> {
        let bytes = self.read_bytes(address, size)?;
        self.decide(PartialBool {
            value: true,
            unspecified: bytes.iter().any(|byte| byte.to_u8().is_none()),
        });
        Ok(bytes.iter().map(|byte| byte.value).collect())
    }

    pub(super) fn string(&mut self, pointer: &Datum) -> Result<Vec<u8>, End> {
        let ([address], mut text) = (self.numbers([pointer])?, Vec::new());
        loop {
            match self.defined_bytes(address + text.len() as u64, 1)?[0] {
                0 => return Ok(text),
                byte => text.push(byte),
            }
        }
    }
}
