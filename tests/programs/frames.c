// Dynamic allocas, frame addresses, computed goto, sibling calls, mask tables, roots and rounding modes.
// Exits 0 if all is well.
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define APART __attribute__((noinline))
static volatile int opaque = 3;
extern int missing __attribute__((weak));

APART static int is_filled(const char *bytes, int count, int align) {
  return (uintptr_t)bytes % align == 0 && bytes[0] == 9 && bytes[count - 1] == 9;
}

// Without restoring the stack pointer in each round, this would take a gigabyte.
APART static int allocates(int count) {
  char *aligned = __builtin_alloca_with_align(count, 8 * 256);
  memset(aligned, 9, count);
  int good = 1;
  for (int round = 0; round < 1000; round++) {
    char array[count << 18];
    array[0] = array[sizeof array - 1] = 9;
    good &= is_filled(array, sizeof array, 16);
  }
  return good && is_filled(aligned, count, 256);
}

APART static void *caller(void) { return __builtin_return_address(0); }
APART static int knows_its_place(void) {
  char local = opaque;
  char *frame = __builtin_frame_address(0), *back = caller(), *own = (char *)knows_its_place;
  return own < back && back < own + 256 && (uintptr_t)frame - (uintptr_t)&local < 256;
}

APART static int interpret(const char *code) {
  static void *const labels[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto *labels[(int)*code++];
add:
  value += opaque;
  goto *labels[(int)*code++];
twice:
  value *= 2;
  goto *labels[(int)*code++];
stop:
  return value;
}

// Ten million frames don't fit the stack, so each of these calls must be a jump.
APART int is_odd(long n);
int (*volatile steps[1])(long) = {is_odd};
APART int is_even(long n) { return n == 0 ? 1 : steps[0](n - 1); }
APART int is_odd(long n) { return n == 0 ? 0 : is_even(n - 1); }

// This callee reads its caller's frame, so the call must stay one.
APART int reads(volatile int *slot) {
  volatile int clutter[16] = {0};
  return *slot + clutter[opaque];
}
APART int lends(int value) { return reads(&value); }

static const uint32_t masks[] = {0, 1, 3, 7, 15, 31}, not_masks[] = {0, 1, 3, 6, 15, 31};
APART static uint32_t low_bits(uint32_t value, long count) { return value & masks[count]; }
APART static uint32_t other_bits(uint32_t value, long count) { return value & not_masks[count]; }

// The instruction computes the root, and the library still reports a negative argument.
APART static int roots(double square) {
  errno = 0;
  int good = sqrt(square * square) == square && sqrtf(square * square) == square && errno == 0;
  return good && isnan(sqrt(-square)) && errno == EDOM;
}

APART static int rounds(int mode) {
  volatile double near = 1, tiny = 0x1p-80;
  volatile long double far = -1;
  __builtin_set_flt_rounds(mode);
  near += tiny, far -= tiny;
  int seen = __builtin_flt_rounds();
  __builtin_set_flt_rounds(1);
  return seen == mode && (near > 1) == (mode == 2) && (far < -1) == (mode == 3);
}

int main(void) {
  int three = opaque;
  return !(allocates(three) && knows_its_place() && interpret("\1\2\1\2") == 18 && is_even(10000000 + three - 3) &&
           lends(three) == 3 && low_bits(-three, three) == 5 && other_bits(-three, three) == 4 && !&missing &&
           roots(three) && rounds(three) && rounds(three - 1) && rounds(three - 2) && rounds(three - 3));
}
