/* The loops that tests/python/test_code_quality.py also synthesizes. */
#include <altivec.h>

long add_reduce(const int* a, long n) {
  long total = 0;
  for (long i = 0; i < n; ++i) total += a[i];
  return total;
}

double dot(const double* a, const double* b, long n) {
  double total = 0;
  for (long i = 0; i < n; ++i) total += a[i] * b[i];
  return total;
}

void saxpy(float k, const float* x, float* y, long n) {
  for (long i = 0; i < n; ++i) y[i] = k * x[i] + y[i];
}

void stencil(const int* a, int* out, long n) {
  for (long i = 1; i < n - 1; ++i) out[i] = a[i - 1] + a[i] + a[i + 1];
}

long count_above(const unsigned char* a, long n, unsigned char limit) {
  long count = 0;
  for (long i = 0; i < n; ++i) {
    if (a[i] > limit) ++count;
  }
  return count;
}

void vector_madd(const vector float* x, const vector float* y, vector float* r, long n) {
  for (long i = 0; i < n; ++i) r[i] = vec_madd(x[i], y[i], r[i]);
}
