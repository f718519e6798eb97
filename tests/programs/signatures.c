// Each kind of value as an argument in a register, as one on the stack, as a variadic one and as a result.
// ONLY_CALLERS and ONLY_CALLEES leave half of it to another compiler.

#include <stdarg.h>
#include <stdio.h>

#define VECTOR(element, bytes) element __attribute__((vector_size(bytes)))
typedef struct { char a, b, c; } Bytes;
typedef struct { float a, b, c; } Floats;
typedef struct { double a; int b; } Mixed;

// A name, the type, the type once it is promoted, the part that is read back, and a value.
#define TYPES(X)                                                                 \
  X(boolean, _Bool, int, , 1)                                                    \
  X(i8, signed char, int, , -3)                                                  \
  X(u8, unsigned char, int, , 253)                                               \
  X(i16, short, int, , -300)                                                     \
  X(u16, unsigned short, int, , 65000)                                           \
  X(i32, int, int, , -70000)                                                     \
  X(u32, unsigned, unsigned, , 4000000000)                                       \
  X(i64, long, long, , -5000000000)                                              \
  X(i128, __int128, __int128, , -((__int128)3 << 70))                            \
  X(i7, _BitInt(7), _BitInt(7), , -9)                                            \
  X(i13, _BitInt(13), _BitInt(13), , -900)                                       \
  X(u13, unsigned _BitInt(13), unsigned _BitInt(13), , 8000)                     \
  X(i37, _BitInt(37), _BitInt(37), , -5000000000)                                \
  X(f16, _Float16, _Float16, , -2.5)                                             \
  X(f32, float, double, , -2.5)                                                  \
  X(f64, double, double, , -2.5)                                                 \
  X(f80, long double, long double, , -2.5)                                       \
  X(f128, __float128, __float128, , -2.5)                                        \
  X(v4, VECTOR(char, 4), VECTOR(char, 4), [3], 1, 2, 3, -4)                      \
  X(v8, VECTOR(float, 8), VECTOR(float, 8), [1], 1, -2)                          \
  X(v16, VECTOR(int, 16), VECTOR(int, 16), [3], 1, 2, 3, -4)                     \
  X(v32, VECTOR(double, 32), VECTOR(double, 32), [3], 1, 2, 3, -4)               \
  X(bytes, Bytes, Bytes, .c, 1, 2, -3)                                           \
  X(floats, Floats, Floats, .c, 1, 2, -3)                                        \
  X(mixed, Mixed, Mixed, .b, 1, -2)

#define FULL long a, long b, long c, long d, long e, long f, double g, double h, double i, double j, \
             double k, double l, double m, double n
#define FILL 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0

#define DECLARE(name, type, promoted, part, ...)                                 \
  typedef type name;                                                             \
  double first_##name(name), late_##name(FULL, name, name), any_##name(int, ...); \
  name result_##name(void);
TYPES(DECLARE)

#ifndef ONLY_CALLERS
#define DEFINE(name, type, promoted, part, ...)                                  \
  double first_##name(name x) { return x part; }                                 \
  double late_##name(FULL, name x, name y) { return (double)x part + 2.0 * y part; } \
  double any_##name(int count, ...) {                                            \
    va_list rest;                                                                \
    va_start(rest, count);                                                       \
    return va_arg(rest, promoted) part;                                          \
  }                                                                              \
  name result_##name(void) { return (name){__VA_ARGS__}; }
TYPES(DEFINE)
#endif

#ifndef ONLY_CALLEES
// Each call has a function of its own, so that one which LLVM can't translate takes no other along.
#define APART __attribute__((noinline)) static double
#define CALL(name, type, promoted, part, ...)                                    \
  static volatile name value_##name = {__VA_ARGS__};                             \
  APART to_first_##name(void) { return first_##name(value_##name); }             \
  APART to_late_##name(void) { return late_##name(FILL, value_##name, value_##name); } \
  APART to_any_##name(void) { return any_##name(1, value_##name); }              \
  APART from_##name(void) { return result_##name() part; }
TYPES(CALL)

#define PRINT(name, ...) \
  printf(#name " %a %a %a %a\n", to_first_##name(), to_late_##name(), to_any_##name(), from_##name());
int main(void) { TYPES(PRINT) }
#endif
