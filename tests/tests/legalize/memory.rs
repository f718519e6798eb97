//! Accesses of every size, against the interpreter. A byte too many shows as a changed or missing one.

use gisel::mir::Opcode;

use crate::{Level, PIPELINE, check, counted};
use gisel_tests::generate::Generator;

/// Checks each `body`, which has a pointer to 320 random bytes in `%0`, to room for a result in `%1`, and a
/// random byte in `%byte`.
fn check_bodies(bodies: impl IntoIterator<Item = String>) {
    counted(&PIPELINE, |subject| {
        for (seed, body) in (0..).zip(bodies) {
            let mut generator = Generator::new(seed);
            generator.reserve(320);
            let body = generator
                .finish(0)
                .replace("RET 0", &format!("%byte:_(s8) = G_LOAD %0 :: (load (s8))\n{body}\nRET 0"));
            let compared = check(&mut generator, &body, Level::of(seed), subject);
            assert!(compared.unwrap_or_else(|problem| panic!("{body}\n{problem}")), "never compared: {body}");
        }
    });
}

#[test]
fn blocks_are_copied_moved_and_filled() {
    let sizes = (0..70).chain([95, 127, 128, 129, 255, 256, 257, 300]);
    check_bodies(sizes.flat_map(|size| {
        let start = format!("%n:_(s64) = G_CONSTANT i64 {size}\n%five:_(s64) = G_CONSTANT i64 5\n%near:_(p0) = G_PTR_ADD %0, %five");
        let operations = [
            "G_MEMCPY %1, %0, %n, 0 :: (store (s8)), (load (s8))",
            "G_MEMCPY_INLINE %1, %0, %n :: (store (s8)), (load (s8))",
            "G_MEMMOVE %near, %0, %n, 0 :: (store (s8)), (load (s8))",
            "G_MEMMOVE %0, %near, %n, 0 :: (store (s8)), (load (s8))",
            "G_MEMSET %1, %byte, %n, 0 :: (store (s8))",
            "G_BZERO %1, %n, 0 :: (store (s8))",
            "%zero:_(s8) = G_CONSTANT i8 90\nG_MEMSET %1, %zero, %n, 0 :: (store (s8))",
        ];
        operations.map(|operation| format!("{start}\n{operation}"))
    }));
}

#[test]
fn accesses_extend_and_truncate() {
    let shapes = [
        ("s16", "s8"),
        ("s32", "s24"),
        ("s33", "s32"),
        ("s64", "s56"),
        ("s128", "s8"),
        ("s128", "s80"),
        ("s200", "s136"),
        ("<4 x s32>", "<4 x s8>"),
        ("<3 x s64>", "<3 x s16>"),
        ("<16 x s16>", "<16 x s8>"),
        ("<3 x s256>", "<3 x s128>"),
    ];
    check_bodies(shapes.into_iter().flat_map(|(value, memory)| {
        let forms = [("G_ZEXTLOAD", memory, value), ("G_SEXTLOAD", memory, value), ("G_LOAD", memory, memory), ("G_LOAD", value, memory)];
        forms.map(|(load, loaded, stored)| {
            format!("%v:_({value}) = {load} %0 :: (load ({loaded}), align 1)\nG_STORE %v, %1 :: (store ({stored}), align 1)")
        })
    }));
}

#[test]
fn a_poison_lane_spoils_only_its_own_bytes() {
    let shapes = [(2, 8), (3, 8), (4, 8), (7, 16), (2, 32), (3, 24), (12, 2), (2, 128)];
    check_bodies(shapes.into_iter().flat_map(|(lanes, width)| {
        let (ty, lane) = (format!("<{lanes} x s{width}>"), format!("s{width}"));
        let start = format!(
            "%x:_({lane}) = G_LOAD %0 :: (load ({lane}), align 1)
             %far:_({lane}) = G_CONSTANT i{width} -1
             %poison:_({lane}) = G_SHL %x, %far
             %built:_({ty}) = G_BUILD_VECTOR %poison{}
             %sum:_({ty}) = G_ADD %built, %built",
            ", %x".repeat(lanes - 1)
        );
        ["built", "sum"].map(|value| format!("{start}\nG_STORE %{value}, %1 :: (store ({ty}), align 1)"))
    }));
}

#[test]
fn the_spare_lanes_of_a_shuffle_spoil_no_quad() {
    // Only the low bits are given, and a quad's arithmetic takes it whole from a vector register.
    check_bodies([32, 64].into_iter().flat_map(|width| {
        let (ty, lane) = (format!("<{} x s{width}>", 128 / width), format!("s{width}"));
        let body = format!(
            "%v:_({ty}) = G_LOAD %0 :: (load ({ty}), align 1)
             %first:_({lane}), %second:_({lane}){} = G_UNMERGE_VALUES %v
             %quad:_(s128) = G_ANYEXT %second
             %negated:_(s128) = G_FNEG %quad
             %low:_({lane}) = G_TRUNC %negated
             G_STORE %low, %1 :: (store ({lane}), align 1)",
            if width == 32 { ", %third:_(s32), %fourth:_(s32)" } else { "" }
        );
        [body.clone(), body.clone(), body]
    }));
}

#[test]
fn indexed_accesses_move_their_pointer() {
    check_bodies([0, 1].map(|before| {
        format!(
            "%n:_(s64) = G_CONSTANT i64 3
             %v:_(s32), %p:_(p0) = G_INDEXED_SEXTLOAD %0, %n, {before} :: (load (s8))
             %q:_(p0) = G_INDEXED_STORE %v, %1, %n, {before} :: (store (s32), align 1)
             G_STORE %p, %q :: (store (p0), align 1)"
        )
    }));
}

#[test]
fn atomic_updates_give_the_old_value_and_store_the_new() {
    let updates = Opcode::all().filter(|opcode| opcode.name().starts_with("G_ATOMICRMW_"));
    check_bodies(updates.flat_map(|opcode| {
        let widths = if opcode.name().starts_with("G_ATOMICRMW_F") { [32, 64] } else { [8, 64] };
        widths.map(|width| {
            format!(
                "%n:_(s64) = G_CONSTANT i64 8
                 %p:_(p0) = G_PTR_ADD %0, %n
                 %v:_(s{width}) = G_LOAD %p :: (load (s{width}))
                 %old:_(s{width}) = {opcode} %0, %v :: (load store acq_rel (s{width}))
                 G_STORE %old, %1 :: (store (s{width}))"
            )
        })
    }));
}
