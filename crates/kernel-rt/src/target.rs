//! The kind of processor that code is planned for, and which one a set of features makes.

/// A family of processors with the same vector instructions.
///
/// The passes take the width of their vectors from it, and contractions their kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Any processor.
    Portable,
    /// AArch64 with NEON.
    Neon,
    /// x86-64 with AVX2, FMA and F16C.
    Avx2,
    /// x86-64 with the above, AVX-512F and AVX-512BW.
    Avx512,
}

impl Target {
    /// What every estimate of cost takes a dynamic extent or trip count to be.
    pub const TYPICAL_EXTENT: i64 = 256;

    /// Narrowest first.
    pub(crate) const ALL: [Self; 4] = [Self::Portable, Self::Neon, Self::Avx2, Self::Avx512];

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
            Self::Portable | Self::Neon => 16,
            Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }

    pub(crate) fn runs_with(self, has: impl Fn(&str) -> bool) -> bool {
        let needed: &[&str] = match self {
            Self::Portable => &[],
            Self::Neon => &["neon"],
            Self::Avx2 => &["avx2", "fma", "f16c"],
            Self::Avx512 => &["avx2", "fma", "f16c", "avx512f", "avx512bw"],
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
