//! Constant pointers in memory operands, moved into the embedded IR under a name.
//!
//! `llc` copies its table of the module's numbered metadata for each constant that it reads between backquotes. With
//! debug information, reading MIR would so take time quadratic in its size.

use indexmap::IndexSet;

use crate::ir_text::scan::{self, Definition};

/// How each name starts. No other does, since LLVM quotes each name that has a `$`.
const STEM: &str = "$p";

/// Names the constants in the memory operands of `function`, and returns the instructions that define them.
fn name_in(function: &mut String) -> String {
    let (mut out, mut known) = (String::with_capacity(function.len()), IndexSet::new());
    for line in function.split_inclusive('\n') {
        let mut copied = 0;
        if line.starts_with("    ") && line.contains('`') {
            let mut quotes = scan::code(line).filter(|&(_, byte)| byte == b'`').map(|(at, _)| at);
            while let Some((open, close)) = quotes.next().zip(quotes.next()) {
                let number = known.insert_full(&line[open + 1..close]).0;
                out += &format!("{}%ir.{STEM}{number}", &line[copied..open]);
                copied = close + 1;
            }
        }
        out += &line[copied..];
    }
    // Without an index it is the same pointer, in any address space, and alias analysis sees through it.
    let define = |(number, pointer)| format!("\n    %{STEM}{number} = getelementptr inbounds i8, {pointer}");
    let definitions = known.into_iter().enumerate().map(define).collect();
    *function = out;
    definitions
}

/// Names the constants of `functions`, and returns `ir` with their definitions. `llc` wrote both, in one order.
pub(crate) fn name(ir: &str, functions: &mut [String]) -> String {
    let (mut out, mut copied) = (String::with_capacity(ir.len()), 0);
    let definitions = scan::definitions(ir, scan::EMBEDDED);
    if definitions.len() == functions.len() {
        for (Definition { body, .. }, function) in definitions.into_iter().zip(functions) {
            if function.contains('`') {
                let label = ir[body.clone()].lines().nth(1).filter(|first| !first.starts_with("    "));
                let entry = body.start + label.map_or(0, |label| label.len() + 1);
                out.extend([&ir[copied..entry], &name_in(function)]);
                copied = entry;
            }
        }
    }
    out + &ir[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_defines_its_constants_once_in_its_entry_block() {
        let ir = |definitions: &str| {
            format!(
                "\n  define @a() {{\n  entry:{definitions}\n    ret\n  }}\n  define @b() {{{definitions}\n    ret\n  }}\n"
            )
        };
        let function = |null: &str, other: &str| {
            format!(
                "name: '`a`'\n    INC @\"`a`\" :: (store into {null} + 4), (load from {other})\n    (load from {null})\n"
            )
        };
        let mut functions = vec![function("`ptr null`", "`ptr addrspace(1) undef`"); 2];
        let expected = "
    %$p0 = getelementptr inbounds i8, ptr null
    %$p1 = getelementptr inbounds i8, ptr addrspace(1) undef";
        assert_eq!(name(&ir(""), &mut functions), ir(expected));
        assert_eq!(functions, vec![function("%ir.$p0", "%ir.$p1"); 2]);
    }
}
