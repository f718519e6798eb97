//! Collections, wide integers, formatting and a caught panic. It exits 0 if all are right.

use std::collections::BTreeMap;
use std::hint::black_box;

fn main() {
    let mut counts = BTreeMap::new();
    for word in black_box("a rule is a rule is data").split(' ') {
        *counts.entry(word).or_insert(0u32) += 1;
    }
    assert_eq!(format!("{counts:?}"), r#"{"a": 2, "data": 1, "is": 2, "rule": 2}"#);
    let factorial: u128 = (1..=black_box(30)).product();
    assert_eq!(factorial / black_box(1_000_000_007), 265_252_857_955_421_052_948_361);
    let squares: Vec<i16> = (0..black_box(300i16)).map(|n| n.saturating_mul(n)).collect();
    assert_eq!(squares.iter().map(|&n| i64::from(n)).sum::<i64>(), 5_859_497);
    assert_eq!((black_box(1e20f64) as u32, black_box(-2.5f32).round() as i8), (u32::MAX, -3));
    std::panic::set_hook(Box::new(|_| {}));
    assert!(std::panic::catch_unwind(|| squares[black_box(300)]).is_err());
}
