//! Writing a set's combines and selection patterns as Rust, for a build script.
//!
//! `path` turns each way round of a pattern into a list of tests, `nest` merges the lists of one root into nested
//! `match`es and `if`s, and `expression` writes the conditions. The code calls [`super::compiled`].

mod expression;
mod nest;
mod path;

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use super::compiled::Leaf;
use super::{Action, Condition, Rule, RuleKind, RuleSet};
use expression::Scope;
use nest::{Order, Row};
use path::Path;

/// The rows of each function in one of the tables of a [`super::compiled::Code`], by its key there.
type Table = IndexMap<String, Vec<Row>>;

/// Rust that defines `CODE`. It includes `set`, precompiled, from `data`, a file beside its own.
pub(super) fn code(set: &RuleSet, data: &str) -> String {
    let mut ranked: Vec<(usize, &Rule)> = set.rules().iter().map(|rule| &**rule).enumerate().collect();
    ranked.sort_by_cached_key(|(_, rule)| rule.rank());
    let (mut first_leaves, mut leaves) = (vec![0; ranked.len()], 0..);
    let ([mut combines, mut patterns, mut matchers], mut deciders) =
        (<[Table; 3]>::default(), IndexSet::new());
    for (index, rule) in ranked.into_iter().filter(|(_, rule)| rule.kind != RuleKind::Lowering) {
        first_leaves[index] = leaves.start;
        for (swaps, leaf) in rule.pattern.orientations().zip(&mut leaves) {
            let path = Path::of(rule, swaps);
            let row = Row { leaf: outcome(rule, &path, leaf, &mut deciders), tests: path.tests };
            if let Some(name) = rule.defines {
                matchers.entry(format!("{:?}", name.as_str())).or_default().push(row);
                continue;
            }
            let table = if rule.kind == RuleKind::Combine { &mut combines } else { &mut patterns };
            for root in rule.pattern.roots().iter().filter(|root| root.index().is_some()) {
                table.entry(format!("Opcode::{root}")).or_default().push(row.clone());
            }
        }
    }

    let (mut text, mut fields) = (String::new(), String::new());
    for (name, table, order, signature, end) in [
        ("combines", combines, Order::Any, "out: &mut Vec<Leaf>, i: Inst)", ""),
        ("patterns", patterns, Order::Kept, "out: &mut dyn Taker, i: Inst) -> bool", "false"),
        ("matchers", matchers, Order::Kept, "out: &mut dyn Taker, r: Reg) -> bool", "false"),
    ] {
        let mut entries = String::new();
        for (key, rows) in table {
            let function =
                format!("{name}_{}", key.trim_start_matches("Opcode::").replace(is_punctuation, ""));
            let body = nest::code(rows, order);
            let _ = writeln!(
                text,
                "fn {function}(f: &Function, q: &mut Query<'_>, {signature} {{\n{body}{end}\n}}"
            );
            let _ = write!(entries, "({key}, {function}), ");
        }
        let _ = writeln!(fields, "{name}: &[{entries}],");
    }
    for (index, decider) in deciders.iter().enumerate() {
        let _ = writeln!(text, "fn decide_{index}{decider}");
    }
    let data = format!("rules: include_bytes!({data:?}),\nleaves: &{first_leaves:?},");
    format!("pub(crate) static CODE: Code = Code {{\n{data}\n{fields}}};\n{text}")
}

fn is_punctuation(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

/// The statement that runs once the tests of `path` have passed. Rules with the same conditions share a decider.
fn outcome(rule: &Rule, path: &Path, leaf: Leaf, deciders: &mut IndexSet<String>) -> String {
    let mut scope = Scope::new(&rule.pattern);
    let is_combine = rule.kind == RuleKind::Combine;
    let decision = path.is_whole.then(|| decision(rule, &mut scope)).flatten().map(|body| {
        let (parameter, argument) = if is_combine {
            ("", String::new())
        } else {
            ("out: &mut dyn Taker, leaf: Leaf, ", format!("out, {leaf}, "))
        };
        let (parameters, arguments) = scope.parameters(path);
        let decider = format!(
            "(f: &Function, q: &mut Query<'_>, {parameter}{parameters}) -> Option<bool> {{\n{body}}}"
        );
        format!("decide_{}(f, q, {argument}{arguments})", deciders.insert_full(decider).0)
    });
    let statement = match (is_combine, decision) {
        (true, Some(decision)) => format!("if {decision} != Some(false) {{ out.push({leaf}); }}"),
        (true, None) => format!("out.push({leaf});"),
        (false, Some(decision)) => {
            format!("if {decision}.unwrap_or_else(|| out.interpret(q, {leaf})) {{ return true; }}")
        }
        (false, None) => format!("if out.interpret(q, {leaf}) {{ return true; }}"),
    };
    format!("{statement} // {}", rule.name.as_str().replace(is_punctuation, ""))
}

/// The body of a function that says whether some case of `rule` holds and, for a pattern, is taken.
fn decision(rule: &Rule, scope: &mut Scope<'_>) -> Option<String> {
    let all = |scope: &mut Scope<'_>, conditions: &[Condition]| {
        conditions.iter().map(|condition| scope.condition(condition) + " && ").collect::<String>()
    };
    let mut body = format!("if {}true {{\n", all(scope, &rule.when));
    for (index, case) in rule.cases.iter().enumerate() {
        let conditions = all(scope, &case.when);
        let taken = match &case.action {
            Action::Rewrite(_) => "true".to_owned(),
            Action::Select(program) => {
                let inputs = program.inputs().iter().map(|(expr, sort)| scope.input(expr, *sort));
                format!("out.take(leaf, {index}, &[{}])", inputs.collect::<Option<Vec<_>>>()?.join(", "))
            }
        };
        let _ = writeln!(body, "if {conditions}{taken} {{ return Some(true); }}");
    }
    Some(body + "}\nSome(false)\n")
}
