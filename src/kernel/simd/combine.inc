/* The functions of kernel/combine.h for one REAL type. */

static void NAMED(add_scale)(size_t count, const void *a, const void *b, double factor, void *out) {
    const REAL *first = a, *second = b, scale = (REAL)factor;
    REAL *result = out;
    if (second) {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            result[i] = (first[i] + second[i]) * scale;
    } else {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            result[i] = first[i] * scale;
    }
}

static double NAMED(penalise)(size_t count, const double *l2, const void *x, void *gradient) {
    const REAL *params = x;
    REAL *slopes = gradient;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += l2[i] * params[i] * params[i];
    for (size_t i = 0; slopes && i < count; i++)
        slopes[i] = (REAL)(slopes[i] + l2[i] * params[i]);
    return sum / 2;
}

static double NAMED(squared_norm)(size_t count, const void *values) {
    const REAL *reals = values;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += (double)reals[i] * reals[i];
    return sum;
}

static void NAMED(add_to_doubles)(size_t count, const void *values, double *sums) {
    for (size_t i = 0; i < count; i++)
        sums[i] += ((const REAL *)values)[i];
}

static void NAMED(from_doubles)(size_t count, const double *values, void *out) {
    for (size_t i = 0; i < count; i++)
        ((REAL *)out)[i] = (REAL)values[i];
}

static void NAMED(add_deviations)(size_t count, const void *row, const void *origin, double weight,
                                  double *sums, double *squares) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double deviation = (double)((const REAL *)row)[i] - ((const REAL *)origin)[i];
        sums[i] += weight * deviation;
        squares[i] += weight * deviation * deviation;
    }
}

static void NAMED(widen_reach)(size_t rows, size_t columns, const void *values,
                               const double *origin, double *near, double *far) {
    const REAL *row = values;
    for (size_t i = 0; i < rows; i++, row += columns) {
#pragma omp simd
        for (size_t j = 0; j < columns; j++)
            widen_reach_by(row[j] - origin[j], near + j, far + j);
    }
}

#undef REAL
#undef NAMED
