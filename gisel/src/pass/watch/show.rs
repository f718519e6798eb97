//! Checked expressions and their values, as text.

use crate::mir::{Function, Operand};
use crate::rule::{Builtin, Expr, NodeId, Pattern, Value, Var};
use crate::text;

/// `expr` as a rule would spell it once its defined functions are expanded. `name` spells a variable.
pub(crate) fn expression(expr: &Expr, pattern: &Pattern, name: &dyn Fn(Var) -> String) -> String {
    let list = |args: &mut dyn Iterator<Item = &Expr>| {
        args.map(|arg| expression(arg, pattern, name)).collect::<Vec<_>>().join(", ")
    };
    match expr {
        Expr::Bool(value) => value.to_string(),
        Expr::Number(value) => value.to_string(),
        Expr::Type(ty) => ty.to_string(),
        Expr::Predicate(predicate) => predicate.keyword().to_owned(),
        Expr::Text(text) => format!("{:?}", text.as_str()),
        Expr::Float(value, _) => format!("{value:?}"),
        Expr::Var(var) => name(*var),
        Expr::Mask(lanes) => format!("[{}]", list(&mut lanes.iter())),
        // The loader wraps a literal that meets bits.
        Expr::Call(Builtin::Wrap, args) if let Expr::Number(value @ 0..) = args[0] => value.to_string(),
        Expr::Call(function, args) => format!("{}({})", function.signature().name, list(&mut args.iter())),
        Expr::If(parts) => format!("If({})", list(&mut parts.iter())),
        Expr::Legal(opcode, types) => format!("Legal({opcode}, {})", list(&mut types.iter())),
        Expr::Extern(function, args) => format!("{function}({})", list(&mut args.iter().map(|(arg, _)| arg))),
        Expr::HasFlags(node, flags) => {
            let inst = pattern.node(*node).results.first().map_or("root".to_owned(), |&var| name(var));
            format!("HasFlags({inst}, [{}])", flags.keywords().collect::<Vec<_>>().join(", "))
        }
    }
}

/// What the rule calls `var`.
pub(crate) fn variable(pattern: &Pattern, var: Var) -> String {
    let is_root = pattern
        .subject
        .map_or_else(|| pattern.node(NodeId::ROOT).results.first() == Some(&var), |v| v == var);
    pattern.variable(var).name.map_or(if is_root { "root" } else { "_" }, |name| name.as_str()).to_owned()
}

pub(super) fn value(f: &Function, value: &Value) -> String {
    match value {
        Value::Bool(value) => value.to_string(),
        Value::Number(value) => value.to_string(),
        Value::Bits(bits) => format!("{bits:#x}"),
        Value::Type(ty) => ty.to_string(),
        Value::Predicate(predicate) => predicate.keyword().to_owned(),
        Value::Mask(lanes) => mask(lanes),
        Value::Reg(reg) => text::print_reg(f, *reg),
        Value::Inst(inst) => text::print_inst(f, *inst),
        Value::Text(text) => format!("{:?}", text.as_str()),
        Value::Operand(other) => operand(f, *other),
    }
}

/// An operand; a register comes with its definition.
pub(super) fn operand(f: &Function, operand: Operand) -> String {
    match operand {
        Operand::Reg(reg, _) => {
            f.def(reg).map_or_else(|| text::print_reg(f, reg), |def| text::print_inst(f, def))
        }
        Operand::Imm(value) => value.to_string(),
        Operand::Int(literal) => f.bits(literal).to_string(),
        Operand::Predicate(predicate) => predicate.keyword().to_owned(),
        Operand::Mask(lanes) => mask(f.mask(lanes)),
        _ => "another kind of operand".to_owned(),
    }
}

fn mask(lanes: &[Option<u32>]) -> String {
    format!("{:?}", lanes.iter().map(|lane| lane.map_or(-1, i64::from)).collect::<Vec<_>>())
}
