// What the legalizer turns into calls or x86 instructions of its own. The output must be that of clang -O0.
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
typedef unsigned __int128 u128;

static void show(const char *name, const void *value, size_t size) {
  printf("%s ", name);
  for (size_t i = size; i-- > 0;) printf("%02x", ((const unsigned char *)value)[i]);
  printf("\n");
}
// A long double has six bytes of padding.
#define SHOW(e) do { __auto_type r = (e); show(#e, &r, _Generic(r, long double: 10, default: sizeof r)); } while (0)

APART void integers(u128 a, u128 b) {
  SHOW(a / b); SHOW(a % b); SHOW((__int128)a / (__int128)b); SHOW((__int128)a % (__int128)b);
  SHOW((float)a); SHOW((double)(__int128)a); SHOW((long double)a); SHOW((__float128)(__int128)a);
  SHOW((long double)(unsigned long)a); SHOW((double)(unsigned long)a); SHOW((float)(unsigned long)a);
  SHOW((__float128)(int)a); SHOW((__float128)(unsigned long)a); SHOW((_Float16)(short)a);
}

#define FLOATS(T, name) APART void name(T a, T b) { \
  SHOW((T)(a + b)); SHOW((T)(a / b)); SHOW((T)-a); SHOW(a < b); SHOW(a != b); SHOW(!(a >= b)); \
  SHOW(__builtin_islessgreater(a, b)); SHOW(__builtin_isnormal(a)); SHOW(__builtin_signbit(b) != 0); \
  SHOW((unsigned long)a); SHOW((u128)a); SHOW((__int128)b); SHOW((short)b); \
  SHOW((_Float16)b); SHOW((float)a); SHOW((double)a); SHOW((long double)a); SHOW((__float128)a); }
FLOATS(_Float16, halves) FLOATS(float, singles) FLOATS(double, doubles)
FLOATS(long double, extendeds) FLOATS(__float128, quads)

APART void library(long double x, long double y, double d, int n) {
  long double whole;
  int exponent;
  SHOW(fmodl(x, y)); SHOW(fmal(x, y, x)); SHOW(powl(x, y)); SHOW(floorl(x)); SHOW(ldexpl(x, n));
  SHOW(frexpl(x, &exponent)); SHOW(exponent); SHOW(modfl(x, &whole)); SHOW(whole); SHOW(lroundl(x));
  SHOW(copysignl(x, y)); SHOW(fminl(x, y)); SHOW(__builtin_powil(x, n));
  SHOW(round(d)); SHOW(sin(d) * cos(d)); SHOW(fmaxf(d, n)); SHOW(__builtin_ceilf128(d));
}

__attribute__((target("cx16"))) APART void atomics(u128 *p, u128 v) {
  u128 expected = 5;
  __atomic_store_n(p, v, __ATOMIC_SEQ_CST);
  SHOW(__sync_fetch_and_add(p, v));
  SHOW(__sync_val_compare_and_swap(p, expected, v));
  SHOW(__sync_bool_compare_and_swap(p, v + v, expected));
  SHOW(__atomic_load_n(p, __ATOMIC_ACQUIRE));
  SHOW(__atomic_fetch_sub((int *)p, 9, __ATOMIC_RELAXED));
  SHOW(*p);
}

#define MASKS(T, N, name) APART void name(T *p, T limit) { \
  typedef T Lanes __attribute__((ext_vector_type(N))); \
  typedef _Bool Mask __attribute__((ext_vector_type(N))); \
  Lanes v; memcpy(&v, p, N * sizeof(T)); \
  Mask m = __builtin_convertvector(v > limit, Mask); \
  unsigned long bits = 0; memcpy(&bits, &m, (N + 7) / 8); SHOW(bits & (~0ul >> (64 - N))); \
  __builtin_masked_store(m, __builtin_masked_load(m, p + 1, v) + limit, p + 2); \
  show(#name, p, (N + 3) * sizeof(T)); }
MASKS(signed char, 32, bytes) MASKS(short, 16, words) MASKS(int, 2, pair) MASKS(int, 16, ints) MASKS(long, 4, longs)

// LLVM leaves a gather whole only for a CPU on which it is fast.
__attribute__((target("avx2,tune=skylake"))) APART void gather(int *p) {
  typedef int Lanes __attribute__((ext_vector_type(4)));
  typedef _Bool Mask __attribute__((ext_vector_type(4)));
  Lanes v;
  memcpy(&v, p, sizeof v);
  // The lanes that are off point far outside the array.
  Lanes found = __builtin_masked_gather(__builtin_convertvector(v > 0, Mask), (v & 15) | (v < 0) << 30, p);
  SHOW(found & (v > 0));
}

APART int rounding(void) { return __builtin_flt_rounds(); }

int main(void) {
  volatile u128 big = (u128)0xfedcba9876543210 << 64 | 0x8123456789abcdef;
  volatile long double x = 1234.5678901234567L, y = -3.25L;
  integers(big, 12345); integers(big >> 3, big >> 60);
  halves(x, y); singles(x, y); doubles(x * 1e16L, y); extendeds(x * 1e16L, y); quads(x * 1e16L, y);
  library(x, y, -2.5, 3);
  u128 cell;
  atomics(&cell, big);
  union { signed char b[160]; short w[80]; int i[40]; long l[20]; } data;
  for (int i = 0; i < 160; i++) data.b[i] = i * i * 37 + (int)big;
  bytes(data.b, 3); words(data.w, 3); pair(data.i, 3); ints(data.i, 3); longs(data.l, 3);
  gather((int[16]){5, -1, 2, -9, 40, 50});
  const int modes[] = {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST};
  for (int i = 0; i < 4; i++) { fesetround(modes[i]); SHOW(rounding()); }
}
