//! NEON vectors.

use std::arch::aarch64::*;

use super::{Transpose, Vector, vector};

vector!(float32x4_t, "neon", vreg, f32, vdupq_n_f32, vaddq_f32, |sum, a, b| vfmaq_f32(sum, a, b));
vector!(float64x2_t, "neon", vreg, f64, vdupq_n_f64, vaddq_f64, |sum, a, b| vfmaq_f64(sum, a, b));
vector!(int32x4_t, "neon", vreg, i32, vdupq_n_s32, vaddq_s32, |sum, a, b| vmlaq_s32(sum, a, b));

/// Interleaving the upper rows with the lower ones, log₂ `LANES` times, is a transposition.
macro_rules! transpose {
    ($type:ty, $zip_low:ident, $zip_high:ident) => {
        impl Transpose for $type {
            #[inline(always)]
            unsafe fn transpose(rows: &mut [Self]) {
                const HALF: usize = <$type>::LANES / 2;
                for _ in 0..Self::LANES.ilog2() {
                    let before: [Self; 2 * HALF] = std::array::from_fn(|row| rows[row]);
                    for row in 0..HALF {
                        // SAFETY: the caller vouches for the instructions.
                        unsafe {
                            rows[2 * row] = $zip_low(before[row], before[row + HALF]);
                            rows[2 * row + 1] = $zip_high(before[row], before[row + HALF]);
                        }
                    }
                }
            }
        }
    };
}

transpose!(float32x4_t, vzip1q_f32, vzip2q_f32);
transpose!(float64x2_t, vzip1q_f64, vzip2q_f64);
transpose!(int32x4_t, vzip1q_s32, vzip2q_s32);
