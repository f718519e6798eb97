//! A module's IR as a list of items, from which an excerpt takes those that some functions need.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::numbering::Nodes;
use crate::ir_text::scan;

/// What stands for a body. Its label is new, since LLVM quotes each name that has a `$`.
const STUB: &str = "\n$stub:\n  unreachable\n";

/// What an excerpt has beside its own functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Others {
    /// What they lead to.
    Reached,
    All,
}

/// A function, a variable, a comdat, or any other line of the module.
struct Item<'a> {
    text: &'a str,
    /// The name without its sigil, which a comdat may share with a global. None if every excerpt needs the item.
    key: Option<&'a str>,
    /// Whether it is a function that other functions' excerpts have without its body.
    is_stubbed: bool,
}

impl<'a> Item<'a> {
    fn of(text: &'a str) -> Item<'a> {
        // LLVM numbers the unnamed globals afresh, and its passes add calls of intrinsics.
        let is_optional = |name: &&str| !name.starts_with("llvm.") && name.parse::<usize>().is_err();
        // A `blockaddress` marks the block that it names.
        let marks_block = text.starts_with('@') && text.contains("blockaddress(");
        let key = key(text).filter(|name| is_optional(name) && !marks_block);
        Item { text, key, is_stubbed: scan::is_compiled(text) && !returns_a_global(text) }
    }
}

/// The name of the global or comdat that `text` introduces, without its sigil.
fn key(text: &str) -> Option<&str> {
    let line = text.lines().next()?;
    let name = match line.split_once(' ')?.0 {
        "define" | "declare" => scan::callee(line),
        first if first.starts_with(['@', '$']) => scan::names(line, b"@$").next(),
        _ => None,
    };
    Some(&name?.0[1..])
}

/// Whether `function` returns, and always gives a global's address. LLVM has its callers read the call's result in place
/// of that global, so they need the real body: it may itself be such a caller, and then stop returning the global.
fn returns_a_global(function: &str) -> bool {
    let is_global = |value: &str| {
        let mut ends = scan::names(value, b"@").map(|(_, end)| &value[end..]);
        ends.next().is_some_and(|rest| rest.is_empty() || rest.starts_with(", !"))
    };
    let mut values = function.lines().filter_map(|line| line.strip_prefix("  ret ")).peekable();
    values.peek().is_some() && values.all(is_global)
}

/// A module as LLVM prints it.
pub(super) struct Outline<'a> {
    items: Vec<Item<'a>>,
    by_key: HashMap<&'a str, Vec<usize>>,
    /// The items that `llc` compiles.
    functions: Vec<usize>,
    nodes: Nodes<'a>,
    /// The functions that a `blockaddress` names.
    addressed: HashSet<&'a str>,
}

/// A module that has the bodies of only some functions. The others stay definitions, and so keep their linkage.
pub(super) struct Excerpt<'a> {
    /// Its text, in pieces.
    pub(super) ir: Vec<&'a str>,
    /// How many functions that `llc` compiles come before its own.
    pub(super) earlier: usize,
    /// By item.
    has: Vec<bool>,
}

impl<'a> Outline<'a> {
    pub(super) fn of(ir: &'a str) -> Outline<'a> {
        let (code, nodes) = Nodes::split(ir, "");
        let (mut items, mut by_key, mut functions) = (Vec::new(), HashMap::<_, Vec<_>>::new(), Vec::new());
        for text in scan::items(code) {
            let item = Item::of(text);
            if let Some(key) = item.key {
                by_key.entry(key).or_default().push(items.len());
            }
            functions.extend(scan::is_compiled(text).then_some(items.len()));
            items.push(item);
        }
        Outline { items, by_key, functions, nodes, addressed: scan::addressed_functions(code) }
    }

    /// The text of each function that `llc` compiles.
    pub(super) fn functions(&self) -> impl ExactSizeIterator<Item = &'a str> {
        self.functions.iter().map(|&item| self.items[item].text)
    }

    /// The module with the bodies of the `own` run of [`Self::functions`], which is not empty.
    pub(super) fn excerpt(&self, own: Range<usize>, others: Others) -> Excerpt<'a> {
        let (earlier, own) = (&self.functions[..own.start], &self.functions[own]);
        let pieces = |item: usize| match self.items[item] {
            Item { text, is_stubbed: true, .. } if own.binary_search(&item).is_err() => self.stub(text),
            Item { text, .. } => vec![text],
        };
        let mut has: Vec<_> =
            self.items.iter().map(|item| others == Others::All || item.key.is_none()).collect();
        own.iter().for_each(|&item| has[item] = true);
        let chosen =
            |has: &[bool]| -> Vec<_> { (0..has.len()).filter(|&i| has[i]).flat_map(pieces).collect() };
        let (mut pending, mut has_node) = (chosen(&has), vec![false; self.nodes.len()]);
        while let Some(text) = pending.pop() {
            for line in text.lines().filter(|line| line.contains(['@', '$', '!'])) {
                let named = scan::names(line, b"@$").filter_map(|(name, _)| self.by_key.get(&name[1..]));
                for &item in named.flatten() {
                    if !std::mem::replace(&mut has[item], true) {
                        pending.extend(pieces(item));
                    }
                }
                for number in scan::numbers(line, b"!").filter_map(|(_, number)| number) {
                    if let Some(has @ false) = has_node.get_mut(number) {
                        *has = true;
                        pending.extend(self.nodes.pieces(number));
                    }
                }
            }
        }
        let mut ir = chosen(&has);
        ir.extend(
            (0..has_node.len()).filter(|&node| has_node[node]).flat_map(|node| self.nodes.pieces(node)),
        );
        Excerpt { ir, earlier: earlier.iter().filter(|&&item| has[item]).count(), has }
    }

    /// The pieces of `function` without its body.
    fn stub(&self, function: &'a str) -> Vec<&'a str> {
        let (head, body) = function.split_once('\n').unwrap_or((function, ""));
        // Without it, nothing leads to the function's debug information.
        let mut pieces = scan::without_number(head, " !dbg !").to_vec();
        pieces.push(STUB);
        if scan::callee(head).is_some_and(|(name, _)| self.addressed.contains(name)) {
            let labels = body.lines().filter(|&line| line.starts_with(|first| first != ' ') && line != "}");
            pieces.extend(labels.flat_map(|label| [label, "\n  unreachable\n"]));
        }
        pieces.push("}\n");
        pieces
    }

    /// Whether `llc` has added a global to `excerpt` that the module has already, perhaps with other attributes.
    /// `embedded` is the IR in the MIR that it wrote.
    pub(super) fn is_missed(&self, excerpt: &Excerpt<'_>, embedded: &str) -> bool {
        let keys = embedded.lines().filter_map(|line| key(line.strip_prefix(scan::EMBEDDED)?));
        keys.filter_map(|key| self.by_key.get(key)).flatten().any(|&item| !excerpt.has[item])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(ir: &str, own: usize, others: Others) -> (String, usize) {
        let excerpt = Outline::of(ir).excerpt(own..own + 1, others);
        (excerpt.ir.concat(), excerpt.earlier)
    }

    #[test]
    fn other_functions_keep_their_heads_and_their_addressed_labels() {
        const IR: &str = "@label = constant ptr blockaddress(@first, %7)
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
        assert_eq!(
            excerpt(IR, 0, Others::All),
            (IR.replace("entry:\n  ret void", "$stub:\n  unreachable"), 0)
        );
        let expected = IR
            .replace(" !dbg !3", "")
            .replace("  indirectbr ptr %0, [label %7]\n\n", "$stub:\n  unreachable\n")
            .replace("%1\n  ret void", "%1\n  unreachable");
        assert_eq!(excerpt(IR, 1, Others::All), (expected, 1));
    }

    #[test]
    fn an_excerpt_has_only_what_its_functions_lead_to() {
        // What stands between `<` and `>` is left out.
        const IR: &str = r#"%T = type {}
$own = comdat any
$"a b" = comdat any
<$far = comdat any
>@0 = constant i8 0
@table = constant ptr @near, comdat($"a b")
@noted = global i8 0
@label = constant ptr blockaddress(@jumps, %1)
<@text = constant i8 0
@unread = global ptr @far
>declare void @llvm.trap()
<declare void @callee()

; Function Attrs: cold
define void @far() comdat {
  ret void
}
>define void @near() {
$stub:
  unreachable
}
define void @own() comdat {
  load ptr, ptr @table, !note !0 ; @unread
  call void asm "@text !2", ""()
}
define void @jumps() {
$stub:
  unreachable
}
!0 = !{!1}
!1 = !{ptr @noted}
<!2 = !{}
>"#;
        let whole = IR.replace(['<', '>'], "").replace("$stub:\n  unreachable", "  call void @callee()");
        assert_eq!(excerpt(&whole, 2, Others::Reached), (IR.split(['<', '>']).step_by(2).collect(), 1));
    }

    #[test]
    fn only_a_function_that_always_returns_a_global_keeps_its_body() {
        let keeps = |values: &[&str]| {
            returns_a_global(&values.iter().map(|value| format!("  ret {value}\n")).collect::<String>())
        };
        assert!(keeps(&["ptr @a", "ptr @a, !dbg !1"]) && keeps(&["ptr addrspace(1) @\"a, b\""]));
        for values in [&[][..], &["void"], &["ptr @a", "ptr %a"], &["ptr getelementptr (i8, ptr @a, i64 1)"]]
        {
            assert!(!keeps(values), "{values:?}");
        }
    }

    #[test]
    fn a_global_that_llc_declares_again_was_missed() {
        let outline = Outline::of("declare hidden void @fail()\ndefine void @f() {\n}\n");
        let is_missed = |others, embedded| outline.is_missed(&outline.excerpt(0..1, others), embedded);
        assert!(is_missed(Others::Reached, "  declare void @fail()"));
        assert!(!is_missed(Others::Reached, "  define void @f() {\n  }\n  declare void @new()"));
        assert!(!is_missed(Others::All, "  declare hidden void @fail()"));
    }
}
