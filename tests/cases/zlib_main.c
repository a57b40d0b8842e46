// Packs and unpacks some text at every level, and prints what another build must print too.

#include "zlib.h"
#include <stdio.h>
#include <string.h>

static unsigned char text[200000], packed[250000], unpacked[200000];

int main(void) {
  unsigned state = 1;
  for (size_t at = 0; at < sizeof text; at++) {
    state = state * 1103515245 + 12345;
    text[at] = at > 500 && state >> 28 ? text[at - 1 - at / 64 % 499] : state >> 16 & 63;
  }
  for (int level = 0; level <= 9; level++) {
    uLongf packed_size = sizeof packed, size = sizeof unpacked;
    if (compress2(packed, &packed_size, text, sizeof text, level) != Z_OK ||
        uncompress(unpacked, &size, packed, packed_size) != Z_OK || size != sizeof text ||
        memcmp(text, unpacked, size))
      return 1;
    printf("%d %lu %lx\n", level, packed_size, crc32(0, packed, packed_size));
  }
  return 0;
}
