// `keeps` must save what its callee doesn't, so it can't jump there. Win64's fifth argument is past the
// shadow space.
//
// RUN: gisel compile %s -o -
// CHECK: keeps:
// CHECK-NOT: jmp
// CHECK: fifth:
// CHECK: 40(%rsp)
// CHECK: it needs the calling convention preserve_mostcc
// CHECK: it needs the calling convention win64cc
void other(void);

__attribute__((preserve_most)) void keeps(void) { other(); }

__attribute__((ms_abi)) int fifth(int a, int b, int c, int d, int e) { return e; }
