// Loops that clang vectorizes, each run on the same random bytes. It prints a checksum of what each one leaves.
#include <stdint.h>
#include <stdio.h>

#define N 1024
#define LOOP for (int i = 0; i < N; i++)
#define KERNEL(name, A, B) __attribute__((noinline)) long name(A *restrict a, B *restrict b, int k)

KERNEL(add_bytes, uint8_t, uint8_t) { LOOP a[i] += b[i]; return 0; }
KERNEL(average, uint8_t, uint8_t) { LOOP a[i] = (a[i] + b[i] + 1) >> 1; return 0; }
KERNEL(distance, uint8_t, uint8_t) { int s = 0; LOOP s += __builtin_abs(a[i] - b[i]); return s; }
KERNEL(dot, int16_t, int16_t) { unsigned s = 0; LOOP s += a[i] * b[i]; return s; }
KERNEL(high_product, int16_t, int16_t) { LOOP a[i] = a[i] * b[i] >> 16; return 0; }
KERNEL(sum, int, int) { long s = 0; LOOP s += a[i]; return s; }
KERNEL(maximum, int, int) { int s = 0; LOOP s = a[i] > s ? a[i] : s; return s; }
KERNEL(count, char, char) { int s = 0; LOOP s += a[i] == k; return s; }
KERNEL(clamp, uint8_t, int16_t) { LOOP a[i] = b[i] < 0 ? 0 : b[i] > 255 ? 255 : b[i]; return 0; }
KERNEL(narrow, int16_t, int) { LOOP a[i] = b[i] >> 3; return 0; }
KERNEL(widen, int, int8_t) { LOOP a[i] = b[i]; return 0; }
KERNEL(to_double, double, unsigned) { LOOP a[i] = b[i] * 0.5; return 0; }
KERNEL(to_float, float, int) { LOOP a[i] = b[i] * 0.3; return 0; }
KERNEL(upper, char, char) { LOOP a[i] = a[i] >= 'a' && a[i] <= 'z' ? a[i] - 32 : a[i]; return 0; }
KERNEL(divide, unsigned, int) { LOOP a[i] = a[i] / 7 + b[i] / 10; return 0; }
KERNEL(reverse, int, int) { LOOP a[i] = b[N - 1 - i]; return 0; }
KERNEL(pairs, int16_t, int16_t) { LOOP a[i] = b[2 * i] + b[2 * i + 1]; return 0; }
KERNEL(grey, uint8_t, uint8_t) { LOOP a[i] = (b[3 * i] * 77 + b[3 * i + 1] * 150 + b[3 * i + 2] * 29) >> 8; return 0; }
KERNEL(swap, unsigned, unsigned) { LOOP a[i] = __builtin_bswap32(a[i]) + __builtin_popcount(b[i]); return 0; }
KERNEL(multiply, uint64_t, uint64_t) { LOOP a[i] *= b[i]; return 0; }
KERNEL(slide, uint16_t, char) { unsigned w = k * 300; LOOP a[i] = a[i] >= w ? a[i] - w : 0; return 0; }
KERNEL(choose, unsigned, uint8_t) { LOOP a[i] = b[i] > k ? a[i] + 3 : a[i] * 2; return 0; }

static void run(const char *name, long (*kernel)(void *, void *, int)) {
    static _Alignas(32) uint8_t bytes[2][8 * N];
    uint64_t state = 1;
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < 8 * N; i++) bytes[side][i] = (state = state * 6364136223846793005 + 1) >> 56;
    state = kernel(bytes[0], bytes[1], 99);
    for (int i = 0; i < 8 * N; i++) state = state * 31 + bytes[0][i];
    printf("%s %lx\n", name, state);
}

#define RUN(name) run(#name, (long (*)(void *, void *, int))name)

int main(void) {
    RUN(add_bytes); RUN(average); RUN(distance); RUN(dot); RUN(high_product); RUN(sum);
    RUN(maximum); RUN(count); RUN(clamp); RUN(narrow); RUN(widen); RUN(to_double);
    RUN(to_float); RUN(upper); RUN(divide); RUN(reverse); RUN(pairs); RUN(grey);
    RUN(swap); RUN(multiply); RUN(slide); RUN(choose);
}
