; The translator gives such a call the usual register mask, so a value would be kept in a register that it changes.
;
; RUN: gisel compile %s -o -
; CHECK: pushq %r15
; CHECK: can't select `caller`: it needs a call that may keep no register
; CHECK: 1 selected, 0 untranslated by LLVM, 1 handed back by gisel
declare void @callee() "no_callee_saved_registers"

define i32 @caller(i32 %x) {
  call void @callee()
  ret i32 %x
}

define i32 @leaf(i32 %x) {
  ret i32 %x
}
