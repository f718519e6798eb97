; With APX, llc could give r16 to a VEX instruction, which can't encode it.
;
; RUN: gisel compile %s -o - --verify-machineinstrs
; CHECK: `by_feature`: it needs the feature +egpr
; CHECK: `by_cpu`: it needs the feature +egpr
; CHECK: 1 selected, 0 untranslated by LLVM, 2 handed back by gisel
define <4 x float> @by_feature(ptr %p) "target-features"="+avx,+egpr" {
  %v = load <4 x float>, ptr %p
  ret <4 x float> %v
}

define <4 x float> @by_cpu(ptr %p) "target-cpu"="diamondrapids" {
  %v = load <4 x float>, ptr %p
  ret <4 x float> %v
}

define <4 x float> @switched_off(ptr %p) "target-cpu"="novalake" "target-features"="-egpr" {
  %v = load <4 x float>, ptr %p
  ret <4 x float> %v
}
