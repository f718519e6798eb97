; What an instruction asks for beside its result is handed back, never dropped. `unaffected` has the harmless kin.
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
; CHECK: 1 selected, 0 untranslated by LLVM, 4 handed back by gisel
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

define double @unaffected(double %x, ptr %p) "denormal-fp-math"="ieee,ieee" !pcsections !{!"whole"} {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  %y = call double @llvm.canonicalize.f64(double %x)
  ret double %y
}
