// Scalar floating point: an orbit, a fractal, conversions and special values.
#include "support.h"

static void run(void) {
  double state[4] = {1, 0, 0, 1.1};
  for (int step = 0; step < 20000; ++step) {
    const double radius = __builtin_sqrt(state[0] * state[0] + state[1] * state[1]);
    for (int axis = 0; axis < 2; ++axis) {
      state[2 + axis] -= 0.001 * state[axis] / (radius * radius * radius);
      state[axis] += 0.001 * state[2 + axis];
    }
  }
  print(digest(state, sizeof state));

  long steps = 0;
  for (int pixel = 0; pixel < 1600; ++pixel) {
    const float re = pixel % 40 / 16.0F - 2, im = pixel / 40 / 20.0F - 1;
    float x = 0, y = 0;
    for (int i = 0; i < 60 && x * x + y * y < 4; ++i, ++steps) {
      const float next = x * x - y * y + re;
      y = 2 * x * y + im, x = next;
    }
  }
  print(steps);

  uint64_t converted = 0;
  for (int i = 0; i < 1000; ++i) {
    const uint64_t bits = next_random() >> (i % 64);
    const double d = (double)bits / 3;
    converted +=
        (uint64_t)d + (int)((float)(int)bits / 7) + (long)-d + (unsigned)(float)(bits & 0xFFFFFF);
  }
  print(converted);

  volatile double zero = 0, tiny = 1e-308;
  const double special[] = {1 / zero, zero / zero, tiny / 1000,
                            -zero,    (float)tiny, __builtin_fabs(-tiny)};
  print(digest(special, sizeof special) + (special[1] < 1) + 2 * (special[1] != special[1]));
}
