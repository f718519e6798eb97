//! Compiling a pattern's `apply` against the instruction table.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Recipe;
use super::table::{Callee, ClassId, FamilyId, InstructionSet, Kinds, Yield};
use crate::mir::Name;
use crate::rule::{Expr, Fault, Sort, Term, TermKind};

/// A term of an `apply`. Running one leaves its operands on a stack.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Node {
    Input(usize),
    Number(i64),
    /// What a `Let` named.
    Named(usize),
    Instruction(Instruction),
    Native(usize, Vec<Node>),
    /// The patterns that define a name, applied to an input.
    Matcher(usize, usize),
    /// The address of the first of these matched accesses, with the memory operands of all.
    Access(Vec<usize>),
    /// Keeps the leading operands under consecutive names.
    Let {
        first: usize,
        count: usize,
        value: Box<Node>,
    },
    Pick(usize, Box<Node>),
    Sequence(Vec<Node>),
    Tuple(Vec<Node>),
    In(ClassId, Box<Node>),
    Undefined(ClassId),
    Get(Name),
    Set(Name, Box<Node>),
    /// A value that equals a matched one, and may take over its uses.
    Gives(usize, Box<Node>),
    Else,
}

/// The instruction that was chosen for a [`Site`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Instruction {
    pub(crate) site: usize,
    pub(crate) args: Vec<Node>,
    pub(crate) inherits_flags: bool,
}

/// Where the type and bank that choose among a family's forms come from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Key {
    Root,
    Input(usize),
}

/// What is known of an argument before anything is emitted.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) enum Argument {
    /// A matched register: it may be a constant or a load.
    Value(usize),
    /// A computed constant.
    Constant(usize),
    Number(i64),
    /// The address of a matched access.
    Access(usize),
    Made(Yield),
}

impl Argument {
    /// The [`Kinds`] that it is in any match. A value may be a constant or a load too.
    fn kinds(self) -> u64 {
        [Kinds::REGISTER, Kinds::IMMEDIATE, Kinds::MEMORY, Kinds::OTHER][self.kind() as usize]
    }

    fn kind(self) -> Yield {
        match self {
            Argument::Value(_) => Yield::Register,
            Argument::Constant(_) | Argument::Number(_) => Yield::Immediate,
            Argument::Access(_) => Yield::Memory,
            Argument::Made(kind) => kind,
        }
    }
}

/// A use of a family, for which the selector chooses a form before it commits to the pattern.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Site {
    pub(crate) family: FamilyId,
    pub(crate) key: Key,
    pub(crate) args: Vec<Argument>,
    pub(crate) kinds: Kinds,
}

/// A compiled `apply`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub(crate) body: Node,
    pub(crate) sites: Vec<Site>,
    /// The expressions that are evaluated first.
    pub(crate) inputs: Vec<(Expr, Sort)>,
    /// The inputs that are read more than once, and so are never folded as loads.
    pub(crate) shared: Vec<usize>,
    /// The inputs that `Mem` names.
    pub(crate) accesses: Vec<usize>,
    pub(crate) calls_matcher: bool,
    #[serde(skip)]
    pub(super) recipe: OnceLock<Box<Recipe>>,
}

/// Compiles an expression of the enclosing rule.
type Compile<'a> = &'a mut dyn FnMut(&Term) -> Result<(Expr, Sort), Fault>;

impl Program {
    /// Compiles `apply` for a pattern whose root has `results` results, or that `defines` a name.
    /// Whatever is not an instruction or a form of `apply` goes to `compile`.
    pub fn load(
        apply: &Term,
        set: &InstructionSet,
        results: usize,
        defines: Option<Name>,
        compile: Compile<'_>,
    ) -> Result<Program, Fault> {
        let program = Program {
            body: Node::Else,
            sites: Vec::new(),
            inputs: Vec::new(),
            shared: Vec::new(),
            accesses: Vec::new(),
            calls_matcher: false,
            recipe: OnceLock::new(),
        };
        let mut loader = Loader { set, compile, program, bound: Vec::new(), named: Vec::new() };
        let Loaded { node, yields, .. } = loader.term(apply)?;
        let kinds: Vec<_> = yields.iter().map(|argument| argument.kind()).collect();
        let fits = match defines {
            Some(name) => {
                let unknown = || {
                    let fault = apply.fault(format!("the instruction table declares no matcher `{name}`"));
                    fault.suggest(name, set.matchers().map(Name::as_str))
                };
                let wanted = &set.matchers.get(&name).ok_or_else(unknown)?.yields;
                kinds.starts_with(wanted).then_some(()).ok_or_else(|| describe(wanted))
            }
            None => {
                let wanted = vec![Yield::Register; results];
                kinds.starts_with(&wanted).then_some(()).ok_or_else(|| describe(&wanted))
            }
        };
        fits.map_err(|wanted| {
            apply.fault(format!("this gives {}, where {wanted} is needed", describe(&kinds)))
        })?;
        Ok(Program { body: node, ..loader.program })
    }

    /// The expressions to evaluate before it runs.
    pub fn inputs(&self) -> &[(Expr, Sort)] {
        &self.inputs
    }
}

fn describe(kinds: &[Yield]) -> String {
    let words: Vec<_> = kinds.iter().map(|&kind| ["reg", "imm", "mem", "any"][kind as usize]).collect();
    format!("({})", words.join(", "))
}

struct Loaded {
    node: Node,
    yields: Vec<Argument>,
    /// The type and bank that this term suggests to an instruction around it.
    key: Option<Key>,
    /// Whether it may leave the machine in a state that the next instruction reads.
    sets_state: bool,
}

impl Loaded {
    fn new(node: Node, yields: impl IntoIterator<Item = Argument>) -> Loaded {
        Loaded { node, yields: yields.into_iter().collect(), key: None, sets_state: false }
    }

    fn register(node: Node) -> Loaded {
        Loaded::new(node, [Argument::Made(Yield::Register)])
    }

    fn calling(node: Node, callee: &Callee) -> Loaded {
        Loaded::new(node, callee.yields.iter().copied().map(Argument::Made))
    }

    fn wrap(self, wrap: impl FnOnce(Box<Node>) -> Node) -> Loaded {
        Loaded { node: wrap(Box::new(self.node)), ..self }
    }
}

struct Loader<'a> {
    set: &'a InstructionSet,
    compile: Compile<'a>,
    program: Program,
    /// The matched names so far, each with its input and whether an operand has read it.
    bound: Vec<(Name, usize, Sort, bool)>,
    named: Vec<(Name, Yield, Option<Key>)>,
}

impl Loader<'_> {
    fn input(&mut self, term: &Term) -> Result<(usize, Sort), Fault> {
        if let Some(&(_, input, sort, _)) = self.bound.iter().find(|entry| Some(entry.0) == term.word()) {
            return Ok((input, sort));
        }
        let (expression, sort) = (self.compile)(term).map_err(|fault| match term.call() {
            // Expression functions are in camel case.
            Some((head, _)) if head.as_str().bytes().take(2).all(|byte| byte.is_ascii_uppercase()) => {
                let fault = term.fault(format!("the instruction table has no `{head}`"));
                fault.suggest(head, self.set.families.keys().map(|name| name.as_str()))
            }
            _ => fault,
        })?;
        let input = self.program.inputs.len();
        self.program.inputs.push((expression, sort));
        self.bound.extend(term.word().map(|name| (name, input, sort, false)));
        Ok((input, sort))
    }

    fn value(&mut self, term: &Term) -> Result<usize, Fault> {
        match self.input(term)? {
            (input, Sort::Value) => Ok(input),
            _ => Err(term.fault("expected a matched value")),
        }
    }

    fn leaf(&mut self, term: &Term) -> Result<Loaded, Fault> {
        let (input, sort) = self.input(term)?;
        if let Some(entry) = self.bound.iter_mut().find(|entry| entry.1 == input)
            && std::mem::replace(&mut entry.3, true)
        {
            self.program.shared.push(input);
        }
        let (argument, key) = match sort {
            Sort::Value => (Argument::Value(input), Some(Key::Input(input))),
            Sort::Number | Sort::Bits | Sort::Bool => (Argument::Constant(input), None),
            Sort::Type => return Err(term.fault("a type is not an operand").help("use `As(type, ...)`")),
            _ => (Argument::Made(Yield::Other), None),
        };
        Ok(Loaded { key, ..Loaded::new(Node::Input(input), [argument]) })
    }

    fn one_register(&mut self, term: &Term) -> Result<Loaded, Fault> {
        let loaded = self.term(term)?;
        match loaded.yields[..] {
            [only] if only.kind() == Yield::Register => Ok(loaded),
            _ => Err(term.fault("expected one register")),
        }
    }

    fn class(&self, term: &Term) -> Result<ClassId, Fault> {
        let name = Name::new(term.text()?);
        let classes = self.set.classes.iter().map(|class| class.name.as_str());
        let unknown = || term.fault(format!("there is no register class `{name}`")).suggest(name, classes);
        self.set.class_named(name).ok_or_else(unknown)
    }

    fn physical(&self, term: &Term) -> Result<Name, Fault> {
        let name = Some(Name::new(term.text()?)).filter(|name| self.set.registers.contains_key(name));
        name.ok_or_else(|| term.fault(format!("no class lists the register `{term}`")))
    }

    /// Loads terms whose operands stand side by side.
    fn terms(&mut self, terms: &[Term]) -> Result<(Vec<Node>, Loaded), Fault> {
        let (mut nodes, mut all) = (Vec::new(), Loaded::new(Node::Else, []));
        for term in terms {
            let loaded = self.term(term)?;
            if all.sets_state && !matches!(loaded.node, Node::Input(_) | Node::Number(_) | Node::Named(_)) {
                let fault = term.fault("this would come between a matcher's instructions and their reader");
                return Err(fault.help("name it earlier with `Let`"));
            }
            nodes.push(loaded.node);
            all.yields.extend(loaded.yields);
            all.key = all.key.or(loaded.key);
            all.sets_state |= loaded.sets_state;
        }
        Ok((nodes, all))
    }

    fn term(&mut self, term: &Term) -> Result<Loaded, Fault> {
        match &term.kind {
            &TermKind::Int(value) => {
                let value = i64::try_from(value).or(u64::try_from(value).map(u64::cast_signed));
                let value = value.map_err(|_| term.fault("an immediate has at most 64 bits"))?;
                Ok(Loaded::new(Node::Number(value), [Argument::Number(value)]))
            }
            TermKind::Tuple(items) => {
                let loaded =
                    items.iter().map(|item| self.one_register(item)).collect::<Result<Vec<_>, _>>()?;
                let yields = vec![Argument::Made(Yield::Register); items.len()];
                Ok(Loaded::new(Node::Tuple(loaded.into_iter().map(|item| item.node).collect()), yields))
            }
            TermKind::List(items) => {
                let (mut nodes, mut last) = (Vec::new(), Loaded::new(Node::Else, []));
                for item in items {
                    last = self.term(item)?;
                    nodes.push(std::mem::replace(&mut last.node, Node::Else));
                }
                let yields = last.yields.iter().map(|argument| Argument::Made(argument.kind())).collect();
                Ok(Loaded { node: Node::Sequence(nodes), yields, ..last })
            }
            TermKind::Word(word)
                if let Some(index) = self.named.iter().rposition(|entry| entry.0 == *word) =>
            {
                let (_, kind, key) = self.named[index];
                Ok(Loaded { key, ..Loaded::new(Node::Named(index), [Argument::Made(kind)]) })
            }
            TermKind::Word(word) if let Some(&value) = self.set.constants.get(word) => {
                Ok(Loaded::new(Node::Number(value), [Argument::Number(value)]))
            }
            TermKind::Word(head) if head.as_str() == "Else" => {
                Ok(Loaded::new(Node::Else, [Argument::Made(Yield::Other)]))
            }
            TermKind::Call(head, args) => self.call(term, *head, args),
            _ => self.leaf(term),
        }
    }

    fn call(&mut self, term: &Term, head: Name, args: &[Term]) -> Result<Loaded, Fault> {
        let set = self.set;
        if let Some(family) = set.family(head) {
            return self.instruction(term, family, args);
        }
        if let Some((index, _, callee)) = set.natives.get_full(&head) {
            let (nodes, loaded) = self.terms(args)?;
            if loaded.yields.len() != callee.takes {
                return Err(term.fault(format!("`{head}` takes {} arguments", callee.takes)));
            }
            return Ok(Loaded {
                sets_state: loaded.sets_state,
                ..Loaded::calling(Node::Native(index, nodes), callee)
            });
        }
        if let Some((index, _, callee)) = set.matchers.get_full(&head) {
            let [value] = term.exactly(&format!("{head}(value)"))?;
            self.program.calls_matcher = true;
            let node = Node::Matcher(index, self.value(value)?);
            return Ok(Loaded { sets_state: true, ..Loaded::calling(node, callee) });
        }
        Ok(match head.as_str() {
            "Mem" => {
                let inputs = args.iter().map(|arg| self.value(arg)).collect::<Result<Vec<_>, _>>()?;
                let Some(&first) = inputs.first().filter(|_| set.address.is_some()) else {
                    return Err(
                        term.fault("expected `Mem(access, ...)`, and an `Address` record in the table")
                    );
                };
                self.program.accesses.extend(&inputs);
                Loaded::new(Node::Access(inputs), [Argument::Access(first)])
            }
            "As" => {
                let [ty, inner] = term.exactly("As(type, INSTRUCTION(...))")?;
                let (input, Sort::Type | Sort::Value) = self.input(ty)? else {
                    return Err(ty.fault("expected a type or a matched value"));
                };
                let mut loaded = self.term(inner)?;
                loaded.key = Some(Key::Input(input));
                if let Node::Instruction(Instruction { site, .. }) = loaded.node {
                    self.program.sites[site].key = Key::Input(input);
                }
                loaded
            }
            "Inherit" => {
                let [inner] = term.exactly("Inherit(INSTRUCTION(...))")?;
                let mut loaded = self.term(inner)?;
                let Node::Instruction(Instruction { inherits_flags, .. }) = &mut loaded.node else {
                    return Err(inner.fault("expected an instruction"));
                };
                *inherits_flags = true;
                loaded
            }
            "Let" => {
                let [names, value] = term.exactly("Let(name, term)")?;
                let (loaded, first, count) = (self.term(value)?, self.named.len(), names.items().len());
                for (index, name) in names.items().iter().enumerate() {
                    let kind = loaded.yields.get(index).map(|argument| argument.kind());
                    let kind = kind.filter(|&kind| kind != Yield::Memory);
                    let kind = kind.ok_or_else(|| name.fault("there is no single operand for this name"))?;
                    self.named.push((Name::new(name.text()?), kind, loaded.key));
                }
                let yields = loaded.yields.iter().map(|argument| Argument::Made(argument.kind())).collect();
                Loaded { yields, ..loaded.wrap(|value| Node::Let { first, count, value }) }
            }
            pick @ ("First" | "Second") => {
                let [inner] = term.exactly(&format!("{pick}(term)"))?;
                let (loaded, index) = (self.term(inner)?, usize::from(pick == "Second"));
                if loaded.yields.len() <= index || loaded.yields.iter().any(|a| a.kind() != Yield::Register) {
                    return Err(inner.fault("this has no such result"));
                }
                Loaded {
                    yields: vec![Argument::Made(Yield::Register)],
                    ..loaded.wrap(|n| Node::Pick(index, n))
                }
            }
            "Both" => self.term(&term.exactly::<1>("Both(term)")?[0])?,
            "In" if args.len() == 2 && args[0].word().is_some_and(|word| set.class_named(word).is_some()) => {
                let [class, value] = term.exactly("In(class, value)")?;
                Loaded::register(Node::In(self.class(class)?, Box::new(self.one_register(value)?.node)))
            }
            "Undefined" => {
                Loaded::register(Node::Undefined(self.class(&term.exactly::<1>("Undefined(class)")?[0])?))
            }
            "Get" => Loaded::register(Node::Get(self.physical(&term.exactly::<1>("Get(register)")?[0])?)),
            "Set" => {
                let [register, value] = term.exactly("Set(register, value)")?;
                Loaded::new(Node::Set(self.physical(register)?, Box::new(self.one_register(value)?.node)), [])
            }
            "Gives" => {
                let [matched, value] = term.exactly("Gives(matched, value)")?;
                Loaded::register(Node::Gives(self.value(matched)?, Box::new(self.one_register(value)?.node)))
            }
            _ => self.leaf(term)?,
        })
    }

    fn instruction(&mut self, term: &Term, family: FamilyId, args: &[Term]) -> Result<Loaded, Fault> {
        let (nodes, Loaded { yields: args, key, .. }) = self.terms(args)?;
        let possible = args.iter().map(|argument| match argument {
            Argument::Value(_) => Kinds::REGISTER | Kinds::IMMEDIATE | Kinds::LOAD,
            _ => argument.kinds(),
        });
        let possible = Kinds::of(possible);
        let members = self.set.members(family).iter();
        let fitting =
            members.filter(|member| possible.is_some_and(|possible| possible.includes(member.kinds)));
        let mut fitting = fitting.map(|member| &self.set.forms[member.form as usize]);
        let kinds = Kinds::of(args.iter().map(|argument| argument.kinds()));
        let (head, _) = term.call().expect("an instruction is a call");
        let Some((results, kinds)) = fitting.next().map(|form| form.results.len()).zip(kinds) else {
            let given = describe(&args.iter().map(|argument| argument.kind()).collect::<Vec<_>>());
            return Err(term.fault(format!("no form of `{head}` takes {given}")));
        };
        if fitting.any(|form| form.results.len() != results) {
            return Err(term.fault(format!("the forms of `{head}` differ in their number of results")));
        }
        let node = Node::Instruction(Instruction {
            site: self.program.sites.len(),
            args: nodes,
            inherits_flags: false,
        });
        self.program.sites.push(Site { family, key: key.unwrap_or(Key::Root), args, kinds });
        Ok(Loaded { key, ..Loaded::new(node, vec![Argument::Made(Yield::Register); results]) })
    }
}
