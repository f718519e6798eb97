//! The types at which a rule is checked.
//!
//! A [`Palette`] has the types to draw from, [`typings`] finds the combinations of them that are well typed,
//! and a [`Schedule`] has those of each palette. A [`Cover`] picks the ones that are worth a proof.

mod bounds;
mod cover;
mod lanes;
mod machines;
mod palette;
mod schedule;
mod search;

use rustc_hash::FxHashSet;

pub(super) use self::cover::{Cover, strata};
use self::palette::Palette;
pub(super) use self::palette::memory_widths;
pub(super) use self::schedule::Schedule;
use crate::mir::{Endianness, Kind, Llt, Machine, Opcode, Slot};
use crate::rule::{Action, Builtin, Expr, Node, Product, Rewrite, Rule, Var};

/// What `__ptr32` is on x86-64.
const SHORT_POINTER: Llt = Llt::pointer(270, 32);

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
        let pointers = self.has_pointers();
        let widths = self.classes.iter().map(|ty| ty.width());
        let others = widths.clone().filter(|&width| !pointers || width != self.machine.pointer_width);
        others.max().or(widths.max()).unwrap_or(1)
    }

    /// Whether it is too narrow to show much. It takes two bytes to show their order.
    pub fn is_degenerate(&self) -> bool {
        self.width() < if self.machine.endianness == Endianness::Big { 16 } else { 3 }
    }

    /// Whether it has a pointer that is narrower than the machine's.
    pub fn has_short_pointer(&self) -> bool {
        self.classes.contains(&SHORT_POINTER)
    }

    fn has_pointers(&self) -> bool {
        self.classes.iter().any(|ty| ty.has_pointers())
    }

    /// Whether each offset in `rule`'s pattern is as wide as the pointer that it is added to.
    fn has_whole_offsets(&self, rule: &Rule) -> bool {
        rule.pattern.nodes.iter().all(|node| {
            let width = |kind| node.operand_of(kind).map(|var| self.ty(var).width());
            width(Kind::Offset).is_none_or(|offset| Some(offset) == width(Kind::Pointer))
        })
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
    expressions(rule).any(|expr| calls(expr, builtins))
}

fn calls(expr: &Expr, builtins: &[Builtin]) -> bool {
    expr.any(&mut |expr| matches!(expr, Expr::Call(builtin, _) if builtins.contains(builtin)))
}

/// The opcodes that `rule` matches or builds.
fn opcodes(rule: &Rule) -> impl Iterator<Item = Opcode> {
    let built = rewrites(rule).flat_map(|rewrite| &rewrite.steps).filter_map(|step| match step.product {
        Product::Instruction { opcode, .. } => Some(opcode),
        _ => None,
    });
    rule.pattern.nodes.iter().map(|node| node.opcode).chain(built)
}

/// Whether `rule` matches or builds an instruction on floats.
pub(super) fn has_floats(rule: &Rule) -> bool {
    opcodes(rule).any(Opcode::has_floats)
}

/// The types that `rule` names.
fn literal_types(rule: &Rule) -> impl Iterator<Item = Llt> {
    let mut types: Vec<Llt> = rule.pattern.variables.iter().filter_map(|variable| variable.ty).collect();
    for expr in expressions(rule) {
        expr.any(&mut |expr| {
            if let Expr::Type(ty) = expr {
                types.push(*ty);
            }
            false
        });
    }
    types.into_iter()
}

/// Every typing of `rule` from `palette`, the smallest first.
fn typings(rule: &Rule, palette: &Palette) -> Vec<Typing> {
    let (pattern, Palette { types: palette, float_widths, is_restricted, machine }) =
        (&rule.pattern, palette);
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
                            || rule.wide_booleans
                                && (!named.is_empty() || !is_restricted || matches!(ty.width(), 2 | 8 | 32))
                    }
                    Kind::Float => float_widths.contains(&ty.width()),
                    Kind::Offset => {
                        palette.iter().any(|other| other.has_pointers() && other.width() == ty.width())
                    }
                    Kind::Index => !is_restricted || matches!(ty.width(), 1 | 2 | 8 | 32 | 64),
                    _ => true,
                }
        };
        let offset =
            kinds.contains(&Kind::Offset).then_some(machine.index_type()).filter(|ty| !palette.contains(ty));
        let fits =
            |ty: &Llt| named.iter().all(|named| named == ty) && kinds.iter().all(|&kind| suits(*ty, kind));
        (class, palette.iter().copied().chain(offset).filter(fits).collect())
    };
    let classes =
        pattern.vars().filter(|&var| class_of(var) == var && pattern.variable(var).form.is_register());
    let classes: Vec<(Var, Vec<Llt>)> = classes.map(options).collect();
    let places: Vec<Option<usize>> =
        pattern.vars().map(|var| classes.iter().position(|(class, _)| *class == class_of(var))).collect();
    let machines = machines::machines(rule, *machine);
    let mut typings = Vec::new();
    for classes in search::combinations(pattern, &classes) {
        let types: Vec<Llt> =
            places.iter().map(|place| place.map_or(Llt::UNTYPED, |index| classes[index])).collect();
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
