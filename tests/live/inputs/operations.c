// Prints a hash of all that each case stores. Given a case's number, it prints that in full.
#include <stdio.h>
#include <stdlib.h>

enum { VALUES = 32, WORDS = 24 };
extern void (*const cases[])(long, long, long, unsigned long *);

int main(int argc, char **argv) {
  for (int number = 0; cases[number]; number++) {
    if (argc > 1 && number != atoi(argv[1])) continue;
    unsigned long hash = 0;
    for (long round = 0; round < VALUES * VALUES; round++) {
      long a = round % VALUES, b = round / VALUES, c = (round * 2654435761 >> 11) % VALUES;
      _Alignas(16) unsigned long out[WORDS];
      for (int at = 0; at < WORDS; at++) out[at] = at < 16 ? 0 : at * 0x9e3779b97f4a7c15;
      cases[number](a, b, c, out);
      for (int at = 0; at < WORDS; at++) hash = (hash ^ hash >> 29 ^ out[at]) * 0xbf58476d1ce4e5b9;
      if (argc == 1) continue;
      printf("values %ld, %ld and %ld:", a, b, c);
      for (int at = 0; at < WORDS; at++) printf(" %lx", out[at]);
      puts("");
    }
    printf("%lx\n", hash);
  }
}
