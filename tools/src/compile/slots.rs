//! Stack slots that hold several variables of the source program.
//!
//! MIR has room for one. LLVM prints the metadata of all with nothing between, and then can't read that.

use std::ops::Range;

use memchr::memmem;

/// The metadata nodes after the first in the value that `after_key`, the rest of a line, starts with.
fn surplus(after_key: &str) -> Option<Range<usize>> {
    let start =
        after_key.find(": '!").filter(|&at| after_key[..at].bytes().all(|b| b.is_ascii_lowercase()))?;
    let (first, mut depth) = (start + ": '!".len(), 0);
    let nodes = after_key[first..].split('\'').next()?;
    let second = nodes.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        byte == b'!' && depth == 0
    })?;
    Some(first + second..first + nodes.len())
}

/// `mir`, as `llc` prints it, with only the first variable of each slot.
pub(super) fn keep_first_variables(mir: String) -> String {
    const KEY: &str = " debug-info-";
    let functions = memmem::find(mir.as_bytes(), b"\n...\n").unwrap_or(0);
    let (mut out, mut copied) = (String::new(), 0);
    for at in memmem::find_iter(&mir.as_bytes()[functions..], KEY).map(|at| functions + at + KEY.len()) {
        let line = mir[..at].rsplit('\n').next().unwrap_or_default();
        let is_in_table = line.starts_with("      ") || line.starts_with("  - { ");
        let rest = mir[at..].lines().next().unwrap_or_default();
        if let Some(Range { start, end }) = surplus(rest).filter(|_| is_in_table && at >= copied) {
            out.push_str(&mir[copied..at + start]);
            copied = at + end;
        }
    }
    if copied == 0 { mir } else { out + &mir[copied..] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_later_variables_of_a_slot_go() {
        let mir = r#"--- |
      @text = constant [32 x i8] c" debug-info-variable: '!1!2'"
...
---
stack:
  - { id: 0, debug-info-variable: '!7<!8!9>',
      debug-info-expression: '!DIExpression()<!DIExpression(DW_OP_deref)!DIExpression()>',
      debug-info-location: '!DILocation(line: 1, scope: !3)<!4!5>' }
  - { id: 1, debug-info-variable: '', debug-info-expression: '!DIExpression()', debug-info-location: '!6' }
body: |
    CALL64pcrel32 @" debug-info-variable: '!1!2'"
"#;
        let kept: String = mir.split(['<', '>']).step_by(2).collect();
        assert_eq!(keep_first_variables(mir.replace(['<', '>'], "")), kept);
    }
}
