/* Calls the bundle of model.mlir on a table of three rows: main FIRST COUNT. */

#include <stdio.h>
#include <stdlib.h>

#include "model.h"

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s FIRST COUNT\n", argv[0]);
        return 2;
    }
    float table[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
    int64_t shape[] = {3, 3}, first = atoll(argv[1]), count = atoll(argv[2]);
    kerf_tensor arguments[] = {
        {.data = table, .element = KERF_F32, .rank = 2, .shape = shape},
        {.data = &first, .element = KERF_I64},
        {.data = &count, .element = KERF_I64},
    };
    kerf_tensor result = {0};

    kerf_instance *model;
    kerf_error error;
    kerf_status status = model_open(KERF_ABI_VERSION, 0, &model, &error);
    if (status == KERF_OK) {
        status = model_call(model, arguments, 3, &result, 1, &error);
        model_close(model);
    }
    if (status != KERF_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    const float *values = result.data;
    for (int64_t row = 0; row < result.shape[0]; row++)
        printf("%g %g\n", values[2 * row], values[2 * row + 1]);
    model_release(&result);
    return 0;
}
