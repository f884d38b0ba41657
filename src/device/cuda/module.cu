/* The device table for NVIDIA's GPUs, on the CUDA runtime, cuBLAS and NCCL. */
#include "core/version.h"
#include "device/cuda/network.cuh"

/* Slurm and CUDA_VISIBLE_DEVICES have already hidden the GPUs that are not this job's. */
static Gpu *open_gpu(int place, DeviceInfo *info) {
    Gpu *gpu = new (std::nothrow) Gpu;
    if (!gpu)
        return nullptr;
    int count = 0, driver = 0;
    cudaDriverGetVersion(&driver);
    cudaError_t status = cudaGetDeviceCount(&count);
    if (!driver)
        snprintf(gpu->failure, sizeof gpu->failure,
                 "no NVIDIA driver was found; run on a node with a GPU, or use --device cpu");
    else if (status == cudaErrorInsufficientDriver)
        snprintf(
            gpu->failure, sizeof gpu->failure,
            "the NVIDIA driver serves CUDA %d, but scree was built with CUDA %d; build it with "
            "an older toolkit, or update the driver",
            driver / 1000, CUDART_VERSION / 1000);
    else if (status == cudaErrorNoDevice)
        snprintf(gpu->failure, sizeof gpu->failure,
                 "no GPU is visible; ask Slurm for one with --gpus-per-node, check "
                 "CUDA_VISIBLE_DEVICES, or use --device cpu");
    gpu->check(status);

    cudaDeviceProp properties = {};
    TRY(*gpu, cudaSetDevice(place % count));
    TRY(*gpu, cudaGetDeviceProperties(&properties, place % count));
    TRY(*gpu, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking));
    cudaFuncAttributes built = {};
    if (!gpu->failed() && cudaFuncGetAttributes(&built, report_totals) != cudaSuccess)
        snprintf(gpu->failure, sizeof gpu->failure,
                 "scree was not built for the %s; build it with -DCMAKE_CUDA_ARCHITECTURES=%d%d",
                 properties.name, properties.major, properties.minor);
    gpu->can_overlap = built.ptxVersion >= 90; /* see follow_last_kernel */
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    memcpy(info->uuid, &properties.uuid, sizeof info->uuid);
#ifdef SCREE_HAVE_NCCL
    info->reduces = true;
#endif
    return gpu;
}

static void release(Gpu *gpu, void *at) {
    auto buffer = std::find_if(gpu->buffers.begin(), gpu->buffers.end(),
                               [&](const Gpu::Buffer &each) { return each.at == at; });
    if (buffer == gpu->buffers.end())
        return;
    wait(gpu, nullptr);
    gpu->check(buffer->pinned ? cudaFreeHost(at) : cudaFree(at));
    gpu->buffers.erase(buffer);
}

static void close_gpu(Gpu *gpu) {
    wait(gpu, nullptr);
    gpu->networks.clear(); /* their graphs hold on to the group */
#ifdef SCREE_HAVE_NCCL
    if (gpu->group)
        gpu->failed() ? ncclCommAbort(gpu->group) : ncclCommDestroy(gpu->group);
#endif
    if (gpu->blas)
        cublasDestroy(gpu->blas);
    while (!gpu->buffers.empty())
        release(gpu, gpu->buffers.front().at);
    for (cudaEvent_t event : gpu->marks)
        cudaEventDestroy(event);
    if (gpu->stream)
        cudaStreamDestroy(gpu->stream);
    delete gpu;
}

static const char *failure(const Gpu *gpu) {
    return gpu->failed() ? gpu->failure : nullptr;
}

#ifdef SCREE_HAVE_NCCL
static_assert(sizeof(ncclUniqueId) == DEVICE_GROUP_ID_BYTES);

static void create_group_id(Gpu *gpu, char *id) {
    TRY(*gpu, ncclGetUniqueId((ncclUniqueId *)id));
}

static void join(Gpu *gpu, const char *id, int rank, int ranks) {
    TRY(*gpu, ncclCommInitRank(&gpu->group, ranks, *(const ncclUniqueId *)id, rank));
}
#else
constexpr std::nullptr_t create_group_id = nullptr, join = nullptr;
#endif

static void *mark(Gpu *gpu, void *reused) {
    cudaEvent_t event = (cudaEvent_t)reused;
    if (!event) {
        TRY(*gpu, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        if (event)
            gpu->marks.push_back(event);
    }
    TRY(*gpu, cudaEventRecord(event, gpu->stream));
    return event;
}

static DeviceNetwork *create_network(Gpu *gpu, const DeviceModel *model) {
    if (model->real == ELEMENT_F64)
        gpu->networks.push_back(std::make_unique<Network<double, double>>(*gpu, *model));
    else if (model->bf16)
        gpu->networks.push_back(std::make_unique<Network<float, __nv_bfloat16>>(*gpu, *model));
    else
        gpu->networks.push_back(std::make_unique<Network<float, float>>(*gpu, *model));
    return gpu->networks.back().get();
}

static void pass(DeviceNetwork *network, const DeviceWork *work, const DevicePass *pass) {
    network->pass(*work, *pass);
}

static void set_rule(DeviceNetwork *network, const DeviceRule *rule) {
    network->set_rule(*rule);
}

static void steps(DeviceNetwork *network, const DeviceWork *work, bool repeats, bool reloaded) {
    network->steps(*work, repeats, reloaded);
}

extern "C" __attribute__((visibility("default"))) const DeviceTable scree_device_table = {
    SCREE_VERSION, open_gpu, close_gpu, failure, create_group_id, join, free_bytes, allocate,
    release,       copy,     mark,      wait,    create_network,  pass, set_rule,   steps};
