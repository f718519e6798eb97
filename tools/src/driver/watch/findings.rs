//! The times, counts and logs that the observers gather.

use std::fmt::Write;
use std::time::Duration;

use gisel::pass::watch::Misses;
use indexmap::IndexMap;

use super::Args;

/// What was seen of one function, or of all.
#[derive(Default)]
pub(crate) struct Findings {
    /// Text for standard error.
    pub(crate) log: String,
    /// The time outside the passes. The first function of a batch has that of all.
    pub(super) setup: Duration,
    /// By the pass's place in the pipeline and its name.
    pub(super) times: IndexMap<(usize, String), Duration>,
    pub(super) instructions: usize,
    pub(super) rewrites: IndexMap<&'static str, u64>,
    /// The passes that `--validate` compared on some input, and those that it couldn't.
    pub(super) validated: [usize; 2],
    /// For each `--why-not`.
    pub(super) misses: Vec<Misses>,
}

impl Findings {
    /// Adds what was seen of a later function, but for its log.
    pub(crate) fn add(&mut self, other: Findings) {
        other.times.into_iter().for_each(|(pass, time)| *self.times.entry(pass).or_default() += time);
        other.rewrites.into_iter().for_each(|(rule, count)| *self.rewrites.entry(rule).or_default() += count);
        self.setup += other.setup;
        self.instructions += other.instructions;
        self.validated = [0, 1].map(|index| self.validated[index] + other.validated[index]);
        self.misses.resize_with(self.misses.len().max(other.misses.len()), Misses::default);
        self.misses.iter_mut().zip(other.misses).for_each(|(all, later)| all.add(later));
    }

    pub(super) fn summary(mut self, args: &Args) -> String {
        let mut text = String::new();
        if args.time_passes {
            let total = ("total", self.setup + self.times.values().sum::<Duration>());
            let passes = self.times.iter().map(|((_, pass), &time)| (pass.as_str(), time));
            for (pass, time) in [("setup", self.setup)].into_iter().chain(passes).chain([total]) {
                let each = time.as_nanos() as f64 / self.instructions.max(1) as f64;
                let _ = writeln!(
                    text,
                    "{pass:14} {:10.3} ms {each:8.1} ns per instruction",
                    time.as_secs_f64() * 1e3
                );
            }
        }
        if args.time_passes || args.stats {
            let _ = writeln!(text, "{} instructions in the input", self.instructions);
        }
        self.rewrites.sort_by(|a, m, b, n| n.cmp(m).then(a.cmp(b)));
        text.extend(self.rewrites.iter().map(|(rule, count)| format!("{count:9} {rule}\n")));
        if let [compared, skipped @ (1..)] = self.validated {
            let _ = writeln!(text, "--validate could make {compared} of {} comparisons", compared + skipped);
        }
        text
    }
}
