/* Matrix products and what follows each in a layer: the bias and activation, or its derivative.
 * Large products go to cuBLAS. A small step's time is the number of its kernels, so small products
 * have a kernel here that makes several at once, with what follows them. */
#pragma once

#include "device/cuda/runtime.cuh"

#ifdef __CUDACC__
#include <cublasLt.h>
#endif
#include <type_traits>

template <class Real> static __device__ Real normal_share(Real z) {
    return (1 + erf(z * (Real)M_SQRT1_2)) / 2;
}

template <class Real> static __device__ Real activate(Activation activation, Real z) {
    switch (activation) {
    case ACTIVATION_RELU:
        return z < 0 ? 0 : z;
    case ACTIVATION_TANH:
        return tanh(z);
    case ACTIVATION_GELU:
        return z * normal_share(z);
    default:
        return (1 + tanh(z / 2)) / 2;
    }
}

/* value * f'(z), from what the forward pass kept: z if activation_keeps_input, else f(z). */
template <class Real>
static __device__ Real times_slope(Activation activation, Real kept, Real value) {
    switch (activation) {
    case ACTIVATION_RELU:
        return kept > 0 ? value : 0;
    case ACTIVATION_TANH:
        return value * (1 - kept * kept);
    case ACTIVATION_GELU:
        return value * (normal_share(kept) +
                        kept * exp(kept * kept / -2) * (Real)(M_2_SQRTPI * M_SQRT1_2 / 2));
    default:
        return value * kept * (1 - kept);
    }
}

/* Element (i, k) is at[i * stride + k] if `by_k`, else at[k * stride + i]. */
template <class T> struct Operand {
    const T *at;
    int stride;
    bool by_k;
};

enum Finish { FINISH_STORE, FINISH_ADD, FINISH_ACTIVATE, FINISH_SLOPE };

/* C(i, j) = finish(sum over k of A(i, k) B(j, k)), with C row-major. */
template <class Real, class T, class C> struct Product {
    int m, n, k;
    Operand<T> a, b;
    C *c;
    int c_stride;
    Finish finish;
    Activation activation;
    const Real *bias; /* to activate: by column, or NULL */
    C *kept;          /* laid out as C; to activate, it gets z unless it is C itself */
    C *last_column;   /* small products only: unless NULL, column n - 1 goes here */
    const __nv_bfloat16 *rounded_bias; /* or NULL */
    Real *band_sums; /* large products only: unless NULL, the sum of each BAND_ROWS rows of C */
};

template <class T> constexpr cudaDataType data_type() {
    return std::is_same_v<T, double>  ? CUDA_R_64F
           : std::is_same_v<T, float> ? CUDA_R_32F
                                      : CUDA_R_16BF;
}

template <class T> struct alignas(16) Packet {
    static constexpr int SIZE = 16 / sizeof(T);
    T of[SIZE];
};

/* A block takes a band of rows, a warp's packets wide. */
constexpr int BAND_EACH = 4, BAND_ROWS = BAND_EACH * BLOCK / WARP;

/* Activates a stored product, or multiplies it by the slope. Rows of C are whole packets. */
template <class Real, class T, Activation ACTIVATION>
__global__ void finish_product(Product<Real, T, T> p) {
    constexpr int SIZE = Packet<T>::SIZE, WARPS = BLOCK / WARP;
    __shared__ Real of_warp[WARPS][SIZE][WARP + 1];
    int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, across = blocks_of(p.n, WARP * SIZE);
    int band = blockIdx.x / across, left = blockIdx.x % across * WARP * SIZE;
    int first = left + lane * SIZE, top = band * BAND_ROWS + warp * BAND_EACH;
    int rows = first < p.n ? p.m - top : 0;
    Packet<T> values[BAND_EACH], kept[BAND_EACH];
    Real sums[SIZE] = {};
    follow_last_kernel();
#pragma unroll
    for (int i = 0; i < BAND_EACH; i++)
        if (i < rows) {
            size_t at = (size_t)(top + i) * p.c_stride + first;
            values[i] = *(Packet<T> *)(p.c + at);
            kept[i] = p.finish == FINISH_SLOPE ? *(Packet<T> *)(p.kept + at) : Packet<T>{};
        }
#pragma unroll
    for (int i = 0; i < BAND_EACH; i++) {
        if (i >= rows)
            break;
#pragma unroll
        for (int j = 0; j < SIZE; j++) {
            if (first + j >= p.n)
                break;
            Real value = (Real)values[i].of[j];
            if (p.finish == FINISH_SLOPE) {
                value = times_slope(ACTIVATION, (Real)kept[i].of[j], value);
            } else {
                value += p.bias ? p.bias[first + j] : 0;
                kept[i].of[j] = (T)value;
                value = activate(ACTIVATION, value);
            }
            values[i].of[j] = (T)value;
            sums[j] += value;
        }
        size_t at = (size_t)(top + i) * p.c_stride + first;
        *(Packet<T> *)(p.c + at) = values[i];
        if (p.finish == FINISH_ACTIVATE && p.kept != p.c)
            *(Packet<T> *)(p.kept + at) = kept[i];
    }
    if (!p.band_sums)
        return;
    for (int j = 0; j < SIZE; j++)
        of_warp[warp][j][lane] = sums[j];
    __syncthreads();
    int column = threadIdx.x;
    if (column >= WARP * SIZE || left + column >= p.n)
        return;
    Real sum = 0;
    for (int other = 0; other < WARPS; other++)
        sum += of_warp[other][column % SIZE][column / SIZE];
    p.band_sums[(size_t)band * p.c_stride + left + column] = sum;
}

template <class Real, class T>
static void finish(const Queue &queue, const Product<Real, T, T> &p) {
    int blocks = blocks_of(p.m, BAND_ROWS) * blocks_of(p.n, WARP * Packet<T>::SIZE);
    auto kernel = p.activation == ACTIVATION_RELU   ? finish_product<Real, T, ACTIVATION_RELU>
                  : p.activation == ACTIVATION_TANH ? finish_product<Real, T, ACTIVATION_TANH>
                  : p.activation == ACTIVATION_GELU ? finish_product<Real, T, ACTIVATION_GELU>
                                                    : finish_product<Real, T, ACTIVATION_SIGMOID>;
    queue.launch(kernel, blocks, BLOCK, p);
}

/* On tensor cores a trip over C is a tenth of a layer's time, so cuBLASLt adds the bias and takes
 * the ReLU on the way out. Gives whether it has a kernel for that. */
template <class Real, class T, class C>
static bool multiply_with_relu(Gpu &gpu, const Product<Real, T, C> &p) {
#ifdef __CUDACC__
    if (!p.rounded_bias || p.activation != ACTIVATION_RELU || gpu.failed())
        return false;
    cublasLtMatmulDescOpaque_t product;
    cublasLtMatrixLayoutOpaque_t a, b, c;
    cublasLtMatmulPreferenceOpaque_t wishes;
    auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
        gpu.check(cublasLtMatmulDescSetAttribute(&product, attribute, &value, sizeof value));
    };
    auto wish = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
        gpu.check(cublasLtMatmulPreferenceSetAttribute(&wishes, attribute, &value, sizeof value));
    };
    gpu.check(cublasLtMatmulDescInit(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.rounded_bias);
    gpu.check(cublasLtMatrixLayoutInit(&a, CUDA_R_16BF, p.k, p.n, p.b.stride));
    gpu.check(cublasLtMatrixLayoutInit(&b, CUDA_R_16BF, p.k, p.m, p.a.stride));
    gpu.check(cublasLtMatrixLayoutInit(&c, CUDA_R_16BF, p.n, p.m, p.c_stride));
    gpu.check(cublasLtMatmulPreferenceInit(&wishes));
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, (uint64_t)WORKSPACE_BYTES);
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, (uint32_t)sizeof(Packet<T>));

    cublasLtHandle_t handle = (cublasLtHandle_t)gpu.blas; /* which holds one */
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    const float one = 1, zero = 0;
    cublasLtMatmulAlgoGetHeuristic(handle, &product, &a, &b, &c, &c, &wishes, 1, &best, &found);
    if (found)
        TRY(gpu, cublasLtMatmul(handle, &product, &one, p.b.at, &a, p.a.at, &b, &zero, p.c, &c, p.c,
                                &c, &best.algo, gpu.workspace, WORKSPACE_BYTES, gpu.stream));
    return found;
#else
    return false;
#endif
}

/* cuBLAS is column-major, so it is asked for the transpose of C. */
template <class Real, class T, class C>
static void multiply_large(const Queue &queue, const Product<Real, T, C> &p) {
    const Real one = 1, beta = p.finish == FINISH_ADD;
    if (multiply_with_relu(queue.gpu, p))
        return;
    TRY(queue.gpu, cublasGemmEx(queue.gpu.blas, p.b.by_k ? CUBLAS_OP_T : CUBLAS_OP_N,
                                p.a.by_k ? CUBLAS_OP_N : CUBLAS_OP_T, p.n, p.m, p.k, &one, p.b.at,
                                data_type<T>(), p.b.stride, p.a.at, data_type<T>(), p.a.stride,
                                &beta, p.c, data_type<C>(), p.c_stride,
                                sizeof(Real) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                CUBLAS_GEMM_DEFAULT));
    if constexpr (std::is_same_v<T, C>)
        if (p.finish == FINISH_ACTIVATE || p.finish == FINISH_SLOPE)
            finish(queue, p);
}

/* A block computes one tile of C. Tiles are small so that a batch of 256 rows fills the card. The
 * block's warps take turns at chunks of k, and each lane sums 4 by 4 elements. */
constexpr int TILE_M = 16, TILE_N = 32, CHUNK = 16, TILE_WARPS = BLOCK / WARP, MOST_PRODUCTS = 8;

using SmallProduct = Product<float, float, float>;

struct SmallProducts {
    int tiles_end[MOST_PRODUCTS];
    SmallProduct of[MOST_PRODUCTS];
};

/* A warp's chunk of one operand, on its way through the lanes' registers to shared memory, where
 * it lies by k. Each lane has a few runs of four neighbours in global memory. */
template <int EXTENT> struct Chunk {
    static constexpr int RUNS = EXTENT * CHUNK / 4 / WARP, STRIDE = EXTENT + 4;
    float4 runs[RUNS];

    __device__ void load(const Operand<float> &from, int first, int end, int first_k, int end_k) {
        int lane = threadIdx.x % WARP, per_line = (from.by_k ? CHUNK : EXTENT) / 4;
        int line = (from.by_k ? first : first_k) + lane / per_line, lines = from.by_k ? end : end_k;
        int along = (from.by_k ? first_k : first) + lane % per_line * 4;
        int left = (from.by_k ? end_k : end) - along;
        bool whole = left >= 4 && (size_t)from.at % 16 == 0 && from.stride % 4 == 0;
#pragma unroll
        for (int r = 0; r < RUNS; r++, line += WARP / per_line) {
            const float *at = from.at + (size_t)line * from.stride + along;
            int valid = line < lines ? left : 0;
            runs[r] = whole && valid > 0
                          ? *(const float4 *)at
                          : make_float4(valid > 0 ? at[0] : 0, valid > 1 ? at[1] : 0,
                                        valid > 2 ? at[2] : 0, valid > 3 ? at[3] : 0);
        }
    }

    __device__ void store(bool by_k, float *to) const {
#pragma unroll
        for (int r = 0; r < RUNS; r++) {
            int run = threadIdx.x % WARP + r * WARP;
            if (by_k) {
                float *at = to + run % (CHUNK / 4) * 4 * STRIDE + run / (CHUNK / 4);
                at[0] = runs[r].x;
                at[STRIDE] = runs[r].y;
                at[2 * STRIDE] = runs[r].z;
                at[3 * STRIDE] = runs[r].w;
            } else {
                *(float4 *)(to + run / (EXTENT / 4) * STRIDE + run % (EXTENT / 4) * 4) = runs[r];
            }
        }
    }
};

/* Leaves this warp's part of the tile's sums in `shared`, row-major. */
static __device__ __forceinline__ void sum_tile(const SmallProduct &p, int top, int left,
                                                float *shared) {
    Chunk<TILE_M> a;
    Chunk<TILE_N> b;
    float *a_shared = shared, *b_shared = shared + CHUNK * a.STRIDE, sums[4][4] = {};
    int lane = threadIdx.x % WARP, row = lane / (TILE_N / 4) * 4, column = lane % (TILE_N / 4) * 4;
    int first_k = threadIdx.x / WARP * CHUNK;
    a.load(p.a, top, p.m, first_k, p.k);
    b.load(p.b, left, p.n, first_k, p.k);
    while (first_k < p.k) {
        a.store(p.a.by_k, a_shared);
        b.store(p.b.by_k, b_shared);
        __syncwarp();
        first_k += TILE_WARPS * CHUNK;
        if (first_k < p.k) {
            a.load(p.a, top, p.m, first_k, p.k);
            b.load(p.b, left, p.n, first_k, p.k);
        }
#pragma unroll
        for (int k = 0; k < CHUNK; k++) {
            Packet<float> from_a = *(Packet<float> *)(a_shared + k * a.STRIDE + row);
            Packet<float> from_b = *(Packet<float> *)(b_shared + k * b.STRIDE + column);
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] += from_a.of[i] * from_b.of[j];
        }
        __syncwarp();
    }
    for (int i = 0; i < 4; i++)
        *(float4 *)(shared + (row + i) * TILE_N + column) =
            make_float4(sums[i][0], sums[i][1], sums[i][2], sums[i][3]);
}

__global__ void __launch_bounds__(BLOCK, 3)
    multiply_tiles(const __grid_constant__ SmallProducts all) {
    constexpr int EACH = TILE_M * TILE_N / BLOCK;
    __shared__ float4
        shared[TILE_WARPS][CHUNK * (Chunk<TILE_M>::STRIDE + Chunk<TILE_N>::STRIDE) / 4];
    int which = 0;
    while ((int)blockIdx.x >= all.tiles_end[which])
        which++;
    const SmallProduct &p = all.of[which];
    int tile = blockIdx.x - (which ? all.tiles_end[which - 1] : 0), across = blocks_of(p.n, TILE_N);
    int top = tile / across * TILE_M, left = tile % across * TILE_N,
        j = left + threadIdx.x % TILE_N;
    bool is_last = p.last_column && j == p.n - 1;
    float *c = is_last ? p.last_column : p.c + j;
    size_t stride = is_last ? 1 : p.c_stride;
    auto row_of = [&](int e) { return top + (int)(threadIdx.x + e * BLOCK) / TILE_N; };
    follow_last_kernel();

    /* What the finish needs is fetched first, to arrive while the sums are made. */
    float other[EACH] = {};
    for (int e = 0; e < EACH; e++)
        if (row_of(e) < p.m && j < p.n)
            other[e] = p.finish == FINISH_ADD     ? c[row_of(e) * stride]
                       : p.finish == FINISH_SLOPE ? p.kept[row_of(e) * stride + j]
                       : p.bias                   ? p.bias[j]
                                                  : 0;
    sum_tile(p, top, left, (float *)shared[threadIdx.x / WARP]);
    __syncthreads();
    for (int e = 0; e < EACH; e++) {
        if (row_of(e) >= p.m || j >= p.n)
            break;
        float sum = 0;
        for (int warp = 0; warp < TILE_WARPS; warp++)
            sum += ((float *)shared[warp])[threadIdx.x + e * BLOCK];
        sum = p.finish == FINISH_SLOPE ? times_slope(p.activation, other[e], sum) : sum + other[e];
        if (p.finish == FINISH_ACTIVATE && p.kept != p.c)
            p.kept[row_of(e) * stride + j] = sum;
        c[row_of(e) * stride] = p.finish == FINISH_ACTIVATE ? activate(p.activation, sum) : sum;
    }
}

/* The products must not depend on one another. Only floats may be `small`. */
template <class Real, class T, class C>
static void multiply(const Queue &queue, bool small,
                     const std::vector<Product<Real, T, C>> &products) {
    if constexpr (std::is_same_v<T, float>)
        if (small) {
            for (size_t first = 0; first < products.size(); first += MOST_PRODUCTS) {
                SmallProducts all = {};
                int tiles = 0;
                for (size_t i = 0; i < MOST_PRODUCTS && first + i < products.size(); i++) {
                    const SmallProduct &p = all.of[i] = products[first + i];
                    all.tiles_end[i] = tiles += blocks_of(p.m, TILE_M) * blocks_of(p.n, TILE_N);
                }
                queue.launch(multiply_tiles, tiles, BLOCK, all);
            }
            return;
        }
    for (const auto &product : products)
        multiply_large(queue, product);
}
