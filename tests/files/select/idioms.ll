; Forms that x86 has an instruction for. The sweep checks results, and so wouldn't notice a longer way.
;
; RUN: gisel compile %s -o - --cpu x86-64-v3 --no-fallback --verify-machineinstrs
target triple = "x86_64-unknown-linux-gnu"

; CHECK: splat_register:
; CHECK: vpbroadcastd %xmm0, %ymm0
define <8 x i32> @splat_register(i32 %x) {
  %one = insertelement <8 x i32> poison, i32 %x, i64 0
  %all = shufflevector <8 x i32> %one, <8 x i32> poison, <8 x i32> zeroinitializer
  ret <8 x i32> %all
}

; CHECK: splat_memory:
; CHECK: vbroadcastss (%rdi), %ymm0
define <8 x i32> @splat_memory(ptr %p) {
  %x = load i32, ptr %p
  %one = insertelement <8 x i32> poison, i32 %x, i64 0
  %all = shufflevector <8 x i32> %one, <8 x i32> poison, <8 x i32> zeroinitializer
  ret <8 x i32> %all
}

; CHECK: splat_constant:
; CHECK: vbroadcastss .LCPI
define <8 x i32> @splat_constant() {
  ret <8 x i32> splat (i32 7)
}

; CHECK: repeated_half:
; CHECK: 128 (%rdi), %ymm0
define <8 x i32> @repeated_half(ptr %p) {
  %half = load <4 x i32>, ptr %p
  %both = shufflevector <4 x i32> %half, <4 x i32> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 0, i32 1, i32 2, i32 3>
  ret <8 x i32> %both
}

; CHECK: one_variable_lane:
; CHECK: (%rip), %xmm0
; CHECK: vpinsrd $2, %edi
define <4 x i32> @one_variable_lane(i32 %x) {
  %v = insertelement <4 x i32> <i32 1, i32 2, i32 3, i32 4>, i32 %x, i64 2
  ret <4 x i32> %v
}

; CHECK: extending_load:
; CHECK: vpmovsxbd (%rdi), %ymm0
define <8 x i32> @extending_load(ptr %p) {
  %bytes = load <8 x i8>, ptr %p
  %wide = sext <8 x i8> %bytes to <8 x i32>
  ret <8 x i32> %wide
}

; CHECK: adjacent_lanes:
; CHECK: (%rdi), %xmm0
; CHECK-NOT: pinsr
define <4 x i32> @adjacent_lanes(ptr %p) {
  %q = getelementptr i32, ptr %p, i64 1
  %r = getelementptr i32, ptr %p, i64 2
  %s = getelementptr i32, ptr %p, i64 3
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %c = load i32, ptr %r
  %d = load i32, ptr %s
  %one = insertelement <4 x i32> poison, i32 %a, i64 0
  %two = insertelement <4 x i32> %one, i32 %b, i64 1
  %three = insertelement <4 x i32> %two, i32 %c, i64 2
  %all = insertelement <4 x i32> %three, i32 %d, i64 3
  ret <4 x i32> %all
}

; CHECK: store_mask:
; CHECK: vmovmskps
; CHECK: movb %al, (%rdi)
define void @store_mask(<8 x i32> %a, <8 x i32> %b, ptr %p) {
  %less = icmp slt <8 x i32> %a, %b
  store <8 x i1> %less, ptr %p
  ret void
}

; CHECK: loaded_half:
; CHECK: 128 $1, (%rdi), %ymm0, %ymm0
define <8 x i32> @loaded_half(<4 x i32> %low, ptr %p) {
  %high = load <4 x i32>, ptr %p
  %both = shufflevector <4 x i32> %low, <4 x i32> %high, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  ret <8 x i32> %both
}

; CHECK: update:
; CHECK: addl %esi, (%rdi)
define void @update(ptr %p, i32 %x) {
  %old = load i32, ptr %p
  %new = add i32 %old, %x
  store i32 %new, ptr %p
  ret void
}

; CHECK: copy_double:
; CHECK: movq (%rdi), %rax
define void @copy_double(ptr %p, ptr %q) {
  %x = load double, ptr %p
  store double %x, ptr %q
  ret void
}

; CHECK: convert_from_memory:
; CHECK: vcvtsi2sdl (%rdi)
define double @convert_from_memory(ptr %p) {
  %x = load i32, ptr %p
  %y = sitofp i32 %x to double
  ret double %y
}

; CHECK: x87_from_memory:
; CHECK: fildll (%rdi)
define x86_fp80 @x87_from_memory(ptr %p) {
  %x = load i64, ptr %p
  %y = sitofp i64 %x to x86_fp80
  ret x86_fp80 %y
}

; CHECK: stack_argument:
; CHECK: addq 8(%rsp), %rax
define i64 @stack_argument(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) {
  %sum = add i64 %a, %g
  ret i64 %sum
}

; CHECK: computed_mask:
; CHECK: bzhiq
define i64 @computed_mask(i64 %x, i64 %n) {
  %bit = shl i64 1, %n
  %mask = add i64 %bit, -1
  %low = and i64 %x, %mask
  ret i64 %low
}

@masks = internal constant [4 x i32] [i32 0, i32 1, i32 3, i32 7]

; CHECK: mask_from_table:
; CHECK: bzhil
define i32 @mask_from_table(i32 %x, i64 %n) {
  %entry = getelementptr inbounds i32, ptr @masks, i64 %n
  %mask = load i32, ptr %entry
  %low = and i32 %x, %mask
  ret i32 %low
}

; CHECK: promoted:
; CHECK: xorl
define i16 @promoted(i16 %a, i16 %b) {
  %both = xor i16 %a, %b
  ret i16 %both
}

; CHECK: not_promoted:
; CHECK: xorw %si, (%rdi)
define void @not_promoted(ptr %p, i16 %x) {
  %old = load i16, ptr %p
  %new = xor i16 %old, %x
  store i16 %new, ptr %p
  ret void
}

; CHECK: atomic_add:
; CHECK: lock xaddq
define i64 @atomic_add(ptr %p, i64 %x) {
  %old = atomicrmw add ptr %p, i64 %x seq_cst
  ret i64 %old
}
