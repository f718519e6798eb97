; A 256-bit access is split where there is no register for it.
;
; RUN: gisel compile %s -o - --cpu x86-64 --no-fallback
; CHECK: 16(%rdi), %xmm
; CHECK: 16(%rsi)
; RUN: gisel compile %s -o - --cpu x86-64-v3 --no-fallback
; CHECK: (%rdi), %ymm
; CHECK-NOT: 16(%rsi)
target triple = "x86_64-unknown-linux-gnu"

define void @copy(ptr %p, ptr %q) {
  %v = load <8 x i32>, ptr %p, align 4
  store <8 x i32> %v, ptr %q, align 4
  ret void
}
