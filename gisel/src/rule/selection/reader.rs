//! Reading an instruction table from RON.

use std::sync::Arc;

use super::signature::Signature;
use super::table::{Callee, Class, ClassId, Form, InstructionSet, Kinds, Member, Place, TypeKey, Yield};
use super::units::UnitTable;
use crate::diagnostic::{Diagnostic, Source};
use crate::mir::{Flags, Llt, Name, Opcode};
use crate::rule::{Fault, Term, TermKind, load};

type Read = fn(&mut InstructionSet, &Term) -> Result<(), Fault>;

/// The kinds of record, in the order in which they are read: each may name those before it.
const RECORDS: [(&str, Read); 8] = [
    ("Banks", InstructionSet::read_banks),
    ("Class", InstructionSet::read_class),
    ("Unit", InstructionSet::read_unit),
    ("Constants", InstructionSet::read_constants),
    ("Native", InstructionSet::read_native),
    ("Matcher", InstructionSet::read_matcher),
    ("Address", InstructionSet::read_address),
    ("Forms", InstructionSet::read_forms),
];

/// The longest that a string may become when `for` values are put in.
const MAX_TEXT: usize = 4096;

/// The value of each of a record's `for` names.
type Instance = Vec<(String, String)>;

impl InstructionSet {
    /// Reads a table from its files. A family's forms keep the order of the files and of their records.
    pub fn load(sources: &[Arc<Source>]) -> Result<InstructionSet, Diagnostic> {
        let mut records = Vec::new();
        for source in sources {
            let file = Term::parse(source, source.span_of(source.text())).map_err(|f| f.in_source(source))?;
            for record in file.items() {
                let kind = record_kind(record).map_err(|fault| fault.in_source(source))?;
                records.push((kind, source, record.clone()));
            }
        }
        records.sort_by_key(|&(kind, ..)| kind);
        if records.first().is_none_or(|&(kind, ..)| kind != 0) {
            return Err(Diagnostic::error("the instruction table has no `Banks` record"));
        }
        let mut set = InstructionSet {
            integer_bank: Name::new(""),
            float_bank: Name::new(""),
            classes: Vec::new(),
            integer_classes: Vec::new(),
            registers: Default::default(),
            units: UnitTable::default(),
            features: Vec::new(),
            forms: Vec::new(),
            splitting: Vec::new(),
            families: Default::default(),
            natives: Default::default(),
            matchers: Default::default(),
            constants: Default::default(),
            address: None,
            index: Default::default(),
        };
        for (kind, source, record) in records {
            RECORDS[kind].1(&mut set, &record).map_err(|fault| fault.in_source(source))?;
        }
        set.integer_classes = (0..=64).map(|size| set.search_classes(set.integer_bank, size)).collect();
        Ok(set)
    }

    fn read_banks(&mut self, record: &Term) -> Result<(), Fault> {
        let [integers, floats] = record.fields(["integers", "floats"])?;
        self.integer_bank = name(required(record, integers, "integers")?)?;
        self.float_bank = floats.map_or(Ok(self.integer_bank), name)?;
        Ok(())
    }

    fn read_class(&mut self, record: &Term) -> Result<(), Fault> {
        let [own, bank, sizes, sub, inside, within, via, registers] =
            record.fields(["name", "bank", "sizes", "sub", "inside", "within", "via", "registers"])?;
        let earlier = |term: &Term| {
            let missing = || term.fault(format!("no earlier record defines the class `{term}`"));
            self.class_named(name(term)?).ok_or_else(missing)
        };
        let own = required(record, own, "name")?;
        if earlier(own).is_ok() {
            return Err(own.fault(format!("the class `{own}` is defined twice")));
        }
        let class = match within.map(earlier).transpose()? {
            Some(outer) => Class {
                name: name(own)?,
                sizes: Vec::new(),
                within: Some(outer),
                ..self.class(outer).clone()
            },
            None => {
                let sizes = required(record, sizes, "sizes")?.items().iter().map(count);
                let sizes = sizes.collect::<Result<Vec<_>, _>>()?;
                Class {
                    name: name(own)?,
                    bank: name(required(record, bank, "bank")?)?,
                    bits: sizes.iter().copied().max().unwrap_or_default(),
                    sizes,
                    sub: sub.map(name).transpose()?,
                    inside: inside.map(earlier).transpose()?,
                    within: None,
                    via: via.map(earlier).transpose()?,
                }
            }
        };
        let id =
            u8::try_from(self.classes.len()).map_err(|_| record.fault("a table has at most 256 classes"))?;
        self.registers.extend(words(registers, &[])?.iter().map(|word| (Name::new(word), ClassId(id))));
        self.classes.push(class);
        Ok(())
    }

    fn read_unit(&mut self, record: &Term) -> Result<(), Fault> {
        let [each, registers] = record.fields(["for", "registers"])?;
        let registers = required(record, registers, "registers")?;
        for instance in instances(each)? {
            if !self
                .units
                .add(words(Some(registers), &instance)?.iter().map(|word| Name::new(word)).collect())
            {
                return Err(record.fault(format!("a table has at most {} units", UnitTable::CAPACITY)));
            }
        }
        Ok(())
    }

    fn read_constants(&mut self, record: &Term) -> Result<(), Fault> {
        let TermKind::Record(_, fields) = &record.kind else { return Ok(()) };
        for (key, value) in fields {
            let number = if let TermKind::Int(number) = value.kind { number.try_into().ok() } else { None };
            self.constants.insert(name(key)?, number.ok_or_else(|| value.fault("expected a 64-bit number"))?);
        }
        Ok(())
    }

    fn read_native(&mut self, record: &Term) -> Result<(), Fault> {
        let [own, takes, yields] = record.fields(["name", "takes", "yields"])?;
        let callee = Callee { takes: takes.map_or(Ok(0), count)? as usize, yields: read_yields(yields)? };
        self.natives.insert(name(required(record, own, "name")?)?, callee);
        Ok(())
    }

    fn read_matcher(&mut self, record: &Term) -> Result<(), Fault> {
        let [own, yields] = record.fields(["name", "yields"])?;
        let callee = Callee { takes: 1, yields: read_yields(yields)? };
        self.matchers.insert(name(required(record, own, "name")?)?, callee);
        Ok(())
    }

    fn read_address(&mut self, record: &Term) -> Result<(), Fault> {
        let [own, operands] = record.fields(["name", "operands"])?;
        let callee = Callee { takes: 1, yields: vec![Yield::Memory] };
        let (native, _) = self.natives.insert_full(name(required(record, own, "name")?)?, callee);
        self.address = Some((native, count(required(record, operands, "operands")?)? as usize));
        Ok(())
    }

    fn read_forms(&mut self, record: &Term) -> Result<(), Fault> {
        let [each, family, ty, bank, needs, twin, reads, writes, flags, commutes, align, splits, forms] =
            record.fields([
                "for", "family", "type", "bank", "needs", "twin", "reads", "writes", "flags", "commutes",
                "align", "splits", "forms",
            ])?;
        let forms = required(record, forms, "forms")?;
        for instance in instances(each)? {
            let words = |term| words(term, &instance);
            let names =
                |term| words(term).map(|words| words.iter().map(|word| Name::new(word)).collect::<Vec<_>>());
            let keys = match ty {
                Some(ty) => {
                    words(Some(ty))?.iter().map(|word| type_key(ty, word)).collect::<Result<_, _>>()?
                }
                None => vec![TypeKey::Any],
            };
            let bank = names(bank)?.pop();
            if let Some(bank) = bank.filter(|&bank| self.classes.iter().all(|class| class.bank != bank)) {
                return Err(record.fault(format!("no class is in the bank `{bank}`")));
            }
            let needs = self.feature_set(record, &names(needs)?)?;
            let twin = match (twin, names(twin)?.as_slice()) {
                (_, []) => None,
                (_, [prefix, feature]) => Some((*prefix, needs | self.feature_set(record, &[*feature])?)),
                (twin, _) => return Err(twin.unwrap_or(record).fault("expected `twin: (PREFIX, feature)`")),
            };
            let flags = words(flags)?.iter().map(|word| Flags::from_keyword(word)).collect::<Option<Flags>>();
            let align = words(align)?.pop().map_or(Some(1), |word| word.parse().ok());
            let shared = Form {
                opcode: Opcode::COPY,
                is_plain: true,
                results: Default::default(),
                operands: Default::default(),
                reads: names(reads)?.into(),
                writes: names(writes)?.into(),
                flags: flags.ok_or_else(|| record.fault("`flags` takes MIR's instruction flags"))?,
                align: align.ok_or_else(|| record.fault("`align` takes a number of bytes"))?,
            };
            let (families, commutes) = (names(family)?, switch(commutes, &instance)?);
            let splits = switch(splits, &instance)?;
            // A twin comes first, so that it wins wherever the CPU has it.
            let variants =
                twin.map(|(prefix, needs)| (prefix.as_str(), needs)).into_iter().chain([("", needs)]);
            for (prefix, needs) in variants {
                for term in forms.items() {
                    let text = fill(term, &instance)?;
                    let Signature { results, opcode, operands } =
                        Signature::parse(&text, self).map_err(|message| term.fault(message))?;
                    let kinds = Kinds::of(operands.iter().filter_map(|place| place.kind()));
                    let too_many =
                        || term.fault(format!("a form takes fewer than {} arguments", Kinds::MAX_ARGUMENTS));
                    let kinds = kinds.ok_or_else(too_many)?;
                    let commutes = commutes
                        && operands
                            .iter()
                            .filter_map(|place| place.kind())
                            .take(2)
                            .filter(|&kind| kind != Kinds::MEMORY)
                            .count()
                            == 2;
                    let spelling = format!("{prefix}{opcode}");
                    let align = if prefix.is_empty() { shared.align } else { 1 };
                    let is_plain = results.len() < 2
                        && !results.iter().chain(&operands).any(|place| matches!(place, Place::Fixed(..)));
                    let form = Form {
                        opcode: Opcode::named(&spelling),
                        results: results.into(),
                        operands: operands.into(),
                        align,
                        is_plain,
                        ..shared.clone()
                    };
                    let member = Member {
                        key: TypeKey::Any,
                        bank: None,
                        needs,
                        kinds,
                        commutes,
                        form: self.forms.len() as u32,
                    };
                    if form.opcode.index().is_none() {
                        self.name_form(opcode, member, &form);
                        self.name_form(&spelling, member, &form);
                    }
                    self.splitting.extend(splits.then_some(form.opcode));
                    self.forms.push(form);
                    for &family in &families {
                        let members = keys.iter().map(|&key| Member { key, bank, ..member });
                        self.families.entry(family).or_default().extend(members);
                    }
                }
            }
        }
        Ok(())
    }

    /// Makes an opcode's name a family of its own, unless it has that form already.
    fn name_form(&mut self, name: &str, member: Member, form: &Form) {
        let members = self.families.entry(Name::new(name)).or_default();
        let is_same = |old: &Form| (old.opcode, &old.operands) == (form.opcode, &form.operands);
        if !members.iter().any(|old| self.forms.get(old.form as usize).is_none_or(is_same)) {
            members.push(member);
        }
    }

    fn feature_set(&mut self, record: &Term, features: &[Name]) -> Result<u64, Fault> {
        features.iter().try_fold(0, |bits, feature| {
            let bit = self.features.iter().position(|known| known == feature).unwrap_or_else(|| {
                self.features.push(*feature);
                self.features.len() - 1
            });
            let bit = 1u64.checked_shl(bit as u32);
            Ok(bits | bit.ok_or_else(|| record.fault("a table names at most 64 CPU features"))?)
        })
    }
}

fn record_kind(record: &Term) -> Result<usize, Fault> {
    let TermKind::Record(Some(head), _) = record.kind else {
        return Err(record.fault("expected a record such as `Forms(...)`"));
    };
    let kinds = RECORDS.map(|(kind, _)| kind);
    let unknown =
        || record.fault(format!("an instruction table has no `{head}` record")).suggest(head, kinds);
    kinds.iter().position(|&kind| kind == head.as_str()).ok_or_else(unknown)
}

fn required<'a>(record: &Term, field: Option<&'a Term>, name: &str) -> Result<&'a Term, Fault> {
    field.ok_or_else(|| record.fault(format!("this record needs `{name}`")))
}

fn name(term: &Term) -> Result<Name, Fault> {
    term.text().map(Name::new)
}

fn count(term: &Term) -> Result<u32, Fault> {
    let number = if let TermKind::Int(value) = term.kind { u32::try_from(value).ok() } else { None };
    number.ok_or_else(|| term.fault("expected a count"))
}

fn read_yields(list: Option<&Term>) -> Result<Vec<Yield>, Fault> {
    let each = list.map_or(&[][..], Term::items).iter().map(|term| match term.text()? {
        "reg" => Ok(Yield::Register),
        "imm" => Ok(Yield::Immediate),
        "mem" => Ok(Yield::Memory),
        "any" => Ok(Yield::Other),
        _ => Err(term.fault("expected `reg`, `imm`, `mem` or `any`")),
    });
    each.collect()
}

/// `s32` or `v4s32`; `128` for every type of that size; `v128` for the vectors among them; `128x32` for the
/// one with lanes of that width.
fn type_key(term: &Term, word: &str) -> Result<TypeKey, Fault> {
    let vectors = word.strip_prefix('v').and_then(|size| size.parse().ok()).map(TypeKey::Vector);
    let lanes = word.split_once('x').and_then(|(size, width)| {
        let (size, width): (u32, u32) = (size.parse().ok()?, width.parse().ok()?);
        format!("v{}s{width}", size.checked_div(width)?).parse().ok().map(TypeKey::Type)
    });
    let key = vectors.or(lanes).or(word.parse().ok().map(TypeKey::Size));
    let key = key.or(word.parse().ok().map(|ty: Llt| TypeKey::Type(ty.to_integer())));
    key.ok_or_else(|| term.fault(format!("`{word}` is neither a type nor a size")))
}

/// Every combination of the values in a `for`, as text. A value may use the names before its own.
fn instances(each: Option<&Term>) -> Result<Vec<Instance>, Fault> {
    let spell = |values: load::Values<'_>| {
        values.into_iter().try_fold(Instance::new(), |mut instance, (name, value)| {
            instance.push((format!("{{{name}}}"), fill(value, &instance)?));
            Ok(instance)
        })
    };
    load::instances(each)?.into_iter().map(spell).collect()
}

/// The text of a word, number or string, with each `{name}` replaced.
fn fill(term: &Term, instance: &[(String, String)]) -> Result<String, Fault> {
    let text = if let TermKind::Int(value) = term.kind { value.to_string() } else { term.text()?.to_owned() };
    let text = instance.iter().try_fold(text, |text, (name, value)| {
        (text.len() + text.matches(name).count() * value.len() <= MAX_TEXT).then(|| text.replace(name, value))
    });
    let text = text.ok_or_else(|| term.fault(format!("this expands to more than {MAX_TEXT} bytes")))?;
    if text.contains('{') {
        return Err(term.fault(format!("`for` gives no value for a name in `{text}`")));
    }
    Ok(text)
}

/// A field that is `true` or `false`, and false if it is left out.
fn switch(field: Option<&Term>, instance: &[(String, String)]) -> Result<bool, Fault> {
    let Some(term) = field else { return Ok(false) };
    words(field, instance)?.join(" ").parse().map_err(|_| term.fault("expected `true` or `false`"))
}

/// The words of a field, which may be listed or stand in one string.
fn words(field: Option<&Term>, instance: &[(String, String)]) -> Result<Vec<String>, Fault> {
    let mut all = Vec::new();
    for item in field.map_or(&[][..], Term::items) {
        all.extend(fill(item, instance)?.split_whitespace().map(str::to_owned));
    }
    Ok(all)
}
