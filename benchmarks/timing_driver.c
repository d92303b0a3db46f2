// Times `kernel` on the arguments that qemu.py has put in files, and prints its best time
// and its result. The last array goes back to its file. Usage: ROUNDS (FILE | NUMBER)...
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { most_arguments = 12 };

RESULT kernel();

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char** words) {
  int64_t a[most_arguments] = {0};
  FILE* last = NULL;
  void* data = NULL;
  long size = 0;
  for (int i = 2; i < count; ++i) {
    FILE* file = fopen(words[i], "r+b");
    a[i - 2] = atoll(words[i]);
    if (file == NULL) continue;
    fseek(last = file, 0, SEEK_END);
    size = ftell(file);
    rewind(file);
    data = aligned_alloc(128, size / 128 * 128 + 128);
    if (fread(data, size, 1, file) != 1) return 1;
    a[i - 2] = (int64_t)data;
  }
  double best = 1e9;
  RESULT result = 0;
  for (int round = 0; round < atoi(words[1]); ++round) {
    const double start = now();
    result = kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
    const double time = now() - start;
    if (time < best) best = time;
    if (round > 0 || last == NULL) continue;
    rewind(last);
    fwrite(data, size, 1, last);
  }
  printf("%.9f %.21Lg\n", best, (long double)result);
}
