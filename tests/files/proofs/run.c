// RUN: gisel compile %s --emit generic-mir -o %t/a.mir
// CHECK-NOT: error
//
// The translator asserts, wrongly, that a narrow argument on the stack is extended.
// RUN: gisel run %t/a.mir --function narrow 0 0 0 0 0 0 -7
// CHECK: $rax = -7
//
// It checks only the low half of a wide switch's value.
// RUN: gisel run %t/a.mir --function wide 1 1
// CHECK: $eax = -1
// RUN: gisel opt %t/a.mir --passes combine -o %t/b.mir
// CHECK-NOT: error
// RUN: gisel equiv %t/a.mir %t/b.mir --no-cache
// CHECK: wide: tested
//
// RUN: gisel run %t/a.mir --function twice 2
// CHECK: `2` gives $xmm0 the bits of that integer
// RUN: gisel run %t/a.mir --function twice -- -inf
// CHECK: (-inf as a float)
// CHECK-NOT: warning
// RUN: gisel run %t/a.mir --function general 1.5
// STATUS: 3
// CHECK: `printf`'s `%-8g` is not modelled

int printf(const char *, ...);
volatile int seen;

long narrow(long a, long b, long c, long d, long e, long f, signed char g) { return g; }

int wide(unsigned __int128 x) {
    switch (x) {
    case 0: return seen;
    case 1: return seen + 5;
    case 2: return seen * 3;
    case 3: return seen ^ 9;
    case 4: return seen - 7;
    default: return -1;
    }
}

double twice(double x) { return x + x; }

void general(double x) { printf("%-8g", x); }
