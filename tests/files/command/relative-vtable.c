// With relative vtables, a virtual call that is resolved goes through `dso_local_equivalent`.
//
// RUN: gisel compile %s -o - --no-fallback -- -xc++ -O1 -fexperimental-relative-c++-abi-vtables
// CHECK: _Z5knownv:
// CHECK: _ZN5Shape4drawEv
// CHECK-NOT: untranslated
struct Shape {
  virtual void draw();
};

void unknown(Shape *shape) { shape->draw(); }

void known() {
  Shape shape;
  unknown(&shape);
}
