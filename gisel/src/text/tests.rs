//! Round trips and refusals.

use pretty_assertions::assert_eq;

use super::*;
use crate::diagnostic::{Diagnostic, Source};
use crate::mir::{FloatFormat, Function, Llt, Name, Opcode, PoolConstant, Properties, StackObject, TlsModel};

const FILE: &str = r#"--- |
  target datalayout = "E-p:32:32-p5:16:16"
  @"a b" = internal thread_local(initialexec) constant [9 x i8] c", align 8", align 2
  @weak = extern_weak hidden global i8
  define dso_local void @"f'$"(ptr align 4 %p) minsize #0 {
    %x = va_arg ptr %p, double
    musttail call void @g()
  }
  declare void @g()
  attributes #0 = { uwtable(sync) "target-cpu"="x y" }
...
---
name:            'f''$'
alignment:       16
noPhis:          true
registers:
  - { id: 0, class: _ }
  - { id: 7, class: gpr, preferred-register: '$eax' }
frameInfo:
  maxAlignment:    8
stack:
  - { id: 1, name: v, size: 8,
      debug-info-expression: '!DIExpression(DW_OP_plus_uconst, 4)' }
jumpTable:
  kind:            block-address
  entries:
    - id:              0
      blocks:          [ '%bb.3' ]
body:            |
  bb.3.entry (align 16):
    liveins: $edi, $esi

    %0:_(p0) = G_FRAME_INDEX %stack.1.v
    %7:gpr(p5) = COPY $di
...
"#;

fn read(text: &str) -> Result<Function, Diagnostic> {
    Module::new(Source::new("a.mir", text))?.documents().next().expect("there is a function").read()
}

#[test]
fn every_form_of_operand_prints_as_it_was_read() {
    for line in [
        "%0:_(s1) = G_CONSTANT i1 true",
        "%0:_(s128) = G_CONSTANT i128 -170141183460469231731687303715884105728",
        "%0:_(<vscale x 2 x p1>) = G_IMPLICIT_DEF debug-location !7",
        "%0:_(s32) = G_FCONSTANT float 0x7FF4000000000000",
        "%0:_(s64) = G_FCONSTANT double -1.500000e-07",
        "%0:_(s128) = G_FCONSTANT fp128 0xL00000000000000013FFF000000000000",
        "%0:_(s80) = G_FCONSTANT x86_fp80 0xK3FFF8000000000000000",
        "%0:_(<2 x s8>) = nnan nsz G_SHUFFLE_VECTOR %0(<2 x s8>), %0, shufflemask(undef, 3)",
        "%0:gr64 = LEA64r $rip, 1, $noreg, target-flags(x86-gotpcrel) @\"a, b\" - 8, $noreg",
        "early-clobber %0:gr8 = t2OP undef %0.sub_8bit(tied-def 0), %subreg.sub_32bit, implicit-def dead $eflags",
        "CALL &memcpy, csr_64, CustomRegMask($rax,$rbx), pcsections !1, debug-location !DILocation(line: 1, scope: !2)",
        "DBG_VALUE blockaddress(@f, %ir-block.a), <mcsymbol x>, !DIExpression(DW_OP_constu, 1)",
        "G_INTRINSIC intrinsic(@llvm.x) :: (volatile \"x\" load store syncscope(\"s\") acq_rel monotonic (s8) on @g + 3, basealign 4)",
        "OP :: (load (s32) from `ptr getelementptr (i8, ptr @g, i64 4)`, align 1, !tbaa !1, !noalias !2, !range !3, addrspace 2)",
        "OP :: (store unknown-size into unknown-address - 4, align 4), (invariant load (p0) from got)",
    ] {
        assert_eq!(print_body(&parse_function(line).unwrap()), format!("bb.0:\n  {line}\n"));
    }
}

#[test]
fn other_spellings_print_as_llvm_22_does() {
    for (typed, printed) in [
        ("%0 = G_CONSTANT i8 255", "%0:_(s8) = G_CONSTANT i8 -1"),
        ("%0=G_FCONSTANT half 1.5;one and a half", "%0:_(s16) = G_FCONSTANT half 0xH3E00"),
        ("%0 : _ ( s32 ) = G_FCONSTANT float -inf", "%0:_(s32) = G_FCONSTANT float 0xFFF0000000000000"),
        ("%0:_(s64), %1:_ = G_FMODF %0", "%0:_(s64), %1:_(s64) = G_FMODF %0"),
        (
            "OP _, 1 /* one */ ::(load unordered 4 from %ir.p)",
            "OP $noreg, 1 :: (load unordered (s32) from %ir.p)",
        ),
    ] {
        assert_eq!(print_body(&parse_function(typed).unwrap()), format!("bb.0:\n  {printed}\n"));
    }
}

#[test]
fn a_block_name_that_needs_quotes_gets_them() {
    for (typed, printed) in [
        (".a+b", r#" (%ir-block."a+b")"#),
        (".a b (align 16)", r#" (%ir-block."a b", align 16)"#),
        (r#".ö\"b""#, r#" (%ir-block."ö\5C\22b\22")"#),
        (".a.b-c$ (align 16)", ".a.b-c$ (align 16)"),
    ] {
        for label in [typed, printed] {
            let f = parse_function(&format!("bb.0{label}:\n  RET 0")).unwrap();
            assert_eq!(print_body(&f), format!("bb.0{printed}:\n  RET 0\n"));
        }
    }
}

#[test]
fn floats_keep_every_bit() {
    let mut random = fastrand::Rng::with_seed(2);
    for (name, format) in float::FORMATS {
        for _ in 0..500 {
            // Few set bits make short decimals; many make NaNs.
            let bits = [random.u128(..) << 110, !(random.u128(..) >> 12), random.u128(..)][random.usize(..3)];
            let bits = bits >> (128 - FloatFormat::width(format));
            assert_eq!(float::parse(format, &float::print(format, bits)[name.len() + 1..]), Some(bits));
        }
    }
}

#[test]
fn typed_scalars_print_back_and_bfloat_is_not_half() {
    let body = "bb.0:\n  %0:_(i32) = COPY $w0\n  %1:_(f32) = G_BITCAST %0(i32)\n  %2:_(bf16) = G_FPTRUNC %1(f32)\n  \
                %3:_(f16) = G_FPTRUNC %1(f32)\n";
    let f = parse_function(body).unwrap();
    assert_eq!(print_body(&f), body);
    assert_eq!(f.insts().filter(|&inst| f.opcode(inst) == Opcode::G_FPTRUNC).count(), 1);
    crate::verify::verify(&f).unwrap();
}

#[test]
fn a_file_prints_the_same_however_it_was_saved() {
    let print = |text: &str| {
        Module::print_ir(Module::new(Source::new("a", text)).unwrap().ir()).concat()
            + &print_function(&read(text).unwrap())
    };
    assert_eq!(print(FILE), FILE);
    assert_eq!(print(&format!("\u{feff}# A comment\n{FILE}").replace('\n', "\r\n")), FILE);
    assert_eq!(
        print(FILE.replace("registers:\n", "# One\nregisters: # Two\n\n").trim_end_matches(['.', '\n'])),
        FILE
    );
}

#[test]
fn the_ir_describes_globals_and_pointers() {
    let module = Module::new(Source::new("a", FILE)).unwrap();
    let global = |name| &module.info().globals[&Name::new(name)];
    let (variable, function) = (global("\"a b\""), module.info().function("f'$").unwrap());
    assert_eq!(
        (variable.is_dso_local, variable.tls, variable.align),
        (true, Some(TlsModel::InitialExec), Some(2))
    );
    assert!(!global("weak").is_dso_local && !global("g").is_defined && !global("g").has_must_tail);
    assert!(
        function.has_must_tail && function.has_float_va_arg && function.attributes.contains_key("minsize")
    );
    assert_eq!((function.attributes["target-cpu"].as_str(), function.align), ("x y", None));
    let f = read(FILE).unwrap();
    assert_eq!(f.regs().map(|reg| f.ty(reg)).collect::<Vec<_>>(), [Llt::pointer(0, 32), Llt::pointer(5, 16)]);
}

#[test]
fn a_call_returns_twice_by_its_callee_or_by_its_own_attributes() {
    let calls = [
        ("%r = call i32 @grouped(ptr @buffer)", true),
        ("call void @\"in line\"()", true),
        ("call void %pointer() #1", true),
        ("tail call void @plain() #1, !dbg !3", true),
        ("call void %pointer() returns_twice", true),
        ("call void @plain() #10", false),
        ("call void @grouped.not()", false),
        ("call void @plain() ; call void @grouped() #1 returns_twice", false),
        ("store ptr @grouped, ptr @buffer", false),
    ];
    for (call, returns_twice) in calls {
        let file = format!(
            "--- |\n  define void @f() {{\n    {call}\n  }}\n  declare i32 @grouped(ptr) #2\n  \
             declare void @\"in line\"() returns_twice\n  define void @last() returns_twice {{\n  }}\n  \
             attributes #1 = {{ returns_twice }}\n  attributes #2 = {{ cold returns_twice }}\n  \
             attributes #10 = {{ cold }}\n...\n"
        );
        let module = Module::new(Source::new("a", file)).unwrap();
        let found =
            ["f", "last"].map(|name| module.info().function(name).unwrap().has_call_that_returns_twice);
        assert_eq!(found, [returns_twice, false], "{call}");
    }
}

#[test]
fn what_a_pass_adds_to_the_header_is_read_back() {
    let mut f = read(FILE).unwrap();
    let block = f.append_block();
    f.header.properties |= Properties::LEGALIZED | Properties::HAS_CALLS;
    f.header.frame.objects[1].align = 32;
    f.header.frame.objects.push(StackObject { size: 3, align: 2, ..StackObject::default() });
    f.header.constants.push(PoolConstant { value: "<2 x i8> <i8 1, i8 2>".to_owned(), align: 2 });
    f.header.jump_tables.push(vec![block]);
    let text = print_function(&f);
    let back = read(&text).unwrap();
    assert_eq!((back.header.properties, &back.header.frame), (f.header.properties, &f.header.frame));
    assert_eq!(
        (&back.header.constants, &back.header.jump_tables),
        (&f.header.constants, &f.header.jump_tables)
    );
    assert!(
        text.contains("DW_OP_plus_uconst, 4") && text.contains("maxAlignment") && text.contains("bb.4:"),
        "{text}"
    );
}

#[test]
fn a_negative_number_in_the_frame_is_no_list() {
    let mut f = read(&FILE.replace("maxAlignment:    8", "offsetAdjustment: -8")).unwrap();
    f.header.properties |= Properties::HAS_CALLS;
    assert!(print_function(&f).contains("offsetAdjustment: -8"));
}

#[test]
fn an_error_is_at_the_text_that_is_wrong() {
    for (right, wrong, place) in [
        ("%stack.1.v", "%stack.0", "%stack.0"),
        ("'%bb.3'", "'%bb.4'", "%bb.4"),
        ("%7:gpr(p5)", "%7:vecr(p5)", "vecr"),
        ("(p5)", "(s99999)", "99999"),
        ("(p5)", "(<0 x s8>)", "0"),
        ("COPY $di", "COPY %0(s8)", "s8"),
        ("COPY $di", "nsww COPY $di", "nsww"),
        ("COPY $di", "G_CONSTANT i8 256", "256"),
        ("COPY $di", "OP :: (load (s8), align 3)", "align 3"),
        ("COPY $di", "OP $a $b", "$b"),
        ("size: 8", "size: -8", "-8"),
        ("registers", "regsters", "regsters"),
        ("noPhis", "name", "name"),
    ] {
        let error = read(&FILE.replacen(right, wrong, 1)).unwrap_err();
        let (source, span) = error.place().unwrap();
        assert_eq!(&source.text()[span.range()], place, "{error}");
    }
}

#[test]
fn damaged_text_is_refused_or_prints_as_something_that_reads_back() {
    let mut random = fastrand::Rng::with_seed(3);
    let pieces = ["\n", " ", "'", "\"", "é", "{", "]", ":", "#", "-", "%", "(", "9", "---\n", ",", ""];
    for _ in 0..5000 {
        let mut text = FILE.to_owned();
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(start + random.usize(..4));
            text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
        }
        for document in Module::new(Source::new("a", text)).unwrap().documents() {
            match document.read() {
                Ok(f) => assert_eq!(print_body(&read(&print_function(&f)).unwrap()), print_body(&f)),
                Err(error) => assert!(error.to_string().contains("--> a:")),
            }
        }
    }
}

#[test]
fn a_large_file_is_split_wherever_its_markers_fall() {
    let function = |name: &str| format!("---\nname: {name}\nbody: |\n  bb.0:\n    RET 0\n...\n");
    for (shift, newline) in (0..12).flat_map(|shift| [(shift, "\n"), (shift, "\r\n")]) {
        let padding = "x".repeat(super::LARGE - function("f").len() - 8 + shift);
        let text = format!("#{padding}\n{}{}", function("f"), function("g")).replace('\n', newline);
        let module = Module::new(Source::new("large.mir", text)).unwrap();
        let names: Vec<_> = module.documents().map(|document| document.read().unwrap().header.name).collect();
        assert_eq!(names, ["f", "g"], "{shift}");
    }
}

#[test]
fn a_large_ir_keeps_each_instruction_with_its_function() {
    let filler = "    store i8 0, ptr %p\n".repeat(super::PIECE / 64);
    let function = |index: usize| {
        let call = if index.is_multiple_of(3) { "musttail call" } else { "call" };
        format!("  define void @f{index}(ptr %p) #0 {{\n{filler}    {call} void @g()\n  }}\n")
    };
    let ir: String = (0..40).map(function).collect();
    assert!(ir.len() > super::LARGE);
    let text = format!("--- |\n{ir}  attributes #0 = {{ minsize }}\n...\n");
    let module = Module::new(Source::new("large.mir", text)).unwrap();
    for index in 0..40usize {
        let global = module.info().function(&format!("f{index}")).unwrap();
        assert_eq!(global.has_must_tail, index.is_multiple_of(3), "{index}");
        assert!(global.attributes.contains_key("minsize"), "{index}");
    }
}

#[test]
fn a_field_ends_wherever_the_next_one_falls() {
    for length in 0..100 {
        let first = format!("a:\n  {}\n\n# note\n  y\n", "x".repeat(length));
        let text = format!("{first}b:\n  {}\n", "z".repeat(100 - length));
        assert_eq!(yaml::fields(&text).collect::<Vec<_>>(), [&text[..first.len()], &text[first.len()..]]);
    }
}
