// Compiled C with branches and calls, for compiled_c.py. Each job returns a checksum.
#include <stdint.h>

#define CALLED __attribute__((noinline))

static uint64_t state;

CALLED static uint32_t next_random(void) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 33;
}

CALLED static long fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

long recursion(void) { return fibonacci(32); }

CALLED static int is_less(const int* a, const int* b) { return *a < *b; }
static int (*volatile order)(const int*, const int*) = is_less;

static void sort(int* a, long size) {
  if (size < 2) return;
  const int pivot = a[size / 2];
  long i = 0;
  for (long j = size - 1;; ++i, --j) {
    while (order(&a[i], &pivot)) ++i;
    while (order(&pivot, &a[j])) --j;
    if (i >= j) break;
    const int held = a[i];
    a[i] = a[j], a[j] = held;
  }
  sort(a, i);
  sort(a + i, size - i);
}

long quicksort(void) {
  enum { count = 100000 };
  static int a[count];
  state = 1;
  for (long i = 0; i < count; ++i) a[i] = next_random();
  sort(a, count);
  return a[count / 3];
}

struct Node {
  struct Node* children[2];
  uint32_t key;
};

CALLED static struct Node** find(struct Node** place, uint32_t key) {
  while (*place != 0 && (*place)->key != key) place = &(*place)->children[key > (*place)->key];
  return place;
}

long tree(void) {
  static struct Node nodes[4096];
  struct Node* root = 0;
  long used = 0;
  state = 2;
  for (long i = 0; i < 300000; ++i) {
    const uint32_t key = next_random() % 4096;
    struct Node** place = find(&root, key);
    if (*place == 0) *(*place = &nodes[used++]) = (struct Node){{0, 0}, key};
  }
  return used + root->key;
}

long bytecode(void) {
  static uint8_t code[200];
  long stack[16];
  for (int i = 0; i < 16; ++i) stack[i] = i;
  unsigned top = 0;
  state = 3;
  for (long i = 0; i < 200; ++i) code[i] = next_random();
  for (long round = 0; round < 20000; ++round) {
    for (long pc = 0; pc < 200; ++pc) {
      long* const x = &stack[top % 16];
      const long y = stack[(top - 1) % 16];
      switch (code[pc] % 8) {
        case 0: stack[++top % 16] = code[pc]; break;
        case 1: *x = (*x + y) & 0xFFFFFF; break;
        case 2: *x = (*x * 31 - y) & 0xFFFFFF; break;
        case 3: *x ^= y >> 3; break;
        case 4: --top; break;
        case 5: *x = next_random() & 0xFFFF; break;
        case 6: *x = *x > y ? *x : y; break;
        default: *x = (*x == 0) + (uint16_t)y; break;
      }
    }
  }
  return stack[0] + stack[7];
}
