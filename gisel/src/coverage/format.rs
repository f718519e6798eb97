//! The coverage file: JSON, with one rule on each line. A reader ignores the fields that it doesn't know.

use std::sync::Arc;

use serde::Deserialize;

use super::{Coverage, Record};
use crate::diagnostic::{Diagnostic, Source};

const FORMAT: &str = "gisel-coverage";
/// The newest version.
const VERSION: u64 = 1;

#[derive(Deserialize)]
struct File<Rules> {
    #[serde(default)]
    format: String,
    #[serde(default)]
    version: u64,
    #[serde(default)]
    rules: Rules,
}

impl<Rules> File<Rules> {
    fn rules(self, source: &Source) -> Result<Rules, Diagnostic> {
        let problem = match self.version {
            _ if self.format != FORMAT => format!("is not a coverage file: its `format` isn't \"{FORMAT}\""),
            1..=VERSION => return Ok(self.rules),
            other => format!("has version {other}, and this gisel reads coverage up to version {VERSION}"),
        };
        Err(Diagnostic::error(format!("{} {problem}", source.name())))
    }
}

impl Coverage {
    /// Reads a coverage file.
    ///
    /// # Errors
    /// If it is malformed, or of a later version.
    pub fn from_json(source: &Arc<Source>) -> Result<Coverage, Diagnostic> {
        let error = match serde_json::from_str::<File<Vec<Record>>>(source.text()) {
            Ok(file) => return file.rules(source).map(|records| Coverage { records }),
            Err(error) => error,
        };
        // Another format or version is the better explanation of rules that can't be read.
        if let Ok(file) = serde_json::from_str::<File<serde::de::IgnoredAny>>(source.text()) {
            file.rules(source)?;
        }
        let lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let offset = source.text().floor_char_boundary(offset);
        Err(Diagnostic::error(format!("this is not a coverage file: {error}"))
            .at(source, (offset..offset).into()))
    }

    /// The coverage file, with `extra` fields before the rules.
    pub fn to_json(&self, extra: &[(&str, serde_json::Value)]) -> String {
        let mut text = format!("{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\n");
        text.extend(extra.iter().map(|(name, value)| format!("{}:{value},\n", serde_json::json!(name))));
        let rules =
            self.records.iter().map(|record| serde_json::to_string(record).expect("it is plain data"));
        text + "\"rules\":[\n" + &rules.collect::<Vec<_>>().join(",\n") + "\n]}\n"
    }
}

/// A hash as a string, since many readers of JSON round a large number.
pub(super) mod hexadecimal {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(hash: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{hash:016x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map_err(D::Error::custom)
    }
}
