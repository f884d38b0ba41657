#include "device/device.h"

#include "comm/launch.h"
#include "core/version.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char MODULE_NAME[] = "libscree-cuda.so";

/* The module lies beside the library. */
static const char *module_path(Pool *pool) {
    const char *given = getenv("SCREE_CUDA_MODULE");
    Dl_info library = {0};
    const char *slash = dladdr(MODULE_NAME, &library) ? strrchr(library.dli_fname, '/') : NULL;
    return given ? given
                 : pool_format(pool, "%.*s%s", slash ? (int)(slash + 1 - library.dli_fname) : 0,
                               slash ? library.dli_fname : "", MODULE_NAME);
}

/* It is never unloaded, since CUDA's runtime keeps threads. */
static const DeviceTable *load_module(Pool *pool, Error *error) {
    const char *path = module_path(pool);
    bool exists = access(path, F_OK) == 0;
    void *module = exists ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    const DeviceTable *table = module ? dlsym(module, DEVICE_TABLE_SYMBOL) : NULL;
    if (!exists)
        error_set(error, SCREE_FAILED,
                  "--device cuda: %s is missing, so scree was built without CUDA; build it where "
                  "nvcc is on the PATH, or use --device cpu",
                  path);
    else if (!module)
        error_set(error, SCREE_FAILED,
                  "--device cuda: %s cannot be loaded (%s); load the cluster's CUDA and NCCL "
                  "modules, or use --device cpu",
                  path, dlerror());
    else if (!table || !text_is(table->version, SCREE_VERSION))
        error_set(error, SCREE_FAILED, "--device cuda: %s is not of scree %s; install both again",
                  path, SCREE_VERSION);
    return error_is_set(error) ? NULL : table;
}

static void close_device(void *resource) {
    Device *device = resource;
    device->context->device = NULL;
    device->table->close(device->gpu);
}

static void take_gpu(Device *device, Error *error) {
    Context *context = device->context;
    if (!(device->table = load_module(context->pool, error)))
        return;
    device->gpu = device->table->open(context->comm->node_rank, &device->info);
    if (!device->gpu)
        error_set(error, SCREE_FAILED, "--device cuda: out of memory");
    else if (pool_defer(context->pool, close_device, device))
        device_ok(device, error);
    pool_ok(context->pool, error);
}

/* Gives whether every rank could join the others' GPUs. */
static bool count_gpus(Device *device, DeviceInfo *of_node) {
    Comm *comm = device->context->comm;
    comm_gather(comm_node(comm), &device->info, sizeof device->info, of_node);
    int64_t counts[2] = {1, device->info.reduces};
    for (int rank = 0; rank < comm->node_size; rank++)
        if (memcmp(of_node[rank].uuid, device->info.uuid, sizeof device->info.uuid) == 0) {
            device->sharers++;
            counts[0] &= rank >= comm->node_rank; /* the first of them counts it */
        }
    comm_sum(comm, counts, 2, ELEMENT_I64);
    device->gpus = (int)counts[0];
    return counts[0] == comm->size && counts[1] == comm->size;
}

/* NCCL refuses ranks that share a GPU. */
static bool join_gpus(Device *device, bool can, Error *error) {
    Comm *comm = device->context->comm;
    const char *asked = getenv("SCREE_GPU_REDUCE");
    bool wanted = asked ? text_is(asked, "nccl") : comm->size > 1;
    comm_broadcast(comm, &wanted, sizeof wanted, 0);
    if (!wanted || !can)
        return true;
    char id[DEVICE_GROUP_ID_BYTES] = "";
    if (comm->rank == 0)
        device->table->create_group_id(device->gpu, id);
    device_ok(device, error);
    if (!comm_agree(comm, error))
        return false;
    comm_broadcast(comm, id, sizeof id, 0);
    device->table->join(device->gpu, id, comm->rank, comm->size);
    device->joined = device_ok(device, error);
    return comm_agree(comm, error);
}

bool device_open(Context *context, Error *error) {
    const Settings *settings = context->settings;
    if (context->device || !text_is(settings->device, "cuda"))
        return true;
    if (settings->reproducible)
        return fail_usage(error, "--reproducible needs --device cpu; leave out one of them");
    Device *device = POOL_NEW(context->pool, Device, 1);
    DeviceInfo *of_node = POOL_NEW(context->pool, DeviceInfo, (size_t)context->comm->node_size);
    if (pool_ok(context->pool, error)) {
        device->context = context;
        take_gpu(device, error);
    }
    if (!comm_agree(context->comm, error))
        return false;
    context->device = device;
    return join_gpus(device, count_gpus(device, of_node), error);
}

static const char *describe_failure(const Device *device, const char *failure) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return pool_format(device->context->pool, "--device cuda on %s: %s", host, failure);
}

bool device_ok(const Device *device, Error *error) {
    const char *failure = device->table->failure(device->gpu);
    return !failure || fail(error, "%s", describe_failure(device, failure));
}

void *device_upload(const Device *device, const void *data, size_t bytes) {
    void *buffer = data ? device_allocate(device, bytes) : NULL;
    if (buffer)
        device_copy(device, buffer, data, bytes);
    return buffer;
}

bool device_finish(const Device *device, Error *error) {
    device->table->wait(device->gpu, NULL);
    return device_ok(device, error);
}

void device_leave_if_lost(const Device *device) {
    const char *failure = device->table->failure(device->gpu);
    const Comm *comm = device->context->comm;
    if (!failure || !device->joined || comm->size == 1 || !comm->may_exit)
        return;
    dprintf(STDERR_FILENO, "scree: error: %s, then continue with --resume\n",
            describe_failure(device, failure));
    launch_abandon();
    _exit(SCREE_FAILED);
}
