// Frames that reach past a guard page, into memory that is mapped, must fault on the way.

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#define PAGE 4096
#define KEEP __attribute__((noinline))

static _Alignas(PAGE) char memory[64 * PAGE], for_handler[16 * PAGE];
static sigjmp_buf back;
static volatile long size = 20 * PAGE;

KEEP static void touch(volatile char *lowest) { *lowest = 1; }
KEEP static void few_pages(void) { char bytes[3 * PAGE + 2000]; touch(bytes); }
KEEP static void many_pages(void) { char bytes[20 * PAGE]; touch(bytes); }
KEEP static void aligned(void) { _Alignas(16 * PAGE) char bytes[8]; touch(bytes); }
KEEP static void dynamic(void) { char bytes[size]; touch(bytes); }

static void on_fault(int signal) { siglongjmp(back, 1); }

KEEP static const char *attempt(void (*function)(void), char *top) {
  static ucontext_t outer, inner;
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = top - PAGE, .ss_size = PAGE};
  inner.uc_link = &outer;
  makecontext(&inner, function, 0);
  if (sigsetjmp(back, 1)) return "caught";
  swapcontext(&outer, &inner);
  return "missed";
}

int main(void) {
  sigaltstack(&(stack_t){.ss_sp = for_handler, .ss_size = sizeof for_handler}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, 0);
  // The stack has one page, halfway between two multiples of the large alignment.
  char *top = (char *)(((unsigned long)memory + 48 * PAGE) & -(16ul * PAGE)) + 8 * PAGE;
  mprotect(top - 2 * PAGE, PAGE, PROT_NONE);
  printf("%s ", attempt(few_pages, top));
  printf("%s ", attempt(many_pages, top));
  printf("%s ", attempt(aligned, top));
  printf("%s\n", attempt(dynamic, top));
}
