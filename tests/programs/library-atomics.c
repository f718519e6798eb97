// Atomics that are too wide or too loosely aligned for an instruction. llc gives each a nameless buffer on the stack, for
// its call to the atomic library. Exits 0 if all work.
typedef unsigned __int128 u128;

u128 wide;
struct __attribute__((packed)) {
  char before;
  long cell;
} loose;

#define EXCHANGE(cell, old, new) __atomic_compare_exchange_n(cell, old, new, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

int main(void) {
  u128 first = 0, second = (u128)5 << 64;
  if (!EXCHANGE(&wide, &first, second)) return 1;
  if (!EXCHANGE(&wide, &second, 7)) return 2;
  if (EXCHANGE(&wide, &first, 9) || first != 7) return 3;
  __atomic_store_n(&loose.cell, 11, __ATOMIC_SEQ_CST);
  if (__atomic_exchange_n(&loose.cell, 13, __ATOMIC_SEQ_CST) != 11) return 4;
  return __atomic_load_n(&loose.cell, __ATOMIC_SEQ_CST) != 13;
}
