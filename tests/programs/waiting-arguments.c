// The translator extends the last argument after it has copied the others to their registers. The rules in
// waiting-arguments.ron put a division there, before a jump and before a call.

#define OPAQUE __attribute__((noinline))

static volatile int wrong;

OPAQUE void check(int a, int b, int c, int d, unsigned char last) {
    wrong |= a != 1 || b != 2 || c != 3 || d != 4 || last != 12;
}

OPAQUE void quotient(int a, int b, int c, int d, unsigned char x, unsigned char y) { check(a, b, c, d, x / y); }

OPAQUE void rest(int a, int b, int c, int d, unsigned char x, unsigned char y) {
    check(a, b, c, d, x % y);
    wrong |= 0;
}

int main(void) {
    quotient(1, 2, 3, 4, 89, 7);
    rest(1, 2, 3, 4, 52, 20);
    return wrong;
}
