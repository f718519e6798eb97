// The translator extends a narrow argument after it has copied the earlier ones to their places, and the combiner
// moves the argument's select there. llc must be able to make a branch of it.

#define OPAQUE __attribute__((noinline))

static volatile int wrong;

OPAQUE void few(int a, double b, unsigned char chosen, int c) { wrong |= a != 1 || b != 2 || chosen != 96 || c != 3; }

OPAQUE void many(int a, int b, int c, int d, int e, int f, int g, unsigned char chosen) {
    wrong |= a != 1 || b != 2 || c != 3 || d != 4 || e != 5 || f != 6 || g != 7 || chosen != 96;
}

OPAQUE void in_registers(int c, int a, double other, double b, int test) {
    few(a, b, test ? 96 : 35, c);
    wrong |= 0;
}

OPAQUE void before_a_jump(int c, int a, double other, double b, int test) { few(a, b, test ? 96 : 35, c); }

OPAQUE void on_the_stack(int test, int a) { many(a, 2, 3, 4, 5, 6, 7, test ? 96 : 35); }

OPAQUE void of_floats(int test, int a, double x, double y) { few(a, 2, test ? x : y, 3); }

int main(void) {
    in_registers(3, 1, 0, 2, 9);
    before_a_jump(3, 1, 0, 2, 9);
    on_the_stack(9, 1);
    of_floats(9, 1, 96, 35);
    return wrong;
}
