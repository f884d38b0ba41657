/* Gathers the rows of several steps into the model's type, and multiplies by sparse rows. */
#pragma once

#include "device/cuda/runtime.cuh"

/* A sparse row stays where it is. */
struct SparseRow {
    const void *values;
    const int32_t *columns;
    int64_t count;
};

/* The rows of all steps, `height` for each. Padding has the weight 0. */
template <class T> struct Staged {
    T *x;
    SparseRow *sparse; /* in place of x, unless NULL */
    double *y, *weight;
    DeviceStep *steps;
    int features, stride, targets;
};

template <class T> struct GatherRows {
    DeviceWork work;
    Staged<T> to;
    int lanes;
};

template <class Stored, class Real, class T>
static __device__ void convert_row(const GatherRows<T> &g, size_t row, int lane, T *to) {
    constexpr int AT_ONCE = 4; /* loads in flight */
    const DeviceRows &rows = g.work.rows;
    const Stored *from = (const Stored *)rows.x + row * g.to.features;
    for (int first = lane; first < g.to.features; first += AT_ONCE * g.lanes) {
        Stored values[AT_ONCE];
#pragma unroll
        for (int i = 0, j = first; i < AT_ONCE; i++, j += g.lanes)
            values[i] = j < g.to.features ? from[j] : 0;
#pragma unroll
        for (int i = 0, j = first; i < AT_ONCE; i++, j += g.lanes) {
            if (j >= g.to.features)
                break;
            Real value = (Real)values[i];
            if (rows.shift) {
                double scaled = ((double)values[i] - rows.shift[j]) * rows.factor[j];
                value = rows.rounds ? (Real)(float)scaled : (Real)scaled;
            }
            to[j] = (T)value;
        }
    }
}

/* The grid's second axis is the step. */
template <class Real, class T>
__global__ void gather_rows(const __grid_constant__ GatherRows<T> g) {
    const DeviceRows &rows = g.work.rows;
    const DeviceStep &step = g.work.step[blockIdx.y];
    size_t thread = (size_t)blockIdx.x * BLOCK + threadIdx.x, i = thread / g.lanes;
    size_t place = blockIdx.y * g.work.height + i;
    int lane = (int)(thread % g.lanes);
    follow_last_kernel();
    if (thread == 0)
        g.to.steps[blockIdx.y] = step;
    if (i >= g.work.height)
        return;
    bool pads = i >= step.count;
    size_t row = pads ? 0 : g.work.index ? g.work.index[step.first + i] : step.first + i;
    for (int j = lane; j < g.to.targets; j += g.lanes)
        g.to.y[place * g.to.targets + j] = pads ? 0 : rows.y[row * g.to.targets + j];
    if (lane == 0)
        g.to.weight[place] = pads ? 0 : rows.weight ? rows.weight[row] : 1;
    if (g.to.sparse) {
        int64_t first = pads ? 0 : rows.row_start[row], end = pads ? 0 : rows.row_start[row + 1];
        const char *values = (const char *)rows.x + first * (rows.element == ELEMENT_F32 ? 4 : 8);
        if (lane == 0)
            g.to.sparse[place] = SparseRow{values, rows.column + first, end - first};
        return;
    }
    T *to = g.to.x + place * g.to.stride;
    if (pads) {
        for (int j = lane; j < g.to.features; j += g.lanes)
            to[j] = (T)(Real)0;
        return;
    }
    switch (rows.element) {
#define CONVERT(name, Stored) \
    case ELEMENT_##name:      \
        return convert_row<Stored, Real>(g, row, lane, to);
        DEVICE_ELEMENTS(CONVERT)
#undef CONVERT
    default:
        break;
    }
}

/* Forwards, dense = X W^T. Backwards, W += dense^T X, in no fixed order. */
template <class Real, class C> struct SparseProduct {
    const SparseRow *rows;
    Element element;
    int height, features, units, stride;
    Real *weights;
    C *dense;
    bool backwards;
};

template <class Real, class C> __global__ void multiply_sparse(SparseProduct<Real, C> p) {
    size_t thread = (size_t)blockIdx.x * BLOCK + threadIdx.x, i = thread / p.units;
    int unit = (int)(thread % p.units);
    follow_last_kernel();
    if (i >= (size_t)p.height)
        return;
    SparseRow row = p.rows[i];
    Real *weights = p.weights + (size_t)unit * p.features;
    C *dense = p.dense + i * p.stride + unit;
    Real sum = 0, delta = p.backwards ? (Real)*dense : 0;
    for (int64_t k = 0; k < row.count; k++) {
        Real value = p.element == ELEMENT_F32 ? (Real)((const float *)row.values)[k]
                                              : (Real)((const double *)row.values)[k];
        if (!p.backwards)
            sum += value * weights[row.columns[k]];
        else if (delta != 0)
            atomicAdd(weights + row.columns[k], value * delta);
    }
    if (!p.backwards)
        *dense = (C)sum;
}

/* to(i, j) = from(i, j) * factor(i), or 1 throughout without `from`. */
template <class Real, class T> struct ScaleRows {
    T *to;
    const T *from;
    const Real *factor;
    size_t height;
    int width, stride;
};

template <class Real, class T> __global__ void scale_rows(ScaleRows<Real, T> s) {
    size_t thread = (size_t)blockIdx.x * BLOCK + threadIdx.x, i = thread / s.width;
    size_t at = i * s.stride + thread % s.width;
    follow_last_kernel();
    if (i < s.height)
        s.to[at] = (T)(s.from ? (Real)s.from[at] * s.factor[i] : 1);
}
