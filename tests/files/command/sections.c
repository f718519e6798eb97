// Clang's options for sections are not in the IR, and still reach llc. The last word on each counts.
//
// RUN: gisel compile %s -o - -- -fno-data-sections -ffunction-sections -fdata-sections -fstack-size-section
// CHECK: .text.get,
// CHECK: .stack_sizes
// CHECK: .data.cell,
// RUN: gisel compile %s -o - -- -ffunction-sections -fdata-sections -fno-function-sections
// CHECK-NOT: .text.get
// CHECK-NOT: .stack_sizes
// CHECK: .data.cell,
int cell = 1;

int get(void) { return cell; }
