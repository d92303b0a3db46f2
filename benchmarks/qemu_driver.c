// Calls a kernel under qemu, and prints its best time and a checksum. See against_qemu.py.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

int64_t kernel();

static _Alignas(128) int32_t integers[N];
static _Alignas(128) float x[N], y[N], z[N], r[N];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(void) {
  for (int i = 0; i < N; ++i) {
    integers[i] = i;
    x[i] = (float)(i % 1000) / 7;
    y[i] = (float)(i % 77) / 7;
    z[i] = (float)(i % 13) / 7;
  }
  double best = 1e9;
  int64_t checksum = 0;
  for (int round = 0; round < 15; ++round) {
    const double start = now();
#ifdef ADD_REDUCE
    checksum = kernel(integers, (int64_t)N);
#else
    kernel(x, (int64_t)N, y, (int64_t)N, z, (int64_t)N, r, (int64_t)N);
#endif
    const double time = now() - start;
    if (time < best) best = time;
  }
#ifndef ADD_REDUCE
  for (int i = 0; i < N; ++i) {
    uint32_t bits;
    memcpy(&bits, &r[i], sizeof bits);
    checksum += bits;
  }
#endif
  printf("%.9f %lld\n", best, (long long)checksum);
}
