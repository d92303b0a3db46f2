// Branchy integer code: three sorts and a binary search.
#include "support.h"

enum { count = 3000 };

static void sift(int* a, long root, long size) {
  for (long child; (child = 2 * root + 1) < size; root = child) {
    if (child + 1 < size && a[child] < a[child + 1]) ++child;
    if (a[root] >= a[child]) return;
    const int held = a[root];
    a[root] = a[child], a[child] = held;
  }
}

void heap_sort(int* a, long size) {
  for (long i = size / 2; i-- > 0;) sift(a, i, size);
  while (--size > 0) {
    const int top = a[0];
    a[0] = a[size], a[size] = top;
    sift(a, 0, size);
  }
}

static void quick_sort(short* a, int size) {
  if (size < 2) return;
  const short pivot = a[size / 2];
  int i = 0;
  for (int j = size - 1;; ++i, --j) {
    while (a[i] < pivot) ++i;
    while (a[j] > pivot) --j;
    if (i >= j) break;
    const short held = a[i];
    a[i] = a[j], a[j] = held;
  }
  quick_sort(a, i);
  quick_sort(a + i, size - i);
}

static void run(void) {
  static int words[count];
  static short halves[count];
  static signed char bytes[count / 10];
  for (int i = 0; i < count; ++i) bytes[i / 10] = halves[i] = words[i] = next_random();
  heap_sort(words, count);
  quick_sort(halves, count);
  for (int i = 1; i < count / 10; ++i) {
    for (int j = i; j > 0 && bytes[j] < bytes[j - 1]; --j) {
      const signed char held = bytes[j];
      bytes[j] = bytes[j - 1], bytes[j - 1] = held;
    }
  }
  int low = 0;
  for (int high = count; low < high;) {
    const int middle = (low + high) / 2;
    words[middle] < 0 ? (low = middle + 1) : (high = middle);
  }
  print(digest(words, sizeof words));
  print(digest(halves, sizeof halves));
  print(digest(bytes, sizeof bytes));
  print(low);
}
