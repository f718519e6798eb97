//! Adding counts together. Counts belong to a rule's text, so they are added only where fingerprints agree.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Coverage, Instance, Kind, Record};

/// A rule with counts for a text that it no longer has. They have been dropped.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Stale {
    /// Its name.
    pub name: String,
    /// Its file.
    pub file: String,
}

impl Coverage {
    /// Adds the rules and counts of `later`. Where the two have different texts for a rule of one file,
    /// `later` is taken to have the right one.
    pub fn merge(&mut self, later: Coverage) -> Vec<Stale> {
        let mut stale = Vec::new();
        for (partner, mut record) in self.partners(&later).into_iter().zip(later.records) {
            let Some(index) = partner else {
                self.records.push(record);
                continue;
            };
            stale.extend(record.absorb(&self.records[index]));
            self.records[index] = record;
        }
        self.sort();
        stale
    }

    /// Brings the rules of each file that `current` has up to date with it. Its counts must be zero.
    pub fn refresh(&mut self, current: &Coverage) -> Vec<Stale> {
        let files: FxHashSet<&str> = current.records.iter().map(|record| record.file.as_str()).collect();
        let (mut partners, mut stale) = (current.partners(self).into_iter(), Vec::new());
        self.records.retain_mut(|record| match partners.next().flatten() {
            Some(index) if current.records[index].file == record.file => {
                let earlier = std::mem::replace(record, current.records[index].clone());
                stale.extend(record.absorb(&earlier));
                true
            }
            _ if record.file.is_empty() || !files.contains(record.file.as_str()) => true,
            _ => {
                stale.push(record.stale());
                false
            }
        });
        stale
    }

    /// For each record of `other`, the index of the same rule here. A file can go by several paths, so a rule
    /// with the same name and text in another file is the same rule, unless that one has a better partner.
    pub fn partners(&self, other: &Coverage) -> Vec<Option<usize>> {
        let mut free: FxHashMap<(Kind, &str), Vec<usize>> = FxHashMap::default();
        for (index, record) in self.records.iter().enumerate() {
            free.entry((record.kind, &record.name)).or_default().push(index);
        }
        let tests: [fn(&Record, &Record) -> bool; 2] =
            [|a, b| a.file == b.file, |a, b| a.group == b.group && a.fingerprints().eq(b.fingerprints())];
        let mut partners = vec![None; other.records.len()];
        for is_same in tests {
            for (partner, record) in partners.iter_mut().zip(&other.records).filter(|pair| pair.0.is_none()) {
                let Some(namesakes) = free.get_mut(&(record.kind, &record.name)) else { continue };
                let place = namesakes.iter().position(|&index| is_same(&self.records[index], record));
                *partner = place.map(|place| namesakes.remove(place));
            }
        }
        partners
    }
}

impl Record {
    fn fingerprints(&self) -> impl Iterator<Item = u64> {
        self.instances.iter().map(|instance| instance.fingerprint)
    }

    fn stale(&self) -> Stale {
        Stale { name: self.name.clone(), file: self.file.clone() }
    }

    /// Adds the counts of those instances of `earlier` that this rule still has.
    fn absorb(&mut self, earlier: &Record) -> Option<Stale> {
        let mut is_stale = false;
        for (place, old) in earlier.instances.iter().enumerate() {
            let is_same = |new: &Instance| new.fingerprint == old.fingerprint;
            let unmoved = self.instances.get(place).is_some_and(is_same).then_some(place);
            let Some(index) = unmoved.or_else(|| self.instances.iter().position(is_same)) else {
                is_stale = true;
                continue;
            };
            for (new, old) in self.instances[index].cases.iter_mut().zip(&old.cases) {
                new.hits = new.hits.saturating_add(old.hits);
                new.example_hits = new.example_hits.saturating_add(old.example_hits);
            }
        }
        is_stale.then(|| self.stale())
    }
}
