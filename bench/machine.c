// The two loops by which machine.py measures a core.

#include <stddef.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#define SUMS 12

typedef float vector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));

// Multiplies and adds in registers alone, and gives the number of operations.
double multiply(size_t turns) {
    static volatile vector unknown, sink;
    vector sums[SUMS], factor = unknown;
    for (int at = 0; at < SUMS; at++) sums[at] = unknown;
    for (size_t turn = 0; turn < turns; turn++) {
#pragma GCC unroll 12
        for (int at = 0; at < SUMS; at++) sums[at] = sums[at] * factor + factor;
    }
    for (int at = 0; at < SUMS; at++) sink = sums[at];
    return 2.0 * turns * SUMS * (VECTOR_BYTES / sizeof(float));
}

// Copies through the caches, which `memcpy` avoids for large sizes.
void copy(volatile vector *to, const vector *from, size_t bytes, size_t repeats) {
    for (size_t repeat = 0; repeat < repeats; repeat++) {
        for (size_t at = 0; at < bytes / VECTOR_BYTES; at++) to[at] = from[at];
    }
}
