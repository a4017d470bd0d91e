//! The processor features that a bundle can ask for.

/// Pairs LLVM's name for each feature with whether this processor has it.
macro_rules! features {
    ($detected:ident: [$($same:tt)*] $($llvm:literal = $rust:tt)*) => {
        vec![$(($same, std::arch::$detected!($same)),)* $(($llvm, std::arch::$detected!($rust)),)*]
    };
}

/// Each feature that a bundle checks when it starts, by LLVM's name, and whether this processor
/// has it.
pub fn checked_features() -> Vec<(&'static str, bool)> {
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
