// Built with -DLOADER, this maps a linked image far from itself, and calls into it.
#include <stdio.h>
#include <stdlib.h>

#ifdef LOADER
#include <sys/mman.h>

long shared = 40;

int main(int count, char **words) {
    char *base = (char *)strtoul(words[1], 0, 16);
    int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    mmap(base, 1 << 20, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    fread(base, 1, 1 << 20, fopen("image", "rb"));
    __builtin___clear_cache(base, base + (1 << 20));
    ((void (*)(int))(base + strtoul(words[2], 0, 16)))(count);
    printf("%ld\n", shared);
}
#else
extern long shared;
extern void absent(void) __attribute__((weak));
static volatile char bytes[5000] = {[4999] = 3};
static volatile short half = 4;
static volatile double zero;
const char *names[] = {"one", "two"};

__attribute__((noinline)) static int choose(int n) {
    switch (n) {
    case 0: return puts("none");
    case 1: return half += 2;
    case 2: return bytes[4999]++;
    case 3: return shared += 2;
    case 4: return (zero += 1.7) > 1;
    default: return -1;
    }
}

int entry(int three) {
    int sum = 0;
    for (int n = 1; n < 3 + three; n++) sum += choose(n);
    return printf("%d %s %.1f %d ", sum, names[three - 2], zero, !absent);
}
#endif
