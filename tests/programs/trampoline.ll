; A trampoline reaches its own function with its own frame, passes every other argument on, needs no
; alignment, and stays within 23 bytes. It lives on the stack, so the object must ask for an executable one.
target triple = "x86_64-unknown-linux-gnu"

define internal i64 @scaled_sum(ptr nest %frame, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) {
  %scale = load i64, ptr %frame
  %ab = add i64 %a, %b
  %cd = add i64 %c, %d
  %ef = add i64 %e, %f
  %abcd = add i64 %ab, %cd
  %efg = add i64 %ef, %g
  %sum = add i64 %abcd, %efg
  %product = mul i64 %sum, %scale
  ret i64 %product
}

define internal i64 @next(ptr nest %frame) {
  %count = load i64, ptr %frame
  %more = add i64 %count, 1
  store i64 %more, ptr %frame
  ret i64 %more
}

; The call is the last thing here, but a jump would free the code that it goes to.
define i64 @after(i64 %start) noinline {
  %frame = alloca i64
  %buffer = alloca [23 x i8]
  store i64 %start, ptr %frame
  call void @llvm.init.trampoline(ptr %buffer, ptr @next, ptr %frame)
  %entry = call ptr @llvm.adjust.trampoline(ptr %buffer)
  %result = call i64 %entry()
  ret i64 %result
}

define i32 @main() {
  %frame = alloca i64
  %room = alloca [25 x i8], align 16
  %buffer = getelementptr i8, ptr %room, i64 1
  %past = getelementptr i8, ptr %room, i64 24
  store volatile i8 90, ptr %room
  store volatile i8 90, ptr %past
  store i64 3, ptr %frame
  call void @llvm.init.trampoline(ptr %buffer, ptr @scaled_sum, ptr %frame)
  %entry = call ptr @llvm.adjust.trampoline(ptr %buffer)
  %product = call i64 %entry(i64 1, i64 2, i64 4, i64 8, i64 16, i64 32, i64 64)
  %count = call i64 @after(i64 %product)
  %before = load volatile i8, ptr %room
  %behind = load volatile i8, ptr %past
  %wrong.count = icmp ne i64 %count, 382
  %wrong.before = icmp ne i8 %before, 90
  %wrong.behind = icmp ne i8 %behind, 90
  %overrun = or i1 %wrong.before, %wrong.behind
  %wrong = or i1 %wrong.count, %overrun
  %status = zext i1 %wrong to i32
  ret i32 %status
}
