// What LLVM selects as pseudo instructions, on one target or another.
#include <stdio.h>

#define APART __attribute__((noinline))

APART float pick_float(long c, float a, float b) { return c < 3 ? a : b; }
APART double pick_double(double x, double a, double b) { return x != 0 ? a : b; }
APART long double pick_long(int c, long double a, long double b) { return c ? a : b; }
APART long pick_two(int c, long a, long b, long *other) {
  *other = c ? b : a;
  return c ? a : b;
}
APART short to_short(long double x) { return x; }
APART int to_int(long double x) { return x; }
APART long to_long(long double x) { return x; }

__thread int anywhere = 11;
__attribute__((tls_model("initial-exec"))) __thread int in_program = 5;
volatile int one = 1;

int main(void) {
  long other, first = pick_two(one, 7, 9, &other);
  printf("%g %g %Lg %ld %ld %d %d %ld %d %d\n", pick_float(one, 1.5, 0), pick_double(one - 1, 0, 2.5),
         pick_long(one, -3, 4), first, other, to_short(-2.75 * one), to_int(2.75 * one),
         to_long(1234567890123.75 * one), anywhere, in_program);
}
