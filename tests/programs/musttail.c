// Fifty million frames would overflow any stack.
static long odd(long n, long sum);

__attribute__((noinline)) static long even(long n, long sum) {
  if (n == 0) return sum;
  __attribute__((musttail)) return odd(n - 1, sum + 1);
}

__attribute__((noinline)) static long odd(long n, long sum) {
  __attribute__((musttail)) return even(n - 1, sum + 2);
}

int main(int argc, char **argv) { return even(50000000L * argc, 0) != 75000000; }
