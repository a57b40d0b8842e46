// Has every kind of symbol and relocation. `report` prints what it finds.
#include <execinfo.h>
#include <stdio.h>

extern int outside;
extern __thread int outside_in_thread;
extern int absent(void) __attribute__((weak));

int common;
int numbers[4] = {1, 2, 3, 4};
int *const third = &numbers[2];
int *past_outside = &outside + 1;
static char zeros[1 << 20];
extern int also_numbers[4] __attribute__((alias("numbers")));
__attribute__((visibility("hidden"))) int hidden = 5;
__attribute__((visibility("protected"))) int guarded(void) { return 6; }
__attribute__((weak)) int replaced(void) { return -1; }
__attribute__((section("own"), used)) static int first = 7, second = 8;
extern int __start_own[], __stop_own[];
__thread int in_thread = 9;
static __thread int own_in_thread, other_in_thread = 1;
__attribute__((tls_model("initial-exec"))) __thread int early_in_thread = 11;
__attribute__((aligned(256))) const char aligned[1] = {12};

static volatile int constructed;
__attribute__((constructor)) static void construct(void) { constructed = 13; }

__attribute__((noinline)) static int hop(volatile int step) {
  static void *const places[] = {&&one, &&two};
  static const int distances[] = {&&three - &&one, &&four - &&one};
  goto *places[step];
one:
  return 1;
two:
  goto *(&&one + distances[step]);
three:
  return 3;
four:
  return 14;
}

__attribute__((noinline)) double choose(int which, double x) {
  switch (which) {
  case 0: return x + 0.1;
  case 1: return x * 7.3;
  case 2: return x - outside;
  case 3: return x / 1.7;
  case 4: return x * x;
  case 5: return x + 14.25;
  case 6: return puts("six");
  }
  return 0;
}

// The number of frames that `backtrace` finds, below frames of several shapes.
__attribute__((noinline)) int depth(int levels, volatile char *above) {
  void *frames[32];
  if (levels == 0)
    return backtrace(frames, 32);
  volatile char *dynamic = __builtin_alloca(levels * 24);
  int found = depth(levels - 1, dynamic);
  return found + (*above = 0);
}

__attribute__((noinline)) int below_large_frame(int levels) {
  volatile char large[70000];
  int found = depth(levels, large);
  return found + large[0];
}

void report(void) {
  volatile char byte;
  const char *volatile place = aligned;
  zeros[outside] = 1;
  own_in_thread += 9 + other_in_thread++;
  printf("%d %d %d %d ", common, zeros[20 + common], replaced(), *third);
  printf("%d %d %d %d ", also_numbers[3], hidden, guarded(), (int)(__stop_own - __start_own));
  printf("%d %d %d %d ", in_thread, own_in_thread, early_in_thread, outside_in_thread);
  printf("%d %d %d %.2f ", *place + (int)((long)place % 256), constructed, hop(1), choose(5 + common, 1));
  printf("%d %d ", past_outside[-1], absent == 0);
  printf("%d\n", below_large_frame(3) - depth(0, &byte));
}
