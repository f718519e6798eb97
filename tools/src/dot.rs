//! Pictures in Graphviz's DOT language.

use std::fmt::{self, Write};

use gisel::lint::{Feeder, Feeds};
use gisel::mir::{Function, Traits};
use gisel::text;

const STYLE: &str =
    "  node [shape=box, fontname=monospace, fontsize=10];\n  edge [fontname=monospace, fontsize=9];";
/// Graphviz refuses very long strings, and nobody reads a longer line in a picture.
const MAX_LINE: usize = 160;

/// A line that stays text inside a quoted label.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().take(MAX_LINE).try_for_each(|c| match c {
            '"' | '\\' => write!(f, "\\{c}"),
            '&' => f.write_str("&amp;"),
            _ => f.write_char(if c.is_control() { ' ' } else { c }),
        })?;
        f.write_str(if self.0.chars().nth(MAX_LINE).is_some() { "…" } else { "" })
    }
}

fn start(title: &str, out: &mut String) -> fmt::Result {
    writeln!(out, "digraph {{\n  label=\"{}\"; labelloc=t;\n{STYLE}", Text(title))
}

/// The blocks of `f` with their instructions, and the edges between them.
pub(crate) fn control_flow(f: &Function, out: &mut String) -> fmt::Result {
    start(&f.header.name, out)?;
    for block in f.blocks() {
        write!(out, "  {block} [label=\"{}:\\l\"", Text(&text::print_block(f, block)))?;
        for inst in f.block_insts(block).filter(|&inst| !f.opcode(inst).has(Traits::DEBUG)) {
            write!(out, "\n    + \"  {}\\l\"", Text(&text::print_inst(f, inst)))?;
        }
        writeln!(out, "];")?;
        f.successors(block).try_for_each(|to| writeln!(out, "  {block} -> {to};"))?;
    }
    writeln!(out, "}}")
}

/// The instructions of `f` by block, with an edge from each definition to each use.
pub(crate) fn data_flow(f: &Function, out: &mut String) -> fmt::Result {
    start(&f.header.name, out)?;
    let is_shown = |inst: &_| !f.opcode(*inst).has(Traits::DEBUG);
    for block in f.blocks() {
        writeln!(
            out,
            "  subgraph cluster_{block} {{\n    label=\"{}\";",
            Text(&text::print_block(f, block))
        )?;
        for inst in f.block_insts(block).filter(is_shown) {
            writeln!(out, "    {inst} [label=\"{}\"];", Text(&text::print_inst(f, inst)))?;
        }
        writeln!(out, "  }}")?;
    }
    for inst in f.insts().filter(is_shown) {
        let style = if f.opcode(inst).is_phi() { " [style=dashed]" } else { "" };
        f.arg_regs(inst)
            .filter_map(|reg| f.def(reg))
            .try_for_each(|def| writeln!(out, "  {def} -> {inst}{style};"))?;
    }
    writeln!(out, "}}")
}

/// Which rule feeds which. The rules that lie on a cycle are shaded.
pub(crate) fn rule_graph(feeds: &Feeds, out: &mut String) -> fmt::Result {
    start("opcode → the rules that start from it → the opcodes that they build", out)?;
    writeln!(out, "  rankdir=LR;")?;
    for (index, node) in feeds.nodes().enumerate() {
        let (label, style) = match node {
            Feeder::Opcode(opcode) => (opcode.name(), ", shape=ellipse"),
            Feeder::Rule(name) if feeds.is_on_cycle(name) => (name, ", style=filled, fillcolor=wheat"),
            Feeder::Rule(name) => (name, ""),
        };
        writeln!(out, "  n{index} [label=\"{}\"{style}];", Text(label))?;
    }
    feeds.edges().try_for_each(|(from, to)| writeln!(out, "  n{from} -> n{to};"))?;
    writeln!(out, "}}")
}
