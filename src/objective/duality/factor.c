/* Solves with the Hessian's blocks, by Cholesky factors with pivoting, which reveal their rank
 * (Higham, Accuracy and Stability of Numerical Algorithms, 2002, section 10.3). Each block is
 * scaled to a unit diagonal first, so the units of the columns make no difference. */
#include "objective/duality/workspace.h"

#include "kernel/cholesky.h"

/* Below this a diagonal entry has lost digits to underflow, and counts as 0. */
static const double LEAST_DIAGONAL = 1e-290;

static size_t factor_block(Hessian *hessian, HessianBlock block, const bool *held,
                           double least_pivot) {
    size_t order = block.order;
    const double *matrix = hessian->matrix + block.offset;
    double *factor = hessian->factor + block.offset, *scale = hessian->scale + block.first;
    for (size_t i = 0; i < order; i++) {
        double entry = matrix[i * order + i];
        bool counts = entry > LEAST_DIAGONAL && isfinite(entry) && !(held && held[block.first + i]);
        scale[i] = counts ? 1 / sqrt(entry) : 0;
    }
    for (size_t i = 0; i < order; i++)
        for (size_t j = i; j < order; j++)
            factor[i * order + j] =
                scale[i] > 0 && scale[j] > 0 ? matrix[i * order + j] * scale[i] * scale[j] : 0;
    return cholesky_factor_pivoted(order, factor, least_pivot, hessian->pivots + block.first,
                                   hessian->vector);
}

void hessian_factor(Hessian *hessian, const bool *held, double least_pivot) {
    HessianBlock block = {0};
    hessian->rank = 0;
    for (size_t index = 0; index < hessian->blocks; index++) {
        block = hessian_next_block(hessian, index, block);
        hessian->ranks[index] = factor_block(hessian, block, held, least_pivot);
        hessian->rank += hessian->ranks[index];
    }
}

static void solve_block(const Hessian *hessian, HessianBlock block, size_t rank, const double *in,
                        const double *rounding, double *out) {
    size_t order = block.order;
    const double *factor = hessian->factor + block.offset, *scale = hessian->scale + block.first;
    const size_t *parameter = hessian->free->parameter + block.first;
    const int *pivots = hessian->pivots + block.first;
    double *vector = hessian->vector;
    for (size_t i = 0; i < order; i++)
        vector[i] = in[parameter[pivots[i]]] * scale[pivots[i]];
    for (size_t i = 0; i < rank; i++) {
        double entry = vector[i] /= factor[i * order + i];
        for (size_t j = i + 1; j < order; j++)
            vector[j] -= entry * factor[i * order + j];
    }
    for (size_t i = rank; i < order; i++) {
        double noise = rounding ? rounding[parameter[pivots[i]]] * scale[pivots[i]] / 2 : 0;
        vector[i] = fabs(vector[i]) > noise ? vector[i] / LEAST_PIVOT : 0;
    }
    for (size_t i = rank; i-- > 0;) {
        double entry = vector[i];
        for (size_t j = i + 1; j < order; j++)
            entry -= factor[i * order + j] * vector[j];
        vector[i] = entry / factor[i * order + i];
    }
    for (size_t i = 0; i < order; i++)
        out[parameter[pivots[i]]] = vector[i] * scale[pivots[i]];
}

void hessian_solve(const Hessian *hessian, const double *in, const double *rounding, double *out) {
    HessianBlock block = {0};
    for (size_t index = 0; index < hessian->blocks; index++) {
        block = hessian_next_block(hessian, index, block);
        solve_block(hessian, block, hessian->ranks[index], in, rounding, out);
    }
}
