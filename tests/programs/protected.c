// Exits 0 only if the stack protector lets a write that fits pass, and stops one that doesn't.
#include <stdlib.h>

static int fitted;

void __stack_chk_fail(void) { _Exit(!fitted); }

__attribute__((noinline)) void fill(volatile char *bytes, int count) {
  while (count--) bytes[count] = count;
}

__attribute__((noinline)) int sum(int count) {
  char bytes[24];
  fill(bytes, count);
  return bytes[3] + bytes[20];
}

int main(int argc, char **argv) {
  fitted = sum(23 + argc) == 23;
  sum(47 + argc);
  return 3;
}
