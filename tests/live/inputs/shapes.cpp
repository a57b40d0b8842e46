// Two units that each have a copy of the same functions.
namespace geometry {
enum class Kind { Dot, Box };

struct Shape {
  static int made;
  Kind kind;
  explicit Shape(Kind kind) : kind(kind) { made++; }
  virtual int area(int scale) const { return 0; }
};

template <class T> struct Box : Shape {
  T sides[2];
  Box(T width, T height) : Shape(Kind::Box), sides{width, height} {}
  int area(int scale) const override { return scale * sides[0] * sides[1]; }
};
} // namespace geometry

int measure(const geometry::Shape &shape);

#if PART == 1
int geometry::Shape::made;
int measure(const geometry::Shape &shape) { return shape.area(2) + 1; }
int unused() { return measure(geometry::Box<int>(1, 1)); }
#else
int main() { return measure(geometry::Box<int>(3, 4)) != 25; }
#endif
