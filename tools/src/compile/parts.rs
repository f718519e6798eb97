//! Translating a large module in parts, to the same MIR as in one piece.
//!
//! `llc` walks the whole module for each function whose MIR it writes, which takes quadratic time. So each part is an
//! excerpt of the module: a few functions and what they lead to. One more run takes the whole module as far as the
//! translator. It gives the IR that the MIR embeds, and a part's function is accepted only if it was translated from that
//! same IR.

use std::num::NonZeroUsize;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::numbering::{Nodes, Numbering};
use super::outline::{Others, Outline};
use crate::ir_text::scan::{self, Definition};

/// With fewer functions, or fewer steps in all their walks, the extra runs take longer than the parts save.
const MIN_FUNCTIONS: usize = 400;
const MIN_STEPS: usize = 80_000_000;
/// The steps that take as long as one more part does.
const STEPS_PER_PART: usize = 2_000_000;
/// How many times the size of the module its parts may have in all.
const MAX_GROWTH: usize = 4;
/// What ends a document of a MIR file.
const END: &str = "\n...\n";

/// The number of parts that is quickest for `ir`.
fn quickest(ir: &str, outline: &Outline<'_>) -> usize {
    // A walk takes a step for each instruction and each mention of metadata. The parts divide that time by their number,
    // and add a time in proportion to it, so the best is a square root.
    let functions = outline.functions().len();
    let steps = memchr::memchr2_iter(b'\n', b'!', ir.as_bytes()).count().saturating_mul(functions);
    if functions < MIN_FUNCTIONS || steps < MIN_STEPS {
        return 1;
    }
    let count = (steps / STEPS_PER_PART).isqrt().min(functions);
    // What most functions lead to, such as a large table, isn't worth reading many times.
    let sample = outline
        .excerpt((functions - functions / count) / 2..(functions + functions / count) / 2, Others::Reached);
    count.min(MAX_GROWTH * ir.len() / sample.ir.iter().map(|piece| piece.len()).sum::<usize>()).max(1)
}

/// A module's functions, divided into runs of about equal size.
pub(super) struct Parts<'a> {
    outline: Outline<'a>,
    runs: Vec<Range<usize>>,
}

/// The MIR of one part.
pub(super) struct Part {
    mir: String,
    /// How many functions come before its own.
    earlier: usize,
}

impl<'a> Parts<'a> {
    /// `ir` in up to `count` parts, or by default in as many as are quickest. None if that is one.
    pub(super) fn of(ir: &'a str, count: Option<NonZeroUsize>) -> Option<Parts<'a>> {
        let outline = Outline::of(ir);
        let count = count.map_or_else(|| quickest(ir, &outline), NonZeroUsize::get);
        let share = outline.functions().map(str::len).sum::<usize>().div_ceil(count);
        let (mut runs, mut filled) = (Vec::<Range<usize>>::new(), 0);
        for (index, function) in outline.functions().enumerate() {
            match runs.last_mut() {
                Some(run) if filled < share => run.end += 1,
                _ => {
                    runs.push(index..index + 1);
                    filled = 0;
                }
            }
            filled += function.len();
        }
        (runs.len() > 1).then_some(Parts { outline, runs })
    }

    /// How many there are.
    pub(super) fn len(&self) -> usize {
        self.runs.len()
    }

    /// Translates one part. `llc` takes IR in pieces, and gives its MIR and its remarks.
    ///
    /// # Errors
    /// Those of `llc`.
    pub(super) fn translate(
        &self,
        part: usize,
        llc: impl Fn(&[&str]) -> Result<(String, String)>,
    ) -> Result<(Part, String)> {
        let mut excerpt = self.outline.excerpt(self.runs[part].clone(), Others::Reached);
        let (mut mir, mut remarks) = llc(&excerpt.ir)?;
        if self.outline.is_missed(&excerpt, mir.split(END).next().unwrap_or_default()) {
            excerpt = self.outline.excerpt(self.runs[part].clone(), Others::All);
            (mir, remarks) = llc(&excerpt.ir)?;
        }
        Ok((Part { mir, earlier: excerpt.earlier }, remarks))
    }

    /// The module's MIR, from that of each part and that of the `whole` before the translator.
    ///
    /// # Errors
    /// If leaving out some bodies has changed what LLVM's passes do to another.
    pub(super) fn join(&self, whole: &str, parts: &[Part]) -> Result<String> {
        let whole = Translation::read(whole)?;
        ensure!(whole.functions.len() == self.outline.functions().len(), MISCOUNT);
        let renumber = |(run, Part { mir, earlier }): (&Range<usize>, &Part)| {
            let part = Translation::read(mir)?;
            let functions = part.functions.get(*earlier..earlier + run.len()).context(MISCOUNT)?;
            let mut numbering = Numbering::new(&part.nodes, &whole.nodes);
            let mut out = String::new();
            for (own, common) in functions.iter().zip(&whole.functions[run.clone()]) {
                let name =
                    || scan::callee(common.ir.lines().next().unwrap_or_default()).unwrap_or_default().0;
                let renumbered =
                    numbering.pair(own.ir, common.ir).and_then(|()| numbering.apply(own.mir, &mut out));
                renumbered.with_context(|| format!("`{}` comes out otherwise in a part", name()))?;
            }
            Ok(out)
        };
        let texts: Vec<Result<String>> = self.runs.par_iter().zip(parts).map(renumber).collect();
        texts.into_iter().try_fold(whole.ir.to_owned(), |all, text| Ok(all + &text?))
    }
}

const MISCOUNT: &str = "llc adds or drops a function";

/// What `llc` wrote.
struct Translation<'m> {
    /// The first document.
    ir: &'m str,
    nodes: Nodes<'m>,
    /// In the module's order.
    functions: Vec<Translated<'m>>,
}

struct Translated<'m> {
    ir: &'m str,
    mir: &'m str,
}

impl Translation<'_> {
    fn read(mir: &str) -> Result<Translation<'_>> {
        let mut documents = mir.split_inclusive(END);
        let ir = documents.next().unwrap_or_default();
        let (definitions, documents) = (scan::definitions(ir, scan::EMBEDDED), documents.collect::<Vec<_>>());
        ensure!(definitions.len() == documents.len(), MISCOUNT);
        let function = |(Definition { head, body }, mir)| Translated { ir: &ir[head.start..body.end], mir };
        let functions = definitions.into_iter().zip(documents).map(function).collect();
        Ok(Translation { ir, nodes: Nodes::split(ir, scan::EMBEDDED).1, functions })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_module_of_many_functions_is_divided_by_default() {
        let count = |functions: usize, lines: usize, data: usize| {
            let body = "  load i8, ptr @data\n".repeat(lines);
            let functions = (0..functions).map(|name| format!("define void @f{name}() {{\n{body}}}\n"));
            let ir = format!("@data = global{}\n{}", " ".repeat(data), functions.collect::<String>());
            Parts::of(&ir, None).map(|parts| parts.len())
        };
        assert_eq!(
            [count(1000, 150, 0), count(10_000, 150, 0), count(1000, 150, 20 << 20)],
            [8, 87, 4].map(Some)
        );
        assert_eq!([count(0, 0, 0), count(1000, 50, 0), count(10, 15_000, 0)], [None; 3]);
    }

    #[test]
    fn a_function_that_was_translated_from_other_ir_is_refused() {
        let mir = |second: &str, names: [&str; 2]| {
            let [a, b] = names.map(|name| format!("---\nname: {name}\n...\n"));
            format!(
                "--- |\n  define @first() {{\n  }}\n  define @second() {{\n    {second}\n  }}\n...\n{a}{b}"
            )
        };
        let parts =
            Parts::of("define @first() {\n  ret\n}\ndefine @second() {\n}\n", NonZeroUsize::new(2)).unwrap();
        let join = |second| {
            let translated = [(mir("", ["a", ""]), 0), (mir(second, ["", "b"]), 1)];
            parts.join(&mir("ret", ["", ""]), &translated.map(|(mir, earlier)| Part { mir, earlier }))
        };
        assert_eq!(join("ret").unwrap(), mir("ret", ["a", "b"]));
        assert_eq!(join("br").unwrap_err().to_string(), "`@second` comes out otherwise in a part");
    }
}
