//! Merging lists of tests into nested `match`es and `if`s. No row is copied, so the code is no larger than its rows.

use std::fmt::Write;

use indexmap::IndexMap;

/// One test, as Rust. Values are named for their place beneath the root, so equal text means the same test.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Test {
    /// What is matched, or else the condition of an `if`, which may be a `let`.
    pub question: String,
    /// The arm of the `match`. Different answers to one question exclude each other.
    pub answer: Option<String>,
}

/// A statement, and the tests that lead to it. Each test comes after those that bind its names.
#[derive(Clone)]
pub(super) struct Row {
    pub tests: Vec<Test>,
    pub leaf: String,
}

/// Whether the rows that pass must be reached in their order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Kept,
    Any,
}

impl Row {
    fn excludes(&self, other: &Row) -> bool {
        let conflict = |a: &Test, b: &Test| a.answer != b.answer && a.question == b.question;
        self.tests.iter().any(|a| a.answer.is_some() && other.tests.iter().any(|b| conflict(a, b)))
    }
}

/// Statements that run the leaf of each of `rows` whose tests pass.
pub(super) fn code(mut rows: Vec<Row>, order: Order) -> String {
    let mut text = String::new();
    while let Some(first) = rows.first() {
        let Some(question) = first.tests.first().map(|test| test.question.clone()) else {
            let _ = writeln!(text, "{}", rows.remove(0).leaf);
            continue;
        };
        let mut arms: IndexMap<Option<String>, Vec<Row>> = IndexMap::new();
        for mut row in std::mem::take(&mut rows) {
            let may_overtake = || order == Order::Any || rows.iter().all(|earlier| earlier.excludes(&row));
            match row.tests.iter().position(|test| test.question == question).filter(|_| may_overtake()) {
                Some(index) => arms.entry(row.tests.remove(index).answer).or_default().push(row),
                None => rows.push(row),
            }
        }
        if let Some(rows) = arms.swap_remove(&None) {
            let _ = writeln!(text, "if {question} {{\n{}}}", code(rows, order));
            continue;
        }
        let _ = writeln!(text, "match {question} {{");
        for (answer, rows) in arms {
            let _ = writeln!(text, "{} => {{\n{}}}", answer.unwrap_or_default(), code(rows, order));
        }
        text.push_str("_ => {}\n}\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(leaf: &str, tests: &[(&str, &str)]) -> Row {
        let test = |&(question, answer): &(&str, &str)| Test {
            question: question.into(),
            answer: Some(answer.into()),
        };
        Row { tests: tests.iter().map(test).collect(), leaf: leaf.into() }
    }

    fn leaves(rows: &[Row], order: Order) -> String {
        code(rows.to_vec(), order).chars().filter(char::is_ascii_uppercase).collect()
    }

    #[test]
    fn a_row_overtakes_only_those_that_it_excludes() {
        let rows = [row("A", &[("x", "1")]), row("B", &[("y", "1")]), row("C", &[("x", "2")])];
        assert_eq!([Order::Kept, Order::Any].map(|order| leaves(&rows, order)), ["ABC", "ACB"]);
        let rows = [rows[0].clone(), rows[1].clone(), row("C", &[("x", "2"), ("y", "2")])];
        assert_eq!(leaves(&rows, Order::Kept), "ACB");
    }
}
