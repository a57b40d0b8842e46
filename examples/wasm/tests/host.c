// Calls what sample.wat exports, and prints each result or trap.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

extern struct { char *bytes; unsigned long length; } memory0;
struct path { int steps; double highest; } wasm_collatz(long);
void instantiate(void);
long wasm_apply(int, long);
int wasm_pick(int), wasm_poke(int), wasm_grow(void), wasm_divide(int, int), wasm_whole(double);

void host_print(int start, int length) { printf("%.*s\n", length, memory0.bytes + start); }

static sigjmp_buf back;
static void trapped(int signal) { siglongjmp(back, signal); }

#define SHOW(call) \
  if (sigsetjmp(back, 1)) printf(#call " traps\n"); \
  else printf(#call " = %ld\n", (long)wasm_##call)

int main(void) {
  signal(SIGILL, trapped);
  signal(SIGTRAP, trapped);
  signal(SIGSEGV, trapped);
  instantiate();
  struct path path = wasm_collatz(27);
  printf("%d steps, up to %g\n", path.steps, path.highest);
  SHOW(apply(1, 5)); SHOW(apply(2, 5)); SHOW(apply(3, 5)); SHOW(apply(4, 5));
  SHOW(pick(1)); SHOW(pick(2)); SHOW(pick(-1));
  SHOW(poke(65531)); SHOW(poke(65532)); SHOW(grow()); SHOW(poke(65532)); SHOW(grow());
  SHOW(divide(-7, 2)); SHOW(divide(1, 0)); SHOW(divide(-2147483648, -1));
  SHOW(whole(-2147483648.9)); SHOW(whole(2147483648.0));
}
