//! Generic MIR of extreme shapes, at any size, for checking that no pass is worse than linear.

use std::fmt::Write;

/// Makes a module of about `n` instructions, or of `n` of whatever the shape is named for.
pub type Shape = fn(n: usize) -> String;

/// Every shape, with its name.
pub const SHAPES: [(&str, Shape); 8] = [
    ("many functions", many_functions),
    ("one huge block", huge_block),
    ("a long dependency chain", chain),
    ("a chain that folds away", folding_chain),
    ("many blocks", many_blocks),
    ("a wide phi", wide_phi),
    ("a value with many uses", many_uses),
    ("a long run of stores", stores),
];

fn function(name: &str, body: &str) -> String {
    let mut text = format!(
        "---\nname: {name}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $rdi, $rsi, $rdx\n"
    );
    let arguments = "%p:_(p0) = COPY $rdi\n%x0:_(s64) = COPY $rsi\n%y:_(s64) = COPY $rdx\n";
    for line in arguments.lines().chain(body.lines()) {
        let _ = writeln!(text, "{}{line}", if line.starts_with("bb.") { "  " } else { "    " });
    }
    text + "...\n"
}

fn lines(n: usize, line: impl Fn(usize) -> String) -> String {
    (1..=n).map(|i| line(i) + "\n").collect()
}

fn returning(value: &str) -> String {
    format!("$rax = COPY {value}\nRET 0, implicit $rax")
}

fn chain_body(n: usize) -> String {
    let opcode = |i: usize| ["G_ADD", "G_MUL", "G_XOR", "G_MUL"][i % 4];
    lines(n, |i| format!("%x{i}:_(s64) = {} %x{}, %y", opcode(i), i - 1)) + &returning(&format!("%x{n}"))
}

/// `%a{i}`, the address `8 * i` bytes past `%p`.
fn address(i: usize) -> String {
    format!("%o{i}:_(s64) = G_CONSTANT i64 {}\n%a{i}:_(p0) = G_PTR_ADD %p, %o{i}", 8 * i)
}

fn many_functions(n: usize) -> String {
    (0..n / 10).map(|i| function(&format!("f{i}"), &chain_body(5))).collect()
}

fn huge_block(n: usize) -> String {
    let step = |i| {
        let update = format!("%l{i}:_(s64) = G_LOAD %a{i} :: (load (s64))\n%s{i}:_(s64) = G_ADD %l{i}, %y");
        format!("{}\n{update}\nG_STORE %s{i}, %a{i} :: (store (s64))", address(i))
    };
    function("f", &(lines(n / 5, step) + "RET 0"))
}

fn chain(n: usize) -> String {
    function("f", &chain_body(n))
}

fn folding_chain(n: usize) -> String {
    let steps = lines(n, |i| format!("%x{i}:_(s64) = G_ADD %x{}, %c", i - 1));
    function("f", &format!("%c:_(s64) = G_CONSTANT i64 3\n{steps}{}", returning(&format!("%x{n}"))))
}

/// `n` blocks, each of which goes on to the next or leaves for `bb.{n + 1}`.
fn ladder(n: usize) -> String {
    let rung = |i: usize| {
        let test =
            format!("%x{i}:_(s64) = G_MUL %x{}, %y\n%c{i}:_(s1) = G_ICMP intpred(ult), %x{i}, %y", i - 1);
        let early_exit = if i < n { format!("G_BRCOND %c{i}, %bb.{}\n", n + 1) } else { String::new() };
        format!("bb.{i}:\n{test}\n{early_exit}G_BR %bb.{}", i + 1)
    };
    format!("G_BR %bb.1\n{}bb.{}:\n", lines(n, rung), n + 1)
}

fn many_blocks(n: usize) -> String {
    function("f", &(ladder(n) + &returning("%y")))
}

fn wide_phi(n: usize) -> String {
    let incoming: Vec<_> = (1..=n).map(|i| format!("%x{i}, %bb.{i}")).collect();
    function("f", &format!("{}%r:_(s64) = G_PHI {}\n{}", ladder(n), incoming.join(", "), returning("%r")))
}

fn many_uses(n: usize) -> String {
    let step = |i| {
        format!(
            "%k{i}:_(s64) = G_CONSTANT i64 {i}\n%u{i}:_(s64) = G_XOR %v, %k{i}\n%x{i}:_(s64) = G_MUL %x{}, %u{i}",
            i - 1
        )
    };
    let shared = "%n:_(s32) = G_TRUNC %y\n%v:_(s64) = G_ZEXT %n\n";
    function("f", &format!("{shared}{}{}", lines(n, step), returning(&format!("%x{n}"))))
}

fn stores(n: usize) -> String {
    let step = |i| format!("{}\nG_STORE %o{i}, %a{i} :: (store (s64))", address(i));
    function("f", &(lines(n, step) + "RET 0"))
}
