// Round trips with both sorts and both decoders, in memory and through a file. Usage: bzip2 ROUNDS
#include "bzlib.h"
#include "sample.h"

enum { SIZE = 230000, ROOM = 2 * SIZE };
static char packed[ROOM], unpacked[ROOM];

static void through_file(char *data) {
  FILE *file = tmpfile();
  int status;
  BZFILE *bz = BZ2_bzWriteOpen(&status, file, 1, 0, 0);
  BZ2_bzWrite(&status, bz, data, 9000);
  BZ2_bzWriteClose(&status, bz, 0, NULL, NULL);
  printf("file: %ld\n", ftell(file));
  rewind(file);
  bz = BZ2_bzReadOpen(&status, file, 0, 0, NULL, 0);
  REQUIRE(BZ2_bzRead(&status, bz, unpacked, ROOM) == 9000 && !memcmp(data, unpacked, 9000));
  BZ2_bzReadClose(&status, bz);
  fclose(file);
}

int main(int argc, char **argv) {
  for (int round = 0; round < atoi(argv[1]) * SAMPLE_KINDS; round++) {
    char *data = (char *)sample(round % SAMPLE_KINDS, SIZE);
    for (int small = 0; small < 2; small++) {
      unsigned size = ROOM, back = ROOM;
      REQUIRE(BZ2_bzBuffToBuffCompress(packed, &size, data, SIZE, small ? 1 : 9, 0, small ? 1 : 30) == BZ_OK);
      REQUIRE(BZ2_bzBuffToBuffDecompress(unpacked, &back, packed, size, small, 0) == BZ_OK);
      REQUIRE(back == SIZE && !memcmp(data, unpacked, SIZE));
      printf("small %d: %u %llx", small, size, digest(packed, size));
      packed[next_random() % size] ^= 16;
      printf(", damaged: %d\n", BZ2_bzBuffToBuffDecompress(unpacked, &back, packed, size, small, 0));
    }
    through_file(data);
    free(data);
  }
}
