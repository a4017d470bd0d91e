/* What a bundle tells its runtime about the compiled function. No caller sees this. */

/* Rust has the real types: `abi::Layout` and `abi::Entry`. */
typedef int kerf_layout;
typedef int (*kerf_entry)(void);

typedef struct {
    size_t size;
    const uint8_t *bytes;
} kerf_constant;

/* The code for one layout of all arguments. */
typedef struct {
    kerf_layout layout;
    kerf_entry entry;
    size_t constant_count;
    const kerf_constant *constants;
    size_t failure_count;
    const char *const *failures; /* A message for each check. */
} kerf_variant;

typedef struct {
    kerf_signature signature;
    size_t narrow_bits_count;
    const uint32_t *narrow_bits; /* For each argument, its type's bits if its elements have more, else 0. */
    size_t feature_count;
    const char *const *features; /* What the processor must have, by LLVM's names. */
    size_t variant_count;
    const kerf_variant *variants; /* The one that assumes most about the arguments comes first. */
} kerf_image;
