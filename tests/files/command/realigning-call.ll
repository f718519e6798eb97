; A function that aligns the stack for its callees does so for the last one too.
;
; RUN: gisel compile %s -o - --no-fallback
; CHECK: plain:
; CHECK: jmp
; CHECK: forced:
; CHECK: andq $-16, %rsp
; CHECK: callq
; CHECK: stated:
; CHECK: andq $-32, %rsp
; CHECK: callq
declare void @callee()

define void @plain() {
  call void @callee()
  ret void
}

define void @forced() "stackrealign" {
  call void @callee()
  ret void
}

define void @stated() alignstack(32) {
  call void @callee()
  ret void
}
