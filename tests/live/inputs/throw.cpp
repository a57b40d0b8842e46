// Two objects, with and without `MAIN`, that share inline functions and throw to each other.
#include <cstdio>
#include <exception>

struct Base { int code; };
struct Derived : Base { Derived() : Base{8} {} };
struct Loud {
  char name;
  ~Loud() { std::printf("~%c ", name); }
};

inline int constructed;
inline int once = ++constructed;
inline int &calls() { static int count; return count; }

// It has a jump table and an exception table, which have to go with the copy that is dropped.
[[gnu::noinline]] inline long raise(int kind) {
  Loud loud{'r'};
  switch (calls()++, kind) {
  case 1: throw 7;
  case 2: throw Derived();
  case 3: throw 2.5;
  case 4: throw "text";
  case 5: std::printf("five ");
  }
  return kind;
}

long many(long, long, long, long, long, long, long, long, long, long);
double pressed(const int *kinds, long n, double x);
void filtered(int kind) throw(int);

#ifndef MAIN
long many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
  return a + b + c + d + e + f + g + h + i + raise(j);
}

void filtered(int kind) throw(int) { raise(kind); }
#else
// More values live into the pad than calls preserve, and they differ between its two edges.
[[gnu::noinline]] double pressed(const int *kinds, long n, double x) {
  volatile char *room = (char *)__builtin_alloca(n);
  long a = n, b = n * 3, c = n * 5, d = n * 7, e = n * 11, f = n * 13, g = n * 17, h = n * 19;
  __int128 wide = n;
  for (room[0] = 1; *kinds >= 0; kinds += 2) {
    int stage = 1;
    try {
      a += b, c += d, x *= 2;
      e += many(a, b, c, d, e, f, g, h, n, kinds[0]);
      stage = 2, wide <<= 33, b ^= e, d += f, x += 1;
      g += raise(kinds[1]);
      h++;
    } catch (int number) {
      f += number * stage + a + b + c + d;
    }
  }
  return x + a + b + c + d + e + f + g + h + long(wide >> 64) + room[0];
}

int main() {
  for (int kind = 0; kind < 6; kind++) {
    try {
      Loud loud{'m'};
      try {
        std::printf("%ld ", many(1, 1, 1, 1, 1, 1, 1, 1, 1, kind));
      } catch (double number) {
        std::printf("%g ", number);
        throw;
      }
    } catch (int number) {
      std::printf("int %d", number);
    } catch (Base &base) {
      std::printf("base %d", base.code);
    } catch (...) {
      std::printf("any");
    }
    std::puts("");
  }
  std::set_unexpected([] { throw 9; });
  for (int kind = 1; kind < 3; kind++)
    try { filtered(kind); } catch (int number) { std::printf("%d\n", number); }
  const int kinds[] = {0, 0, 1, 0, 0, 1, -1};
  std::printf("%g\n", pressed(kinds, constructed + 2, 0.25));
  std::printf("%d %d\n", once, calls());
}
#endif
