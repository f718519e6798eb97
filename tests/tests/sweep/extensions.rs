//! Which CPU level an instruction needs. It reads llc's assembly, and so owes nothing to our instruction table.

/// The starts of the mnemonics that x86-64-v2 adds: SSE3, SSSE3, SSE4.1, SSE4.2, POPCNT, CMPXCHG16B and LAHF.
const V2: &str = "addsubp haddp hsubp lddqu movddup movshdup movsldup fisttp \
                  pabs palignr phadd phsub pmaddubsw pmulhrsw pshufb psign \
                  blend dpp extractps insertps movntdqa mpsadbw packusdw pblend pcmpeqq pextrb pextrd pextrq phminposuw \
                  pinsrb pinsrd pinsrq pmaxsb pmaxsd pmaxud pmaxuw pminsb pminsd pminud pminuw pmovsx pmovzx pmuldq \
                  pmulld ptest round crc32 pcmpestr pcmpistr pcmpgtq popcnt cmpxchg16b lahf sahf";
/// Those that x86-64-v3 adds: every VEX encoding of a vector instruction, BMI, BMI2, LZCNT and MOVBE.
const V3: &str =
    "v andnl andnq bextr blsi blsmsk blsr tzcnt bzhi mulx pdep pextl pextq rorx sarx shlx shrx lzcnt movbe";

/// The index of the lowest level that has the instruction on `line`; 3 for AVX-512's registers.
pub fn level_needed(line: &str) -> usize {
    let code = line.split('#').next().unwrap_or_default();
    let Some(mnemonic) = code.strip_prefix('\t').and_then(|code| code.split_whitespace().next()) else {
        return 0;
    };
    let is_in = |starts: &str| starts.split_whitespace().any(|start| mnemonic.starts_with(start));
    let is_high =
        |register: &str| register.get(..2).and_then(|number| number.parse::<u32>().ok()) >= Some(16);
    if code.contains("%zmm") || code.contains("%k") || code.split("mm").skip(1).any(is_high) {
        3
    } else if is_in(V3) {
        2
    } else {
        // SSE2 extracts a word only into a register.
        usize::from(is_in(V2) || mnemonic == "pextrw" && code.contains('('))
    }
}

#[test]
fn instructions_are_told_apart_by_level() {
    let lines = [
        "\tandnps\t%xmm1, %xmm15",
        "\tpextrw\t$1, %xmm0, (%rsi)",
        "\tandnq\t%rax, %rcx, %rdx",
        "\tvpaddd\t%xmm16, %xmm0, %xmm0",
    ];
    assert_eq!(lines.map(level_needed), [0, 1, 2, 3]);
}
