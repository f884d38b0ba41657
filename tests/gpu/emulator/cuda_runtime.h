/* As much of the CUDA runtime as the module uses, on one processor core, so that its kernels and
 * the code around them are tested where there is no GPU. A block's threads are coroutines that take
 * turns at barriers. It finds mistakes in indices and logic, but neither races nor slow code. */
#pragma once

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <vector>

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define CUDART_VERSION 13000

using std::erf, std::exp, std::fabs, std::sqrt, std::tanh;

struct dim3 {
    unsigned x, y;
    dim3(unsigned x = 1, unsigned y = 1) : x(x), y(y) {}
};

struct alignas(16) float4 {
    float x, y, z, w;
};

inline float4 make_float4(float x, float y, float z, float w) {
    return {x, y, z, w};
}

extern dim3 threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
void __syncwarp();
double __shfl_xor_sync(unsigned lanes, double value, int distance);

inline float __shfl_xor_sync(unsigned lanes, float value, int distance) {
    return (float)__shfl_xor_sync(lanes, (double)value, distance);
}

template <class T> void atomicAdd(T *sum, T term) {
    *sum += term;
}

enum cudaError_t {
    cudaSuccess,
    cudaErrorMemoryAllocation,
    cudaErrorInsufficientDriver,
    cudaErrorNoDevice
};
enum {
    cudaMemcpyDefault,
    cudaStreamNonBlocking,
    cudaEventDisableTiming,
    cudaStreamCaptureModeThreadLocal,
    cudaLaunchAttributeProgrammaticStreamSerialization
};

using Operations = std::vector<std::function<void()>>;
using cudaGraph_t = Operations *;
using cudaGraphExec_t = Operations *;
using cudaStream_t = void *;
using cudaEvent_t = size_t *;

struct cudaDeviceProp {
    char name[256], uuid[16];
    int major, minor;
};

struct cudaFuncAttributes {
    int ptxVersion;
};

struct cudaLaunchAttribute {
    int id;
    struct {
        int programmaticStreamSerializationAllowed;
    } val;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

/* Work is put off until the host waits for it, so that a missing wait shows. */
cudaError_t enqueue(const std::function<void()> &operation);
void run_grid(dim3 grid, dim3 block, const std::function<void()> &kernel);

template <class Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Arguments),
                               Arguments arguments) {
    return enqueue([=, grid = config->gridDim, block = config->blockDim] {
        run_grid(grid, block, [&] { kernel(arguments); });
    });
}

template <class Kernel> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, Kernel) {
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaMemGetInfo(size_t *available, size_t *total);
cudaError_t cudaMalloc(void **at, size_t bytes);
cudaError_t cudaMallocHost(void **at, size_t bytes);
cudaError_t cudaFree(void *at);
cudaError_t cudaFreeHost(void *at);
cudaError_t cudaMemsetAsync(void *at, int value, size_t bytes, cudaStream_t);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int, cudaStream_t);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *, int);
cudaError_t cudaStreamDestroy(cudaStream_t);
cudaError_t cudaStreamSynchronize(cudaStream_t);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, int);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaStreamBeginCapture(cudaStream_t, int);
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, int);
cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
#define cudaGraphExecDestroy cudaGraphDestroy
