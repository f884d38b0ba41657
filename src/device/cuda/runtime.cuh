/* One GPU: its stream, buffers, libraries and first failure, and how kernels are launched. */
#pragma once

#include "device/table.h"

#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_runtime.h>
#ifdef SCREE_HAVE_NCCL
#include <nccl.h>
#endif

#include <algorithm>
#include <cstdio>
#include <memory>
#include <vector>

constexpr int WARP = 32, BLOCK = 256;
constexpr unsigned ALL_LANES = 0xffffffff;
/* What cuBLAS's manual recommends for Hopper. With none given it would allocate in a graph. */
constexpr size_t WORKSPACE_BYTES = 32 << 20;

struct DeviceNetwork {
    virtual ~DeviceNetwork() = default;
    virtual void pass(const DeviceWork &work, const DevicePass &pass) = 0;
    virtual void set_rule(const DeviceRule &rule) = 0;
    virtual void steps(const DeviceWork &work, bool repeats, bool reloaded) = 0;
};

struct DeviceHandle {
    struct Buffer {
        void *at;
        bool pinned;
    };
    char failure[512] = "";
    cudaStream_t stream = nullptr;
    cublasHandle_t blas = nullptr;
    void *workspace = nullptr;
#ifdef SCREE_HAVE_NCCL
    ncclComm_t group = nullptr;
#endif
    bool can_overlap = false; /* a kernel may start before the last one has ended */
    std::vector<Buffer> buffers;
    std::vector<cudaEvent_t> marks;
    std::vector<std::unique_ptr<DeviceNetwork>> networks;

    bool failed() const {
        return failure[0];
    }

    bool has_group() const {
#ifdef SCREE_HAVE_NCCL
        return group;
#else
        return false;
#endif
    }

    void fail(const char *what, const char *cause) {
        if (!failed())
            snprintf(failure, sizeof failure, "%s failed (%s); check the node with nvidia-smi",
                     what, cause);
    }

    void check(cudaError_t status) {
        if (status != cudaSuccess)
            fail("the GPU", cudaGetErrorString(status));
    }

    void check(cublasStatus_t status) {
        if (status != CUBLAS_STATUS_SUCCESS)
            fail("cuBLAS", cublasGetStatusString(status));
    }

#ifdef SCREE_HAVE_NCCL
    void check(ncclResult_t status) {
        if (status != ncclSuccess && !failed())
            snprintf(
                failure, sizeof failure,
                "NCCL failed (%s); NCCL_DEBUG=WARN says why, and SCREE_GPU_REDUCE=mpi avoids it",
                ncclGetErrorString(status));
    }
#endif
};

using Gpu = DeviceHandle;

/* Makes the call unless something has failed. */
#define TRY(gpu, call) ((gpu).failed() ? (void)0 : (gpu).check(call))

static size_t free_bytes(Gpu *gpu) {
    size_t available = 0, total = 0;
    TRY(*gpu, cudaMemGetInfo(&available, &total));
    return available;
}

static void *allocate(Gpu *gpu, size_t bytes, bool pinned) {
    void *at = nullptr;
    if (gpu->failed())
        return nullptr;
    bytes = std::max<size_t>(bytes, 1);
    cudaError_t status = pinned ? cudaMallocHost(&at, bytes) : cudaMalloc(&at, bytes);
    if (status == cudaErrorMemoryAllocation && !pinned)
        snprintf(gpu->failure, sizeof gpu->failure,
                 "the GPU's memory is too small, with %.3g GB free where %.3g GB more are needed; "
                 "lower --batch or --hidden, or use --device cpu",
                 (double)free_bytes(gpu) / 1e9, (double)bytes / 1e9);
    gpu->check(status);
    if (gpu->failed())
        return nullptr;
    gpu->buffers.push_back({at, pinned});
    if (pinned)
        memset(at, 0, bytes);
    else
        gpu->check(cudaMemsetAsync(at, 0, bytes, gpu->stream));
    return at;
}

template <class T> static T *new_array(Gpu &gpu, size_t count) {
    return (T *)allocate(&gpu, count * sizeof(T), false);
}

static void copy(Gpu *gpu, void *to, const void *from, size_t bytes) {
    if (bytes)
        TRY(*gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->stream));
}

static void wait(Gpu *gpu, void *mark) {
    TRY(*gpu, mark ? cudaEventSynchronize((cudaEvent_t)mark) : cudaStreamSynchronize(gpu->stream));
}

/* Loading cuBLAS's kernels takes longer than a small run, so only those that need it do. */
static void start_blas(Gpu &gpu) {

    if (gpu.blas)
        return;
    TRY(gpu, cublasCreate(&gpu.blas));
    TRY(gpu, cublasSetStream(gpu.blas, gpu.stream));
    gpu.workspace = allocate(&gpu, WORKSPACE_BYTES, false);
    TRY(gpu, cublasSetWorkspace(gpu.blas, gpu.workspace, WORKSPACE_BYTES));
}

/* Where kernels go. With `overlaps`, each is loaded while the one before it runs, which hides much
 * of a small kernel's time (CUDA's programmatic dependent launch). */
struct Queue {
    Gpu &gpu;
    bool overlaps;

    template <class Arguments>
    void launch(void (*kernel)(Arguments), dim3 grid, int threads,
                const Arguments &arguments) const {
        cudaLaunchAttribute attribute = {};
        attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attribute.val.programmaticStreamSerializationAllowed = 1;
        cudaLaunchConfig_t config = {};
        config.gridDim = grid;
        config.blockDim = dim3((unsigned)threads);
        config.stream = gpu.stream;
        config.attrs = &attribute;
        config.numAttrs = overlaps;
        if (grid.x)
            TRY(gpu, cudaLaunchKernelEx(&config, kernel, arguments));
    }
};

/* Every kernel calls this before it touches what other kernels read or write. */
static __device__ __forceinline__ void follow_last_kernel() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

static __host__ __device__ inline int blocks_of(size_t count, size_t each) {
    return (int)((count + each - 1) / each);
}

/* The lanes that share a row of this width: a power of two, up to a warp. */
static int lanes_for(size_t width) {
    int lanes = 1;
    while (lanes < WARP && (size_t)lanes < width)
        lanes *= 2;
    return lanes;
}

/* These sums have a fixed order, so that ranks and resumed runs get the same bits. */
template <class T> static __device__ __forceinline__ T lane_sum(T value, int lanes = WARP) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

/* Leaves the block's sums in all of its threads. */
template <int COUNT> static __device__ __forceinline__ void block_sum(double (&values)[COUNT]) {
    __shared__ double of_warp[COUNT][BLOCK / WARP];
    __syncthreads();
    for (int i = 0; i < COUNT; i++) {
        double sum = lane_sum(values[i]);
        if (threadIdx.x % WARP == 0)
            of_warp[i][threadIdx.x / WARP] = sum;
    }
    __syncthreads();
    for (int i = 0; i < COUNT; i++) {
        values[i] = 0;
        for (unsigned warp = 0; warp < blockDim.x / WARP; warp++)
            values[i] += of_warp[i][warp];
    }
}
