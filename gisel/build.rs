//! Fingerprints the code that gives a rule its meaning, so that a change to it empties the proof cache.

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;

const MEANING: [&str; 4] = ["src/mir", "src/semantics", "src/rule", "src/prove"];

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    let mut pending: Vec<PathBuf> = MEANING.iter().map(PathBuf::from).collect();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir()?.flatten().map(|entry| entry.path()));
            pending.sort();
        } else {
            hasher.write(&std::fs::read(path)?);
        }
    }
    MEANING.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    println!("cargo::rustc-env=GISEL_MEANING={:016x}", hasher.finish());
    Ok(())
}
