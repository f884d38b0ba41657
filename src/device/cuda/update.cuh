/* One trip over the parameters: the mean, the l2 penalty, clipping, the update rule, the norms and
 * the weights' bfloat16 copy. Clipping and soap take a few such trips. */
#pragma once

#include "device/cuda/runtime.cuh"
#include "kernel/portable.h"

#define NAMED(name) name
#define REAL float
#include "kernel/update_element.inc"
#undef REAL
#define REAL double
#include "kernel/update_element.inc"
#undef REAL
#undef NAMED

/* A block's parameters, which lie in one tensor. */
struct Span {
    size_t tensor;       /* its offset among the parameters */
    unsigned first, end; /* within it */
    unsigned columns;    /* 1 for a bias */
    bool is_weight;
    /* Where its rows begin, and how far apart, in the layer's weights with the bias as one more
     * column, and in the rounded copy. */
    size_t joined, rounded;
    unsigned joined_stride, rounded_stride;
    size_t rotated; /* what the offset of its gradient grows by, in the bases */

    __device__ size_t place(unsigned i, size_t start, unsigned stride) const {
        return start + (stride == columns ? i : (size_t)(i / columns) * stride + i % columns);
    }
};

enum Trip {
    TRIP_MEASURE, /* only the gradient's norm and the penalty */
    TRIP_UPDATE,
    TRIP_ROUND,   /* only the weights' copy */
    TRIP_JOIN,    /* soap: the gradient goes to `joined` */
    TRIP_ROTATED, /* soap: the rule turns the rotated gradient into a change */
    TRIP_MOVE     /* soap: x takes the change in `joined` */
};

template <class Real> struct Sweep {
    Trip trip;
    const Span *spans;
    const DeviceStep *step;
    UpdateArrays arrays;
    const Real *gradient, *l2;
    double clip;
    Real *joined;
    __nv_bfloat16 *rounded; /* or NULL */
    DeviceTotals *totals;   /* by block */
};

constexpr int SWEEP_EACH = 4; /* a thread's loads in flight, from each array */

template <class Real> static __device__ Real clip_factor(const Sweep<Real> &s) {
    double square[1] = {};
    for (unsigned i = threadIdx.x; i < gridDim.x; i += BLOCK)
        square[0] += s.totals[i].gradient_square;
    block_sum(square);
    double norm = sqrt(square[0]);
    return (Real)(norm > s.clip ? s.clip / norm : 1);
}

template <class Real>
__global__ void __launch_bounds__(BLOCK) sweep_parameters(const __grid_constant__ Sweep<Real> s) {
    const Span span = s.spans[blockIdx.x];
    follow_last_kernel();
    bool rotated = s.trip == TRIP_ROTATED, moves = s.trip == TRIP_UPDATE || s.trip == TRIP_MOVE;
    bool forms = s.trip == TRIP_MEASURE || s.trip == TRIP_UPDATE || s.trip == TRIP_JOIN;
    bool clips = forms && s.trip != TRIP_MEASURE && s.clip > 0,
         averages = rotated || s.trip == TRIP_UPDATE;
    const UpdateParts parts = {averages && s.arrays.mean, averages && s.arrays.squares,
                               moves && s.arrays.l1};
    const UpdateFactors factors = rotated ? s.step->rotated : s.step->factors;
    Real mean = (Real)s.step->mean, shrink = span.is_weight ? (Real)s.step->shrink : 1;
    Real factor = clips ? clip_factor(s) : 1;
    Real *all_x = (Real *)s.arrays.x, *all_means = (Real *)s.arrays.mean,
         *all_squares = (Real *)s.arrays.squares;
    double of_gradient[2] = {}, of_move[2] = {};

    for (unsigned first = span.first + threadIdx.x; first < span.end; first += SWEEP_EACH * BLOCK) {
        Real g[SWEEP_EACH], x[SWEEP_EACH], means[SWEEP_EACH], squares[SWEEP_EACH];
#pragma unroll
        for (unsigned e = 0, i = first; e < SWEEP_EACH; e++, i += BLOCK) {
            size_t at = span.tensor + i;
            bool inside = i < span.end;
            x[e] = inside && !rotated ? all_x[at] : 0;
            means[e] = inside && parts.mean ? all_means[at] : 0;
            squares[e] = inside && parts.squares ? all_squares[at] : 0;
            g[e] = !inside || s.trip == TRIP_ROUND ? 0
                   : forms                         ? s.gradient[at]
                   : rotated                       ? s.joined[span.rotated + at]
                             : s.joined[span.place(i, span.joined, span.joined_stride)];
        }
#pragma unroll
        for (unsigned e = 0, i = first; e < SWEEP_EACH; e++, i += BLOCK) {
            size_t at = span.tensor + i;
            if (i >= span.end)
                break;
            if (forms) {
                Real pull = s.l2 ? s.l2[at] * x[e] : 0;
                g[e] = g[e] * mean + pull;
                of_gradient[0] += pull * x[e] / 2;
                of_gradient[1] += g[e] * g[e];
                g[e] *= factor;
            }
            if (moves || rotated) {
                Real l1 = 0, lower = 0, upper = 0;
                if (parts.limits) {
                    l1 = ((Real *)s.arrays.l1)[at];
                    lower = ((Real *)s.arrays.lower)[at];
                    upper = ((Real *)s.arrays.upper)[at];
                    of_move[0] += l1 * fabs(x[e]);
                }
                UpdateArrays own = {&x[e], &means[e], &squares[e], &l1, &lower, &upper};
                Real change = update_element(factors, shrink, own, parts, 0, g[e]);
                of_move[1] += change * change;
                *(rotated ? s.joined + span.rotated + at : all_x + at) = x[e];
            }
            if (parts.mean)
                all_means[at] = means[e];
            if (parts.squares)
                all_squares[at] = squares[e];
            if (s.trip == TRIP_JOIN)
                s.joined[span.place(i, span.joined, span.joined_stride)] = g[e];
            if ((moves || s.trip == TRIP_ROUND) && s.rounded)
                s.rounded[span.place(i, span.rounded, span.rounded_stride)] =
                    (__nv_bfloat16)(float)x[e];
        }
    }

    double sums[4] = {of_gradient[0], of_gradient[1], of_move[0], of_move[1]};
    block_sum(sums);
    DeviceTotals &totals = s.totals[blockIdx.x];
    if (threadIdx.x == 0 && forms && !clips) {
        totals.l2_term = sums[0];
        totals.gradient_square = sums[1];
    }
    if (threadIdx.x == 0 && moves) {
        totals.l1_term = sums[2];
        totals.step_square = sums[3];
    }
}
