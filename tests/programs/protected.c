// Exits 0 only if the stack protector lets a write that fits pass, and stops one that doesn't.
#include <stdlib.h>

static int fitted;

void __stack_chk_fail(void) { _Exit(!fitted); }

__attribute__((noinline)) void fill(volatile char *bytes, int count) {
  while (count--) bytes[count] = count;
}

// A scalar beside the array must be placed below it, out of the overflow's way.
__attribute__((noinline)) int sum(int count) {
  volatile long before = 7;
  char bytes[24];
  volatile long after = 9;
  fill(bytes, count);
  if (before != 7 || after != 9) _Exit(2);
  return bytes[3] + bytes[20];
}

int main(int argc, char **argv) {
  fitted = sum(23 + argc) == 23;
  sum(47 + argc);
  return 3;
}
