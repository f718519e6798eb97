// An exception unwinds through a selected function and one with a cleanup, and is caught by its base class.
struct Fault { int code; virtual ~Fault() {} };
struct Overflow : Fault { explicit Overflow(int n) { code = n; } };

static int cleaned;
struct Guard { ~Guard() { cleaned++; } };

__attribute__((noinline)) int checked(int n) {
  if (n > 40) throw Overflow(n);
  return n * 3;
}

__attribute__((noinline)) int twice(int n) { return checked(checked(n)) + n; }

__attribute__((noinline)) int guarded(int n) {
  Guard guard;
  return twice(n) - 1;
}

int main() {
  int sum = 0;
  try {
    for (int n = 0;; n++) sum += guarded(n);
  } catch (const Fault &fault) {
    return !(fault.code == 42 && sum == 896 && cleaned == 15);
  }
}
