// Thread-local variables of every model, and atomics under contention. Exits 0 if all is well.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum { THREADS = 4, ROUNDS = 20000 };

__thread int general[4] = {1, 2, 3, 4};
static __thread long local = 5;
__thread short initial __attribute__((tls_model("initial-exec"))) = 6;
__thread char exec[8] __attribute__((tls_model("local-exec"))) = {7};

static _Atomic uint8_t bytes;
static _Atomic uint16_t halves;
static _Atomic uint32_t bits, tickets;
static _Atomic uint64_t wide, swapped, seen;
static _Atomic int lock;
static long guarded;

__attribute__((noinline)) static long sum(int *a, long *b, short *c, char *d) { return a[2] + *b + *c + *d; }

static void *work(void *argument) {
  long id = (long)argument;
  for (int round = 0; round < ROUNDS; round++) {
    general[2] += id, local += id, initial += 1, exec[0] ^= 1;
    bytes += 1;
    halves -= 1;
    wide += 1ull << 33;
    seen += tickets++;
    uint64_t old = swapped;
    while (!atomic_compare_exchange_weak(&swapped, &old, old + 3)) {
    }
    while (atomic_exchange_explicit(&lock, 1, memory_order_acquire)) {
      __builtin_ia32_pause();
    }
    guarded++;
    atomic_thread_fence(memory_order_seq_cst);
    lock = 0;
  }
  bits |= 1u << id;
  return (void *)(sum(general, &local, &initial, exec) - (3 + 5 + 6 + 7 + ROUNDS + 2 * id * ROUNDS));
}

int main(void) {
  pthread_t threads[THREADS];
  for (long id = 0; id < THREADS; id++) pthread_create(&threads[id], 0, work, (void *)id);
  int wrong = 0;
  for (int id = 0; id < THREADS; id++) {
    void *error;
    pthread_join(threads[id], &error);
    wrong |= error != 0;
  }
  uint64_t n = THREADS * ROUNDS;
  wrong |= bytes != (uint8_t)n || halves != (uint16_t)-n || wide != n << 33 || swapped != 3 * n;
  wrong |= seen != n * (n - 1) / 2 || guarded != n || bits != 15;
  return wrong || sum(general, &local, &initial, exec) != 21;
}
