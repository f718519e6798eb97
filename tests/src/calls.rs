//! Random C programs that are mostly calls, with arguments that are computed on the spot.
//!
//! The translator extends a narrow argument among the copies of the others, and combines pull its computation there.
//! Csmith's programs seldom show that. These have no undefined behaviour under `-fwrapv`.

use fastrand::Rng;

const FUNCTIONS: usize = 40;
/// How deep productions nest.
const DEPTH: usize = 3;

const PRELUDE: &str = "int printf(const char *, ...);
#define OPAQUE __attribute__((noinline, weak))
#define MIX(x) (hash = hash * 1000003 + (unsigned long)(long)(x))
unsigned long hash;
signed char bytes[4];
unsigned short halves[4];
long words[4];
_Thread_local int own[4];
int inputs[13] = {0, 1, -1, 2, 35, 96, 127, 128, 255, -128, 1000, 65535, -77777};
";

/// For each letter, what `$` and that letter may become. The first is the one that ends the nesting. Each `@` in a
/// production is the same integer type.
#[rustfmt::skip]
const GRAMMAR: &[(char, &[&str])] = &[
    ('t', &["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long"]),
    ('a', &["signed char", "unsigned char", "short", "unsigned short", "_Bool", "$t", "$t", "unsigned _BitInt(5)",
            "_BitInt(24)", "unsigned _BitInt(40)"]),
    ('r', &["float", "double", "_Float16", "long double"]),
    ('v', &["a", "b", "c", "d"]),
    ('k', &["0", "1", "2", "3", "8", "32", "35", "96", "127", "128", "255", "-1", "-128", "1000", "65535"]),
    ('o', &["+", "-", "*", "&", "|", "^"]),
    ('p', &["<", ">", "<=", "==", "!="]),
    ('m', &["bytes[$v & 3]", "halves[$v & 3]", "words[$v & 3]", "own[$v & 3]"]),
    ('c', &["($v $p $k)", "($e $p $v)", "(x $p y)", "($c & $c)", "($c ^ $c)"]),
    ('f', &["x", "($c ? x : y)", "($c ? x : (signed char)$e)", "__builtin_fmaxf(x, y)", "__builtin_fmodf(x, y + .5f)"]),
    ('e', &[
        "$v", "$k", "$m", "$c", "(int)$f", "(@)$e", "($e $o $e)", "($c ? $k : $k)", "($c ? $k : $k)", "($c ? $e : $e)",
        "__builtin_elementwise_min((@)$e, (@)$e)", "__builtin_elementwise_add_sat((@)$e, (@)$e)",
        "__builtin_elementwise_abs((signed char)($e | 1))", "((@)$e / 4)", "((unsigned char)$e % (unsigned char)($e | 1))",
        "((unsigned)$e << ($e & 7))", "__builtin_rotateleft16($e, $e)", "__builtin_clzg((unsigned char)$e, 8)",
        "(__builtin_mul_overflow((@)$e, (@)$e, &(@){0}) ? $k : $e)", "(long)((__int128)$e * $e >> ($e & 127))",
    ]),
    ('s', &[
        "$v = $e;", "$m = $e;", "$m $o= $e;", "if (($m $o= $e) $p 0) $v = $e;", "{ long old = $m; $s $v ^= old; }",
        "$v = __atomic_sub_fetch(&$m, $e, __ATOMIC_SEQ_CST) $p 0;", "for (int i = $v & 3; i; i--) { $s $s }",
    ]),
];

/// What a function does with its `CALL`.
const BODIES: [&str; 4] = [
    "$s return CALL;",
    "a = CALL; $s return $e;",
    "for (int i = 0; i < 3; i++) a = CALL; return a;",
    "if ($c) CALL; $s return $e;",
];

fn expand(rng: &mut Rng, production: &str, depth: usize) -> String {
    let production = if production.contains('@') {
        production.replace('@', &expand(rng, "$t", 0))
    } else {
        production.into()
    };
    let mut pieces = production.split('$');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let (_, choices) =
            GRAMMAR.iter().find(|(letter, _)| piece.starts_with(*letter)).expect("a known letter");
        let nests = choices.iter().any(|choice| choice.contains("$e"));
        let choice = if nests && depth >= DEPTH { choices[0] } else { choices[rng.usize(..choices.len())] };
        text + &expand(rng, choice, depth + 1) + &piece[1..]
    })
}

/// A callee that hashes its arguments, and the function `f{number}` that calls it.
fn pair(rng: &mut Rng, number: usize) -> String {
    let (mut parameters, mut mixes, mut arguments) = (Vec::new(), String::new(), Vec::new());
    for index in 0..rng.usize(1..12) {
        let (ty, value) = if rng.u8(..5) == 0 { ("$r", "$f") } else { ("$a", "$e") };
        parameters.push(format!("{} p{index}", expand(rng, ty, 0)));
        mixes += &format!("MIX(p{index}); ");
        let depth = rng.usize(1..DEPTH);
        arguments.push(expand(rng, value, depth));
    }
    let (result, parameters) = (expand(rng, "$t", 0), parameters.join(", "));
    let call =
        format!("{}{number}({})", if rng.u8(..4) == 0 { "pointer" } else { "g" }, arguments.join(", "));
    let body = BODIES[rng.usize(..BODIES.len())];
    let [own, body] = ["float x, float y, $t a, $t b, $t c, $t d", body].map(|text| expand(rng, text, 0));
    format!(
        "OPAQUE {result} g{number}({parameters}) {{ {mixes}return hash >> 9; }}\n\
         __typeof(g{number}) *pointer{number} = g{number};\n\
         OPAQUE {result} f{number}({own}) {{ {} }}\n",
        body.replace("CALL", &call)
    )
}

/// The program for `seed`. It prints one line for each of its functions.
pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (mut functions, mut main) = (String::new(), String::new());
    for number in 0..FUNCTIONS {
        functions += &pair(&mut rng, number);
        let [x, y, a, b, c, d] =
            [(); 6].map(|()| format!("inputs[(i * {} + {}) % 13]", rng.u8(1..13), rng.u8(..13)));
        main += &format!(
            "for (int i = 0; i < 26; i++) {{ long result = f{number}({x} % 200, {y} % 200, {a}, {b}, {c}, {d}); MIX(result); }}\n\
             show({number});\n"
        );
    }
    format!(
        "{PRELUDE}{functions}OPAQUE void show(int number) {{\n\
         for (int i = 0; i < 4; i++) MIX(bytes[i]), MIX(halves[i]), MIX(words[i]), MIX(own[i]);\n\
         printf(\"f%d %lx\\n\", number, hash);\n}}\nint main(void) {{\n{main}}}\n"
    )
}
