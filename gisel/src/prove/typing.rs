//! The types at which a rule is checked.
//!
//! A rule with several independent types has too many combinations for all to be proved. So by default
//! a [`Cover`] picks enough that each type takes each width, and each pair of types each order.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use crate::mir::{
    Arity, BooleanContents, Endianness, Kind, Llt, MAX_TYPES, Machine, Opcode, Shape, Slot, Traits,
};
use crate::rule::{Action, Builtin, Expr, Form, Node, Product, Rewrite, Rule, Var};

/// The most partial typings that a search visits before it turns to sampling.
const SEARCH_BUDGET: usize = 60_000;

/// A type for each variable of a pattern, and a machine.
#[derive(Clone, Debug)]
pub(super) struct Typing {
    /// By variable; untyped for what is no register.
    pub types: Vec<Llt>,
    /// The type of each class of variables that share one.
    classes: Vec<Llt>,
    pub machine: Machine,
    machine_index: usize,
}

impl Typing {
    pub fn ty(&self, var: Var) -> Llt {
        self.types[usize::from(var.0)]
    }

    /// The widest lane that is no pointer or offset, or else the pointer's width.
    pub fn width(&self) -> u32 {
        let pointers = self.classes.iter().any(|ty| ty.has_pointers());
        let widths = self.classes.iter().map(|ty| ty.width());
        widths.clone().filter(|&width| !pointers || width != 64).max().or(widths.max()).unwrap_or(1)
    }

    fn has_vectors(&self) -> bool {
        self.classes.iter().any(|ty| ty.is_vector())
    }

    /// Its types in the order that the pattern first has them.
    pub fn describe(&self) -> String {
        self.classes.iter().map(Llt::to_string).collect::<Vec<_>>().join(" ")
    }
}

fn rewrites(rule: &Rule) -> impl Iterator<Item = &Rewrite> {
    rule.cases.iter().filter_map(|case| match &case.action {
        Action::Rewrite(rewrite) => Some(rewrite),
        Action::Select(_) => None,
    })
}

/// The expressions in `rule`'s conditions, and in the types and operands that it builds.
pub(super) fn expressions(rule: &Rule) -> impl Iterator<Item = &Expr> {
    let conditions = rule.when.iter().chain(rule.cases.iter().flat_map(|case| &case.when));
    let built = rewrites(rule).flat_map(|rewrite| {
        rewrite.types.iter().chain(rewrite.steps.iter().flat_map(|step| step.product.expressions()))
    });
    conditions.map(|condition| &condition.expr).chain(built)
}

/// Whether `rule` calls one of `builtins` anywhere.
pub(super) fn mentions(rule: &Rule, builtins: &[Builtin]) -> bool {
    expressions(rule).any(|expr| {
        expr.any(&mut |expr| matches!(expr, Expr::Call(builtin, _) if builtins.contains(builtin)))
    })
}

/// The opcodes that `rule` matches or builds.
pub(super) fn opcodes(rule: &Rule) -> impl Iterator<Item = Opcode> {
    let built = rewrites(rule).flat_map(|rewrite| &rewrite.steps).filter_map(|step| match step.product {
        Product::Instruction { opcode, .. } => Some(opcode),
        _ => None,
    });
    rule.pattern.nodes.iter().map(|node| node.opcode).chain(built)
}

/// The machines that can differ for `rule`.
fn machines(rule: &Rule) -> Vec<Machine> {
    let plain = Machine::default();
    let mut machines = vec![plain];
    if mentions(rule, &[Builtin::AmountType]) {
        machines.push(Machine { shift_amount_width: Some(8), ..plain });
    }
    let reads_bytes =
        |opcode: Opcode| opcode == Opcode::G_BITCAST || opcode.has(Traits::LOADS | Traits::STORES);
    if opcodes(rule).any(reads_bytes) || mentions(rule, &[Builtin::LittleEndian]) {
        machines.push(Machine { endianness: Endianness::Big, ..plain });
    }
    if rule.wide_booleans {
        let with = |contents| Machine { scalar_booleans: contents, vector_booleans: contents, ..plain };
        machines.extend([BooleanContents::ZeroOrOne, BooleanContents::ZeroOrAllOnes].map(with));
    }
    machines
}

/// Whether every matched instruction works lane by lane, so that one vector type stands for all.
fn is_lanewise(rule: &Rule) -> bool {
    let lanewise = |node: &Node| {
        let info = node.opcode.info();
        matches!(info.shape, Shape::Lanewise | Shape::Widening | Shape::Narrowing | Shape::Select)
            || info.traits.intersects(Traits::CONSTANT | Traits::LOADS | Traits::STORES | Traits::TERMINATOR)
    };
    rule.pattern.nodes.iter().all(lanewise)
}

struct Search<'a> {
    rule: &'a Rule,
    /// The first variable of each class, and the types to try for it.
    classes: Vec<(Var, Vec<Llt>)>,
    types: Vec<Llt>,
    found: indexmap::IndexSet<Vec<Llt>>,
    budget: usize,
}

impl Search<'_> {
    /// Whether nothing rules out the types chosen so far.
    fn is_consistent(&self) -> bool {
        let pattern = &self.rule.pattern;
        let ty = |var: Var| self.types[usize::from(pattern.variable(var).class.0)];
        let node_fits = |node: &Node| {
            let mut types = [Llt::UNTYPED; MAX_TYPES];
            for (var, slot) in node.operands() {
                match slot {
                    Slot::Reg(_) if ty(var) == Llt::UNTYPED => return true,
                    Slot::Reg(index) => types[usize::from(index)] = ty(var),
                    _ => {}
                }
            }
            let info = node.opcode.info();
            let pieces = if info.arity == Arity::RepeatDefs { node.results.len() } else { node.args.len() };
            node.opcode.check_types(&types, pieces).is_ok()
        };
        let splat_fits = |var: Var| match pattern.variable(var).form {
            Form::Splat(scalar) if ty(var) != Llt::UNTYPED && ty(scalar) != Llt::UNTYPED => {
                ty(var).is_vector() && ty(var).element() == ty(scalar)
            }
            _ => true,
        };
        pattern.nodes.iter().all(node_fits) && pattern.vars().all(splat_fits)
    }

    /// Types the classes from `depth` on: in every way, or with `rng` in one.
    fn extend(&mut self, depth: usize, mut rng: Option<&mut Rng>) -> bool {
        let Some((var, mut options)) = self.classes.get(depth).cloned() else {
            self.found.insert(self.classes.iter().map(|(var, _)| self.types[usize::from(var.0)]).collect());
            return true;
        };
        if let Some(rng) = &mut rng {
            rng.shuffle(&mut options);
            if rng.bool() {
                options.sort_by_key(|option| self.types.iter().all(|ty| ty.width() != option.width()));
            }
        }
        let mut done = false;
        for option in options {
            if done || self.budget == 0 {
                break;
            }
            self.budget -= 1;
            self.types[usize::from(var.0)] = option;
            done = self.is_consistent() && self.extend(depth + 1, rng.as_deref_mut()) && rng.is_some();
        }
        self.types[usize::from(var.0)] = Llt::UNTYPED;
        done
    }
}

/// The types worth trying in `rule`: `widths`, some vectors, and whatever it names.
fn palette(rule: &Rule, widths: &[u32]) -> Vec<Llt> {
    let pattern = &rule.pattern;
    let named: Vec<Llt> = pattern.variables.iter().filter_map(|variable| variable.ty).collect();
    let mut shapes: Vec<(u32, &[u32])> = vec![(2, &[1, 4, 8, 16, 32])];
    // Every mask and immediate is tried, and larger vectors have too many.
    if pattern.variables.iter().any(|variable| variable.form == Form::Mask(None)) {
        shapes = vec![(2, &[8]), (3, &[8])];
    } else if pattern.variables.iter().filter(|variable| variable.form == Form::Imm(None)).count() > 1 {
        shapes = vec![(2, &[4]), (4, &[2])];
    } else if !is_lanewise(rule) {
        shapes.extend([(3, &[8][..]), (4, &[1, 4, 8, 16]), (8, &[1, 8])]);
    }
    shapes.extend(named.iter().filter(|ty| ty.is_vector()).map(|ty| (ty.lanes(), &[1, 8, 16, 32, 64][..])));
    let vectors = shapes
        .into_iter()
        .flat_map(|(lanes, widths)| widths.iter().map(move |&width| Llt::vector(lanes, Llt::scalar(width))));
    let scalars = widths.iter().map(|&width| Llt::scalar(width)).chain([Llt::S1, Llt::P0]);
    let mut types: Vec<Llt> =
        scalars.chain(vectors).chain(named.iter().flat_map(|ty| [*ty, ty.element()])).collect();
    types.sort_unstable();
    types.dedup();
    types
}

/// Every typing of `rule` over `widths`, the smallest first.
pub(super) fn typings(rule: &Rule, widths: &[u32], float_widths: &[u32]) -> Vec<Typing> {
    let (pattern, palette) = (&rule.pattern, palette(rule, widths));
    let class_of = |var: Var| pattern.variable(var).class;
    let options = |class: Var| {
        let members = pattern.vars().filter(|&var| class_of(var) == class);
        let named: Vec<Llt> = members.filter_map(|var| pattern.variable(var).ty).collect();
        let slots =
            pattern.nodes.iter().flat_map(|node| node.operands().map(move |(var, slot)| (node, var, slot)));
        let kind = |(node, var, slot): (&Node, Var, Slot)| match slot {
            Slot::Reg(index) if class_of(var) == class => Some(node.opcode.info().kinds[usize::from(index)]),
            _ => None,
        };
        let kinds: Vec<Kind> = slots.filter_map(kind).collect();
        let suits = |ty: Llt, kind: Kind| {
            kind.accepts(ty)
                && match kind {
                    _ if !named.is_empty() && kind != Kind::Bool => true,
                    Kind::Bool => {
                        ty.width() == 1
                            || rule.wide_booleans && (!named.is_empty() || matches!(ty.width(), 2 | 8 | 32))
                    }
                    Kind::Float => float_widths.contains(&ty.width()),
                    Kind::Offset => ty.width() == 64,
                    Kind::Index => matches!(ty.width(), 1 | 2 | 8 | 32 | 64),
                    _ => true,
                }
        };
        let offset = kinds.contains(&Kind::Offset).then_some(Llt::S64).filter(|ty| !palette.contains(ty));
        let fits =
            |ty: &Llt| named.iter().all(|named| named == ty) && kinds.iter().all(|&kind| suits(*ty, kind));
        (class, palette.iter().copied().chain(offset).filter(fits).collect())
    };
    let classes =
        pattern.vars().filter(|&var| class_of(var) == var && pattern.variable(var).form.is_register());
    let types = vec![Llt::UNTYPED; pattern.variables.len()];
    let mut search = Search {
        rule,
        classes: classes.map(options).collect(),
        types,
        found: Default::default(),
        budget: SEARCH_BUDGET,
    };
    search.extend(0, None);
    if search.budget == 0 {
        search.found.clear();
        search.budget = SEARCH_BUDGET;
        let mut rng = Rng::with_seed(0);
        while search.extend(0, Some(&mut rng)) {}
    }
    let machines = machines(rule);
    let mut typings = Vec::new();
    for classes in &search.found {
        let ty = |var| {
            search
                .classes
                .iter()
                .position(|(class, _)| *class == class_of(var))
                .map_or(Llt::UNTYPED, |index| classes[index])
        };
        let types: Vec<Llt> = pattern.vars().map(ty).collect();
        let on = |(machine_index, &machine)| Typing {
            types: types.clone(),
            classes: classes.clone(),
            machine,
            machine_index,
        };
        typings.extend(machines.iter().enumerate().map(on));
    }
    typings.sort_by_cached_key(|typing| {
        let widths = typing.classes.iter().map(|ty| ty.width());
        let distinct = widths.clone().collect::<FxHashSet<_>>().len();
        // Vectors of the narrowest lanes are often degenerate, so they come after the first real ones.
        let size = if typing.has_vectors() {
            typing.width().max(8) + u32::from(typing.width() < 8)
        } else {
            typing.width()
        };
        (size, typing.has_vectors(), distinct, std::cmp::Reverse(widths.sum::<u32>()))
    });
    typings
}

/// One thing that some checked typing should have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trait {
    /// A class at a type.
    Type(usize, Llt),
    /// A class as any vector.
    Vector(usize),
    /// Whether vectors and scalars meet.
    Mixed(bool),
    /// Two classes at two tiny widths.
    Pair([(usize, u32); 2]),
    /// The order of two classes' widths, at some scale.
    Order(usize, usize, std::cmp::Ordering, u32),
    /// A machine other than the plain one, at one of a few scales or at any other.
    Machine(usize, Option<u32>),
    /// Such a machine, with a class at a type.
    MachineType(usize, usize, Llt),
}

/// What the typings checked so far have covered.
pub(super) struct Cover {
    lanewise: bool,
    seen: FxHashSet<Trait>,
}

impl Cover {
    pub fn new(rule: &Rule) -> Cover {
        Cover { lanewise: is_lanewise(rule), seen: FxHashSet::default() }
    }

    fn traits(&self, typing: &Typing) -> Vec<Trait> {
        let (classes, width) = (&typing.classes, typing.width());
        let scale = if typing.has_vectors() { 0 } else { width };
        if typing.machine_index > 0 {
            let scale = Some(scale).filter(|scale| matches!(scale, 0 | 3 | 8 | 16 | 64));
            let mut traits = vec![Trait::Machine(typing.machine_index, scale)];
            if !self.lanewise || typing.machine.scalar_booleans != BooleanContents::Undefined {
                let wide = classes.iter().enumerate().filter(|(_, ty)| ty.is_vector() || ty.width() == 8);
                traits.extend(wide.map(|(class, ty)| Trait::MachineType(typing.machine_index, class, *ty)));
            }
            return traits;
        }
        let mixed = typing.has_vectors() && classes.iter().any(|ty| !ty.is_vector());
        let mut traits = vec![Trait::Mixed(mixed)];
        for (class, &ty) in classes.iter().enumerate() {
            if self.lanewise && typing.has_vectors() {
                traits.extend(ty.is_vector().then_some(Trait::Vector(class)));
                continue;
            }
            traits.push(Trait::Type(class, ty));
            for (other, earlier) in classes[..class].iter().enumerate() {
                if (1..=3).contains(&scale) {
                    traits.push(Trait::Pair([(other, earlier.width()), (class, ty.width())]));
                } else if matches!(scale, 0 | 8 | 64) {
                    traits.push(Trait::Order(other, class, earlier.width().cmp(&ty.width()), scale));
                }
            }
        }
        traits
    }

    /// Whether `typing` has something that no checked typing had.
    pub fn lacks(&self, typing: &Typing) -> bool {
        self.traits(typing).iter().any(|wanted| !self.seen.contains(wanted))
    }

    pub fn add(&mut self, typing: &Typing) {
        self.seen.extend(self.traits(typing));
    }
}
