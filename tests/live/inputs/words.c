// Counts words in a search tree. The debugger's tests stop at the lines that are marked.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum weight { LIGHT, HEAVY = 7 };
typedef struct node {
  char word[8];
  long count;
  unsigned depth : 5, is_long : 1;
  enum weight weight;
  union { int whole; unsigned char bytes[4]; } hash;
  struct node *left, *right;
} node;
struct span { const char *start; long length; };

int distinct;
_Thread_local int words = 100;
const double scale = 2.5;

__attribute__((noinline)) void report(const node *entry, int rank, double share) {
  static int calls;
  calls += 1;
  printf("%d %s %ld %.2f %d\n", rank, entry->word, entry->count, share, calls); // report
  fflush(stdout);
}

static inline __attribute__((always_inline)) node *create(struct span text, int depth) {
  node *made = calloc(1, sizeof *made); // create
  memcpy(made->word, text.start, text.length);
  made->depth = depth;
  made->is_long = text.length > 3;
  made->weight = made->is_long ? HEAVY : LIGHT;
  made->hash.whole = 256 * text.length + 1;
  distinct++;
  return made;
}

__attribute__((noinline)) node *insert(node *tree, struct span text, int depth) {
  if (!tree)
    tree = create(text, depth); // inlined
  int order = strncmp(text.start, tree->word, text.length);
  if (order < 0)
    tree->left = insert(tree->left, text, depth + 1);
  else if (order > 0)
    tree->right = insert(tree->right, text, depth + 1);
  else
    tree->count++;
  return tree;
}

__attribute__((noinline)) int walk(const node *tree, int rank) {
  if (tree) {
    int own = walk(tree->left, rank);
    report(tree, own, scale * tree->count); // walk
    rank = walk(tree->right, own + 1);
  }
  return rank;
}

// More values live across the call than there are registers to keep them.
__attribute__((noinline)) long crowded(const node *tree, const volatile long *n) {
  long a = n[0], b = n[1], c = n[2], d = n[3], e = n[4], f = n[5], g = n[6], h = n[7], i = n[8];
  double half = n[0] / 2.0;
  _Alignas(64) volatile int aligned = 64;
  report(tree, -1, 0); // crowded
  printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %f\n", a, b, c, d, e, f, g, h, i, half);
  return aligned;
}

int main(void) {
  const char *volatile line = "the quick fox saw the lazy dog"; // first
  node *tree = NULL;
  for (const char *at = line; *at; at += *at == ' ') {
    struct span text = {at, strcspn(at, " ")};
    tree = insert(tree, text, 0); // insert
    at += text.length;
    words++;
  }
  long numbers[9] = {11, 12, 13, 14, 15, 16, 17, 18};
  numbers[8] = 13 + distinct;
  int total = walk(tree, 0); // total
  return crowded(tree, numbers) + total != 70;
}
