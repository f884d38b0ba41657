/* The products of dense rows in one REAL type, with its VECTOR of LANES. Vectors run along the
 * features. A tile keeps its sums in registers, so its shape and the type of X are constants
 * wherever it is inlined. */

typedef struct {
    const void *x;
    size_t count, features, outputs;
    VECTOR tail; /* 1 in the lanes of a row's last vector that no whole vector covers, else 0 */
    uintptr_t ahead;
    size_t pace; /* bytes to fetch ahead for each vector that is loaded */
} NAMED(Sweep);

TILE void NAMED(forward_step)(NAMED(Sweep) * sweep, Element type, size_t rows, size_t outputs,
                              size_t row, size_t at, bool last, const REAL *weight,
                              VECTOR sums[][MOST_OUTPUTS]) {
    VECTOR x[MOST_VECTORS];
    fetch_ahead(&sweep->ahead, rows * LANES * element_size(type), rows * sweep->pace);
    UNROLLED for (size_t r = 0; r < rows; r++) {
        x[r] = NAMED(load)(sweep->x, type, (row + r) * sweep->features + at);
    }
    UNROLLED for (size_t k = 0; k < outputs; k++) {
        VECTOR w = *(const VECTOR *)(weight + k * sweep->features + at);
        if (last)
            w *= sweep->tail;
        UNROLLED for (size_t r = 0; r < rows; r++) {
            sums[r][k] += x[r] * w;
        }
    }
}

TILE void NAMED(forward_tile)(NAMED(Sweep) * sweep, Element type, size_t rows, size_t outputs,
                              size_t row, const REAL *weight, double *z) {
    VECTOR sums[MOST_VECTORS][MOST_OUTPUTS] = {0};
    size_t at = 0;
    for (; at + LANES <= sweep->features; at += LANES)
        NAMED(forward_step)(sweep, type, rows, outputs, row, at, false, weight, sums);
    if (at < sweep->features)
        NAMED(forward_step)
    (sweep, type, rows, outputs, row, sweep->features - LANES, true, weight, sums);
    UNROLLED for (size_t r = 0; r < rows; r++) {
        UNROLLED for (size_t k = 0; k < outputs; k++) {
            z[(row + r) * sweep->outputs + k] = NAMED(lane_sum)(sums[r][k]);
        }
    }
}

TILE void NAMED(backward_tile)(NAMED(Sweep) * sweep, Element type, size_t vectors, size_t outputs,
                               size_t at, bool last, const REAL *slope, double *gradient) {
    VECTOR sums[MOST_VECTORS][MOST_OUTPUTS] = {0};
    for (size_t row = 0; row < sweep->count; row++) {
        VECTOR x[MOST_VECTORS];
        fetch_ahead(&sweep->ahead, vectors * LANES * element_size(type), vectors * sweep->pace);
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            x[v] = NAMED(load)(sweep->x, type, row * sweep->features + at + v * LANES);
        }
        UNROLLED for (size_t k = 0; k < outputs; k++) {
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v][k] += x[v] * slope[row * sweep->outputs + k];
            }
        }
    }
    UNROLLED for (size_t k = 0; k < outputs; k++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            if (last)
                sums[v][k] *= sweep->tail;
            NAMED(add_to)(gradient + k * sweep->features + at + v * LANES, sums[v][k]);
        }
    }
}

/* All rows against `outputs` of the outputs: in is the weights or the slope. */
TILE void NAMED(sweep_outputs)(NAMED(Sweep) * shared, Element type, size_t outputs, bool forward,
                               const REAL *in, double *out) {
    NAMED(Sweep) sweep = *shared; /* a local copy can stay in registers */
    size_t vectors = outputs == 1 ? MOST_VECTORS : VECTORS, at = 0;
    if (forward) {
        for (; at + vectors <= sweep.count; at += vectors)
            NAMED(forward_tile)(&sweep, type, vectors, outputs, at, in, out);
        for (; at < sweep.count; at++)
            NAMED(forward_tile)(&sweep, type, 1, outputs, at, in, out);
    } else {
        UNROLLED for (size_t halving = 0; halving < 4; halving++) {
            size_t width = (vectors >> halving) * LANES;
            for (; width > 0 && at + width <= sweep.features; at += width)
                NAMED(backward_tile)(&sweep, type, vectors >> halving, outputs, at, false, in, out);
        }
        if (at < sweep.features)
            NAMED(backward_tile)(&sweep, type, 1, outputs, sweep.features - LANES, true, in, out);
    }
    shared->ahead = sweep.ahead;
}

TILE void NAMED(sweep_dense)(const RowMatrix *rows, Element type, size_t outputs, bool forward,
                             const REAL *in, double *out) {
    size_t features = rows->features, groups = divide_up(outputs, MOST_OUTPUTS);
    size_t loads = groups * rows->count * divide_up(features, LANES);
    NAMED(Sweep) sweep = {rows->x, rows->count, features, outputs, .ahead = rows->ahead};
    sweep.pace = divide_up(rows->ahead_bytes, size_max(loads, 1));
    for (size_t lane = 0; lane < LANES; lane++)
        sweep.tail[lane] = (REAL)(lane + features % LANES >= LANES);
    for (size_t group = 0, first = 0; group < groups; group++) {
        size_t count = divide_up(outputs - first, groups - group);
        const REAL *from = in + (forward ? first * features : first);
        double *to = out + (forward ? first : first * features);
        UNROLLED for (size_t constant = 1; constant <= MOST_OUTPUTS; constant++) {
            if (count == constant)
                NAMED(sweep_outputs)(&sweep, type, constant, forward, from, to);
        }
        first += count;
    }
}

#undef REAL
#undef VECTOR
#undef LANES
#undef NAMED
