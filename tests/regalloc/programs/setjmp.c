// No variable that is read after a second return has changed since the first, so C says that each
// keeps its value. There are more of them than registers that survive a call.
#include <setjmp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define LOAD(n) long v##n = in[n]; double d##n = in[n] / 2.0;
#define SHOW(n) printf("%ld %g ", v##n, d##n);
#define START(n) long w##n = v##n; double e##n = d##n;
#define STEP(n) w##n = w##n * 3 + 1; e##n += 1; use(w##n, e##n);
#define APART __attribute__((noinline))

volatile long in[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, rounds = 3, sink;
jmp_buf plain;
sigjmp_buf with_signals;
ucontext_t context;
void *builtin[5];
volatile int is_second;

APART void use(long x, double y) { sink = x + (long)y; }
APART void jump(void) { longjmp(plain, 1); }

// The loop's variables start as copies of those that the second return needs.
#define TWICE(name, is_second, leave)                 \
  APART void name(void) {                             \
    EACH(LOAD)                                        \
    if (is_second) {                                  \
      EACH(SHOW)                                      \
      puts(#name);                                    \
      return;                                         \
    }                                                 \
    EACH(START)                                       \
    for (long i = rounds; i > 0; i--) { EACH(STEP) }  \
    leave;                                            \
  }

TWICE(by_setjmp, setjmp(plain), jump())
TWICE(by_sigsetjmp, sigsetjmp(with_signals, 1), siglongjmp(with_signals, 1))
TWICE(by_getcontext, (getcontext(&context), is_second++), setcontext(&context))
TWICE(by_vfork, vfork(), _exit(0))
#ifdef __x86_64__
APART void builtin_jump(void) { __builtin_longjmp(builtin, 1); }
TWICE(by_builtin, __builtin_setjmp(builtin), builtin_jump())
#else
TWICE(by_builtin, _setjmp(plain), _longjmp(plain, 1))
#endif

// To the optimiser, each kept value is the loaded one, which later rounds define again.
#define FRESH(n) long x##n = in[n] + i;
#define KEEP(n) long k##n = x##n;
#define SHOW_KEPT(n) printf("%ld ", k##n);
#define USE(n) use(x##n, 0);
APART void in_a_loop(void) {
#pragma clang loop unroll(disable)
  for (long i = 0; i < rounds; i++) {
    EACH(FRESH)
    if (!is_second++) {
      EACH(KEEP)
      if (setjmp(plain)) {
        EACH(SHOW_KEPT)
        puts("in_a_loop");
        return;
      }
    }
    EACH(USE)
  }
  jump();
}

int main(void) {
  by_setjmp();
  by_sigsetjmp();
  by_getcontext();
  by_vfork();
  wait(NULL);
  by_builtin();
  is_second = 0;
  in_a_loop();
}
