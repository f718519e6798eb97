//! The small spellings that `match`, `apply` and expressions share.

use crate::mir::{Arity, Flags, FloatPredicate, IntPredicate, Kind, Llt, Name, Opcode, Predicate, Slot};
use crate::rule::{Fault, Term, TermKind};

/// The generic opcode that `term` applies, with its argument terms. `Undef` is one too.
pub(super) fn instruction(term: &Term) -> Result<Option<(Opcode, &[Term])>, Fault> {
    match term.call() {
        Some((head, [])) if head.as_str() == "Undef" => Ok(Some((Opcode::G_IMPLICIT_DEF, &[]))),
        Some((head, args)) if head.as_str().starts_with("G_") => Ok(Some((opcode(term, head)?, args))),
        _ => Ok(None),
    }
}

/// The generic opcode called `name`, whose operands the opcode table describes.
pub(super) fn opcode(term: &Term, name: Name) -> Result<Opcode, Fault> {
    match Opcode::lookup(name.as_str()) {
        Some(opcode) if opcode.info().arity != Arity::Unchecked => Ok(opcode),
        Some(_) => Err(term.fault(format!("`{name}` has no fixed operands, so a rule can't use it"))),
        None => Err(term
            .fault(format!("there is no opcode `{name}`"))
            .suggest(name, Opcode::all().map(Opcode::name))),
    }
}

/// An instruction's argument terms apart from its trailing list of flags.
pub(super) fn split_flags(opcode: Opcode, args: &[Term]) -> (&[Term], &[Term]) {
    match args.split_last() {
        Some((Term { kind: TermKind::List(flags), .. }, rest))
            if opcode.info().use_slot(rest.len()) != Slot::Mask =>
        {
            (rest, flags)
        }
        _ => (args, &[]),
    }
}

/// Checks that `opcode` takes `count` arguments.
pub(super) fn check_count(term: &Term, opcode: Opcode, count: usize) -> Result<(), Fault> {
    let info = opcode.info();
    if info.accepts_counts(info.defs.len(), count) && (count > 0 || info.uses.is_empty()) {
        return Ok(());
    }
    let plural = if info.uses.len() == 1 { "" } else { "s" };
    Err(term.fault(format!("{opcode} takes {} argument{plural}, not {count}", info.uses.len())))
}

/// The flags that a word or a list of words names.
pub(super) fn flags(term: &Term) -> Result<Flags, Fault> {
    term.items().iter().try_fold(Flags::empty(), |all, item| {
        let word = item.word().ok_or_else(|| item.fault("expected a flag, such as `nsw`"))?;
        let flag =
            if word.as_str() == "fast" { Some(Flags::FAST_MATH) } else { Flags::from_keyword(word.as_str()) };
        Ok(all
            | flag.ok_or_else(|| {
                item.fault(format!("there is no flag `{word}`")).suggest(word, Flags::KEYWORDS)
            })?)
    })
}

/// The predicate that `word` is. `ult` and its like are both kinds, and `float` chooses.
pub(super) fn predicate(word: Name, float: bool) -> Option<Predicate> {
    let int = IntPredicate::from_keyword(word.as_str()).map(Predicate::Int);
    let fp = FloatPredicate::from_keyword(word.as_str()).map(Predicate::Float);
    if float { fp.or(int) } else { int.or(fp) }
}

/// Checks that `predicate` is of the kind that `slot` holds.
pub(super) fn check_predicate(term: &Term, predicate: Predicate, slot: Slot) -> Result<Predicate, Fault> {
    match (predicate, slot) {
        (Predicate::Int(_), Slot::FloatPredicate) => {
            Err(term.fault(format!("`{term}` is a predicate of G_ICMP")))
        }
        (Predicate::Float(_), Slot::IntPredicate) => {
            Err(term.fault(format!("`{term}` is a predicate of G_FCMP")))
        }
        _ => Ok(predicate),
    }
}

/// The type that `word` spells.
pub(super) fn type_named(word: Name) -> Option<Llt> {
    let text = word.as_str();
    (text.starts_with(['s', 'p', 'v', 'n']) && text.ends_with(|c: char| c.is_ascii_digit()))
        .then(|| text.parse().ok())?
}

/// The float that `term` is, in a place that holds a value of `kind`.
pub(super) fn float(term: &Term, kind: Kind) -> Option<f64> {
    match term.kind {
        TermKind::Float(value) => Some(value),
        TermKind::Int(value) if kind == Kind::Float && value.unsigned_abs() < 1 << 53 => Some(value as f64),
        TermKind::Word(word) if word.as_str() == "inf" => Some(f64::INFINITY),
        _ => None,
    }
}

/// The truth value that `term` is.
pub(super) fn truth(term: &Term) -> Option<bool> {
    term.word()?.as_str().parse().ok()
}

/// The kind of register that `slot` of `opcode` holds.
pub(super) fn kind(opcode: Opcode, slot: Slot) -> Kind {
    if let Slot::Reg(index) = slot { opcode.info().kinds[usize::from(index)] } else { Kind::Any }
}

/// The name that `term` gives to something; none for `_`.
pub(super) fn binder(term: &Term) -> Result<Option<Name>, Fault> {
    match term.word() {
        Some(word) if word.as_str() == "_" => Ok(None),
        Some(word) if !word.as_str().starts_with(char::is_uppercase) && truth(term).is_none() => {
            Ok(Some(word))
        }
        _ => Err(term.fault(format!("expected a name that starts with a small letter, not `{term}`"))),
    }
}
