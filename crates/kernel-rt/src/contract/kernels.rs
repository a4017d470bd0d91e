//! The kernels, compiled once for each target.

use super::dot::{self, Dots};
use super::lanewise::{self, Products};
use super::pack::{self, Packing};
use super::tile::{self, HEIGHT, Strip};
use super::vector::{Portable, Vector};
use crate::Target;

impl Target {
    pub(super) fn kernels(self) -> &'static KernelSet {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 | Self::Avx2Vnni => &x86::AVX2,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 | Self::Avx512Vnni => &x86::AVX512,
            #[cfg(target_arch = "aarch64")]
            Self::Neon | Self::NeonDot => &arm::NEON,
            _ => &PORTABLE,
        }
    }
}

pub struct KernelSet {
    pub f32: Kernels<f32>,
    pub f64: Kernels<f64>,
    pub i32: Kernels<i32>,
}

pub struct Kernels<T> {
    pub lanes: usize,
    /// The columns of a register tile, and so of a packed panel.
    pub width: usize,
    /// For strips of one row, two, and so on.
    pub multiply: [unsafe fn(&Strip<T>); HEIGHT],
    pub pack: unsafe fn(&Packing<T>),
    pub dot: unsafe fn(&Dots<T>),
    pub lanewise: unsafe fn(&Products<T>),
}

/// The kernels for tiles that are `$vectors` of `$vector` wide, packed with `$packing` vectors.
macro_rules! kernels {
    ($(#[$features:meta])? $vectors:literal x $vector:ty, $packing:ty) => {{
        type Element = <$vector as Vector>::Element;

        $(#[$features])?
        unsafe fn multiply<const ROWS: usize>(strip: &Strip<Element>) {
            // SAFETY: the instructions are enabled, and the rest is the caller's promise.
            unsafe { tile::multiply::<$vector, ROWS, $vectors>(strip) }
        }

        $(#[$features])?
        unsafe fn pack(packing: &Packing<Element>) {
            // SAFETY: as above.
            unsafe { pack::pack::<$packing, { $vectors * <$vector>::LANES }>(packing) }
        }

        $(#[$features])?
        unsafe fn dot(dots: &Dots<Element>) {
            // SAFETY: as above.
            unsafe { dot::kernel::<$vector>(dots) }
        }

        $(#[$features])?
        unsafe fn lanewise(products: &Products<Element>) {
            // SAFETY: as above.
            unsafe { lanewise::kernel::<$vector>(products) }
        }

        let multiply = [
            multiply::<1>, multiply::<2>, multiply::<3>, multiply::<4>, multiply::<5>, multiply::<6>,
        ];
        let lanes = <$vector>::LANES;
        Kernels { lanes, width: $vectors * lanes, multiply, pack, dot, lanewise }
    }};
}

static PORTABLE: KernelSet = KernelSet {
    f32: kernels!(2 x Portable<f32, 4>, Portable<f32, 4>),
    f64: kernels!(2 x Portable<f64, 2>, Portable<f64, 2>),
    i32: kernels!(2 x Portable<i32, 4>, Portable<i32, 4>),
};

/// The tile shape of AVX-512, so that it is tested on any processor.
#[cfg(test)]
pub static WIDEST_TILES: Kernels<f32> = kernels!(4 x Portable<f32, 16>, Portable<f32, 8>);

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, __m256d, __m256i, __m512, __m512d, __m512i};

    use super::*;

    pub static AVX2: KernelSet = KernelSet {
        f32: kernels!(#[target_feature(enable = "avx2,fma,f16c")] 2 x __m256, __m256),
        f64: kernels!(#[target_feature(enable = "avx2,fma,f16c")] 2 x __m256d, __m256d),
        i32: kernels!(#[target_feature(enable = "avx2,fma,f16c")] 2 x __m256i, __m256i),
    };

    pub static AVX512: KernelSet = KernelSet {
        f32: kernels!(#[target_feature(enable = "avx512f")] 4 x __m512, __m256),
        f64: kernels!(#[target_feature(enable = "avx512f")] 4 x __m512d, __m256d),
        i32: kernels!(#[target_feature(enable = "avx512f")] 4 x __m512i, __m256i),
    };
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::{float32x4_t, float64x2_t, int32x4_t};

    use super::*;

    pub static NEON: KernelSet = KernelSet {
        f32: kernels!(4 x float32x4_t, float32x4_t),
        f64: kernels!(4 x float64x2_t, float64x2_t),
        i32: kernels!(4 x int32x4_t, int32x4_t),
    };
}
