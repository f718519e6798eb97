/* Prints a checksum of each operation over boundary values. It has no undefined behaviour, so native code
 * and the interpreter must print the same. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof array / sizeof *array)
#define NOINLINE __attribute__((noinline))

static volatile const uint64_t integers[] = {
    0, 1, 7, 128, 0x1003, 0x7fffffff, 0x123456789abcdef1, (uint64_t)INT64_MIN, -2, -1,
};
static volatile const double floats[] = {
    0.0, -0.0, 0.5, -2.5, 0.1, 65504.0, 1e-42, 4503599627370497.0, -1e300, __builtin_inf(), __builtin_nan(""),
};

static uint64_t sum;

NOINLINE static void mix(uint64_t value) { sum = (sum ^ value ^ sum >> 29) * 0x9e3779b97f4a7c15 + 1; }

NOINLINE static void mix_bytes(const void *bytes, size_t size) {
  while (size--) mix(((const unsigned char *)bytes)[size]);
}

NOINLINE static void report(const char *type, const char *operation) {
  printf("%s: %s: %016lx\n", type, operation, sum);
  sum = 0;
}

#define PAIRS(table, ...)                                                                                  \
  for (size_t i = 0; i < COUNT(table); i++)                                                                \
    for (size_t j = 0; j < COUNT(table); j++) { __VA_ARGS__; }

#define INTEGER(expression)                                                                                \
  PAIRS(integers, U a = (unsigned __int128)integers[j] << 64 | integers[i], b = integers[j], r = 0;        \
        S x = a, y = b, s = 0; unsigned n = (unsigned)j * 9 % bits; unsigned __int128 v = (U)(expression); \
        mix(v + (uint64_t)r + (uint64_t)s); mix(v >> 64))                                                  \
  report(name, #expression);

#define INTEGERS(width)                                                                                    \
  NOINLINE static void integers_##width(void) {                                                            \
    typedef unsigned _BitInt(width) U;                                                                     \
    typedef _BitInt(width) S;                                                                              \
    const unsigned bits = width;                                                                           \
    const char *name = "i" #width;                                                                         \
    INTEGER(a * b + (a - b ^ (a | b) & ~b))                                                                \
    INTEGER(b ? a / b + a % b * 3 : 0)                                                                     \
    INTEGER(y && y != -1 ? (U)(x / y) + (U)(x % y) * 3 : 0)                                                \
    INTEGER(a << n ^ a >> n ^ (U)(x >> n) * 3)                                                             \
    INTEGER(n ? a << n | b >> (bits - n) : a)                                                              \
    INTEGER(n ? a >> n | a << (bits - n) : a)                                                              \
    INTEGER((a < b) + 2 * (x <= y) + 4 * (a == b) + 8 * ((x > y) - (x < y)))                               \
    INTEGER((a < b ? a : b) ^ (U)(x > y ? x : y) * 3 ^ (x < 0 ? -a : a))                                   \
    INTEGER(__builtin_add_overflow(a, b, &r) + 2 * __builtin_sub_overflow(x, y, &s))                       \
    INTEGER(__builtin_sub_overflow(a, b, &r) + 2 * __builtin_add_overflow(x, y, &s))                       \
    INTEGER(__builtin_mul_overflow(a, b, &r) + 2 * __builtin_mul_overflow(x, y, &s))                       \
    INTEGER(__builtin_elementwise_add_sat(a, b) ^ (U)__builtin_elementwise_sub_sat(x, y) * 3)              \
    INTEGER(__builtin_elementwise_sub_sat(a, b) ^ (U)__builtin_elementwise_add_sat(x, y) * 3)              \
    INTEGER(__builtin_clzg(a, width) + 5 * __builtin_ctzg(a, width) + 25 * __builtin_popcountg(a))         \
    INTEGER(__builtin_elementwise_bitreverse(a) ^ __builtin_bswap64(a))                                    \
  }

INTEGERS(8) INTEGERS(13) INTEGERS(32) INTEGERS(64) INTEGERS(65) INTEGERS(128)

/* Which NaN comes out is unspecified. */
#define FLOAT(expression)                                                                                  \
  PAIRS(floats, F a = floats[i], b = floats[j], v = (expression); v != v ? mix(1) : mix_bytes(&v, size))   \
  report(name, #expression);

#define FLOATS(tag, type, bytes)                                                                           \
  NOINLINE static void floats_##tag(void) {                                                                \
    typedef type F;                                                                                        \
    const size_t size = bytes;                                                                             \
    const char *name = #type;                                                                              \
    FLOAT(a + b) FLOAT(a - b) FLOAT(a * b) FLOAT(a / b) FLOAT(-a * __builtin_elementwise_abs(b))           \
    FLOAT((a < b) + 2 * (a >= b) + 4 * (a != b) + 8 * __builtin_isunordered(a, b))                         \
    FLOAT(__builtin_isnormal(a) + 2 * !!__builtin_isinf(a) + 4 * __builtin_issubnormal(a))                 \
    FLOAT(__builtin_elementwise_sqrt(a)) FLOAT(__builtin_elementwise_floor(a))                             \
    FLOAT(__builtin_elementwise_ceil(a)) FLOAT(__builtin_elementwise_trunc(a))                             \
    FLOAT(__builtin_elementwise_round(a)) FLOAT(__builtin_elementwise_rint(a))                             \
    FLOAT(b == b ? __builtin_elementwise_copysign(a, b) : 0)                                               \
    FLOAT(a == b ? 0 : __builtin_elementwise_min(a, b))                                                    \
    FLOAT(a > -1e18 && a < 1e18 ? (int64_t)a % 1000 : 0) FLOAT((float)a)                                   \
    FLOAT((F)integers[i % 10] + (F)(int64_t)integers[j % 10])                                              \
  }

FLOATS(half, _Float16, 2) FLOATS(single, float, 4) FLOATS(double, double, 8)
FLOATS(x87, long double, 10) FLOATS(quad, __float128, 16)

NOINLINE static void library(void) {
  typedef double F;
  const size_t size = 8;
  const char *name = "double";
  int exponent;
  FLOAT(__builtin_fma(a, b, 0.1)) FLOAT(__builtin_fmod(a, b)) FLOAT(__builtin_ldexp(a, (int)j * 200 - 1050))
  FLOAT(__builtin_isfinite(a) ? (b = __builtin_frexp(a, &exponent), b + exponent) : 0)
}

typedef uint16_t Words __attribute__((vector_size(16)));
typedef int32_t Ints __attribute__((vector_size(16)));
typedef float Singles __attribute__((vector_size(16)));

NOINLINE static void vectors(void) {
  PAIRS(integers, uint64_t p = integers[i], q = integers[j]; Ints a = {p, p >> 32, q, q >> 32};
        Words w = (Words)a, v = __builtin_shufflevector(w, w * w, 9, 0, 3, 15, 4, 4, 12, 1);
        v[j % 8] += w[i % 8]; v = (v >> (w & 15)) + (Words)(v < w);
        Singles s = __builtin_convertvector(a, Singles) * 0.3f;
        mix_bytes(&v, 16); mix_bytes(&s, 16); mix(__builtin_reduce_max(a)); mix(__builtin_reduce_add(v)))
  report("vectors", "all");
}

static const struct entry { char tag; const char *name; double weight; const struct entry *next; } entries[] = {
    {1, "one", 0.5, &entries[2]}, {2, "two", 1.5, 0}, {3, "three\n", 2.5, &entries[1]}};

NOINLINE static long many(long a, long b, long c, long d, long e, long f, char g, long h, double x) {
  return a ? many(a - 1, h, b, c, d, e, f, g, x * 2) + h : b + 2 * c + 3 * d + 4 * e + 5 * f + 6 * g + (long)x;
}

static long (*volatile indirect)(long, long, long, long, long, long, char, long, double) = many;

NOINLINE static void control(void) {
  static void *const labels[] = {&&even, &&odd};
  uint64_t cell = 0;
  for (const struct entry *e = entries; e; e = e->next) mix(e->tag + strlen(e->name) + (int)e->weight);
  for (size_t i = 0; i < COUNT(integers); i++) {
    char buffer[i + 8], *copy = malloc(i + 8);
    uint64_t expected = integers[i];
    memset(buffer, i, i + 8);
    memcpy(copy, buffer, i + 8);
    mix_bytes(copy, i + 8);
    free(copy);
    switch (integers[i] % 7) {
    case 0: mix(__atomic_fetch_add(&cell, integers[i], __ATOMIC_SEQ_CST)); break;
    case 1: mix(__atomic_fetch_nand(&cell, i, __ATOMIC_SEQ_CST)); break;
    case 2: mix(__atomic_exchange_n(&cell, i, __ATOMIC_SEQ_CST)); break;
    case 3: mix(__atomic_compare_exchange_n(&cell, &expected, 5, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)); break;
    case 4: mix(__atomic_fetch_max(&cell, expected, __ATOMIC_SEQ_CST));
    default: mix(indirect(i, 1, 2, 3, 4, 5, 6, 7, 1.5));
    }
    goto *labels[integers[i] & 1];
  even:
    mix(cell);
  odd:;
  }
  report("control", "all");
}

int main(void) {
  integers_8(), integers_13(), integers_32(), integers_64(), integers_65(), integers_128();
  floats_half(), floats_single(), floats_double(), floats_x87(), floats_quad();
  library(), vectors(), control();
  return 0;
}
