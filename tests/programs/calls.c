// The calling convention: recursion, variadic calls, structures by value, alloca and atomics.
#include <stdarg.h>

#include "support.h"

struct Box {
  double weight;
  int sides[9];
};

static long ackermann(long m, long n) {
  return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

static double weigh(int count, ...) {
  va_list list;
  va_start(list, count);
  double total = 0;
  while (count-- > 0) {
    const int factor = va_arg(list, int);
    total += factor * va_arg(list, double);
  }
  va_end(list);
  return total;
}

__attribute__((noinline)) static struct Box grow(struct Box box, int depth) {
  int scratch[depth + 1];
  for (int i = 0; i <= depth; ++i) scratch[i] = box.sides[i % 9] + i;
  box.sides[depth % 9] += scratch[depth / 2];
  box.weight *= 1.25;
  return depth == 0 ? box : grow(box, depth - 1);
}

static void run(void) {
  print(ackermann(2, 300));
  print((long)weigh(6, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5));
  const struct Box box = grow((struct Box){1, {1, 2, 3}}, 40);
  print(digest(box.sides, sizeof box.sides) + (long)box.weight);
  static long counter;
  static uint8_t flags[4];
  for (int i = 0; i < 100; ++i) {
    __atomic_fetch_add(&counter, i, __ATOMIC_SEQ_CST);
    __atomic_fetch_xor(&flags[i % 4], i * 7, __ATOMIC_ACQUIRE);
  }
  print(counter + digest(flags, 4));
}
