// A jump table's range is checked on all the bits of a wide value. Exits 0 if all is well.
static volatile int taken;
static volatile long one = 1;

#define CASES(name, type, first)                   \
  __attribute__((noinline)) int name(type value) { \
    switch (value) {                               \
      case first: return taken = 10;               \
      case first + 1: return taken + 11;           \
      case first + 2: return taken ^ 12;           \
      case first + 3: return taken | 13;           \
      case first + 5: return taken * 15;           \
      default: return -1;                          \
    }                                              \
  }

CASES(from_zero, unsigned __int128, 0)
CASES(from_afar, __int128, -((__int128)1 << 100))
CASES(odd_width, unsigned _BitInt(65), 7)

int main(void) {
  __int128 word = (__int128)one << 64, far = -((__int128)one << 100);
  int inside = from_zero(one - 1) == 10 && from_zero(one) == 21 && from_afar(far + 2) == 6 && odd_width(one + 11) == 150;
  int outside = from_zero(word) == -1 && from_zero(1 - word) == -1 && from_afar(one) == -1 && odd_width(word + 8) == -1;
  return !(inside && outside);
}
