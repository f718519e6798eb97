//! Results that were costly to find, one small file each, so that any number of runs can share a folder.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Default)]
pub(super) struct Cache {
    folder: Option<PathBuf>,
    recent: Mutex<FxHashMap<u128, Vec<u8>>>,
}

/// The name of a result, from all that it depends on.
#[derive(Clone, Copy)]
pub(super) struct Key(u128);

impl Key {
    pub fn of(parts: &[&str]) -> Key {
        Key(xxhash_rust::xxh3::xxh3_128(parts.join("\0").as_bytes()))
    }
}

impl Cache {
    pub fn in_folder(folder: PathBuf) -> Cache {
        Cache { folder: Some(folder), ..Cache::default() }
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{:032x}.json", key.0)))
    }

    /// What was stored under `key`. A file that is cut short or damaged is as good as none.
    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner).get(&key.0).cloned();
        serde_json::from_slice(&recent.or_else(|| std::fs::read(self.path(key)?).ok())?).ok()
    }

    /// Remembers `value` for this run, and for later ones if it is `lasting`. A folder that can't be written
    /// only costs time.
    pub fn put(&self, key: Key, value: &impl Serialize, lasting: bool) {
        let Ok(json) = serde_json::to_vec(value) else { return };
        if let Some((folder, path)) = self.folder.as_ref().zip(self.path(key)).filter(|_| lasting) {
            let _ = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, &json));
        }
        self.recent.lock().unwrap_or_else(PoisonError::into_inner).insert(key.0, json);
    }
}
