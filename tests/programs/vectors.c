// AltiVec intrinsics: an image blend, a misaligned filter, and float arithmetic.
#include <altivec.h>

#include "support.h"

static void run(void) {
  static _Alignas(16) uint8_t image[4096 + 32], out[4096];
  for (size_t i = 0; i < sizeof image; ++i) image[i] = next_random();
  vector signed int total = vec_splat_s32(0);
  vector float sum = vec_ctf(total, 0);
  int bright = 0;
  for (int i = 0; i < 4096; i += 16) {
    const vector unsigned char a = vec_ld(i, image);
    const vector unsigned char b = vec_perm(a, vec_ld(i + 16, image), vec_lvsl(i / 16 % 16, image));
    const vector signed short high = vec_unpackh((vector signed char)vec_avg(a, b));
    const vector signed short low = (vector signed short)vec_mergel(a, vec_subs(a, b));
    vec_st(vec_adds(vec_packsu(vec_mradds(high, low, high), vec_sra(low, vec_splat_u16(3))), b), i,
           out);
    total = vec_sums(vec_msum(high, low, total), vec_sr(total, vec_splat_u32(4)));
    total = vec_sra(total, vec_splat_u32(2));
    const vector float x = vec_ctf((vector signed int)a, 28);
    sum = vec_sel(vec_madd(x, x, sum), vec_floor(vec_max(sum, x)), vec_cmpgt(x, vec_abs(sum)));
    bright += vec_any_gt(b, vec_splats((unsigned char)250));
  }
  const vector signed int whole = vec_cts(sum, 3);
  print(digest(out, sizeof out));
  print(digest(&total, 16));
  print(digest(&sum, 16) ^ digest(&whole, 16));
  print(bright);
}
