//! The x86 side of legalization: the table, libcalls and the table's `Custom` rows.

use std::sync::LazyLock;

use gisel::diagnostic::Source;
use gisel::legality::Table;

macro_rules! files {
    ($($name:literal),*) => {
        [$(Source::new(concat!("legality/", $name, ".ron"), include_str!(concat!("../../legality/", $name, ".ron")))),*]
    };
}

/// The built-in legality table, for every CPU level.
pub fn table() -> &'static Table {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let files = files!("types", "vector", "shapes", "integer", "float", "memory");
        Table::parse(&files).unwrap_or_else(|error| panic!("the built-in table is malformed: {error}"))
    });
    &TABLE
}

#[cfg(test)]
mod tests {
    use gisel::mir::{Features, Llt, Opcode};

    #[test]
    fn wide_vectors_need_avx2() {
        let types = [Llt::vector(8, Llt::S32), Llt::UNTYPED, Llt::UNTYPED];
        let legal = |features| super::table().for_features(&features).is_legal(Opcode::G_ADD, &types, None);
        assert!(!legal(Features::default()));
        assert!(legal(Features::from_iter([gisel::name!("avx2")])));
    }
}
