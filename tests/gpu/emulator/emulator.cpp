/* The module, and what the headers beside this file declare. */
#undef _FORTIFY_SOURCE /* it refuses a longjmp to another stack */
#include "device/cuda/module.cu"

#include <csetjmp>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <utility>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr size_t MEMORY_BYTES = 4ULL << 30, STACK_BYTES = 64 << 10;

/* swapcontext makes a system call, so it only starts each thread. */
struct Thread {
    jmp_buf place;
    char stack[STACK_BYTES];
    double shuffled;
} threads[BLOCK];

struct Barrier {
    unsigned arrived, passed;
} block_barrier, warp_barriers[BLOCK / WARP];

jmp_buf scheduler;
const std::function<void()> *running;
std::vector<unsigned> unfinished;
bool has_finished;

Operations queued;
size_t done;
Operations *capture;
std::map<const char *, size_t> on_device, pinned;

void yield() {
    if (!_setjmp(threads[threadIdx.x].place))
        _longjmp(scheduler, 1);
}

void thread_main() {
    for (;;) {
        yield();
        (*running)();
        has_finished = true;
    }
}

__attribute__((noinline)) void start_thread(Thread &thread) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {thread.stack, 0, STACK_BYTES};
    makecontext(&context, thread_main, 0);
    if (!_setjmp(scheduler))
        setcontext(&context);
}

/* Gives whether the thread has come to the kernel's end. */
__attribute__((noinline)) bool resume(unsigned thread) {
    threadIdx.x = thread;
    has_finished = false;
    if (!_setjmp(scheduler))
        _longjmp(threads[thread].place, 1);
    return has_finished;
}

void await(Barrier &barrier, unsigned count) {
    unsigned passed = barrier.passed;
    if (++barrier.arrived == count)
        barrier = {0, passed + 1};
    while (barrier.passed == passed)
        yield();
}

cudaError_t run_until(size_t end) {
    for (; done < end; done++)
        std::exchange(queued[done], nullptr)();
    return cudaSuccess;
}

bool holds(const std::map<const char *, size_t> &buffers, const void *at) {
    auto after = buffers.upper_bound((const char *)at);
    return after != buffers.begin() &&
           (const char *)at < std::prev(after)->first + std::prev(after)->second;
}

/* A buffer ends where a forbidden page begins, to the nearest packet, so that an overrun crashes.
 */
cudaError_t map_buffer(std::map<const char *, size_t> &buffers, void **at, size_t bytes) {
    size_t page = getpagesize(), padded = (bytes + 15) / 16 * 16,
           open = (padded + page - 1) / page * page;
    char *pages = (char *)mmap(nullptr, open + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, open, PROT_READ | PROT_WRITE))
        return cudaErrorMemoryAllocation;
    buffers[(const char *)(*at = pages + open - padded)] = bytes;
    return cudaSuccess;
}

/* Its pages stay reserved, so that a later use crashes too. */
cudaError_t unmap_buffer(std::map<const char *, size_t> &buffers, void *at) {
    size_t before = (size_t)at % getpagesize();
    mmap((char *)at - before, before + buffers[(const char *)at], PROT_NONE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    buffers.erase((const char *)at);
    return cudaSuccess;
}

double element(const void *at, cudaDataType type, size_t i) {
    return type == CUDA_R_64F   ? ((const double *)at)[i]
           : type == CUDA_R_32F ? ((const float *)at)[i]
                                : (float)((const __nv_bfloat16 *)at)[i];
}

} // namespace

void __syncthreads() {
    await(block_barrier, blockDim.x);
}

void __syncwarp() {
    await(warp_barriers[threadIdx.x / WARP], WARP);
}

double __shfl_xor_sync(unsigned, double value, int distance) {
    threads[threadIdx.x].shuffled = value;
    __syncwarp();
    value = threads[threadIdx.x ^ distance].shuffled;
    __syncwarp();
    return value;
}

void run_grid(dim3 grid, dim3 block, const std::function<void()> &kernel) {
    for (threadIdx.x = 0; !running && threadIdx.x < BLOCK; threadIdx.x++)
        start_thread(threads[threadIdx.x]);
    running = &kernel;
    gridDim = grid;
    blockDim = block;
    for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) {
            for (unsigned thread = 0; thread < block.x; thread++)
                unfinished.push_back(thread);
            while (!unfinished.empty())
                unfinished.erase(std::remove_if(unfinished.begin(), unfinished.end(), resume),
                                 unfinished.end());
        }
}

cudaError_t enqueue(const std::function<void()> &operation) {
    (capture ? *capture : queued).push_back(operation);
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t) {
    return "an error of the emulator";
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = !visible || *visible;
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaSetDevice(int) {
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
    *properties = {"emulator"};
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    *available = *total = MEMORY_BYTES;
    for (const auto &buffer : on_device)
        *available -= buffer.second;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **at, size_t bytes) {
    size_t available, total;
    cudaMemGetInfo(&available, &total);
    return bytes > available ? cudaErrorMemoryAllocation : map_buffer(on_device, at, bytes);
}

cudaError_t cudaMallocHost(void **at, size_t bytes) {
    return map_buffer(pinned, at, bytes);
}

cudaError_t cudaFree(void *at) {
    return unmap_buffer(on_device, at);
}

cudaError_t cudaFreeHost(void *at) {
    return unmap_buffer(pinned, at);
}

cudaError_t cudaMemsetAsync(void *at, int value, size_t bytes, cudaStream_t) {
    return enqueue([=] { memset(at, value, bytes); });
}

/* A source that is not pinned is read at once. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int, cudaStream_t) {
    if (holds(on_device, from) || holds(pinned, from))
        return enqueue([=] { memcpy(to, from, bytes); });
    std::vector<char> staged((const char *)from, (const char *)from + bytes);
    return enqueue([=] { memcpy(to, staged.data(), bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *, int) {
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t) {
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
    return run_until(queued.size());
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, int) {
    *event = new size_t;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
    *event = queued.size();
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return run_until(*event);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, int) {
    capture = new Operations;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t *graph) {
    *graph = std::exchange(capture, nullptr);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, int) {
    *instance = new Operations(*graph);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t) {
    queued.insert(queued.end(), instance->begin(), instance->end());
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    return cudaSuccess;
}

const char *cublasGetStatusString(cublasStatus_t) {
    return "an invalid argument";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    *handle = "";
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t) {
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) {
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t, void *, size_t) {
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, int a_op, int b_op, int m, int n, int k,
                            const void *alpha, const void *a, cudaDataType a_type, int a_stride,
                            const void *b, cudaDataType b_type, int b_stride, const void *beta,
                            void *c, cudaDataType c_type, int c_stride, int compute, int) {
    bool a_turns = a_op == CUBLAS_OP_T, b_turns = b_op == CUBLAS_OP_T;
    if (!handle || a_stride < (a_turns ? k : m) || b_stride < (b_turns ? n : k) || c_stride < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    cudaDataType real = compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F;
    enqueue([=, gain = element(alpha, real, 0), kept = element(beta, real, 0)] {
        for (size_t j = 0; j < (size_t)n; j++)
            for (size_t i = 0, at = j * c_stride; i < (size_t)m; i++, at++) {
                double sum = 0;
                for (size_t l = 0; l < (size_t)k; l++)
                    sum += element(a, a_type, a_turns ? i * a_stride + l : l * a_stride + i) *
                           element(b, b_type, b_turns ? l * b_stride + j : j * b_stride + l);
                sum = gain * sum + (kept ? kept * element(c, c_type, at) : 0);
                if (c_type == CUDA_R_16BF)
                    ((__nv_bfloat16 *)c)[at] = __nv_bfloat16((float)sum);
                else
                    real_set(c, c_type == CUDA_R_64F ? ELEMENT_F64 : ELEMENT_F32, at, sum);
            }
    });
    return CUBLAS_STATUS_SUCCESS;
}
