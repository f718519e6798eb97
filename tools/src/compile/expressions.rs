//! Debug expressions, moved out of the functions and into the module's numbered metadata.
//!
//! `llc` copies its table of all that metadata for each `!DIExpression` that it reads in a function. With debug
//! information, reading MIR would so take time quadratic in its size.

use std::fmt::Write;
use std::ops::Range;

use indexmap::IndexSet;

const OPENING: &str = "!DIExpression(";

/// The expression in `line` of a function, if it describes a variable.
fn expression(line: &str) -> Option<Range<usize>> {
    if !line.starts_with("    DBG_") && !line.contains(" debug-info-expression: '!") {
        return None;
    }
    let start = line.rfind(OPENING)?;
    Some(start..start + line[start..].find(')')? + 1)
}

/// The first number that no metadata of `ir` has.
fn first_free(ir: &str) -> u64 {
    let number =
        |line: &str| line.trim_start().strip_prefix('!')?.split_once('=')?.0.trim().parse::<u32>().ok();
    ir.lines().filter_map(number).max().map_or(0, |last| u64::from(last) + 1)
}

/// Numbers the expressions of `functions`, and returns the lines that define them, to go at the end of `ir`.
pub(crate) fn number(ir: &str, functions: &mut [String]) -> String {
    let mut described = functions.iter_mut().filter(|function| function.contains(OPENING)).peekable();
    let Some(line) = described.peek().and_then(|_| ir.lines().find(|line| !line.trim().is_empty())) else {
        return String::new();
    };
    let (indent, first) = (&line[..line.len() - line.trim_start().len()], first_free(ir));
    let mut known = IndexSet::new();
    for function in described {
        let mut out = String::with_capacity(function.len());
        for line in function.split_inclusive('\n') {
            match expression(line) {
                Some(range) => {
                    let number = first + known.insert_full(line[range.clone()].to_owned()).0 as u64;
                    let _ = write!(out, "{}!{number}{}", &line[..range.start], &line[range.end..]);
                }
                None => out.push_str(line),
            }
        }
        *function = out;
    }
    (first..).zip(known).map(|(number, text)| format!("\n{indent}!{number} = {text}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_expressions_share_a_number_after_the_modules_own() {
        let function = |plain: &str, indirect: &str| {
            format!(
                "  - {{ id: 0, debug-info-expression: '{plain}', debug-info-location: '!2' }}
    DBG_VALUE %0, $noreg, !2, {indirect}, debug-location !DILocation(line: 1, scope: !10)
    DBG_VALUE 0, $noreg, !2, {plain}
    CALL64pcrel32 @\"!DIExpression()\"\n"
            )
        };
        let mut functions = vec![function("!DIExpression()", "!DIExpression(DW_OP_deref)"); 2];
        let definitions = number("  !10 = !{}\n  !2 = !{}\n  !named = !{!2}\n", &mut functions);
        assert_eq!(definitions, "\n  !11 = !DIExpression()\n  !12 = !DIExpression(DW_OP_deref)");
        assert_eq!(functions, vec![function("!11", "!12"); 2]);
    }
}
