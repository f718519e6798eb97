//! Loading a rule file: its records, their fields and their instances.

mod call;
mod expand;
mod files;
mod infer;
mod instruction;
mod pattern;
mod rewrite;
mod scope;
mod syntax;

use std::path::Path;
use std::sync::Arc;

pub use call::SPECIAL_FORMS;
pub use expand::prelude_names;
pub(super) use expand::{Definitions, Values, instances};
pub use files::{find_files, precompile_folders, read_sources};
pub(super) use rewrite::{Sides, load_sides};

use super::selection::{InstructionSet, Program};
use super::{Action, Case, Extern, Fault, NodeId, Rule, RuleKind, Sort, Term, TermKind};
use crate::diagnostic::Source;
use crate::mir::Name;
use scope::Scope;

/// The newest version of the file format.
const VERSION: i128 = 1;
/// The largest rule file, in bytes.
const MAX_BYTES: usize = 16 << 20;
/// The most instances in one file.
const MAX_RULES: usize = 100_000;

const KINDS: [(&str, RuleKind); 3] =
    [("Rule", RuleKind::Combine), ("Lowering", RuleKind::Lowering), ("Pattern", RuleKind::Pattern)];

/// The fields of a rule's record.
#[derive(Clone, Copy)]
pub(super) struct Fields<'t> {
    name: Option<&'t Term>,
    pub each: Option<&'t Term>,
    pub examples: Option<&'t Term>,
    priority: Option<&'t Term>,
    wide_booleans: Option<&'t Term>,
    /// `defines`, `match`, `let`, `when`, `apply` and `cases`: what gives a rule its meaning.
    body: [Option<&'t Term>; 6],
}

impl<'t> Fields<'t> {
    pub(super) fn of(record: &'t Term) -> Result<Fields<'t>, Fault> {
        let [name, each, examples, priority, wide_booleans, body @ ..] = record.fields([
            "name",
            "for",
            "examples",
            "priority",
            "wide_booleans",
            "defines",
            "match",
            "let",
            "when",
            "apply",
            "cases",
        ])?;
        Ok(Fields { name, each, examples, priority, wide_booleans, body })
    }
}

/// The records of a file.
pub(super) fn records(source: &Source) -> Result<Vec<Term>, Fault> {
    if source.text().len() > MAX_BYTES {
        return Err(Fault::new(
            (0..0).into(),
            format!("a rule file may have at most {} MiB", MAX_BYTES >> 20),
        ));
    }
    let file = Term::parse(source, source.span_of(source.text()))?;
    match head(&file) {
        Some("Rules") => match file.fields(["version", "rules"])? {
            [Some(version), _] if !matches!(version.kind, TermKind::Int(1..=VERSION)) => {
                Err(version.fault(format!("this gisel reads rule files up to version {VERSION}")))
            }
            [_, rules] => Ok(rules.map_or(Vec::new(), |rules| rules.items().to_vec())),
        },
        Some(_) => Ok(vec![file]),
        None => match file.kind {
            TermKind::List(records) => Ok(records),
            _ => Err(file.fault("expected a list of rules: `[Rule(...), ...]`")),
        },
    }
}

/// The name before a record's parentheses.
pub(super) fn head(record: &Term) -> Option<&'static str> {
    match record.kind {
        TermKind::Record(Some(head), _) | TermKind::Call(head, _) => Some(head.as_str()),
        _ => None,
    }
}

/// The rules of a file, and a fault for each record that gives none. Its `Extern` records join `externs`.
pub(super) fn file(
    source: &Arc<Source>,
    instructions: Option<&InstructionSet>,
    externs: &mut Vec<Extern>,
) -> (Vec<Rule>, Vec<Fault>) {
    let (definitions, rules) = Default::default();
    let mut loader = FileLoader { source, instructions, externs, definitions, rules };
    let mut faults = Vec::new();
    for record in records(source).map_err(|fault| faults.push(fault)).unwrap_or_default() {
        faults.extend(loader.record(&record).err());
        if loader.definitions.is_exhausted() {
            break;
        }
    }
    (loader.rules, faults)
}

/// Loads the records of one file.
struct FileLoader<'a> {
    source: &'a Arc<Source>,
    instructions: Option<&'a InstructionSet>,
    externs: &'a mut Vec<Extern>,
    definitions: Definitions,
    rules: Vec<Rule>,
}

impl FileLoader<'_> {
    fn record(&mut self, record: &Term) -> Result<(), Fault> {
        let word = head(record).unwrap_or_default();
        match (word, KINDS.iter().find(|(name, _)| *name == word)) {
            ("Define", _) => self.definitions.define(record),
            ("Extern", _) => external(record).map(|function| self.externs.push(function)),
            (_, Some(&(_, kind))) => {
                let instances = instances(Fields::of(record)?.each)?;
                if self.rules.len() + instances.len() > MAX_RULES {
                    return Err(record.fault(format!("a file may have at most {MAX_RULES} rule instances")));
                }
                let rules = instances.iter().zip(0..).map(|(values, index)| {
                    self.instance(record, kind, values, index).map_err(|fault| match label(values) {
                        label if label.is_empty() => fault,
                        label => fault.help(format!("in the instance for {label}")),
                    })
                });
                let rules = rules.collect::<Result<Vec<_>, _>>()?;
                self.rules.extend(rules);
                Ok(())
            }
            _ => {
                let known = KINDS.iter().map(|(name, _)| *name).chain(["Define", "Extern"]);
                Err(record
                    .fault("expected `Rule(...)`, `Lowering(...)` or `Pattern(...)`")
                    .suggest(Name::new(word), known))
            }
        }
    }

    fn instance(
        &self,
        record: &Term,
        kind: RuleKind,
        values: &Values<'_>,
        index: u32,
    ) -> Result<Rule, Fault> {
        let fields = Fields::of(record)?;
        let missing = |field: &str| record.fault(format!("this rule has no `{field}`"));
        let name = fields.name.ok_or_else(|| missing("name"))?;
        if name.text()?.is_empty() || name.text()?.contains(char::is_control) {
            return Err(name.fault("a rule's name is one line of text"));
        }
        let expand =
            |term: Option<&Term>| term.map(|term| self.definitions.instantiate(term, values)).transpose();
        let body = fields.body.into_iter().map(expand).collect::<Result<Vec<_>, _>>()?;
        let [defines, matched, lets, when, apply, cases] = std::array::from_fn(|index| body[index].as_ref());
        if let Some(defines) = defines.filter(|_| kind != RuleKind::Pattern) {
            return Err(defines.fault("only a `Pattern` can define a matcher"));
        }
        let defines = defines.map(|term| term.text().map(Name::new)).transpose()?;
        let (pattern, names) =
            pattern::load(matched.ok_or_else(|| missing("match"))?, kind, defines.is_some())?;
        let lets = definitions(lets, &names)?;
        let mut scope = Scope::new(&pattern, &names, &lets, self.externs, self.definitions.budget());
        let when = scope.conditions(when)?;
        let cases =
            written_cases(apply, cases)?.ok_or_else(|| missing("apply"))?.into_iter().map(|(when, apply)| {
                let mut when = scope.conditions(when)?;
                let action = match kind {
                    RuleKind::Pattern => Action::Select(self.program(&mut scope, apply, defines)?),
                    _ => Action::Rewrite(rewrite::load(&mut scope, apply, &mut when)?),
                };
                Ok(Case { when, action, span: apply.span })
            });
        let cases = cases.collect::<Result<_, Fault>>()?;

        let priority = match expand(fields.priority)? {
            None => 0,
            Some(Term { kind: TermKind::Int(value), .. }) if let Ok(value) = i32::try_from(value) => value,
            Some(other) => return Err(other.fault("expected a small integer")),
        };
        let wide_booleans = match fields.wide_booleans {
            Some(term) => syntax::truth(term).ok_or_else(|| term.fault("expected `true` or `false`"))?,
            None => kind == RuleKind::Pattern,
        };
        let terms: Vec<_> =
            body.iter().map(|term| term.as_ref().map_or(String::new(), Term::to_string)).collect();
        let text = format!("{}\n{wide_booleans}\n{}", KINDS[kind as usize].0, terms.join("\n"));
        Ok(Rule {
            name: Name::new(name.text()?),
            instance: label(values),
            instance_index: index,
            group: Name::new(
                &Path::new(self.source.name()).file_stem().unwrap_or_default().to_string_lossy(),
            ),
            kind,
            defines,
            priority,
            wide_booleans,
            fingerprint: xxhash_rust::xxh3::xxh3_64(text.as_bytes()),
            source: Arc::clone(self.source),
            span: record.span,
            pattern,
            when,
            cases,
            code: None,
            checks: Default::default(),
        })
    }

    fn program(&self, scope: &mut Scope<'_>, apply: &Term, defines: Option<Name>) -> Result<Program, Fault> {
        let set = self
            .instructions
            .ok_or_else(|| apply.fault("a `Pattern` needs a target that has instructions"))?;
        let results = match scope.pattern.subject {
            Some(_) => usize::from(defines.is_none()),
            None => scope.pattern.node(NodeId::ROOT).results.len(),
        };
        Program::load(apply, set, results, defines, &mut |term| {
            scope.expr(term).map(|typed| (typed.expr, typed.sort))
        })
    }
}

/// The `when` and `apply` of one case.
type WrittenCase<'t> = (Option<&'t Term>, &'t Term);

fn written_cases<'t>(
    apply: Option<&'t Term>,
    cases: Option<&'t Term>,
) -> Result<Option<Vec<WrittenCase<'t>>>, Fault> {
    let case = |case: &'t Term| {
        let [when, apply] = case.fields(["when", "apply"])?;
        Ok((when, apply.ok_or_else(|| case.fault("this case has no `apply`"))?))
    };
    match (apply, cases.map(Term::items)) {
        (Some(apply), Some(_)) => Err(apply.fault("a rule has `apply` or `cases`, not both")),
        (Some(apply), None) => Ok(Some(vec![(None, apply)])),
        (None, Some([]) | None) => Ok(None),
        (None, Some(cases)) => cases.iter().map(case).collect::<Result<_, _>>().map(Some),
    }
}

fn label(values: &Values<'_>) -> String {
    values.iter().map(|(_, value)| value.to_string()).collect::<Vec<_>>().join(", ")
}

/// The entries of a `let`.
fn definitions<'t>(lets: Option<&'t Term>, matched: &pattern::Names) -> Result<Vec<(Name, &'t Term)>, Fault> {
    let mut all: Vec<(Name, &Term)> = Vec::new();
    let Some(lets) = lets else { return Ok(all) };
    let (TermKind::Map(entries) | TermKind::Record(None, entries)) = &lets.kind else {
        return Err(lets.fault("expected `{name: term, ...}`"));
    };
    for (key, term) in entries {
        let name = syntax::binder(key)?.ok_or_else(|| key.fault("expected a name"))?;
        if matched.iter().any(|(known, _)| *known == name) || all.iter().any(|(known, _)| *known == name) {
            return Err(key.fault(format!("`{name}` already names something else")));
        }
        all.push((name, term));
    }
    Ok(all)
}

fn external(record: &Term) -> Result<Extern, Fault> {
    let [Some(name), params, Some(result)] = record.fields(["name", "params", "result"])? else {
        return Err(record.fault("expected `Extern(name: \"Name\", params: [Sort, ...], result: Sort)`"));
    };
    let sort = |term: &Term| {
        let word = term.text()?;
        Sort::ALL.iter().find(|(_, name, _)| *name == word).map(|&(sort, ..)| sort).ok_or_else(|| {
            let names = Sort::ALL.map(|(_, name, _)| name).join(", ");
            term.fault(format!("there is no sort `{word}`")).help(format!("the sorts are {names}"))
        })
    };
    let params = params.map_or(&[][..], Term::items).iter().map(sort).collect::<Result<_, _>>()?;
    Ok(Extern { name: Name::new(name.text()?), params, result: sort(result)? })
}
