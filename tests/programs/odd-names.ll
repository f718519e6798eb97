; Names that need quotes in IR, and that MIR would spell without them, and functions with no name. Exits 0.
target triple = "x86_64-unknown-linux-gnu"

%"List(u8, .{})" = type { i32, i32 }

@"where to" = global ptr blockaddress(@main, %"List(u8).pop.exit")

define internal i32 @0() {
  ret i32 7
}

define private i32 @1() {
  ret i32 -7
}

define i32 @main() {
"entry: one":
  %"größe" = alloca %"List(u8, .{})"
  %"9; 50%" = alloca i32
  %seven = call i32 @0()
  %opposite = call i32 @1()
  store volatile i32 %seven, ptr %"größe"
  store volatile i32 %opposite, ptr %"9; 50%"
  %"a\22b" = load volatile ptr, ptr @"where to"
  indirectbr ptr %"a\22b", [label %"List(u8).pop.exit", label %"List[u8].pop.exit"]

"List(u8).pop.exit":
  %first = load volatile i32, ptr %"größe"
  %second = load volatile i32, ptr %"9; 50%"
  %sum = add i32 %first, %second
  ret i32 %sum

"List[u8].pop.exit":
  ret i32 1
}
