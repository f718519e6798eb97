// What a function keeps for the second return of `setjmp` is still there. Exits 0 if all is well.
#include <setjmp.h>

#define APART __attribute__((noinline))
#define EACH(m) m(0) m(1) m(2) m(3) m(4) m(5) m(6) m(7) m(8) m(9)
#define EARLY(i) long early##i = one + i;
#define LATE(i) long late##i = one + 100 + i;
#define ADD_EARLY(i) sum = 3 * sum + early##i;
#define SHOW_LATE(i) shown = late##i;

static jmp_buf back;
static volatile long one = 1, shown, tries;

APART static void clobber(void) { shown = 0; }
APART static void leave(void) {
  if (one) longjmp(back, 1);
}

// By the branches alone, no early value is needed at the same time as a late one, so they could share spill slots.
APART static long spills(void) {
  EACH(EARLY)
  if (setjmp(back)) {
    long sum = 0;
    clobber();
    EACH(ADD_EARLY)
    return sum;
  }
  EACH(LATE)
  leave();
  EACH(SHOW_LATE)
  return 0;
}

APART static void attempt(long wanted) {
  volatile long clutter[16] = {0};
  if (++tries < wanted + clutter[one]) longjmp(back, 1);
}

// The last call must not become a jump, since the callee comes back into this frame.
APART static void retries(long wanted) {
  setjmp(back);
  attempt(wanted);
}

int main(void) {
  retries(one + 2);
  return !(tries == 3 && spills() == 44281);
}
