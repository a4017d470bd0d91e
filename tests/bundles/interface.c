/* Two static bundles of examples/bundle/model.mlir in one program, used rightly and wrongly. */

#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "one.h"
#include "two.h"

static float table[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
static int64_t square[] = {3, 3}, first = 1, count = 2;
static const kerf_tensor good[] = {
    {.data = table, .element = KERF_F32, .rank = 2, .shape = square},
    {.data = &first, .element = KERF_I64},
    {.data = &count, .element = KERF_I64},
};
static kerf_instance *one, *two;

static void *call_often(void *unused) {
    for (int call = 0; call < 200; call++) {
        kerf_tensor result = {0};
        assert(one_call(one, good, 3, &result, 1, NULL) == KERF_OK);
        assert(memcmp(result.data, (float[]){654, -1, 987, -1}, 16) == 0);
        one_release(&result);
        assert(result.data == NULL && result.owner == NULL);
    }
    return unused;
}

static void refuses(kerf_tensor argument, kerf_tensor result, const char *text) {
    kerf_tensor arguments[] = {argument, good[1], good[2]};
    kerf_error error;
    assert(two_call(two, arguments, 3, &result, 1, &error) == KERF_WRONG_CALL);
    assert(strstr(error.message, text) && result.owner == NULL);
}

static void wrong_calls(void) {
    float room[8];
    kerf_tensor none = {0};
    refuses((kerf_tensor){table, KERF_I32, 2, square, 0, 0}, none, "argument 0 must be tensor<?x3xf32>");
    refuses((kerf_tensor){table, KERF_F32, 1, square, 0, 0}, none, "its rank is 1");
    refuses((kerf_tensor){table, KERF_F32, 2, NULL, 0, 0}, none, "its shape is null");
    refuses((kerf_tensor){table, KERF_F32, 2, (int64_t[]){3, 2}, 0, 0}, none, "[3, 2]");
    refuses((kerf_tensor){table, KERF_F32, 2, (int64_t[]){-1, 3}, 0, 0}, none, "[-1, 3]");
    refuses((kerf_tensor){table, KERF_F32, 2, (int64_t[]){INT64_MAX, 3}, 0, 0}, none, "its shape");
    refuses((kerf_tensor){NULL, KERF_F32, 2, square, 0, 0}, none, "null or misaligned");
    refuses((kerf_tensor){(char *)table + 1, KERF_F32, 2, square, 0, 0}, none, "null or misaligned");
    refuses(good[0], (kerf_tensor){room, KERF_F32, 2, (int64_t[]){4, 2}, 0, 0}, "has the shape [2, 2]");
    assert(two_call(two, good, 2, &none, 1, NULL) == KERF_WRONG_CALL);
    assert(two_call(two, NULL, 3, &none, 1, NULL) == KERF_WRONG_CALL);
    assert(two_call(NULL, good, 3, &none, 1, NULL) == KERF_WRONG_CALL);
}

int main(void) {
    const kerf_signature *signature = one_signature();
    assert(signature->abi_version == KERF_ABI_VERSION && strcmp(signature->function, "main") == 0);
    assert(signature->argument_count == 3 && signature->arguments[1].scalar_bits == 64);
    assert(signature->results[0].element == KERF_F32 && signature->results[0].shape[0] == -1);

    assert(one_open(KERF_ABI_VERSION + 1, 1, &one, NULL) == KERF_WRONG_VERSION && one == NULL);
    assert(one_open(KERF_ABI_VERSION, -1, &one, NULL) == KERF_WRONG_CALL);
    assert(one_open(KERF_ABI_VERSION, 2, &one, NULL) == KERF_OK);
    assert(two_open(KERF_ABI_VERSION, 1, &two, NULL) == KERF_OK);
    pthread_t other;
    assert(pthread_create(&other, NULL, call_often, NULL) == 0);
    call_often(NULL);
    pthread_join(other, NULL);
    wrong_calls();
    one_close(one);
    two_close(two);
    return 0;
}
