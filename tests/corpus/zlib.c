// Round trips at every level and strategy, whole and streamed. Usage: zlib ROUNDS
#include "sample.h"
#include "zlib.h"
#include <unistd.h>

enum { SIZE = 150000, ROOM = 2 * SIZE };
static unsigned char packed[ROOM], unpacked[ROOM];

static void streamed(unsigned char *data, int strategy, int window) {
  z_stream z = {0};
  REQUIRE(deflateInit2(&z, 6, Z_DEFLATED, window, 7, strategy) == Z_OK);
  if (window < 0) REQUIRE(deflateSetDictionary(&z, data + 999, 4000) == Z_OK);
  z.next_in = data, z.next_out = packed, z.avail_out = ROOM;
  for (int piece = 0; piece < 10; piece++) {
    z.avail_in = SIZE / 10;
    REQUIRE(deflate(&z, piece == 9 ? Z_FINISH : piece % 4) >= Z_OK);
  }
  size_t size = z.total_out;
  REQUIRE(deflateEnd(&z) == Z_OK);
  printf("strategy %d window %d: %zu %llx\n", strategy, window, size, digest(packed, size));

  z = (z_stream){.next_in = packed, .avail_in = size, .next_out = unpacked};
  REQUIRE(inflateInit2(&z, window) == Z_OK);
  if (window < 0) REQUIRE(inflateSetDictionary(&z, data + 999, 4000) == Z_OK);
  int status;
  do z.avail_out = next_random() % 900 + 1;
  while ((status = inflate(&z, Z_NO_FLUSH)) == Z_OK);
  REQUIRE(status == Z_STREAM_END && z.total_out == SIZE && !memcmp(data, unpacked, SIZE));
  inflateEnd(&z);
}

static void through_file(unsigned char *data) {
  FILE *file = tmpfile();
  gzFile gz = gzdopen(dup(fileno(file)), "wb5");
  REQUIRE(gzprintf(gz, "%d %s\n", SIZE, "bytes") > 0 && gzwrite(gz, data, SIZE) == SIZE && gzclose(gz) == Z_OK);
  lseek(fileno(file), 0, SEEK_SET);
  gz = gzdopen(dup(fileno(file)), "rb");
  char line[64];
  REQUIRE(gzgets(gz, line, sizeof line) && gzseek(gz, 1000, SEEK_CUR) > 0);
  REQUIRE(gzread(gz, unpacked, ROOM) == SIZE - 1000 && !memcmp(data + 1000, unpacked, SIZE - 1000));
  printf("gzip: %s", line);
  gzclose(gz);
  fclose(file);
}

int main(int argc, char **argv) {
  for (int round = 0; round < atoi(argv[1]) * SAMPLE_KINDS; round++) {
    unsigned char *data = sample(round % SAMPLE_KINDS, SIZE);
    uLong crc = crc32(0, data, SIZE), adler = adler32(1, data, SIZE);
    printf("%lx %lx %lx %lx\n", crc, adler, crc32_combine(crc, adler, 77777), adler32_combine(adler, adler, SIZE));
    for (int level = 0; level <= 9; level++) {
      uLongf size = ROOM, back = ROOM;
      REQUIRE(compress2(packed, &size, data, SIZE, level) == Z_OK);
      REQUIRE(uncompress(unpacked, &back, packed, size) == Z_OK && back == SIZE && !memcmp(data, unpacked, SIZE));
      printf("level %d: %lu %llx", level, size, digest(packed, size));
      packed[next_random() % size] ^= 16;
      printf(", damaged: %d\n", uncompress(unpacked, &back, packed, size));
    }
    for (int strategy = 0; strategy <= Z_FIXED; strategy++) streamed(data, strategy, (int[]){15, -12, 31}[strategy % 3]);
    through_file(data);
    free(data);
  }
}
