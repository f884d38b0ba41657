/* Each row's loss and its derivative by the outputs, in double precision as model/loss.h has it. */
#pragma once

#include "device/cuda/products.cuh"
#include "kernel/loss_formulas.h"

/* Up to this many outputs, a small network's last layer is part of the loss's kernel. */
constexpr int MOST_FUSED_OUTPUTS = 16;

template <class Real, class T> struct LossOfRows {
    LossKind kind;
    int height, outputs, stride;
    int lanes; /* that share a row */
    const DeviceStep *step;
    const double *y, *weight;
    Real *z;              /* without the bias */
    const Real *bias;     /* or NULL */
    T *delta;             /* out, unless NULL */
    DeviceTotals *totals; /* out, by block */

    /* With a change in z, delta is the curvature times that change. */
    const Real *change, *bias_change;
    bool exact;
    Real *bend; /* out, unless NULL, where there is one output */

    /* The fused last layer, unless `weights` is NULL. */
    const Real *weights;
    int inputs, input_stride;
    Activation activation;
    const T *input, *input_kept;
    T *input_delta; /* out, unless NULL */

    __device__ double output(size_t row, int k) const {
        return z[row * stride + k] + (bias ? bias[k] : 0);
    }

    __device__ double output_change(size_t row, int k) const {
        return change[row * stride + k] + (bias_change ? bias_change[k] : 0);
    }
};

static __device__ LossTerm loss_term(LossKind kind, double z, double y, double scale, bool exact) {
    if (kind == LOSS_SQUARED)
        return squared_term(z - y);
    if (kind == LOSS_HUBER)
        return huber_term(z - y, scale, exact);
    if (kind == LOSS_POISSON)
        return poisson_term(z, y, exp(z));
    if (kind == LOSS_LOGISTIC) {
        double odds = exp(-fabs(z));
        return logistic_term(z, y, odds, log1p(odds));
    }
    LossTerm term = cauchy_term(z - y, scale, exact);
    term.value = scale * scale * log1p(term.value);
    return term;
}

/* A row of weight 0 adds nothing, whatever its outputs. */
static __device__ double weighted(double weight, double term) {
    return weight == 0 ? 0 : weight * term;
}

/* These two give the lane's share of the row's loss. `outputs` is 0 beyond the last row. */
template <class Real, class T>
static __device__ double separable_row(const LossOfRows<Real, T> &l, size_t row, int outputs,
                                       int lane, double weight) {
    double loss = 0, share = weight / l.outputs;
    for (int k = lane; k < outputs; k += l.lanes) {
        const DeviceStep &step = *l.step;
        double scale = step.loss_scale *
                       scale_stretch(step.ratios ? step.ratios[k] : 1, step.scale_weight, weight);
        LossTerm term = loss_term(l.kind, l.output(row, k), l.y[row * outputs + k], scale, l.exact);
        loss += weighted(share, term.value);
        double delta = l.change ? weighted(term.bend, l.output_change(row, k)) : term.slope;
        if (l.delta)
            l.delta[row * l.stride + k] = (T)(Real)weighted(share, delta);
        if (l.bend)
            l.bend[row] = (Real)weighted(share, term.bend);
    }
    return loss;
}

template <class Real, class T>
static __device__ double softmax_row(const LossOfRows<Real, T> &l, size_t row, int outputs,
                                     int lane, double weight) {
    int label = outputs ? (int)l.y[row] : 0;
    double largest = -INFINITY;
    for (int k = lane; k < outputs; k += l.lanes)
        largest = fmax(largest, l.output(row, k));
    for (int distance = l.lanes / 2; distance > 0; distance /= 2)
        largest = fmax(largest, __shfl_xor_sync(ALL_LANES, largest, distance));
    /* The sum of exponentials less 1, which keeps the loss of a row that is all but certain. */
    double excess = 0, mean_change = 0, last = 0;
    for (int k = lane; k < outputs; k += l.lanes) {
        last = exp(l.output(row, k) - largest);
        excess += k == label ? last - 1 : last;
        mean_change += l.change ? last * l.output_change(row, k) : 0;
    }
    excess = lane_sum(excess, l.lanes);
    double inverse = 1 / (1 + excess);
    if (l.change)
        mean_change = lane_sum(mean_change, l.lanes) * inverse;
    for (int k = lane; l.delta && k < outputs; k += l.lanes) {
        double share = outputs <= l.lanes ? last : exp(l.output(row, k) - largest);
        double delta = inverse * (l.change     ? share * (l.output_change(row, k) - mean_change)
                                  : k == label ? share - 1 - excess
                                               : share);
        l.delta[row * l.stride + k] = (T)(Real)weighted(weight, delta);
    }
    return lane || !outputs ? 0
                            : weighted(weight, log1p(excess) + (largest - l.output(row, label)));
}

/* In these two a whole warp shares the row. */
static __device__ void last_layer_forward(const LossOfRows<float, float> &l, size_t row, int lane) {
    float sums[MOST_FUSED_OUTPUTS] = {}, own = 0;
#pragma unroll 4
    for (int j = lane; j < l.inputs; j += WARP) {
        float input = l.input[row * l.input_stride + j];
#pragma unroll
        for (int k = 0; k < MOST_FUSED_OUTPUTS; k++)
            sums[k] += input * (k < l.outputs ? l.weights[k * l.inputs + j] : 0);
    }
#pragma unroll
    for (int k = 0; k < MOST_FUSED_OUTPUTS; k++) {
        float sum = lane_sum(sums[k]);
        own = k == lane ? sum : own;
    }
    if (lane < l.outputs)
        l.z[row * l.stride + lane] = own;
    __syncwarp();
}

static __device__ void last_layer_backward(const LossOfRows<float, float> &l, size_t row,
                                           int lane) {
    float deltas[MOST_FUSED_OUTPUTS];
    __syncwarp();
#pragma unroll
    for (int k = 0; k < MOST_FUSED_OUTPUTS; k++)
        deltas[k] = k < l.outputs ? l.delta[row * l.stride + k] : 0;
    for (int j = lane; j < l.inputs; j += WARP) {
        size_t at = row * l.input_stride + j;
        float sum = 0, kept = l.input_kept[at];
#pragma unroll
        for (int k = 0; k < MOST_FUSED_OUTPUTS; k++)
            sum += deltas[k] * (k < l.outputs ? l.weights[k * l.inputs + j] : 0);
        l.input_delta[at] = times_slope(l.activation, kept, sum);
    }
}

template <class Real, class T>
__global__ void find_losses(const __grid_constant__ LossOfRows<Real, T> l) {
    int per_block = blockDim.x / l.lanes, lane = threadIdx.x % l.lanes;
    double sums[2] = {};
    follow_last_kernel();
    for (size_t first = (size_t)blockIdx.x * per_block; first < (size_t)l.height;
         first += (size_t)gridDim.x * per_block) {
        size_t row = first + threadIdx.x / l.lanes;
        int outputs = row < (size_t)l.height ? l.outputs : 0;
        double weight = outputs ? l.weight[row] : 0;
        if constexpr (std::is_same_v<T, float>)
            if (l.weights && outputs)
                last_layer_forward(l, row, lane);
        sums[0] += l.kind == LOSS_SOFTMAX ? softmax_row(l, row, outputs, lane, weight)
                                          : separable_row(l, row, outputs, lane, weight);
        sums[1] += lane ? 0 : weight;
        if constexpr (std::is_same_v<T, float>)
            if (l.input_delta && outputs)
                last_layer_backward(l, row, lane);
    }
    block_sum(sums);
    if (threadIdx.x == 0) {
        l.totals[blockIdx.x].loss = sums[0];
        l.totals[blockIdx.x].weight = sums[1];
    }
}

/* Adds up the blocks' totals, with one block for each step. */
struct Report {
    const DeviceTotals *parts;
    int stride, loss_blocks, update_blocks;
    DeviceTotals *totals;
};

__global__ void report_totals(Report r) {
    const DeviceTotals *parts = r.parts + (size_t)blockIdx.x * r.stride;
    double sums[6] = {};
    follow_last_kernel();
    DeviceTotals before = threadIdx.x ? DeviceTotals{} : r.totals[blockIdx.x];
    for (int i = threadIdx.x; i < r.loss_blocks; i += BLOCK) {
        sums[0] += parts[i].loss;
        sums[1] += parts[i].weight;
    }
    for (int i = threadIdx.x; i < r.update_blocks; i += BLOCK) {
        sums[2] += parts[i].l2_term;
        sums[3] += parts[i].l1_term;
        sums[4] += parts[i].gradient_square;
        sums[5] += parts[i].step_square;
    }
    block_sum(sums);
    if (threadIdx.x == 0)
        r.totals[blockIdx.x] = {
            before.loss + sums[0], before.weight + sums[1], sums[2], sums[3], sums[4], sums[5]};
}
