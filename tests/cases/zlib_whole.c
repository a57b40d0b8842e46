// Takes some text through zlib at each level and strategy, and through a gzip file.
#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { SIZE = 100000 };
static unsigned char text[SIZE], packed[2 * SIZE], unpacked[SIZE];

static unsigned give(void *rest, unsigned char **start) {
  *start = packed;
  return *(unsigned long *)rest;
}

static int take(void *sum, unsigned char *bytes, unsigned count) {
  *(unsigned long *)sum = crc32(*(unsigned long *)sum, bytes, count);
  return 0;
}

int main(void) {
  unsigned state = 1;
  for (int at = 0; at < SIZE; at++) {
    state = state * 1103515245 + 12345;
    text[at] = at > 300 && state >> 29 ? text[at - 1 - (at >> 6) % 256] : 'a' + (state >> 16) % 26;
  }
  for (int level = 0; level <= 9; level++) {
    unsigned long size = sizeof packed, back = SIZE;
    if (compress2(packed, &size, text, SIZE, level) || uncompress(unpacked, &back, packed, size))
      return 1;
    printf("%lu %lx %lx\n", size, crc32(0, packed, size), adler32(1, unpacked, back));
    if (memcmp(text, unpacked, SIZE))
      return 2;
  }
  for (int strategy = Z_FILTERED; strategy <= Z_FIXED; strategy++) {
    z_stream out = {.next_in = text, .avail_in = SIZE, .next_out = packed, .avail_out = 2 * SIZE};
    z_stream in = {0};
    unsigned long sum = 0;
    deflateInit2(&out, 6, Z_DEFLATED, -15, 8, strategy);
    inflateBackInit(&in, 15, unpacked);
    if (deflate(&out, Z_FINISH) != Z_STREAM_END ||
        inflateBack(&in, give, &out.total_out, take, &sum) != Z_STREAM_END)
      return 3;
    printf("%lu %lx\n", out.total_out, sum);
  }

  gzFile file = gzopen("text.gz", "wb");
  gzprintf(file, "%d bytes, or %.1f kB\n", SIZE, SIZE / 1e3);
  gzwrite(file, text, SIZE);
  gzclose(file);
  file = gzopen("text.gz", "rb");
  printf("%s", gzgets(file, (char *)packed, 100));
  return gzread(file, unpacked, SIZE) != SIZE || memcmp(text, unpacked, SIZE) || gzclose(file);
}
