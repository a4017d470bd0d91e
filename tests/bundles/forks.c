/* Forks while two threads keep calling, and calls in each child. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "m.h"

static kerf_instance *instance;
static float ones[64 * 64];

static int is_right(int64_t rows) {
    int64_t shape[] = {rows, 64};
    kerf_tensor argument = {ones, KERF_F32, 2, shape, NULL, NULL}, result = {0};
    if (m_call(instance, &argument, 1, &result, 1, NULL) != KERF_OK) return 0;
    float last = ((float *)result.data)[rows * 64 - 1];
    m_release(&result);
    return last == 65;
}

static void *keep_calling(void *rows) {
    while (is_right((intptr_t)rows)) {}
    _exit(2);
}

int main(void) {
    for (int i = 0; i < 64 * 64; i++) ones[i] = 1;
    if (m_open(KERF_ABI_VERSION, 3, &instance, NULL) != KERF_OK) return 1;
    pthread_t small, large;
    pthread_create(&small, NULL, keep_calling, (void *)1);
    pthread_create(&large, NULL, keep_calling, (void *)64);
    for (int forks = 0; forks < 150; forks++) {
        if (fork() == 0) {
            alarm(60); /* Ends a child that hangs. */
            int both = is_right(1) && is_right(64);
            m_close(instance);
            _exit(!both);
        }
        int status;
        if (wait(&status) < 0 || status != 0) return 3;
    }
    _exit(0);
}
