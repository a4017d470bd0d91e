/* Passes bytes that are no plain bools, and integers beyond their width. */
#include <string.h>

#include "narrow.h"

int main(void) {
    kerf_instance *instance;
    uint8_t flags[] = {0, 1, 2, 254}, flag = 2;
    int8_t nibbles[] = {-8, 8, 7, 0};
    int64_t four = 4, two = 2;
    kerf_tensor arguments[] = {
        {flags, KERF_BOOL, 1, &four, NULL, NULL},
        {&flag, KERF_BOOL, 0, NULL, NULL, NULL},
        {nibbles, KERF_I8, 1, &two, &two, NULL},
    };
    kerf_tensor results[2] = {{0}};
    kerf_error error;
    if (narrow_open(KERF_ABI_VERSION, 1, &instance, NULL)) return 1;
    if (narrow_call(instance, arguments, 3, results, 2, NULL)) return 2;
    if (memcmp(results[0].data, "\0\1\1\1", 4) || *(uint8_t *)results[1].data != 1) return 3;
    arguments[2].data = nibbles + 1;
    if (narrow_call(instance, arguments, 3, results, 2, &error) != KERF_WRONG_CALL) return 4;
    if (strcmp(error.message, "argument 2 must have values that fit in 4 bits, but has 8")) return 5;
    arguments[2].element = KERF_U8;
    return narrow_call(instance, arguments, 3, results, 2, NULL);
}
