//! The numbers of metadata nodes, carried from one module's text to another's.
//!
//! LLVM numbers the nodes as it meets them, so a function has other numbers in a part than in the whole module.

use std::fmt::Write;

use memchr::memmem;

use crate::ir_text::scan::{numbers, without_number};

/// How a compile unit names each of its lists, in the order in which LLVM prints them.
const UNIT_LISTS: [&str; 5] =
    [", enums: !", ", retainedTypes: !", ", globals: !", ", imports: !", ", macros: !"];

fn is_unit(content: &str) -> bool {
    content.starts_with(" distinct !DICompileUnit(")
}

/// The line of each numbered node of a module, by its number.
pub(super) struct Nodes<'a>(Vec<&'a str>);

impl<'a> Nodes<'a> {
    /// What comes before the nodes in `ir`, whose lines start with `indent`, and the nodes. LLVM prints them last, and in
    /// order.
    pub(super) fn split(ir: &'a str, indent: &str) -> (&'a str, Nodes<'a>) {
        let first = memmem::rfind(ir.as_bytes(), format!("\n{indent}!0 = ").as_bytes());
        let (before, nodes) = ir.split_at(first.map_or(ir.len(), |at| at + 1));
        (before, Nodes(nodes.split_inclusive('\n').collect()))
    }

    /// What follows the `=`.
    fn content(&self, number: usize) -> Option<&'a str> {
        Some(self.0.get(number)?.split_once('=')?.1)
    }

    /// How many there are.
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The pieces of a node's line. A compile unit is without its lists, which lead to most of the module's debug
    /// information, and which only the assembly printer reads.
    pub(super) fn pieces(&self, number: usize) -> Vec<&'a str> {
        let (mut pieces, mut rest) = (Vec::new(), self.0[number]);
        if self.content(number).is_some_and(is_unit) {
            for list in UNIT_LISTS {
                if let [before, after] = without_number(rest, list)
                    && !after.is_empty()
                {
                    pieces.push(before);
                    rest = after;
                }
            }
        }
        pieces.push(rest);
        pieces
    }
}

/// Whether two texts are equal but for the group of a source location. A pass that copies code takes the next group that
/// the module doesn't have.
fn is_alike(a: &str, b: &str) -> bool {
    const GROUP: &str = " atomGroup: ";
    a == b || without_number(a, GROUP) == without_number(b, GROUP)
}

/// The number that each node of one module has in another.
pub(super) struct Numbering<'a> {
    from: &'a Nodes<'a>,
    to: &'a Nodes<'a>,
    known: Vec<Option<usize>>,
}

impl<'a> Numbering<'a> {
    pub(super) fn new(from: &'a Nodes<'a>, to: &'a Nodes<'a>) -> Numbering<'a> {
        Numbering { from, to, known: vec![None; from.0.len()] }
    }

    /// Learns the numbers of all that a function's IR leads to, from its text in each module. None if the texts, or
    /// those nodes, differ in more than the numbers of nodes and of groups. It doesn't look into compile units.
    pub(super) fn pair(&mut self, from: &'a str, to: &'a str) -> Option<()> {
        let mut pending = vec![(from, to)];
        while let Some((from, to)) = pending.pop() {
            if is_unit(from) && is_unit(to) {
                continue;
            }
            let mut theirs = to.lines().flat_map(|line| numbers(line, b"!#"));
            for (text, number) in from.lines().flat_map(|line| numbers(line, b"!#")) {
                let (_, other) = theirs.next().filter(|other| is_alike(other.0, text))?;
                let Some(number) = number.filter(|_| text.ends_with('!')) else { continue };
                match self.known.get_mut(number)?.replace(other?) {
                    None => pending.push((self.from.content(number)?, self.to.content(other?)?)),
                    known if known != other => return None,
                    Some(_) => {}
                }
            }
            theirs.next().is_none().then_some(())?;
        }
        Some(())
    }

    /// Adds a function's `mir` to `out` with the other module's numbers. None if one is unknown.
    pub(super) fn apply(&self, mir: &str, out: &mut String) -> Option<()> {
        for line in mir.split_inclusive('\n') {
            // Only here is a name without double quotes, whatever it has in it.
            if !line.contains('!') || line.starts_with("name:") {
                out.push_str(line);
                continue;
            }
            for (text, number) in numbers(line, b"!") {
                out.push_str(text);
                if let Some(number) = number {
                    write!(out, "{}", (*self.known.get(number)?)?).ok()?;
                }
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PART: &str = "!list = !{!0}\n!0 = distinct !{!0, !1}\n!1 = !{!\"!0\"}\n!2 = !{}";
    const WHOLE: &str = "\n!0 = !{}\n!1 = !{!\"!0\"}\n!2 = !{}\n!3 = distinct !{!3, !1}";

    fn renumbered(from: &str, to: &str, mir: &str) -> Option<String> {
        let ([part, whole], mut out) = ([PART, WHOLE].map(|ir| Nodes::split(ir, "").1), String::new());
        let mut numbering = Numbering::new(&part, &whole);
        numbering.pair(from, to)?;
        numbering.apply(mir, &mut out).map(|()| out)
    }

    #[test]
    fn nodes_get_their_new_numbers_and_names_keep_theirs() {
        let mir =
            |n| format!("name: f!0\n  CALL @\"f!0\", !DILocation(scope: !1), !tbaa !{n}\n  x: '!{n}!{n}'\n");
        assert_eq!(renumbered("call #1, !tbaa !0", "call #12, !tbaa !3", &mir(0)), Some(mir(3)));
    }

    #[test]
    fn a_compile_unit_loses_its_lists_and_is_still_the_same_unit() {
        let unit =
            |lists| format!("\n!0 = distinct !DICompileUnit(flags: \", enums: !1\"{lists}, sdk: \"\")\n");
        let (lean, full) = (unit(""), unit(", enums: !1, globals: !23"));
        let [part, whole] = [&lean, &full].map(|ir| Nodes::split(ir, "").1);
        assert_eq!(whole.pieces(0).concat(), lean[1..]);
        assert!(Numbering::new(&part, &whole).pair("unit: !0", "unit: !0").is_some());
    }

    #[test]
    fn a_location_may_be_in_another_group_but_not_at_another_rank() {
        let pair = |other| renumbered("(line: 1, atomGroup: 7, atomRank: 1)", other, "");
        assert!(pair("(line: 1, atomGroup: 12, atomRank: 1)").is_some());
        assert!(pair("(line: 1, atomGroup: 7, atomRank: 2)").is_none());
    }

    #[test]
    fn any_other_difference_is_refused() {
        let cases = [
            ("a !0", "b !3", ""),
            ("a !0", "a !3\nb", ""),
            ("a !0\nb", "a !3", ""),
            ("a !0", "a !1", ""),
            ("a !2, !2", "a !0, !2", ""),
            ("a !0", "a !9", ""),
            ("a !0", "a !3", "!2"),
        ];
        for (from, to, mir) in cases {
            assert_eq!(renumbered(from, to, mir), None, "{from} as {to}");
        }
    }
}
