//! Translating a large module in parts, to the same MIR as in one piece.
//!
//! `llc` walks the whole module for each function whose MIR it writes, which takes quadratic time. So each part is the
//! module with most functions' bodies left out. One more run takes the whole module as far as the translator. It gives
//! the IR that the MIR embeds, and a part's function is accepted only if it was translated from that same IR.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::numbering::{Nodes, Numbering};
use crate::ir_text::scan::{self, Definition};

/// With fewer functions, or fewer steps in all their walks, the extra runs take longer than the parts save.
const MIN_FUNCTIONS: usize = 400;
const MIN_STEPS: usize = 80_000_000;
/// The steps of a walk, for each function, that take as long as one more part does.
const STEPS_PER_PART: usize = 3000;
/// What stands for a body. Its label is new, since LLVM quotes each name that has a `$`.
const STUB: &str = "\n$stub:\n  unreachable\n";
/// What ends a document of a MIR file.
const END: &str = "\n...\n";

/// The number of parts that is quickest for `ir`, which has `repeated` bytes that every part needs.
fn quickest(ir: &str, functions: usize, repeated: usize) -> usize {
    // A walk takes a step for each instruction and each mention of metadata. The parts divide that time by their number,
    // and add a time in proportion to it, so the best is a square root.
    let steps = memchr::memchr2_iter(b'\n', b'!', ir.as_bytes()).count();
    if functions < MIN_FUNCTIONS || steps.saturating_mul(functions) < MIN_STEPS {
        return 1;
    }
    // A module that is mostly data isn't worth reading many times.
    (steps / STEPS_PER_PART).isqrt().clamp(1, 2 * ir.len() / repeated - 1)
}

/// A module's functions, divided into runs of about equal size.
pub(super) struct Parts<'a> {
    /// The module's text before its numbered metadata.
    code: &'a str,
    nodes: Nodes<'a>,
    functions: Vec<Definition>,
    runs: Vec<Range<usize>>,
    /// The functions that a `blockaddress` names.
    addressed: HashSet<&'a str>,
}

impl<'a> Parts<'a> {
    /// `ir` in up to `count` parts, or by default in as many as are quickest. None if that is one.
    pub(super) fn of(ir: &'a str, count: Option<NonZeroUsize>) -> Option<Parts<'a>> {
        let (code, nodes) = Nodes::split(ir, "");
        let functions = scan::definitions(code, "");
        let bytes: usize = functions.iter().map(|function| function.body.len()).sum();
        let count =
            count.map_or_else(|| quickest(ir, functions.len(), code.len() - bytes), NonZeroUsize::get);
        let share = bytes.div_ceil(count);
        let (mut runs, mut filled) = (Vec::<Range<usize>>::new(), 0);
        for (index, function) in functions.iter().enumerate() {
            match runs.last_mut() {
                Some(run) if filled < share => run.end += 1,
                _ => {
                    runs.push(index..index + 1);
                    filled = 0;
                }
            }
            filled += function.body.len();
        }
        (runs.len() > 1).then(|| Parts {
            code,
            nodes,
            functions,
            runs,
            addressed: scan::addressed_functions(code),
        })
    }

    /// How many there are.
    pub(super) fn len(&self) -> usize {
        self.runs.len()
    }

    /// The pieces of the IR of one part. The other functions stay definitions, and so keep their linkage and aliases.
    pub(super) fn ir(&self, part: usize) -> Vec<&'a str> {
        let (ir, mut pieces, mut copied) = (self.code, Vec::new(), 0);
        let Range { start, end } = self.runs[part];
        for Definition { head, body } in self.functions[..start].iter().chain(&self.functions[end..]) {
            let line = &ir[head.clone()];
            // Without it, nothing leads to the function's debug information.
            let [before, after] = scan::without_number(line, " !dbg !");
            pieces.extend([&ir[copied..head.start], before, after, STUB]);
            if scan::callee(line).is_some_and(|(name, _)| self.addressed.contains(name)) {
                let labels = ir[body.clone()].lines().filter(|line| line.starts_with(|first| first != ' '));
                pieces.extend(labels.flat_map(|label| [label, "\n  unreachable\n"]));
            }
            copied = body.end;
        }
        pieces.push(&ir[copied..]);
        pieces.extend(self.nodes.reached_from(&pieces));
        pieces
    }

    /// The module's MIR, from that of each part and that of the `whole` before the translator.
    ///
    /// # Errors
    /// If leaving out some bodies has changed what LLVM's passes do to another.
    pub(super) fn join(&self, whole: &str, parts: &[String]) -> Result<String> {
        let whole = self.read(whole)?;
        let renumber = |(run, part): (&Range<usize>, &String)| {
            let part = self.read(part)?;
            let mut numbering = Numbering::new(&part.nodes, &whole.nodes);
            let mut out = String::new();
            for (own, common) in part.functions[run.clone()].iter().zip(&whole.functions[run.clone()]) {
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

    fn read<'m>(&self, mir: &'m str) -> Result<Translation<'m>> {
        let mut documents = mir.split_inclusive(END);
        let ir = documents.next().unwrap_or_default();
        let (definitions, documents) = (scan::definitions(ir, scan::EMBEDDED), documents.collect::<Vec<_>>());
        ensure!(
            [definitions.len(), documents.len()] == [self.functions.len(); 2],
            "llc adds or drops a function"
        );
        let function = |(Definition { head, body }, mir)| Translated { ir: &ir[head.start..body.end], mir };
        let functions = definitions.into_iter().zip(documents).map(function).collect();
        Ok(Translation { ir, nodes: Nodes::split(ir, scan::EMBEDDED).1, functions })
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    const IR: &str = "
@label = constant ptr blockaddress(@first, %7)
define internal void @first(ptr %0) !dbg !3 !prof !4 {
  indirectbr ptr %0, [label %7]

7:   ; preds = %1
  ret void
}
define available_externally void @elsewhere() {
  ret void
}
define void @second() section \" !dbg !1\" {
entry:
  ret void
}
";

    #[test]
    fn a_part_keeps_the_heads_and_the_addressed_labels_of_other_functions() {
        let parts = Parts::of(IR, NonZeroUsize::new(2)).unwrap();
        assert_eq!(parts.ir(0).concat(), IR.replace("entry:\n  ret void", "$stub:\n  unreachable"));
        let expected = IR
            .replace(" !dbg !3", "")
            .replace("  indirectbr ptr %0, [label %7]\n\n", "$stub:\n  unreachable\n")
            .replace("%1\n  ret void", "%1\n  unreachable");
        assert_eq!(parts.ir(1).concat(), expected);
    }

    #[test]
    fn only_a_large_module_of_many_functions_is_divided_by_default() {
        let count = |functions: usize, lines: usize, data: usize| {
            let function = format!("\ndefine void @f() {{\n{}}}\n", "  fence seq_cst\n".repeat(lines));
            Parts::of(&(" ".repeat(data) + &function.repeat(functions)), None).map(|parts| parts.len())
        };
        assert_eq!(count(1000, 150, 0), Some(7));
        assert_eq!(
            [count(0, 0, 0), count(1000, 50, 0), count(10, 15_000, 0), count(1000, 150, 10 << 20)],
            [None; 4]
        );
    }

    #[test]
    fn a_function_that_was_translated_from_other_ir_is_refused() {
        let mir = |second: &str, names: [&str; 2]| {
            let [a, b] = names.map(|name| format!("---\nname: {name}\n...\n"));
            format!(
                "--- |\n  define @first() {{\n  }}\n  define @second() {{\n    {second}\n  }}\n...\n{a}{b}"
            )
        };
        let parts = Parts::of(IR, NonZeroUsize::new(2)).unwrap();
        let join = |second| parts.join(&mir("ret", ["", ""]), &[mir("", ["a", ""]), mir(second, ["", "b"])]);
        assert_eq!(join("ret").unwrap(), mir("ret", ["a", "b"]));
        assert_eq!(join("br").unwrap_err().to_string(), "`@second` comes out otherwise in a part");
    }
}
