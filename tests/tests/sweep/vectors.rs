//! Functions that move lanes: shuffles, inserts, builds, extensions and truncations, alone and in trees.

use gisel::mir::Llt;
use gisel_tests::generate::{Content, Generator};

use crate::forms::{build, condition, number, operand, splat};

/// A mask of `count` lanes out of two vectors of `lanes`. Most have the regular shapes that have instructions.
fn mask(g: &mut Generator, count: u32, lanes: u32) -> String {
    let (shape, start, run) = (g.rng.u8(..10), g.rng.u32(..lanes), (1 << g.rng.u32(..4)).min(lanes));
    let (stride, gaps) = (g.rng.u32(2..5), g.pick(&[0, 0, 0, 3]));
    let choices: Vec<u32> = (0..count).map(|_| g.rng.u32(..)).collect();
    let lane = |place: u32| {
        let (group, offset, choice) = (place / run, place % run, choices[(place / run) as usize]);
        match shape {
            0 => start / run * run + offset,
            1 => place + start,
            2 => (place + start) % lanes,
            3 => group * stride * run + offset + start % stride,
            4 => group % 2 * lanes + group / 2 * run + offset + start / (lanes / 2) * (lanes / 2),
            5 => place ^ start,
            6 => place + choice % 2 * lanes,
            7 => choice % lanes / run * run + offset,
            8 => group + start / 2,
            _ => choice % (2 * lanes) / run * run + offset,
        }
    };
    let spell = |place| {
        if g.rng.u8(..10) < gaps { "undef".to_owned() } else { (lane(place) % (2 * lanes)).to_string() }
    };
    (0..count).map(spell).collect::<Vec<_>>().join(", ")
}

fn scalar(g: &mut Generator, ty: Llt) -> usize {
    match g.rng.u8(..12) {
        0 => g.constant(ty, Content::Integer),
        1 => number(g, ty, 0),
        2 => {
            let lanes = g.pick(&[128, 256]) / ty.width();
            let (vector, index) = (g.load(Llt::vector(lanes, ty), Content::Integer), g.rng.u32(..lanes));
            let index = number(g, Llt::S64, index.into());
            build(g, ty, "G_EXTRACT_VECTOR_ELT", &[vector, index])
        }
        3 if ty.width() >= 32 => {
            let float = g.load(ty, Content::Float);
            build(g, ty, "G_FNEG", &[float])
        }
        _ => operand(g, ty, Content::Integer),
    }
}

fn leaf(g: &mut Generator, ty: Llt) -> usize {
    match g.rng.u8(..12) {
        0 => g.constant(ty, Content::Integer),
        1 => number(g, ty, 0),
        2 => {
            let compared = ty.with_width(g.pick(&[ty.width(), 8, 16, 32, 64]));
            let mask = condition(g, ty.with_width(1), compared);
            build(g, ty, "G_SEXT", &[mask])
        }
        3 => {
            let args = [g.load(ty, Content::Integer), g.constant(ty, Content::Integer)];
            build(g, ty, "G_AND", &args)
        }
        _ => operand(g, ty, Content::Integer),
    }
}

/// A vector of type `ty` that is up to `depth` instructions away from its inputs.
fn vector(g: &mut Generator, ty: Llt, depth: u32) -> usize {
    let Some(below) = depth.checked_sub(1).filter(|_| ty.size() <= 512) else { return leaf(g, ty) };
    let (below, other_width) = (g.rng.u32(..=below), g.pick(&[8, 16, 32, 64]));
    match g.rng.u8(..14) {
        0 => {
            let lane = scalar(g, ty.element());
            splat(g, ty, lane)
        }
        1 => {
            let few: Vec<_> = (0..g.pick(&[2, ty.lanes()])).map(|_| scalar(g, ty.element())).collect();
            let lanes: Vec<_> = (0..ty.lanes() as usize).map(|lane| few[lane % few.len()]).collect();
            build(g, ty, "G_BUILD_VECTOR", &lanes)
        }
        2 | 3 => {
            let index = g.rng.u32(..ty.lanes());
            let args = [vector(g, ty, below), scalar(g, ty.element()), number(g, Llt::S64, index.into())];
            build(g, ty, "G_INSERT_VECTOR_ELT", &args)
        }
        4..7 if other_width != ty.width() => {
            let source = vector(g, ty.with_width(other_width), below);
            let opcode = if other_width > ty.width() { "G_TRUNC" } else { g.pick(&["G_ZEXT", "G_SEXT"]) };
            build(g, ty, opcode, &[source])
        }
        7 if other_width != ty.width() && ty.size() > other_width => {
            let source = vector(g, Llt::vector(ty.size() / other_width, Llt::scalar(other_width)), depth);
            build(g, ty, "G_BITCAST", &[source])
        }
        8 if ty.lanes() > 2 => {
            let halves = [(); 2].map(|()| vector(g, ty.with_lanes(ty.lanes() / 2), below));
            build(g, ty, "G_CONCAT_VECTORS", &halves)
        }
        _ => {
            let lanes =
                g.pick(&[ty.lanes(), ty.lanes(), ty.lanes(), 2 * ty.lanes(), (ty.lanes() / 2).max(2)]);
            let [a, b] = [(); 2].map(|()| vector(g, ty.with_lanes(lanes), below));
            let mask = mask(g, ty.lanes(), lanes);
            g.define(&[ty], &format!("G_SHUFFLE_VECTOR %{a}, %{b}, shufflemask({mask})"))
        }
    }
}

pub fn write(g: &mut Generator) {
    let width = g.pick(&[8, 16, 32, 64]);
    let ty = Llt::vector((g.pick(&[32, 64, 128, 128, 128, 256, 256]) / width).max(2), Llt::scalar(width));
    let value = vector(g, ty, 3);
    g.values.push((value, ty));
}
