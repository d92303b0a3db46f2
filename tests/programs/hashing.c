// Bit manipulation, wide multiplication, division and unaligned accesses.
#include "support.h"

struct __attribute__((packed)) Record {
  uint8_t tag;
  uint32_t word;
  int64_t wide;
  signed small : 5;
  unsigned rest : 19;
};

static uint32_t crc32(const uint8_t* data, size_t size) {
  uint32_t crc = ~0U;
  for (size_t i = 0; i < size; ++i) {
    crc ^= data[i];
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (0xEDB88320 & -(crc & 1));
  }
  return ~crc;
}

static void run(void) {
  static struct Record records[500];
  unsigned __int128 wide = 1;
  int64_t mixed = 0;
  for (int i = 0; i < 500; ++i) {
    const uint64_t x = next_random();
    records[i] = (struct Record){x, __builtin_bswap32(x), __builtin_bswap64(x), x >> 9, x >> 20};
    wide = wide * (x | 1) + (wide >> (x & 127));
    mixed += (int64_t)x / (i + 1) + (int32_t)x % (i + 7) + (uint32_t)x / 10 + x % 1000003;
    mixed ^= __builtin_clzl(x >> (i & 31)) + __builtin_ctzl(x) + (x << 9 | x >> 55);
    mixed -= records[i / 2].small * records[i / 3].word + records[i / 2].wide;
  }
  print(crc32((const uint8_t*)records, sizeof records));
  print(wide >> 64);
  print(wide);
  print(mixed);
}
