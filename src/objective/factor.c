#include "objective/factor.h"

#include "core/sizes.h"

#include <lapacke.h>

enum { PANEL = 16 };

size_t factor_scratch_count(size_t order) {
    return 2 * round_up(PANEL * order, 8);
}

void factor_absorb(size_t order, double *factor, size_t count, double *rows, bool triangular,
                   double *scratch) {
    if (count == 0) /* LAPACK refuses a leading dimension of 0 */
        return;
    lapack_int n = (lapack_int)order, m = (lapack_int)count;
    lapack_int panel = (lapack_int)size_min(PANEL, order);
    LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, m, n, triangular ? n : 0, panel, factor, n, rows, m,
                        scratch, panel, scratch + factor_scratch_count(order) / 2);
}
