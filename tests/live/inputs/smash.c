// Fills a local, and then writes past its end.
#include <stdio.h>
#include <unistd.h>

void __stack_chk_fail(void) {
  puts("caught");
  fflush(stdout);
  _exit(0);
}

__attribute__((noinline)) void fill(volatile char *to, int count) {
  while (count--) *to++ = 'x';
}

__attribute__((noinline)) int report(int count) { return printf("%d ", count); }

__attribute__((noinline)) int victim(int count) {
  char room[32];
  fill(room, count);
  return report(room[0] + count);
}

int main(void) {
  for (volatile int count = 32; count < 64; count += 8) victim(count);
  puts("missed");
}
