/* Calls the bundle `model` once, on tensors from the standard input, and writes its results to the
 * standard output. A tensor is its extents, in 8 bytes each, and then its elements. */

#include <stdio.h>
#include <stdlib.h>

#include "model.h"

static void *receive(size_t bytes) {
    void *data = malloc(bytes + 1);
    if (!data || fread(data, 1, bytes, stdin) != bytes)
        abort();
    return data;
}

static size_t bytes_of(const kerf_type *type, const int64_t *shape) {
    size_t bytes = type->element_bytes;
    for (int axis = 0; axis < type->rank; axis++)
        bytes *= shape[axis];
    return bytes;
}

int main(void) {
    const kerf_signature *signature = model_signature();
    size_t argument_count = signature->argument_count, result_count = signature->result_count;
    kerf_tensor *arguments = calloc(argument_count, sizeof *arguments);
    kerf_tensor *results = calloc(result_count, sizeof *results);
    for (size_t number = 0; number < argument_count; number++) {
        const kerf_type *type = &signature->arguments[number];
        const int64_t *shape = receive(type->rank * sizeof *shape);
        arguments[number] = (kerf_tensor){receive(bytes_of(type, shape)), type->element, type->rank, shape};
    }

    kerf_instance *model;
    kerf_error error;
    if (model_open(KERF_ABI_VERSION, 2, &model, &error) ||
        model_call(model, arguments, argument_count, results, result_count, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (size_t number = 0; number < result_count; number++) {
        const kerf_tensor *result = &results[number];
        fwrite(result->shape, sizeof *result->shape, result->rank, stdout);
        fwrite(result->data, 1, bytes_of(&signature->results[number], result->shape), stdout);
    }
    model_close(model);
    return 0;
}
