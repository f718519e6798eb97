; What an instruction needs and our code would lack is handed back, never dropped. `unaffected` has the harmless kin.
;
; RUN: gisel compile %s -o -
; CHECK: retained:
; CHECK: callq objc_retainAutoreleasedReturnValue
; CHECK: .section watched,
; CHECK: flushed:
; CHECK: mulsd
; CHECK: .llvm_stackmaps
; CHECK: `resumable`: it needs the operand bundle of a call
; CHECK: `retained`: it needs the operand bundle of a call
; CHECK: `listed`: it needs a list of its instructions' addresses
; CHECK: `flushed`: it needs a canonical form of subnormals that may be flushed
; CHECK: `replaced`: it needs an insertion into a vector of one lane
; CHECK: 1 selected, 0 untranslated by LLVM, 5 handed back by gisel
declare ptr @callee()
declare ptr @objc_retainAutoreleasedReturnValue(ptr)

define void @resumable(i32 %state) {
  call ptr @callee() [ "deopt"(i32 %state) ]
  ret void
}

define void @retained() {
  call ptr @callee() [ "clang.arc.attachedcall"(ptr @objc_retainAutoreleasedReturnValue) ]
  ret void
}

define void @listed(ptr %flag) {
  store atomic i32 1, ptr %flag seq_cst, align 4, !pcsections !{!"watched"}
  ret void
}

define double @flushed(double %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %y = call double @llvm.canonicalize.f64(double %x)
  ret double %y
}

define <1 x i32> @replaced(<1 x i32> %old, <1 x i32> %new) {
  %v = call <1 x i32> @llvm.vector.insert(<1 x i32> %old, <1 x i32> %new, i64 0)
  ret <1 x i32> %v
}

define double @unaffected(double %x, ptr %p) "denormal-fp-math"="ieee,ieee" !pcsections !{!"whole"} {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  %v = call <16 x i8> @llvm.vector.insert(<16 x i8> zeroinitializer, <1 x i8> <i8 1>, i64 0)
  store <16 x i8> %v, ptr %p
  %y = call double @llvm.canonicalize.f64(double %x)
  ret double %y
}
