//! The kind of processor that code is planned for, and which one a set of features makes.

/// A family of processors with the same vector instructions.
///
/// The passes take the shape of their vectors and tiles from it, and contractions their kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Any processor.
    Portable,
    /// AArch64 with NEON.
    Neon,
    /// The same with dot products of bytes.
    NeonDot,
    /// x86-64 with AVX2, FMA and F16C.
    Avx2,
    /// The same with dot products of bytes.
    Avx2Vnni,
    /// x86-64 with AVX2, FMA, F16C, AVX-512F and AVX-512BW.
    Avx512,
    /// The same with dot products of bytes.
    Avx512Vnni,
}

impl Target {
    /// What every estimate of cost takes a dynamic extent or trip count to be.
    pub const TYPICAL_EXTENT: i64 = 256;

    /// Least capable first.
    pub const ALL: [Self; 7] = {
        use Target::*;
        [Portable, Neon, NeonDot, Avx2, Avx2Vnni, Avx512, Avx512Vnni]
    };

    /// How options spell it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Neon => "neon",
            Self::NeonDot => "neon-dot",
            Self::Avx2 => "avx2",
            Self::Avx2Vnni => "avx2-vnni",
            Self::Avx512 => "avx512",
            Self::Avx512Vnni => "avx512-vnni",
        }
    }

    /// The widest that this processor runs.
    pub fn host() -> Self {
        Self::widest_with(host_has)
    }

    /// The widest for a processor that `has` some of the [`host_features`].
    pub fn widest_with(has: impl Fn(&str) -> bool) -> Self {
        Self::ALL.into_iter().rfind(|target| target.runs_with(&has)).unwrap_or(Self::Portable)
    }

    /// The size of a vector register.
    pub fn vector_bytes(self) -> usize {
        match self {
            Self::Portable | Self::Neon | Self::NeonDot => 16,
            Self::Avx2 | Self::Avx2Vnni => 32,
            Self::Avx512 | Self::Avx512Vnni => 64,
        }
    }

    /// The number of vector registers.
    pub fn registers(self) -> usize {
        match self {
            Self::Portable | Self::Avx2 | Self::Avx2Vnni => 16,
            Self::Neon | Self::NeonDot | Self::Avx512 | Self::Avx512Vnni => 32,
        }
    }

    pub(crate) fn runs_with(self, has: impl Fn(&str) -> bool) -> bool {
        let needed: &[&str] = match self {
            Self::Portable => &[],
            Self::Neon => &["neon"],
            Self::NeonDot => &["neon", "dotprod"],
            Self::Avx2 => &["avx2", "fma", "f16c"],
            Self::Avx2Vnni => &["avx2", "fma", "f16c", "avxvnni"],
            Self::Avx512 => &["avx2", "fma", "f16c", "avx512f", "avx512bw"],
            Self::Avx512Vnni => &["avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512vnni"],
        };
        needed.iter().copied().all(has)
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::host()
    }
}

/// Whether this processor has the feature that LLVM calls `name`.
pub(crate) fn host_has(name: &str) -> bool {
    host_features().contains(&(name, true))
}

/// Pairs LLVM's name for each feature with whether this processor has it.
macro_rules! features {
    ($detected:ident: [$($same:tt)*] $($llvm:literal = $rust:tt)*) => {
        vec![$(($same, std::arch::$detected!($same)),)* $(($llvm, std::arch::$detected!($rust)),)*]
    };
}

/// Each feature that Kerf can detect, by LLVM's name, and whether this processor has it.
pub fn host_features() -> Vec<(&'static str, bool)> {
    #[cfg(target_arch = "x86_64")]
    return features!(is_x86_feature_detected:
        ["sse3" "ssse3" "sse4.1" "sse4.2" "sse4a" "popcnt" "lzcnt" "movbe" "adx" "bmi2" "tbm"
        "avx" "avx2" "fma" "f16c" "gfni" "vpclmulqdq"
        "avxvnni" "avxvnniint8" "avxvnniint16" "avxifma" "avxneconvert"
        "avx512f" "avx512cd" "avx512bw" "avx512dq" "avx512vl" "avx512ifma" "avx512vbmi"
        "avx512vbmi2" "avx512vnni" "avx512bitalg" "avx512vpopcntdq" "avx512bf16" "avx512fp16"]
        "bmi" = "bmi1" "pclmul" = "pclmulqdq"
    );
    #[cfg(target_arch = "aarch64")]
    return features!(is_aarch64_feature_detected:
        ["neon" "dotprod" "rdm" "bf16" "i8mm" "sha3" "sve" "sve2"]
        "fullfp16" = "fp16" "fp16fml" = "fhm" "complxnum" = "fcma" "fptoint" = "frintts"
    );
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_needs_all_of_its_features() {
        let of =
            |features: &str| Target::widest_with(|name| features.split(' ').any(|f| f == name));
        assert_eq!(of("avx2 f16c"), Target::Portable);
        assert_eq!(of("avx2 fma f16c avx512f"), Target::Avx2);
        assert_eq!(of("avx2 fma f16c avx512f avx512bw"), Target::Avx512);
    }
}
