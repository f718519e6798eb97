// llc merges the comparisons of neighbouring fields into one, in a block whose name needs quotes. Exits 0.
struct Point {
  int x, y, z;
};

__attribute__((noinline)) bool operator==(const Point &a, const Point &b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

Point points[] = {{1, 2, 3}, {0, 2, 3}, {1, 0, 3}, {1, 2, 0}};

int main() {
  for (const Point &a : points)
    for (const Point &b : points)
      if ((a == b) != (&a == &b)) return 1;
}
