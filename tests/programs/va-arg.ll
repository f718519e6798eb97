; The va_arg instruction and va_copy, over the saved registers and on to the stack.
target triple = "x86_64-unknown-linux-gnu"

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define void @read(ptr %list) noinline {
entry:
  %copy = alloca [24 x i8], align 8
  call void @llvm.va_copy(ptr %copy, ptr %list)
  br label %next
next:
  %small = va_arg ptr %copy, i32
  %large = va_arg ptr %copy, i64
  %wide = sext i32 %small to i64
  %product = mul i64 %wide, %large
  call i32 (ptr, ...) @printf(ptr @format, i64 %product)
  %done = icmp eq i32 %small, 0
  br i1 %done, label %exit, label %next
exit:
  ret void
}

define void @start(i32 %first, ...) noinline {
  %list = alloca [24 x i8], align 8
  call void @llvm.va_start(ptr %list)
  call void @read(ptr %list)
  ret void
}

define i32 @main() {
  call void (i32, ...) @start(i32 0, i32 -1, i64 2, i32 3, i64 5000000000, i32 7, i64 11, i32 13, i64 17, i32 0, i64 0)
  ret i32 0
}
