// Round trips of blocks, streams and frames at many levels. Usage: lz4 ROUNDS
#include "lz4.h"
#include "lz4frame.h"
#include "lz4hc.h"
#include "sample.h"
#include "xxhash.h"

enum { SIZE = 300000, ROOM = 2 * SIZE, PIECE = SIZE / 20 };
static char packed[ROOM], unpacked[ROOM];

static void check_block(const char *how, int level, const char *data, int length, int size) {
  REQUIRE(size > 0 && LZ4_decompress_safe(packed, unpacked, size, ROOM) == length && !memcmp(data, unpacked, length));
  printf("%s %d: %d %llx", how, level, size, (unsigned long long)XXH64(packed, size, level));
  printf(", partial: %d", LZ4_decompress_safe_partial(packed, unpacked, size, length / 3, ROOM));
  printf(", cut: %d\n", LZ4_decompress_safe(packed, unpacked, size - 3, ROOM));
}

static void streamed(const char *data, int high) {
  LZ4_stream_t *fast = LZ4_createStream();
  LZ4_streamHC_t *slow = LZ4_createStreamHC();
  LZ4_streamDecode_t *decoder = LZ4_createStreamDecode();
  for (int at = 0; at < SIZE; at += PIECE) {
    int size = high ? LZ4_compress_HC_continue(slow, data + at, packed, PIECE, ROOM)
                    : LZ4_compress_fast_continue(fast, data + at, packed, PIECE, ROOM, 1);
    REQUIRE(LZ4_decompress_safe_continue(decoder, packed, unpacked + at, size, PIECE) == PIECE);
    printf("%d ", size);
  }
  REQUIRE(!memcmp(data, unpacked, SIZE));
  LZ4_freeStream(fast), LZ4_freeStreamHC(slow), LZ4_freeStreamDecode(decoder);
}

static void framed(const char *data, int level) {
  LZ4F_preferences_t preferences = {.compressionLevel = level};
  preferences.frameInfo.contentChecksumFlag = preferences.frameInfo.blockChecksumFlag = 1;
  preferences.frameInfo.blockMode = level & 1;
  size_t size = LZ4F_compressFrame(packed, ROOM, data, SIZE, &preferences), read = 0, written = 0;
  LZ4F_dctx *context;
  REQUIRE(!LZ4F_isError(size) && !LZ4F_createDecompressionContext(&context, LZ4F_VERSION));
  for (size_t hint = 1; hint;) {
    size_t in = size - read < 7777 ? size - read : 7777, out = next_random() % 90000 + 1;
    hint = LZ4F_decompress(context, unpacked + written, &out, packed + read, &in, NULL);
    REQUIRE(!LZ4F_isError(hint));
    read += in, written += out;
  }
  REQUIRE(written == SIZE && !memcmp(data, unpacked, SIZE));
  printf("frame %d: %zu %x\n", level, size, XXH32(packed, size, 0));
  LZ4F_freeDecompressionContext(context);
}

int main(int argc, char **argv) {
  for (int round = 0; round < atoi(argv[1]) * SAMPLE_KINDS; round++) {
    char *data = (char *)sample(round % SAMPLE_KINDS, SIZE);
    printf("data %llx\n", digest(data, SIZE));
    for (int speed = 1; speed < 30; speed += 4) {
      int length = speed % 8 == 1 ? SIZE : 60000;
      check_block("fast", speed, data, length, LZ4_compress_fast(data, packed, length, ROOM, speed));
    }
    for (int level = 2; level <= 12; level += 2)
      check_block("high", level, data, SIZE / 2, LZ4_compress_HC(data, packed, SIZE / 2, ROOM, level));
    int taken = SIZE, size = LZ4_compress_destSize(data, packed, &taken, 5000);
    check_block("fitted", 0, data, taken, size);
    streamed(data, 0), streamed(data, 1);
    for (int level = 0; level < 5; level++) framed(data, level);
    free(data);
  }
}
