// Data for the compressors' drivers: the same bytes on every run, of several kinds.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { SAMPLE_KINDS = 5 };

static uint64_t random_state = 0x9e3779b97f4a7c15;

static uint32_t next_random(void) {
  random_state = random_state * 6364136223846793005 + 1442695040888963407;
  return random_state >> 33;
}

// Prose, records, runs, noise, or long repeats with rare changes.
static unsigned char *sample(int kind, size_t size) {
  static const char *const words[] = {"the ",  "register ", "of ",    "a ",      "block ", "selects ", "and ",
                                      "each ", "pattern, ", "rule.\n", "vector ", "lane ",  "is ",      "legal "};
  unsigned char *data = malloc(size + 1024);
  for (size_t at = 0; at < size;) {
    uint32_t r = next_random();
    if (kind == 0) {
      at += sprintf((char *)data + at, "%s", words[r % 14 * (r / 14 % 14 + 1) / 14]);
    } else if (kind == 1) {
      at += sprintf((char *)data + at, "%zu,%u,%x\n", at / 16, r % 1000, r >> 12);
    } else if (kind == 2) {
      memset(data + at, r >> 16 & 7, r % 300 + 1);
      at += r % 300 + 1;
    } else {
      data[at] = kind == 4 && at >= 5000 && r % 700 ? data[at - 5000] : r >> 8;
      at++;
    }
  }
  return data;
}

static unsigned long long digest(const void *data, size_t size) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t at = 0; at < size; at++) hash = (hash ^ ((const unsigned char *)data)[at]) * 0x100000001b3;
  return hash;
}
