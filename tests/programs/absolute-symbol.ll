; An absolute symbol has its value wherever the program is loaded. Exits 0 if all is well.
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl number, routine; .set number, 77; .set routine, 4096"

@number = external hidden global i8, !absolute_symbol !0
declare !absolute_symbol !0 hidden void @routine()

define i32 @main() {
  %difference = sub i64 ptrtoint (ptr @routine to i64), 4000
  %sum = add i64 %difference, ptrtoint (ptr @number to i64)
  %wrong = icmp ne i64 %sum, 173
  %status = zext i1 %wrong to i32
  ret i32 %status
}

!0 = !{i64 0, i64 65536}
