// The suite's kernels for the host's own compiler, which sets the limit. Each takes its arrays and
// the length of the first.
#include <algorithm>

#include <cstdint>

// NOLINTBEGIN(readability-non-const-parameter, bugprone-easily-swappable-parameters)
using Size = std::int64_t;
using std::int32_t, std::uint32_t, std::uint8_t;

extern "C" {

Size native_sum(const int32_t* a, Size n) {
  Size total = 0;
  for (Size i = 0; i < n; ++i) total += a[i];
  return total;
}

Size native_min_max(const int32_t* a, Size n) {
  int32_t least = INT32_MAX;
  int32_t most = INT32_MIN;
  for (Size i = 0; i < n; ++i) {
    least = std::min(least, a[i]);
    most = std::max(most, a[i]);
  }
  return most - least;
}

Size native_dot(const uint32_t* a, const uint32_t* b, Size n) {
  uint32_t total = 0;
  for (Size i = 0; i < n; ++i) total += a[i] * b[i];
  return static_cast<int32_t>(total);
}

double native_float_dot(const float* a, const float* b, Size n) {
  float total = 0;
  for (Size i = 0; i < n; ++i) total += a[i] * b[i];
  return total;
}

void native_saxpy(const float* a, const float* b, float* out, Size n) {
  for (Size i = 0; i < n; ++i) out[i] = 2.5F * a[i] + b[i];
}

void native_polynomial(const float* a, float* out, Size n) {
  for (Size i = 0; i < n; ++i) {
    float value = 0.5F;
    for (const float coefficient : {1.5F, 0.25F, 2.0F, 0.75F, 3.0F, 1.25F, 4.0F, 1.0F})
      value = value * a[i] + coefficient;
    out[i] = value;
  }
}

void native_clip(const float* a, float* out, Size n) {
  for (Size i = 0; i < n; ++i) {
    const float raised = a[i] < 0.25F ? 0.25F : a[i];
    out[i] = raised > 0.75F ? 0.75F : raised;
  }
}

void native_stencil(const float* a, float* out, Size n) {
  for (Size i = 0; i < n - 2; ++i) out[i] = (a[i] + a[i + 1] + a[i + 2]) * 0.25F;
}

void native_bytes(const uint8_t* a, const uint8_t* b, uint8_t* out, Size n) {
  for (Size i = 0; i < n; ++i) out[i] = (a[i] >> 1) + (b[i] ^ 3);
}

Size native_popcount(const uint32_t* a, Size n) {
  uint32_t total = 0;
  for (Size i = 0; i < n; ++i) total += __builtin_popcount(a[i]);
  return total;
}

void native_hash(const uint32_t* a, uint32_t* out, Size n) {
  for (Size i = 0; i < n; ++i) {
    uint32_t x = (a[i] ^ (a[i] >> 16)) * 0x45D9F3B;
    x = (x ^ (x >> 16)) * 0x45D9F3B;
    out[i] = x ^ (x >> 16);
  }
}

void native_histogram(const uint8_t* a, Size* counts, Size n) {
  for (Size i = 0; i < n; ++i) ++counts[a[i]];
}

Size native_crc(const uint8_t* a, const uint32_t* table, Size n) {
  uint32_t crc = ~0U;
  for (Size i = 0; i < n; ++i) crc = table[(crc ^ a[i]) & 0xFF] ^ (crc >> 8);
  return crc;
}

void native_mandelbrot(const double* a, const double* b, int32_t* out, Size n) {
  for (Size i = 0; i < n; ++i) {
    double x = a[i];
    double y = b[i];
    int32_t steps = 0;
    for (; steps < 32 && x * x + y * y <= 4; ++steps) {
      const double next = x * x - y * y + a[i];
      y = 2 * x * y + b[i];
      x = next;
    }
    out[i] = steps;
  }
}

void native_matmul(const float* a, const float* b, float* out, Size n) {
  for (Size i = 0; i < n; ++i) {
    for (Size k = 0; k < n; ++k) {
      const float factor = a[i * n + k];
      for (Size j = 0; j < n; ++j) out[i * n + j] += factor * b[k * n + j];
    }
  }
}

void native_sort(const int32_t* a, int32_t* out, Size n) {
  std::copy_n(a, n, out);
  for (Size gap = n; gap > 1;) {
    gap = std::max<Size>(gap * 3 >> 3, 1);
    for (Size i = gap; i < n; ++i) {
      const int32_t value = out[i];
      Size j = i;
      for (; j >= gap && out[j - gap] > value; j -= gap) out[j] = out[j - gap];
      out[j] = value;
    }
  }
}

void native_distance(const double* a, const double* b, double* out, Size n) {
  for (Size i = 0; i < n; ++i) out[i] = __builtin_sqrt(a[i] * a[i] + b[i] * b[i]);
}

void native_threshold(const float* a, float* out, Size n) {
  for (Size i = 0; i < n; ++i) {
    if (a[i] > 0.5F) out[i] = a[i] * 3;
  }
}

Size native_differences(const uint8_t* a, const uint8_t* b, Size n) {
  int32_t total = 0;
  for (Size i = 0; i < n; ++i) total += __builtin_abs(a[i] - b[i]);
  return total;
}

void native_scale(const std::int16_t* a, float* out, Size n) {
  for (Size i = 0; i < n; ++i) out[i] = static_cast<float>(a[i]) * 0.25F - 1;
}

Size native_argmax(const int32_t* a, Size n) { return std::max_element(a, a + n) - a; }

void native_standardise(const float* a, const float* b, float* out, Size n) {
  for (Size i = 0; i < n; ++i) out[i] = (a[i] - 0.5F) / (b[i] + 1);
}

Size native_in_range(const std::int16_t* a, Size n) {
  int32_t count = 0;
  for (Size i = 0; i < n; ++i) count += a[i] > -1000 && a[i] < 9000 ? 1 : 0;
  return count;
}

void native_running_sum(const int32_t* a, std::int64_t* out, Size n) {
  std::int64_t total = 0;
  for (Size i = 0; i < n; ++i) out[i] = total += a[i];
}
}
// NOLINTEND(readability-non-const-parameter, bugprone-easily-swappable-parameters)
