// What the IR says of a call or a variable, and MIR doesn't, is honoured too.
//
// RUN: gisel compile %s -o - --no-fallback
// CHECK: keeps_its_frame:
// CHECK-NOT: jmp
// RUN: gisel compile %s -o - -- -DUNTRACKED -fcf-protection
// CHECK: notrack
// CHECK: it needs an indirect call that may be exempt from branch tracking
// RUN: gisel compile %s -o - -- -DFAR
// CHECK: movabs
// CHECK: it needs a code model other than the small one
__attribute__((not_tail_called)) void traced(void);

void keeps_its_frame(void) { traced(); }

#ifdef UNTRACKED
void untracked(void (*__attribute__((nocf_check)) callee)(void)) { callee(); }
#endif

#ifdef FAR
__attribute__((model("large"))) static volatile int far;
int read_far(void) { return far; }
#endif
