// Atomic updates whose result is only tested, each against the same update without atomics. Exits 0 if all agree.
#include <stdint.h>

#define APART __attribute__((noinline)) static
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const int64_t VALUES[] = {0, 1, -1, 2, 0x20, -0x80, 0x7fff, -0x8000, 1ll << 31, 1ll << 32, INT64_MIN};

// A test of the new value.
#define CONDITION(N, op, sign, name, test)                                               \
  APART int op##_##name##N(int##N##_t *p, int##N##_t v) {                                \
    return __atomic_##op##_fetch(p, v, __ATOMIC_SEQ_CST) test;                           \
  }                                                                                      \
  static int check_##op##_##name##N(int##N##_t old, int##N##_t v) {                      \
    int##N##_t cell[2] = {old, 7}, new = (uint64_t)old sign (uint64_t)v;                 \
    return op##_##name##N(cell, v) != (new test) || cell[0] != new || cell[1] != 7;      \
  }

// A test of one bit of the old value. `invert` makes the operand of the update from the bit.
#define BIT(N, op, sign, invert, name, place)                                            \
  APART uint##N##_t op##_##name##N(uint##N##_t *p, uint##N##_t n) {                      \
    uint##N##_t bit = (uint##N##_t)1 << (place);                                         \
    return __atomic_fetch_##op(p, invert bit, __ATOMIC_SEQ_CST) & bit;                   \
  }                                                                                      \
  static int check_##op##_##name##N(uint##N##_t old, uint##N##_t v) {                    \
    uint##N##_t n = v % N, bit = (uint##N##_t)1 << (place), cell[2] = {old, 7};          \
    uint##N##_t new = old sign invert bit;                                               \
    return op##_##name##N(cell, n) != (old & bit) || cell[0] != new || cell[1] != 7;     \
  }

#define CONDITIONS(X, N, op, sign) \
  X(N, op, sign, zero, == 0) X(N, op, sign, other, != 0) X(N, op, sign, negative, < 0) X(N, op, sign, natural, >= 0)
#define BITS(X, N, op, sign, invert) \
  X(N, op, sign, invert, fifth, 5) X(N, op, sign, invert, top, N - 1) X(N, op, sign, invert, any, n)
#define WIDTH(C, B, N)                                                          \
  CONDITIONS(C, N, add, +) CONDITIONS(C, N, sub, -) CONDITIONS(C, N, and, &)    \
  CONDITIONS(C, N, or, |) CONDITIONS(C, N, xor, ^)                              \
  BITS(B, N, or, |, +) BITS(B, N, xor, ^, +) BITS(B, N, and, &, ~)
#define ALL(C, B) WIDTH(C, B, 8) WIDTH(C, B, 16) WIDTH(C, B, 32) WIDTH(C, B, 64)

ALL(CONDITION, BIT)

#define CHECK_CONDITION(N, op, sign, name, test) wrong |= check_##op##_##name##N(old, v);
#define CHECK_BIT(N, op, sign, invert, name, place) wrong |= check_##op##_##name##N(old, v);

int main(void) {
  int wrong = 0;
  for (unsigned pair = 0; pair < COUNT(VALUES) * COUNT(VALUES); pair++) {
    volatile int64_t old = VALUES[pair / COUNT(VALUES)], v = VALUES[pair % COUNT(VALUES)];
    ALL(CHECK_CONDITION, CHECK_BIT)
  }
  return wrong;
}
