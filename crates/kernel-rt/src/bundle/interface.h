#include <stddef.h>
#include <stdint.h>

#ifndef KERF_ABI_VERSION
#define KERF_ABI_VERSION VERSION_NUMBER

typedef enum {
    KERF_OK = 0,
    KERF_WRONG_VERSION = 1,   /* The caller was built for another version of this interface. */
    KERF_WRONG_PROCESSOR = 2, /* This processor lacks a feature that the code uses. */
    KERF_WRONG_CALL = 3,      /* An argument or a result does not fit the function. */
    KERF_FAILED = 4           /* A check in the program failed, or memory ran out. */
} kerf_status;

/* The codes are those of ONNX. An index is KERF_I64. An i1 is a byte: any but 0 is true in an
 * argument, and a result has 0 or 1. */
typedef enum {
    KERF_F32 = 1, KERF_F64 = 11, KERF_F16 = 10, KERF_BF16 = 16, KERF_BOOL = 9,
    KERF_I8 = 3, KERF_I16 = 5, KERF_I32 = 6, KERF_I64 = 7,
    KERF_U8 = 2, KERF_U16 = 4, KERF_U32 = 12, KERF_U64 = 13,
    KERF_F8E4M3FN = 17, KERF_F8E5M2 = 19, KERF_F8E8M0 = 24
} kerf_element;

/* A view of an argument or a result. A plain number is one of rank 0. */
typedef struct {
    void *data;             /* Element zero. NULL in a result has the bundle allocate it. */
    int32_t element;        /* A kerf_element. */
    int32_t rank;
    const int64_t *shape;
    const int64_t *strides; /* In elements, of any sign. NULL means row-major order. */
    void *owner;            /* Set by the bundle in a result that it allocated. */
} kerf_tensor;

/* Why a function failed, as UTF-8 that ends in a NUL. */
typedef struct {
    char message[1024];
} kerf_error;

/* What an argument or a result must be. */
typedef struct {
    const char *text; /* As MLIR spells it. */
    int32_t element;
    int32_t other_element; /* Also accepted: the unsigned code of a signless integer. */
    int32_t element_bytes;
    int32_t scalar_bits; /* The width of a plain number; 0 for a tensor. */
    int32_t rank;
    const int64_t *shape; /* -1 where any extent will do. */
} kerf_type;

typedef struct {
    uint32_t abi_version;
    const char *function;
    const char *cpu;
    size_t argument_count;
    const kerf_type *arguments;
    size_t result_count;
    const kerf_type *results;
} kerf_signature;

/* A pool of memory and the packed weights. All instances of a bundle share its threads. */
typedef struct kerf_instance kerf_instance;

#elif KERF_ABI_VERSION != VERSION_NUMBER
#error "bundles with different versions of the interface can't be used in one file"
#endif

#ifdef __cplusplus
extern "C" {
#endif

const kerf_signature *NAME_signature(void);

/* Pass KERF_ABI_VERSION, and 0 threads for one per processor. `error` may be NULL, here and below. */
kerf_status NAME_open(uint32_t abi_version, int threads, kerf_instance **instance, kerf_error *error);

/* Runs the function; several threads may do so at once. Arguments are only read. A result is
 * written to its `data`, or if that is NULL is allocated and described. After a failure no
 * descriptor has changed, but what they point to may have. */
kerf_status NAME_call(kerf_instance *instance, const kerf_tensor *arguments, size_t argument_count,
    kerf_tensor *results, size_t result_count, kerf_error *error);

/* Frees a result that the bundle allocated and zeroes its descriptor. It may follow the close. */
void NAME_release(kerf_tensor *result);

/* Frees the instance, on which no call may be running. Closing the last one stops the threads. */
void NAME_close(kerf_instance *instance);

#ifdef __cplusplus
}
#endif
