//! AVX2 and AVX-512 vectors.

use std::arch::x86_64::*;

use super::{Transpose, Vector, vector};

vector!(
    __m256,
    "avx",
    ymm_reg,
    f32,
    _mm256_set1_ps,
    _mm256_add_ps,
    |sum, a, b| _mm256_fmadd_ps(a, b, sum),
    _mm256_cvtph_ps
);
vector!(__m256d, "avx", ymm_reg, f64, _mm256_set1_pd, _mm256_add_pd, |sum, a, b| _mm256_fmadd_pd(
    a, b, sum
));
vector!(__m256i, "avx", ymm_reg, i32, _mm256_set1_epi32, _mm256_add_epi32, |sum, a, b| {
    _mm256_add_epi32(sum, _mm256_mullo_epi32(a, b))
});
vector!(
    __m512,
    "avx512f",
    zmm_reg,
    f32,
    _mm512_set1_ps,
    _mm512_add_ps,
    |sum, a, b| _mm512_fmadd_ps(a, b, sum),
    _mm512_cvtph_ps
);
vector!(__m512d, "avx512f", zmm_reg, f64, _mm512_set1_pd, _mm512_add_pd, |sum, a, b| {
    _mm512_fmadd_pd(a, b, sum)
});
vector!(__m512i, "avx512f", zmm_reg, i32, _mm512_set1_epi32, _mm512_add_epi32, |sum, a, b| {
    _mm512_add_epi32(sum, _mm512_mullo_epi32(a, b))
});

/// Transposes the 4×4 matrix in each half of four vectors.
#[inline(always)]
unsafe fn transpose_halves(rows: &[__m256]) -> [__m256; 4] {
    // SAFETY: the caller vouches for the instructions.
    unsafe {
        let low = [_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])];
        let high = [_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])];
        [
            _mm256_shuffle_ps::<0x44>(low[0], low[1]),
            _mm256_shuffle_ps::<0xee>(low[0], low[1]),
            _mm256_shuffle_ps::<0x44>(high[0], high[1]),
            _mm256_shuffle_ps::<0xee>(high[0], high[1]),
        ]
    }
}

impl Transpose for __m256 {
    #[inline(always)]
    unsafe fn transpose(rows: &mut [Self]) {
        // SAFETY: the caller vouches for the instructions.
        unsafe {
            let (top, bottom) = (transpose_halves(&rows[..4]), transpose_halves(&rows[4..]));
            for row in 0..4 {
                rows[row] = _mm256_permute2f128_ps::<0x20>(top[row], bottom[row]);
                rows[row + 4] = _mm256_permute2f128_ps::<0x31>(top[row], bottom[row]);
            }
        }
    }
}

impl Transpose for __m256i {
    #[inline(always)]
    unsafe fn transpose(rows: &mut [Self]) {
        // SAFETY: both vector types are any 256 bits, and shuffles keep them.
        unsafe {
            __m256::transpose(std::slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), rows.len()))
        }
    }
}

impl Transpose for __m256d {
    #[inline(always)]
    unsafe fn transpose(rows: &mut [Self]) {
        // SAFETY: the caller vouches for the instructions.
        unsafe {
            let top = [_mm256_unpacklo_pd(rows[0], rows[1]), _mm256_unpackhi_pd(rows[0], rows[1])];
            let bottom =
                [_mm256_unpacklo_pd(rows[2], rows[3]), _mm256_unpackhi_pd(rows[2], rows[3])];
            for row in 0..2 {
                rows[row] = _mm256_permute2f128_pd::<0x20>(top[row], bottom[row]);
                rows[row + 2] = _mm256_permute2f128_pd::<0x31>(top[row], bottom[row]);
            }
        }
    }
}
