// With FENV_ACCESS, arithmetic raises its exceptions and looking at a value's bits raises none. Exits 0 if so.
#include <fenv.h>
#include <stdio.h>

#pragma STDC FENV_ACCESS ON

static int failures;

#define RAISES(flags, type, result, expression, argument)                                      \
  do {                                                                                         \
    volatile type input = argument;                                                            \
    feclearexcept(FE_ALL_EXCEPT);                                                              \
    type x = input;                                                                            \
    volatile result output = expression;                                                       \
    (void)output;                                                                              \
    if (fetestexcept(FE_ALL_EXCEPT) != (flags))                                                \
      failures++, fprintf(stderr, "%s of %s gives the wrong flags\n", #expression, #argument); \
  } while (0)

#define CHECK(type, suffix)                                                                  \
  RAISES(0, type, int, __builtin_isnan(x), __builtin_nans##suffix(""));                      \
  RAISES(0, type, int, __builtin_isfpclass(x, 0x3fc), __builtin_nans##suffix(""));           \
  RAISES(0, type, int, __builtin_isinf(x), __builtin_nans##suffix(""));                      \
  RAISES(0, type, int, __builtin_isfinite(x), __builtin_nans##suffix(""));                   \
  RAISES(0, type, int, __builtin_isnormal(x), __builtin_nans##suffix(""));                   \
  RAISES(0, type, int, __builtin_iszero(x), __builtin_nans##suffix(""));                     \
  RAISES(0, type, int, __builtin_signbit(x), __builtin_nans##suffix(""));                    \
  RAISES(0, type, type, -x, __builtin_nans##suffix(""));                                     \
  RAISES(0, type, type, __builtin_fabs##suffix(x), __builtin_nans##suffix(""));              \
  RAISES(0, type, type, __builtin_copysign##suffix(x, -x), __builtin_nans##suffix(""));      \
  RAISES(FE_INVALID, type, type, x * 1.0##suffix, __builtin_nans##suffix(""));                 \
  RAISES(FE_INVALID, type, type, x - x, __builtin_inf##suffix());                            \
  RAISES(FE_DIVBYZERO, type, type, 1.0##suffix / x, 0.0##suffix);                                \
  RAISES(FE_INEXACT, type, int, ((void)(x / 3.0##suffix), 0), 1.0##suffix)

int main(void) {
  CHECK(float, f);
  CHECK(double, );
  CHECK(long double, l);
  return failures != 0;
}
