//! The changes that LLVM IR needs on its way through MIR, made on its text as LLVM prints it.

pub(crate) mod scan;

use std::collections::{HashMap, HashSet};
use std::iter::from_fn;

use scan::{callee, code, globals, keyword};

/// The most characters that a new name keeps of the old. LLVM refuses a very long one.
const MAX_STEM: usize = 64;

/// Gives the C convention to `fastcc` functions, whose calls LLVM's translator refuses. That is done only
/// where all parties can be changed together: the function is local, it is only ever called by name, and
/// no `musttail` ties its convention to another's.
pub(crate) fn drop_fastcc(ir: &str) -> String {
    let (mut changed, mut pinned, mut current) = (HashSet::new(), HashSet::new(), "");
    // Nothing is called through metadata, and `-g` must not change the code.
    let lines = ir.lines().filter(|line| !line.trim_ascii_start().starts_with(['!', '#']));
    for line in lines.filter(|line| line.contains('@') || line.contains(" musttail ")) {
        if line.starts_with("define ") {
            current = callee(line).unwrap_or_default().0;
            let is_local = line.starts_with("define internal ") || line.starts_with("define private ");
            changed.extend((is_local && keyword(line, " fastcc ").is_some()).then_some(current));
        }
        let is_tied = keyword(line, " musttail ").is_some();
        pinned.extend(is_tied.then_some(current));
        let escapes = |&(name, end): &(&str, usize)| {
            is_tied || !line[end..].starts_with('(') && !line[..end - name.len()].ends_with("blockaddress(")
        };
        pinned.extend(globals(line).filter(escapes).map(|(name, _)| name));
    }
    let is_changed =
        |line| callee(line).is_some_and(|(name, _)| changed.contains(name) && !pinned.contains(name));
    let mut out = String::with_capacity(ir.len());
    for line in ir.split_inclusive('\n') {
        match keyword(line, " fastcc ").filter(|_| is_changed(line)) {
            Some(at) => out.extend([&line[..at], &line[at + " fastcc".len()..]]),
            None => out.push_str(line),
        }
    }
    out
}

/// Makes each call through `dso_local_equivalent` or `no_cfi` a plain one. Both only choose among the addresses of a
/// function, and the translator crashes on such a call.
pub(crate) fn unwrap_callees(ir: &str) -> String {
    let mut out = String::with_capacity(ir.len());
    for line in ir.split_inclusive('\n') {
        let wrapper = [" dso_local_equivalent @", " no_cfi @"].into_iter().find_map(|wrapper| {
            let at = keyword(line, wrapper)?;
            let (name, end) = callee(line)?;
            let sigil = at + wrapper.len() - 1;
            (sigil == end - name.len()).then_some((at, sigil))
        });
        match wrapper {
            Some((at, sigil)) => out.extend([&line[..=at], &line[sigil..]]),
            None => out.push_str(line),
        }
    }
    out
}

/// Whether an `alloca` has only a number. MIR then can't name it, and so it can't share a stack slot.
pub(crate) fn has_unnamed_alloca(ir: &str) -> bool {
    memchr::memmem::find_iter(ir.as_bytes(), " = alloca ")
        .any(|at| ir[..at].trim_end_matches(|c: char| c.is_ascii_digit()).ends_with('%'))
}

/// Whether a function that is defined has only a number. MIR then can't say whose body is which.
pub(crate) fn has_unnamed_function(ir: &str) -> bool {
    let mut functions = ir.lines().filter(|line| line.starts_with("define ")).filter_map(callee);
    functions.any(|(name, _)| name.trim_start_matches('@').starts_with(|c: char| c.is_ascii_digit()))
}

/// Renames the blocks, values and types whose names are in quotes. MIR spells a block's name and an `alloca`'s
/// without them, and then can't read it back.
pub(crate) fn unquote_locals(ir: &str) -> String {
    let (mut out, mut numbers) = (String::with_capacity(ir.len()), HashMap::new());
    for mut rest in ir.split_inclusive('\n') {
        while let Some((before, after)) = rest.split_once('"').filter(|(before, _)| !before.contains(';'))
            && let Some((quoted, after)) = after.split_once('"')
        {
            let is_label = before.is_empty() && after.starts_with(':');
            if is_label || before.ends_with('%') {
                let count = numbers.len();
                out.extend([before, &plain_name(quoted, *numbers.entry(quoted).or_insert(count))]);
            } else {
                out.push_str(&rest[..rest.len() - after.len()]);
            }
            rest = after;
        }
        out.push_str(rest);
    }
    out
}

/// A name like `quoted` that needs no quotes. It is new, since LLVM quotes each name that has a `$`.
fn plain_name(quoted: &str, number: usize) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '_' };
    format!("_{}${number}", quoted.chars().take(MAX_STEM).map(plain).collect::<String>())
}

/// Makes every function's attributes name `cpu`, since they override `llc -mcpu`.
pub(crate) fn retarget(ir: &str, cpu: &str) -> String {
    let mut out = String::with_capacity(ir.len());
    for line in ir.split_inclusive('\n') {
        let is_definition = line.trim_start().starts_with("define ");
        if !is_definition && !line.trim_start().starts_with("attributes ") {
            out.push_str(line);
            continue;
        }
        let mut line = line.to_owned();
        let stated = format!("\"target-cpu\"=\"{cpu}\"");
        // Replacing both, rather than dropping one, leaves no group empty.
        for key in ["\"target-cpu\"=\"", "\"target-features\"=\""] {
            if let Some(start) = line.find(key)
                && let Some(length) = line[start + key.len()..].find('"')
            {
                line.replace_range(start..=start + key.len() + length, &stated);
            }
        }
        if let Some(at) = attributes_start(&line).filter(|_| is_definition) {
            line.insert_str(at, &format!(" {stated}"));
        }
        out += &line;
    }
    out
}

/// Where attributes may start on a function's line.
fn attributes_start(line: &str) -> Option<usize> {
    let (open, mut depth) = (callee(line)?.1, 0);
    let close = code(line).skip_while(|&(at, _)| at < open).find(|&(_, byte)| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })?;
    let mut at = close.0 + 1;
    let earlier_words = from_fn(|| {
        let rest = line[at..].trim_start();
        let word = rest
            .split_whitespace()
            .next()
            .filter(|word| word.ends_with("unnamed_addr") || word.starts_with("addrspace("))?;
        at = line.len() - rest.len() + word.len();
        Some(at)
    });
    Some(earlier_words.last().unwrap_or(close.0 + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_information_does_not_keep_fastcc() {
        let ir = "define internal fastcc void @f() {
    #dbg_value(ptr @f, !1, !DIExpression(), !2)
  call fastcc void @f()
}
!3 = !DITemplateValueParameter(value: ptr @f)
";
        assert_eq!(drop_fastcc(ir), ir.replace(" fastcc", ""));
    }

    #[test]
    fn fastcc_goes_only_where_every_party_is_in_sight() {
        let ir = r#"@text = constant [20 x i8] c"call fastcc @local()"
@table = global ptr @taken
declare fastcc void @outside()
define internal FASTCC void @local() {
define internal FASTCC void @"odd fastcc ;name"() {
define internal fastcc void @taken() {
define fastcc void @exported() {
  tail call FASTCC void @local()
  invoke FASTCC void @"odd fastcc ;name"() to label %a unwind label %b
  call fastcc void @taken()
  call fastcc void %pointer(ptr @text)
  call fastcc void @outside()
define internal fastcc void @tied() {
  musttail call fastcc void %pointer()
"#;
        assert_eq!(drop_fastcc(&ir.replace("FASTCC", "fastcc")), ir.replace("FASTCC ", ""));
    }

    #[test]
    fn only_a_callee_loses_its_wrapper() {
        let ir = r#"@text = constant [20 x i8] c"call void no_cfi @f()"
  call void <dso_local_equivalent >@f(ptr dso_local_equivalent @f)
  %a = invoke i8 (...) <no_cfi >@"g h"() to label %b unwind label %c
  call void @f(ptr no_cfi @f)
  call void %p(ptr no_cfi @f)
"#;
        assert_eq!(
            unwrap_callees(&ir.replace(['<', '>'], "")),
            ir.split(['<', '>']).step_by(2).collect::<String>()
        );
    }

    #[test]
    fn each_quoted_local_gets_a_plain_name_of_its_own() {
        let ir = r#"@"a b" = constant [4 x i8] c"a;%", section "%" ; %"a b"
"a b":
  call void @"a b"(ptr %"a;b", ptr %"a b", ptr %a) "key"="value"
"#;
        let expected = r#"@"a b" = constant [4 x i8] c"a;%", section "%" ; %"a b"
_a_b$0:
  call void @"a b"(ptr %_a_b$1, ptr %_a_b$0, ptr %a) "key"="value"
"#;
        assert_eq!(unquote_locals(ir), expected);
    }

    #[test]
    fn retargeting_reaches_functions_with_and_without_attributes() {
        let ir = "define { i8, i8 } @f(ptr byval(i8) %a) local_unnamed_addr section \"s\" {\n\
                  attributes #0 = { \"target-features\"=\"+avx512f\" }\n";
        let expected = "define { i8, i8 } @f(ptr byval(i8) %a) local_unnamed_addr \"target-cpu\"=\"c\" section \"s\" {\n\
                        attributes #0 = { \"target-cpu\"=\"c\" }\n";
        assert_eq!(retarget(ir, "c"), expected);
    }
}
