// The small locals lie so far from the stack pointer that llc reaches all from the address of one.
// It chose their places before it knew what the prologue saves, and MIR does not bind it to them.
#include <stdio.h>

#define APART __attribute__((noinline))

volatile long in = 5;

APART void touch(volatile void *p) { __asm__ volatile("" ::"r"(p) : "memory"); }

APART void show(volatile long *a, volatile char *b, volatile __int128 *c, volatile int *d) {
  printf("%ld %d %ld %d\n", *a, *b, (long)*c, *d);
}

// Each kept value takes one more saved register, and so shifts the locals.
#define SHOW(name, kept)                                                     \
  APART long name(void) {                                                    \
    char before[40000];                                                      \
    volatile long a;                                                         \
    volatile char b;                                                         \
    volatile __int128 c;                                                     \
    volatile int d;                                                          \
    char after[40000];                                                       \
    long x = in, y = in;                                                     \
    touch(before), touch(after), touch(&a), touch(&b), touch(&c), touch(&d); \
    a = 1, b = 2, c = 3, d = 4;                                              \
    show(&a, &b, &c, &d);                                                    \
    return kept + in;                                                        \
  }

SHOW(one, x)
SHOW(two, x * y + x)

int main(void) { return one() + two() != 45; }
