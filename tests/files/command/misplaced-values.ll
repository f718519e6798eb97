; LLVM's translator puts these values where no other code has them. Only `aligned` and `pass_aligned` are right.
;
; RUN: gisel compile %s -o - --verify-machineinstrs
; CHECK: straddles:
; CHECK: 16(%rsp), %rdx
; CHECK: unaligned:
; CHECK: 32(%rsp), %rdx
; CHECK: three_floats:
; CHECK: flds
; CHECK: saves_all:
; CHECK-NOT: %rax
; CHECK: retq
; CHECK: 2 selected, 0 untranslated by LLVM, 6 handed back
target triple = "x86_64-unknown-linux-gnu"

define i128 @straddles(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i128 %x) {
  ret i128 %x
}

define i128 @aligned(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i128 %x) {
  ret i128 %x
}

define i128 @unaligned(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i128 %x) {
  ret i128 %x
}

declare void @takes(...)

define void @pass_straddling(i128 %x) {
  call void (...) @takes(i64 1, i64 2, i64 3, i64 4, i64 5, i128 %x)
  ret void
}

define void @pass_aligned(i128 %x) {
  call void (...) @takes(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i128 %x, i128 %x)
  ret void
}

define void @pass_unaligned(i128 %x) {
  call void (...) @takes(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i128 %x)
  ret void
}

define { float, float, float } @three_floats(ptr %p) {
  %all = load { float, float, float }, ptr %p
  ret { float, float, float } %all
}

define i32 @saves_all(i32 %x) "no_caller_saved_registers" {
  ret i32 %x
}
