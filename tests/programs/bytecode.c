// Indirect branches: a stack machine with a jump table and a table of functions.
#include "support.h"

static long twice(long x) { return 2 * x; }
static long invert(long x) { return ~x; }
static long third(long x) { return x / 3; }
static long (*const functions[])(long) = {twice, invert, third};

static void run(void) {
  static uint8_t code[2000];
  for (size_t i = 0; i < sizeof code; ++i) code[i] = next_random();
  for (int round = 0; round < 4; ++round) {
    long stack[16] = {round};
    unsigned top = 0;
    for (size_t pc = 0; pc < sizeof code; ++pc) {
      long* const x = &stack[top % 16];
      const long y = stack[(top - 1) % 16];
      switch (code[pc] % 9) {
        case 0: stack[++top % 16] = (int8_t)code[pc]; break;
        case 1: *x += y; break;
        case 2: *x = *x * 31 - y; break;
        case 3: *x ^= y >> (code[pc] & 7); break;
        case 4: --top; break;
        case 5: *x = functions[code[pc] / 9 % 3](*x % 1000000007); break;
        case 6: pc += *x < y; break;
        case 7: *x = *x > y ? *x : y; break;
        default: *x = (*x == 0) + (uint16_t)y; break;
      }
      *x %= 1L << 50;
    }
    print(digest(stack, sizeof stack));
  }
}
