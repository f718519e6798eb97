// With -mstack-alignment=8, a frame gives 16 bytes of alignment only where it is asked to. Exits 0 if all is well.
#include <stdint.h>

static volatile uintptr_t low_bits;
static volatile int eight = 8;

__attribute__((noinline)) static void see(void *bytes) { low_bits |= (uintptr_t)bytes % 16; }

int main(void) {
  see(__builtin_alloca_with_align(eight, 8 * 16));
  see(__builtin_alloca_with_align(eight, 8 * 16));
  return low_bits;
}
