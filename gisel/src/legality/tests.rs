use pretty_assertions::assert_eq;

use super::*;
use crate::diagnostic::Source;
use crate::mir::{Features, Llt, Name, Opcode, Types};

const TABLE: &str = r#"Table(
    version: 1,
    machine: (shift_amount_width: 8),
    sets: {
        int: [s32, /* the widest */ s64],
        vec: [v4s32, With("wide", v8s32)],
    },
    groups: [
        (for: [G_ADD, "G_?MIN"], rows: [
            (types: [[int, vec]], do: Legal), // a comment
            (do: Widen(0, int)),
            (do: Narrow(0, int)),
            (do: MoreElements(0, vec)),
            (do: FewerElements(0, vec)),
            (do: Unroll),
        ]),
        (for: [G_LOAD], rows: [(types: [int, p0], memory: SizeOf(0), do: Legal)]),
        (for: [G_CTPOP], rows: [(types: [int, Type(0)], needs: ["popcnt"], do: Legal), (do: Libcall)]),
    ],
)"#;

fn parse(text: &str) -> Table {
    Table::parse(&[Source::new("t.ron", text)]).unwrap_or_else(|error| panic!("{error}"))
}

fn types(names: &str) -> Types {
    let mut names = names.split(' ');
    [(); 3].map(|()| names.next().map_or(Llt::UNTYPED, |name| name.parse().unwrap()))
}

#[test]
fn the_first_row_that_applies_decides() {
    let saved = postcard::to_stdvec(&parse(&format!("\u{feff}{}", TABLE.replace('\n', "\r\n")))).unwrap();
    let table: Table = postcard::from_bytes(&saved).unwrap();
    assert_eq!(table.machine().shift_amount_width, Some(8));
    for (features, opcode, at, expected) in [
        ("", Opcode::G_UMIN, "s64", "legal"),
        ("", Opcode::G_ADD, "s33", "widen type 0 to s64"),
        ("", Opcode::G_ADD, "s65", "narrow type 0 to s64"),
        ("", Opcode::G_ADD, "v3s7", "widen type 0 to <3 x s32>"),
        ("", Opcode::G_ADD, "v3s32", "pad type 0 to <4 x s32>"),
        ("", Opcode::G_ADD, "v6s32", "split type 0 into <4 x s32>"),
        ("wide", Opcode::G_ADD, "v6s32", "pad type 0 to <8 x s32>"),
        ("", Opcode::G_ADD, "v2s64", "unroll"),
        ("", Opcode::G_ADD, "nxv4s32", "unsupported: no row of the legality table applies to it"),
        ("popcnt", Opcode::G_CTPOP, "s32 s32", "legal"),
        ("popcnt", Opcode::G_CTPOP, "s32 s64", "libcall"),
        ("", Opcode::G_CTPOP, "s32 s32", "libcall"),
    ] {
        let legality = table.for_features(&Features::from_iter([Name::new(features)]));
        assert_eq!(legality.query(opcode, &types(at), None).action.to_string(), expected, "{opcode} {at}");
    }
}

#[test]
fn a_load_is_judged_by_its_memory_type_and_a_decision_names_its_row() {
    let legality = parse(TABLE).for_features(&Features::default());
    assert!(!legality.is_legal(Opcode::G_LOAD, &types("s64 p0"), Some(Llt::S8)));
    let entry = legality.query(Opcode::G_LOAD, &types("s64 p0"), Some(Llt::P0)).entry.unwrap();
    assert_eq!(legality.table().text(entry), "(types: [int, p0], memory: SizeOf(0), do: Legal)");
}

#[test]
fn a_later_file_may_give_the_width_of_pointers() {
    let rows = "(version: 1, groups: [(for: [G_LOAD], rows: [(types: [s32, p0], do: Legal)])])";
    let files = [rows, "(version: 1, machine: (pointer_width: 32))"].map(|text| Source::new("t.ron", text));
    let legality = Table::parse(&files).unwrap().for_features(&Features::default());
    assert!(legality.is_legal(Opcode::G_LOAD, &[Llt::S32, Llt::pointer(0, 32), Llt::UNTYPED], None));
}

#[test]
fn files_are_read_by_their_order_and_then_as_given() {
    let file = |fields: &str, action: &str| {
        let rows = format!("groups: [(for: [G_ADD], rows: [(types: [int], do: {action})])]");
        Source::new(action, format!("(version: 1, {fields} {rows})"))
    };
    let table = Table::parse(&[
        file("order: 1,", "Libcall"),
        file("", "Unroll"),
        file("order: 0,", "Legal"),
        file("order: -1, sets: {int: s32},", "Widen(0, s64)"),
    ])
    .unwrap();
    let files: Vec<_> = table.rows(Opcode::G_ADD).iter().map(|&row| table.place(row).0.name()).collect();
    assert_eq!(files, ["Widen(0, s64)", "Unroll", "Legal", "Libcall"]);
}

#[test]
fn answers_stay_right_once_the_memo_is_full() {
    let legality = parse(TABLE).for_features(&Features::default());
    for width in (1..10_000).chain(1..100).rev() {
        let legal = legality.is_legal(Opcode::G_ADD, &[Llt::scalar(width), Llt::UNTYPED, Llt::UNTYPED], None);
        assert_eq!(legal, width == 32 || width == 64);
    }
}

#[test]
fn a_fault_is_reported_at_its_place() {
    for (right, wrong, place, message) in [
        ("version: 1,", "version: 2, more: 1,", "t.ron:2:14", "only version 1"),
        ("version: 1,", "version: 1, order: last,", "t.ron:2:24", "integer"),
        ("width: 8", "width: 0", "t.ron:3:14", "1 to 128 bits"),
        ("vec: [", "int: [", "t.ron:6:9", "already a set"),
        ("G_ADD", "G_ADDD", "t.ron:9:16", "did you mean `G_ADD`?"),
        ("Widen(0, int)", "Widen(0, itn)", "t.ron:11:27", "did you mean `int`?"),
        ("Widen(0, int)", "Widen(1, int)", "t.ron:11:13", "`G_ADD` has no type 1"),
        ("Widen(0, int)", "Widen(0, Width(32, 64))", "t.ron:11:27", "spells out no type"),
        ("Unroll", "Unrol", "t.ron:15:18", "Unroll"),
        ("Type(0)", "Type(7)", "t.ron:18:47", "no opcode has a type 7"),
    ] {
        let error =
            Table::parse(&[Source::new("t.ron", TABLE.replace(right, wrong))]).unwrap_err().to_string();
        assert!(error.contains(place) && error.contains(message), "{error}");
    }
}

#[test]
fn an_empty_file_is_called_empty_and_the_suggested_table_is_read() {
    for text in ["", " \r\n", "\u{feff}", "// to do", "/* to do */\n"] {
        let error = Table::parse(&[Source::new("t.ron", text)]).unwrap_err().to_string();
        assert!(error.contains("this file is empty") && error.contains("t.ron:1:1"), "{error}");
        assert!(error.contains("`Table(version: 1)`"), "{error}");
    }
    assert_eq!(parse("Table(version: 1)").entries().len(), 0);
}
