/* Gives the runtime's functions the bundle's names. */

static const kerf_image the_image;

int kerf_rt_open(const kerf_image *, uint32_t, int, kerf_instance **, kerf_error *);
int kerf_rt_call(kerf_instance *, const kerf_tensor *, size_t, kerf_tensor *, size_t, kerf_error *);
void kerf_rt_release(kerf_tensor *);
void kerf_rt_close(kerf_instance *);

/* For loaders, since the file may have been renamed. Only a shared library exports it. */
const char kerf_bundle_name[] = "NAME";

const kerf_signature *NAME_signature(void) { return &the_image.signature; }

kerf_status NAME_open(uint32_t abi_version, int threads, kerf_instance **instance, kerf_error *error) {
    return kerf_rt_open(&the_image, abi_version, threads, instance, error);
}

kerf_status NAME_call(kerf_instance *instance, const kerf_tensor *arguments, size_t argument_count,
    kerf_tensor *results, size_t result_count, kerf_error *error) {
    return kerf_rt_call(instance, arguments, argument_count, results, result_count, error);
}

void NAME_release(kerf_tensor *result) { kerf_rt_release(result); }

void NAME_close(kerf_instance *instance) { kerf_rt_close(instance); }
