// C that yields the rarer generic opcodes, and prints what they compute.
#include <alloca.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define KEEP __attribute__((noinline))

extern int missing __attribute__((weak));
volatile long integers[] = {0, 1, -1, 77, -2049, 0x7fffffff, 0x80000000, 0x123456789abcdef, 1L << 63};
volatile double reals[] = {0.0, -0.0, 1.5, -2.5, 1e-310, 3e9, -1e30, INFINITY, NAN};

static void show(unsigned long value) { printf("%lx ", value); }
static void show_real(double value) { isnan(value) ? printf("nan ") : printf("%a ", value); }

#define INTEGERS(T, U)                                                                             \
  KEEP void integer_##T(T a, T b) {                                                                \
    T result;                                                                                      \
    int count = b & (8 * sizeof a - 1);                                                            \
    show((T)((U)a + b)), show((T)((U)a - b)), show((T)((unsigned long)a * b));                     \
    if (b && b != -1)                                                                              \
      show(a / b), show(a % b), show((U)a / (U)b), show((U)a % (U)b);                              \
    show(a / 7), show((U)a % 10), show((T)((U)a << count)), show(a >> count), show((U)a >> count); \
    show(a < b ? a : b), show((U)a > (U)b ? a : b), show(a < 0 ? -(U)a : a);                       \
    show((a > b) - (a < b)), show(__builtin_popcountg((U)a));                                      \
    show(__builtin_clzg((U)a, 99)), show(__builtin_ctzg((U)a, 99));                                \
    show(__builtin_add_overflow(a, b, &result)), show(__builtin_mul_overflow(a, b, &result));      \
    _Atomic T cell = a;                                                                            \
    show(atomic_fetch_add(&cell, b)), show(atomic_fetch_sub_explicit(&cell, 3, memory_order_acquire)); \
    result = cell;                                                                                 \
    show(atomic_compare_exchange_strong(&cell, &result, a)), show(cell);                           \
    show(atomic_compare_exchange_strong(&cell, &b, 5)), show(b), show(cell);                       \
  }

typedef signed char schar;
INTEGERS(schar, unsigned char)
INTEGERS(short, unsigned short)
INTEGERS(int, unsigned)
INTEGERS(long, unsigned long)

KEEP void bits(unsigned long a, unsigned long b) {
  show(__builtin_bswap16(a)), show(__builtin_bswap32(a));
#ifdef __riscv_zbb // Without it, LLVM's legalizer gets this wrong before anything is selected.
  show(__builtin_bswap64(a));
#endif
  show(__builtin_rotateleft32(a, b)), show(__builtin_rotateright32(a, b));
  show(__builtin_rotateleft64(a, b)), show(__builtin_rotateright64(a, 9));
  show(__builtin_bitreverse32(a));
  __int128 wide = (__int128)(long)a * (long)b + ((unsigned __int128)a * b >> (b & 127));
  show(wide), show(wide >> 64), show(wide / 1000003);
  show_real((float)a), show_real((double)(long)a), show_real((float)(int)a), show_real((unsigned)a);
}

#define REALS(T, F)                                                                                \
  KEEP void real_##T(T a, T b) {                                                                   \
    show_real(a + b), show_real(a - b), show_real(a * b), show_real(a / b), show_real(-a);         \
    show_real(fma##F(a, b, a)), show_real(fma##F(a, b, -b)), show_real(fma##F(-a, b, a));          \
    show_real(fabs##F(a)), show_real(sqrt##F(a)), show_real(fmod##F(a, b));                        \
    show_real(floor##F(a)), show_real(round##F(a)), show_real(rint##F(a)), show_real(trunc##F(a)); \
    if (a != b)                                                                                    \
      show_real(fmin##F(a, b)), show_real(fmax##F(a, b));                                          \
    if (!isnan(b))                                                                                 \
      show_real(copysign##F(a, (float)b)), show_real(copysign##F(a, b));                           \
    show(a < b), show(a <= b), show(a == b), show(!(a > b)), show(!(a >= b));                      \
    show(islessgreater(a, b)), show(isunordered(a, b)), show_real(a > b ? a : b);                  \
    show(isnan(a)), show(!!isinf(a)), show(isnormal(a)), show(fpclassify(a));                      \
    if (a > -1e9 && a < 1e9)                                                                       \
      show((int)a), show((long)a), show((short)(a / 1e5));                                         \
    if (a >= 0 && a < 4e9)                                                                         \
      show((unsigned)a), show((unsigned long)a);                                                   \
  }

REALS(float, f)
REALS(double, )

KEEP double sum(int count, ...) {
  va_list rest, again;
  va_start(rest, count);
  va_copy(again, rest);
  double total = va_arg(again, int);
  while (count--)
    total += va_arg(rest, int), total += va_arg(rest, double);
  return total;
}

KEEP void stack(int count) {
  char *bytes = alloca(count), varying[count];
  struct { long words[40]; } large = {{count}}, copy;
  memset(bytes, count, count), memcpy(varying, bytes, count);
  copy = large;
  atomic_thread_fence(memory_order_acq_rel), atomic_signal_fence(memory_order_seq_cst);
  show(varying[count / 2] + copy.words[0] + strnlen(__builtin_align_down(bytes, 1), count));
  switch (count) {
  case 1: puts("one"); break;
  case 2: show(2); break;
  case 3: show_real(3);
  case 4: putchar('4'); break;
  case 5: show(count * 1.5L); break;
  case 99: __builtin_trap();
  }
}

int main(void) {
  for (int i = 0; i < 9; i++) {
    for (int j = 0; j < 9; j++) {
      long a = integers[i], b = integers[j];
      integer_schar(a, b), integer_short(a, b), integer_int(a, b), integer_long(a, b), bits(a, b);
      real_float(reals[i], reals[j]), real_double(reals[i], reals[j]);
      putchar('\n');
    }
    stack(i + 1);
  }
  show_real(sum(2, 1, 2.5, 3, 4.5)), show(&missing == 0);
}
