//! The forms in which an instruction may get its operands and give its results. Selection depends on both.

use std::fmt::Write;

use gisel::mir::{Bits, FloatPredicate, IntPredicate, Llt};
use gisel_tests::generate::{Content, Generator};

pub fn number(g: &mut Generator, ty: Llt, value: i128) -> usize {
    let bits = Bits::from_u128(128, value.cast_unsigned()).sext_or_trunc(ty.width());
    let scalar = g.define(&[ty.element()], &format!("G_CONSTANT i{} {bits}", ty.width()));
    splat(g, ty, scalar)
}

pub fn splat(g: &mut Generator, ty: Llt, scalar: usize) -> usize {
    if ty.is_vector() { build(g, ty, "G_BUILD_VECTOR", &vec![scalar; ty.lanes() as usize]) } else { scalar }
}

pub fn build(g: &mut Generator, ty: Llt, opcode: &str, args: &[usize]) -> usize {
    let args: Vec<_> = args.iter().map(|arg| format!("%{arg}")).collect();
    g.define(&[ty], &format!("{opcode} {}", args.join(", ")))
}

/// The address of a new input, in one of the addressing modes, with its alignment.
pub fn place(g: &mut Generator, ty: Llt, content: Content) -> (usize, u32) {
    let align = g.pick(&[1, 32]);
    let address = g.input(ty, content, align);
    if g.rng.u8(..4) != 0 {
        return (address, align);
    }
    let (index, shift) = (g.rng.u32(..100), g.rng.u32(..5));
    let (variable, amount) = (g.load(Llt::S64, Content::Exactly(index)), number(g, Llt::S8, shift.into()));
    let mut offsets =
        [build(g, Llt::S64, "G_SHL", &[variable, amount]), number(g, Llt::S64, -i128::from(index << shift))];
    g.rng.shuffle(&mut offsets);
    (offsets.into_iter().fold(address, |sum, offset| build(g, Llt::P0, "G_PTR_ADD", &[sum, offset])), align)
}

pub fn load(g: &mut Generator, ty: Llt, content: Content, manner: &str) -> usize {
    let (address, align) = place(g, ty, content);
    g.define(&[ty], &format!("G_LOAD %{address} :: ({manner}load ({ty}), align {align})"))
}

/// A boolean of type `ty`. A vector's comes from comparing lanes of type `compared`.
pub fn condition(g: &mut Generator, ty: Llt, compared: Llt) -> usize {
    let is_float = matches!(compared.width(), 32 | 64) && g.rng.u8(..4) == 0;
    let content = if is_float { Content::Float } else { g.pick(&[Content::Integer, Content::Below(3)]) };
    let [a, b] = [(); 2].map(|()| g.load(compared, content));
    let compare = if is_float {
        format!("G_FCMP floatpred({})", g.pick(&FloatPredicate::ALL).keyword())
    } else {
        format!("G_ICMP intpred({})", g.pick(&IntPredicate::ALL).keyword())
    };
    g.define(&[ty], &format!("{compare}, %{a}, %{b}"))
}

/// A value that is not a constant: a load that may fold, a register, or one of which some bits are known.
pub fn operand(g: &mut Generator, ty: Llt, content: Content) -> usize {
    if ty == Llt::S1 {
        let compared = Llt::scalar(g.pick(&[8, 32, 64]));
        let [a, b] = [(); 2].map(|()| condition(g, ty, compared));
        let (opcode, wide) = (g.pick(&["G_OR", "G_XOR"]), g.load(compared, content));
        let choices = [a, a, build(g, ty, opcode, &[a, b]), build(g, ty, "G_TRUNC", &[wide])];
        return g.pick(&choices);
    }
    let is_plain = matches!(content, Content::Integer) && !ty.has_pointers() && ty.width() <= 64;
    match g.rng.u8(..11) {
        0..3 => load(g, ty, content, ""),
        3 if is_plain && ty.is_scalar() => {
            let (opcode, amount) = (g.pick(&["G_SHL", "G_SHL", "G_ADD"]), g.rng.i128(1..4));
            let args =
                [load(g, ty, content, ""), number(g, if opcode == "G_SHL" { Llt::S8 } else { ty }, amount)];
            build(g, ty, opcode, &args)
        }
        // These are in the bank of the XMM registers.
        4 | 5 if ty.is_scalar() && matches!((ty.width(), content), (32 | 64 | 128, Content::Integer)) => {
            let float = load(g, ty, Content::Float, "");
            if ty.width() == 128 {
                build(g, ty, "G_FADD", &[float, float])
            } else {
                build(g, ty, "G_FNEG", &[float])
            }
        }
        8.. if is_plain && ty.width() > 1 => {
            let amount_type = if ty.is_vector() { ty } else { Llt::S8 };
            let amount = g.pick(&[ty.width() / 2, ty.width() / 2 + 1, ty.width() - 1]).min(ty.width() - 1);
            let (value, amount) = (load(g, ty, content, ""), number(g, amount_type, amount.into()));
            let opcode = g.pick(&["G_LSHR", "G_LSHR", "G_ASHR"]);
            build(g, ty, opcode, &[value, amount])
        }
        _ => load(g, ty, content, "volatile "),
    }
}

/// Ends the block with a branch on `condition`, and gives `yes` if that is taken and else `no`. `unless` is
/// text for the block that the branch skips.
pub fn branch(g: &mut Generator, condition: usize, ty: Llt, [yes, no]: [usize; 2], unless: &str) -> usize {
    let (before, skipped, join) = (g.blocks - 1, g.blocks, g.blocks + 1);
    g.blocks += 2;
    let is_inverted = unless.is_empty() && g.rng.bool();
    let (taken, other, yes, no) =
        if is_inverted { (skipped, join, no, yes) } else { (join, skipped, yes, no) };
    let blocks = format!("bb.{skipped}:\n{unless}G_BR %bb.{join}\nbb.{join}:");
    writeln!(g.text, "G_BRCOND %{condition}, %bb.{taken}\nG_BR %bb.{other}\n{blocks}").unwrap();
    g.define(&[ty], &format!("G_PHI %{yes}, %bb.{before}, %{no}, %bb.{skipped}"))
}

/// Gives the boolean `value` to one of its usual readers, whose results are to be stored.
pub fn read_boolean(g: &mut Generator, value: usize) {
    let ty = Llt::scalar(g.pick(&[8, 16, 32, 64]));
    // A branch that follows no load lets an update of memory wait for it.
    let form = g.rng.u8(..7);
    let [a, b] = [1, 2].map(|n| if form == 4 { number(g, ty, n) } else { operand(g, ty, Content::Integer) });
    let result = match form {
        0 => build(g, ty, "G_ZEXT", &[value]),
        1 => build(g, ty, "G_SEXT", &[value]),
        2 => build(g, ty, "G_SELECT", &[value, a, b]),
        3 | 4 => branch(g, value, ty, [a, b], ""),
        _ => g.define(&[ty, Llt::S1], &format!("G_UADDE %{a}, %{b}, %{value}")),
    };
    g.values.push((result, ty));
}

/// Stores the generator's values, some of them through a select or a phi, and gives the function's body.
pub fn finish(g: &mut Generator) -> String {
    for (value, ty) in std::mem::take(&mut g.values) {
        let result = match g.rng.u8(..12) {
            _ if ty == Llt::S1 => {
                read_boolean(g, value);
                continue;
            }
            form @ 0..2 => {
                let (test, other) = (condition(g, Llt::S1, Llt::S32), g.load(ty, Content::Exactly(0)));
                if form == 0 {
                    build(g, ty, "G_SELECT", &[test, value, other])
                } else {
                    branch(g, test, ty, [value, other], "")
                }
            }
            2 if ty == Llt::scalar(128) => build(g, ty, "G_FADD", &[value, value]),
            _ => value,
        };
        g.values.push((result, ty));
    }
    g.finish(usize::MAX).replacen("bb.0:\n", "bb.0:\nliveins: $rdi, $rsi\n", 1)
}
