// Frames of every shape: huge, over-aligned, dynamic, variadic, and short of registers.

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define KEEP __attribute__((noinline))

void *(*volatile opaque_memset)(void *, int, size_t) = memset;

KEEP long fill(void *at, long size, long alignment) {
  opaque_memset(at, 1, size);
  return (uintptr_t)at % alignment;
}

KEEP long sum(int count, ...) {
  va_list list;
  va_start(list, count);
  long total = 0;
  while (count--) total = 3 * total + va_arg(list, long) + (long)va_arg(list, double);
  va_end(list);
  return total;
}

#define PAIRS(n) 6, n, 1.0, n + 1, 2.0, n + 2, 3.0, n + 3, 4.0, n + 4, 5.0, n + 5, 6.0
#define MANY long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
#define SIZED(name, size, alignment, dynamic)                                        \
  KEEP long name(MANY) {                                                             \
    _Alignas(alignment) volatile char fixed[size];                                   \
    volatile long near = j, far[size / 8 + 1];                                       \
    long wrong = fill((void *)fixed, size, alignment);                               \
    for (long round = 1; round <= dynamic; round++) {                                \
      char varying[round * a * 5000];                                                \
      wrong += fill(varying, sizeof varying, 1) + varying[round] + sum(PAIRS(round)) \
               + sum(8, a, 1., b, 1., c, 1., d, 1., e, 1., f, 1., g, 1., h, 1.);     \
    }                                                                                \
    far[size / 8] = i;                                                               \
    return wrong + fixed[size - 1] + near + far[size / 8] + sum(PAIRS(b));           \
  }

SIZED(small, 24, 8, 0)
SIZED(paged, 5000, 16, 0)
SIZED(huge, 1500000, 16, 0)
SIZED(aligned, 100, 64, 0)
SIZED(page_aligned, 40000, 8192, 0)
SIZED(dynamic, 300, 8, 3)
SIZED(huge_dynamic, 600000, 8, 3)
SIZED(aligned_dynamic, 70000, 256, 3)

// Every register is taken while objects far from the stack pointer are written.
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) \
  f(15) f(16) f(17) f(18) f(19) f(20) f(21) f(22) f(23) f(24) f(25) f(26) f(27) f(28) f(29) f(30)
#define LOAD(n) unsigned long v##n = in[n];
#define MIX(n) v##n = v##n * 5 + round; low[0] = v##n; high[0] = v##n;
#define FOLD(n) total = total * 31 + v##n;
KEEP unsigned long crowded(volatile long *in, long rounds) {
  volatile long low[40000], high[40000];
  unsigned long total = 0;
  EACH(LOAD)
  for (long round = 0; round < rounds; round++) { EACH(MIX) }
  EACH(FOLD)
  return total + low[0] + high[0] + fill((void *)low, 8, 8) + fill((void *)high, 8, 8);
}

struct Large { long items[1200]; };
KEEP long by_value(struct Large large, long at) { return large.items[at]; }

KEEP long scopes(long n) {
  long total = 0;
  char outer[100];
  fill(outer, sizeof outer, 1);
  for (long round = 0; round < n; round++) {
    { long a[50]; fill(a, sizeof a, 8); a[round] = round; total += a[n % 2] % 7; }
    { char b[900]; memset(b, 5, sizeof b); fill(b, round, 1); total += b[n]; }
  }
  return total + outer[n];
}

KEEP double floats(double a, double b, double c) {
  double d = a * b, e = b * c, f = a * c;
  return (sum(0) + a + b) * (sum(0) + c + d) + e * f + __builtin_floor(-a) + __builtin_ceilf(b);
}

KEEP long last(long n) { return n + 1; }
KEEP long tail(long (*next)(long), long n) { return n ? next(n + sum(PAIRS(n))) : last(7); }
KEEP void *caller(void) { return __builtin_return_address(0); }
KEEP int is_near(void) {
  volatile char local;
  return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)&local < 256
         && (uintptr_t)caller() - (uintptr_t)is_near < 256;
}

int main(void) {
  long (*volatile all[])(MANY) = {small, paged, huge, aligned, page_aligned, dynamic,
                                  huge_dynamic, aligned_dynamic};
  for (int n = 0; n < 8; n++) printf("%ld ", all[n](1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  static struct Large large;
  for (int n = 0; n < 1200; n++) large.items[n] = n * n;
  printf("\n%lu %ld %ld\n", crowded(large.items, 9), by_value(large, 1100), scopes(5));
  printf("%g %ld %ld %d\n", floats(1.5, 2.5, 3.5), tail(last, 4), tail(last, 0), is_near());
}
