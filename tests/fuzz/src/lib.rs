//! What the fuzz targets share.

pub mod check;
mod mutate;

pub use mutate::mutate;

/// Defines a fuzz target that runs `check`.
#[macro_export]
macro_rules! target {
    ($check:path) => {
        libfuzzer_sys::fuzz_target!(|input: &str| $check(input));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate(data, size, max_size, seed)
        });
    };
}
