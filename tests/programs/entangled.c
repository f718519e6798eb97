// Functions that other definitions refer to in every way, and accesses at constant addresses.

struct {
    long count, total;
    char name[8];
} state;

__attribute__((noinline)) int step(int x) __asm__("step!1");
int step(int x) {
    state.total += x;
    return state.name[2] + x;
}
int same_step(int) __attribute__((alias("step!1")));

__attribute__((noinline)) static int interpret(const volatile char *code) {
    static void *const labels[] = {&&stop, &&add, &&twice};
    int value = 0;
    goto *labels[*code++];
add:
    value = same_step(value + 1);
    goto *labels[*code++];
twice:
    value *= 2;
    goto *labels[*code++];
stop:
    return value;
}

static int negate(int x) { return -x; }
static void *resolve(void) { return negate; }
int chosen(int) __attribute__((ifunc("resolve")));

__attribute__((constructor)) static void prepare(void) { state.name[2] = step(2) + 1; }

int main(void) {
    static const char code[] = {1, 2, 1, 0};
    return chosen(interpret(code)) != -12 || state.total != 12;
}
