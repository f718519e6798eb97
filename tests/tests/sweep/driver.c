// Calls generated functions. Each request on standard input is a function's number and the lengths of two
// buffers, then the buffers. Each answer is the signal that ended the call, or zero, then the buffers.
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

extern void (*const functions[])(void *, void *);

static _Alignas(64) unsigned char buffers[2][1 << 16];
static sigjmp_buf escape;

static void caught(int number) { siglongjmp(escape, number); }

int main(void) {
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGALRM};
    for (unsigned i = 0; i < sizeof signals / sizeof *signals; i++) signal(signals[i], caught);
    static uint32_t request[3];
    while (fread(request, sizeof request, 1, stdin)) {
        for (int i = 0; i < 2; i++)
            if (request[1 + i] > sizeof buffers[i] || fread(buffers[i], 1, request[1 + i], stdin) != request[1 + i])
                return 1;
        int ending = sigsetjmp(escape, 1);
        if (!ending) {
            alarm(20);
            functions[request[0]](buffers[0], buffers[1]);
        }
        alarm(0);
        putchar(ending);
        for (int i = 0; i < 2; i++) fwrite(buffers[i], 1, request[1 + i], stdout);
    }
    return 0;
}
