/* Arithmetic on whole columns, and their inner products, as kernel/columns.h describes. */
#include "kernel/columns.h"

#include "core/sizes.h"
#include "kernel/simd/lanes.h"

#include <math.h>

#define FOR_EACH_ROW(a_value, b_value, result)                  \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < rows; i++) { \
        double a = (a_value), b = (b_value);                    \
        out[i] = result;                                        \
    }

#define COLUMN_FUNCTION(name, result)                                                              \
    static void name(size_t rows, ColumnOperand left, ColumnOperand right, double *restrict out) { \
        if (left.uniform)                                                                          \
            FOR_EACH_ROW(left.values[0], right.values[i], result)                                  \
        else if (right.uniform)                                                                    \
            FOR_EACH_ROW(left.values[i], right.values[0], result)                                  \
        else                                                                                       \
            FOR_EACH_ROW(left.values[i], right.values[i], result)                                  \
    }

COLUMN_FUNCTION(add, (a + b))
COLUMN_FUNCTION(subtract, (a - b))
COLUMN_FUNCTION(multiply, (a * b))
COLUMN_FUNCTION(divide, (a / b))
COLUMN_FUNCTION(chain, (((a != 0) & (b != 0)) ? a * b : 0))
COLUMN_FUNCTION(less, (isunordered(a, b) ? NAN : a < b ? 1.0 : 0.0))
COLUMN_FUNCTION(less_equal, (isunordered(a, b) ? NAN : a <= b ? 1.0 : 0.0))
COLUMN_FUNCTION(equal, (isunordered(a, b) ? NAN : a == b ? 1.0 : 0.0))
COLUMN_FUNCTION(min, (isunordered(a, b) ? NAN : a < b ? a : b))
COLUMN_FUNCTION(max, (isunordered(a, b) ? NAN : a > b ? a : b))

/* Nine sums and their six operands fit in the registers of every level. */
enum { TILE = 3 };

static double sum_lanes(VectorF64 vector) {
    for (size_t half = F64_LANES / 2; half > 0; half /= 2)
        for (size_t lane = 0; lane < half; lane++)
            vector[lane] += vector[lane + half];
    return vector[0];
}

/* Past the end of the list, its last column fills the tile. */
static size_t pick_tile(ColumnList list, size_t first, const double *tile[TILE]) {
    for (size_t i = 0; i < TILE; i++)
        tile[i] = list.columns[size_min(first + i, list.count - 1)];
    return size_min(TILE, list.count - first);
}

/* Inlined, so that a constant `height` keeps the sums in registers. */
__attribute__((always_inline)) static inline void tile_products(size_t rows, size_t height,
                                                                const double *const *left,
                                                                const double *const *right,
                                                                double products[][TILE]) {
    VectorF64 sums[TILE][TILE] = {0};
    size_t whole = rows - rows % F64_LANES;
    for (size_t row = 0; row < whole; row += F64_LANES)
        for (size_t i = 0; i < height; i++)
            for (size_t j = 0; j < TILE; j++)
                sums[i][j] +=
                    *(const VectorF64 *)(left[i] + row) * *(const VectorF64 *)(right[j] + row);
    for (size_t i = 0; i < height; i++)
        for (size_t j = 0; j < TILE; j++)
            products[i][j] = sum_lanes(sums[i][j]);
    for (size_t row = whole; row < rows; row++)
        for (size_t i = 0; i < height; i++)
            for (size_t j = 0; j < TILE; j++)
                products[i][j] += left[i][row] * right[j][row];
}

static void add_dots(size_t rows, const double *column, ColumnList others, double *out) {
    for (size_t side = 0; side < others.count; side += TILE) {
        const double *tile[TILE];
        size_t width = pick_tile(others, side, tile);
        double products[1][TILE];
        tile_products(rows, 1, &column, tile, products);
        for (size_t j = 0; j < width; j++)
            out[side + j] += products[0][j];
    }
}

static void add_products(size_t rows, ColumnList left, ColumnList right, double factor,
                         double *out) {
    for (size_t top = 0; top < left.count; top += TILE)
        for (size_t side = top; side < right.count; side += TILE) {
            const double *lefts[TILE], *rights[TILE];
            size_t height = pick_tile(left, top, lefts), width = pick_tile(right, side, rights);
            double products[TILE][TILE];
            tile_products(rows, TILE, lefts, rights, products);
            for (size_t i = 0; i < height; i++)
                for (size_t j = 0; j < width; j++)
                    out[(top + i) * right.count + side + j] += factor * products[i][j];
        }
}

static void narrow_gaps(size_t rows, const double *a, const double *b, double *restrict gap,
                        double *restrict value) {
    for (size_t i = 0; i < rows; i++) {
        double own = fabs(a[i] - b[i]), smaller = fabs(a[i]) < fabs(b[i]) ? a[i] : b[i];
        bool narrows = (own < gap[i]) & (own > 0);
        value[i] = narrows ? smaller : value[i];
        gap[i] = narrows ? own : gap[i];
    }
}

const ColumnKernels SIMD_TABLE(column_kernels) = {.add = add,
                                                  .subtract = subtract,
                                                  .multiply = multiply,
                                                  .divide = divide,
                                                  .chain = chain,
                                                  .less = less,
                                                  .less_equal = less_equal,
                                                  .equal = equal,
                                                  .min = min,
                                                  .max = max,
                                                  .add_dots = add_dots,
                                                  .add_products = add_products,
                                                  .narrow_gaps = narrow_gaps};
