; Generic intrinsics that reach the legalizer as intrinsics, and the floating-point environment.
target triple = "x86_64-unknown-linux-gnu"

@format = private constant [6 x i8] c"%llx\0A\00"
@table = internal global [4 x i32] [i32 10, i32 20, i32 30, i32 40]
declare i32 @printf(ptr, ...)

define void @show(i64 %x) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

define void @lanes(<4 x i32> %v) noinline {
  %short = trunc <4 x i32> %v to <4 x i16>
  %bits = bitcast <4 x i16> %short to i64
  call void @show(i64 %bits)
  ret void
}

define void @vectors(<4 x i32> %v, i64 %n, double %d) noinline {
  %steps = call <4 x i32> @llvm.stepvector()
  %reversed = call <4 x i32> @llvm.vector.reverse(<4 x i32> %v)
  %left = call <4 x i32> @llvm.vector.splice.left(<4 x i32> %reversed, <4 x i32> %steps, i32 1)
  call void @lanes(<4 x i32> %left)
  %right = call <4 x i32> @llvm.vector.splice.right(<4 x i32> %v, <4 x i32> %steps, i32 1)
  call void @lanes(<4 x i32> %right)
  %active = call <4 x i1> @llvm.get.active.lane.mask(i64 %n, i64 8)
  %inactive = xor <4 x i1> %active, splat (i1 true)
  %first = call i64 @llvm.experimental.cttz.elts(<4 x i1> %inactive, i1 false)
  call void @show(i64 %first)
  %product = call i64 @llvm.clmul(i64 %n, i64 -12345)
  call void @show(i64 %product)
  %fenced = call double @llvm.arithmetic.fence(double %d)
  %bits = bitcast double %fenced to i64
  %offset = call i64 @llvm.get.dynamic.area.offset()
  %sum = add i64 %bits, %offset
  call void @show(i64 %sum)
  call void @llvm.clear_cache(ptr @table, ptr @format)
  call void @llvm.donothing()
  ret void
}

define void @rounding() noinline {
  %mode = call i32 @llvm.get.rounding()
  %wide = zext i32 %mode to i64
  call void @show(i64 %wide)
  ret void
}

define void @environment(i32 %mode) noinline {
  call void @llvm.set.rounding(i32 %mode)
  call void @rounding()
  %saved = call i256 @llvm.get.fpenv()
  call void @llvm.reset.fpenv()
  call void @rounding()
  call void @llvm.set.fpenv(i256 %saved)
  call void @rounding()
  call void @llvm.reset.fpmode()
  call void @rounding()
  %time = call i64 @llvm.readsteadycounter()
  call void @show(i64 %time)
  ret void
}

define i32 @main() {
  %v = load volatile <4 x i32>, ptr @table, align 4
  call void @vectors(<4 x i32> %v, i64 5, double 1.5)
  call void @environment(i32 0)
  call void @environment(i32 2)
  call void @environment(i32 3)
  ret i32 0
}
