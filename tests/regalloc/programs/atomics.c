// Atomic operations on each width, beside neighbours that must not change.

#include <stdio.h>

#define ORDER __ATOMIC_SEQ_CST
#define SHOW(value) hash = hash * 1000003 + (unsigned long)(value)
#define TEST(name, type)                                                           \
  __attribute__((noinline)) unsigned long name(type x, type y) {                   \
    static type cells[3] = {11, 22, 33};                                           \
    type *volatile cell = cells + 1, expected = x;                                 \
    unsigned long hash = 0;                                                        \
    SHOW(__atomic_exchange_n(cell, x, ORDER));                                     \
    SHOW(__atomic_fetch_add(cell, y, __ATOMIC_RELAXED));                           \
    SHOW(__atomic_fetch_sub(cell, x, __ATOMIC_ACQUIRE));                           \
    SHOW(__atomic_fetch_nand(cell, x, __ATOMIC_RELEASE));                          \
    SHOW(__atomic_fetch_max(cell, x, __ATOMIC_ACQ_REL));                           \
    SHOW(__atomic_fetch_max(cell, y, ORDER));                                      \
    SHOW(__atomic_fetch_min(cell, x, ORDER));                                      \
    SHOW(__atomic_fetch_min(cell, y, ORDER));                                      \
    SHOW(__atomic_fetch_xor(cell, 64, ORDER));                                     \
    SHOW(__atomic_compare_exchange_n(cell, &expected, y, 0, ORDER, ORDER));        \
    SHOW(__atomic_compare_exchange_n(cell, &expected, x, 0, ORDER, ORDER));        \
    SHOW(cells[0]), SHOW(cells[1]), SHOW(cells[2]), SHOW(expected);                \
    return hash;                                                                   \
  }

TEST(s8, signed char)
TEST(u8, unsigned char)
TEST(s16, short)
TEST(u16, unsigned short)
TEST(s32, int)
TEST(s64, long)

int main(void) {
  volatile int x = -7, y = 45;
  printf("%lx %lx %lx\n", s8(x, y), u8(x, y), s16(x, y));
  printf("%lx %lx %lx\n", u16(x, y), s32(x, y), s64(x, y));
}
