// What our selector can't honour is refused or handed back, never ignored.
//
// RUN: gisel compile %s -o - --no-fallback
// CHECK: pick:
// CHECK-NOT: handed back
// RUN: gisel compile %s -o - -- -mcmodel=large
// CHECK: movabs
// CHECK: it needs a code model other than the small one
// CHECK: 0 selected, 0 untranslated by LLVM, 1 handed back
// RUN: gisel compile %s -o - -- -fcf-protection
// CHECK: notrack
// RUN: gisel compile %s -o - -- -mretpoline
// CHECK: __llvm_retpoline
// RUN: gisel compile %s -o - -- -mgeneral-regs-only
// CHECK: it needs the feature -
// RUN: gisel compile %s -o - -- -mno-implicit-float
// CHECK: it needs integer code that leaves the XMM registers alone
// RUN: gisel compile %s -o - -- -mno-tls-direct-seg-refs
// CHECK: it needs thread-local accesses without a segment
// RUN: gisel compile %s -o - -- -fsanitize=kcfi
// CHECK: it needs a type check before an indirect call
// RUN: gisel compile %s -o - -- --target=x86_64-unknown-linux-android
// CHECK: it needs the ABI of x86_64-unknown-linux-android
// RUN: gisel compile %s -o - -- --target=aarch64-linux-gnu
// STATUS: 2
// CHECK: x86-64 only
void a(void), b(void), c(void), d(void);

void pick(int n, void (*use)(char *)) {
  char bytes[n];
  switch (n) {
    case 1: a(); break;
    case 2: b(); break;
    case 3: c(); break;
    case 4: d(); break;
  }
  use(bytes);
}
