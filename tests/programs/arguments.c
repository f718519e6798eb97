// Calls in which LLVM's translator says something untrue of an argument, or leaves part of the ABI out.

#include <stdio.h>

#define APART __attribute__((noinline, weak))
#define SIX long a, long b, long c, long d, long e, long f

// Narrow arguments that are past the registers.
APART int widened_short(SIX, short x) { return x; }
APART long widened_char(SIX, signed char x) { return x; }
APART int is_negative(SIX, short x, signed char y) { return (x < 0) + 2 * (y < 0); }
APART int sum_of_each(SIX, unsigned short x, unsigned char y, _Bool z, short w) { return x + y + z + w; }
APART int widened_bits(SIX, _BitInt(13) x, _BitInt(24) y) { return (int)x + (int)y; }

// It gives back the `al` that it was called with.
__asm__(".text\nvectors:\n\tmovzbl %al, %eax\n\tret");
int vectors();
int vectors_after(double, ...) __asm__("vectors");
int (*volatile pointer)() = vectors;

// Each call that follows would see this in `al`, if nothing set it.
APART int stale(void) { return 77; }

APART int by_name(double x) { return stale(), vectors(1, x, x) + 100; }
APART int by_pointer(double x, int (*callee)()) { return stale(), callee(x, 2, x, x) + 100; }
APART int by_jump(double x) { return stale(), vectors(x); }
APART int without_floats(void) { return stale(), vectors(1) + 100; }
APART int with_only_named(double x) { return stale(), vectors_after(x) + 100; }

int main(void) {
  printf("%d %ld\n", widened_short(0, 0, 0, 0, 0, 0, -2), widened_char(0, 0, 0, 0, 0, 0, -3));
  printf("%d\n", is_negative(0, 0, 0, 0, 0, 0, -1, -1));
  printf("%d\n", sum_of_each(0, 0, 0, 0, 0, 0, 65535, 255, 1, -9));
  printf("%d\n", widened_bits(0, 0, 0, 0, 0, 0, -5, -70000));
  printf("%d %d %d\n", by_name(1), by_pointer(1, pointer), by_jump(1));
  printf("%d %d\n", without_floats(), with_only_named(1));
}
