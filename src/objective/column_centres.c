/* A centre is the mean, unless a probe of a few rows shows that the mean lies far from where the
 * values are densest. Then it is a value from there, which is a crude mode: unlike the median, that
 * also holds where most cells are a fill value. */
#include "objective/column_centres.h"

#include "core/random.h"
#include "objective/row_sum.h"

enum { PROBE_ROWS = 16 }; /* all of whose pairs are compared, in every column */

/* The sums are the rows themselves, in the candidate columns, each after a 1 if it has weight. */
typedef struct {
    size_t features, candidates;
    size_t *slot; /* by feature: its place in a row of the sums, or 0 if it is no candidate */
    Rows rows;
    size_t first_line; /* this rank's */
} Probe;

static void copy_rows(void *context, int thread, const Block *block, void *sums, bool first) {
    (void)thread, (void)first;
    const Probe *probe = context;
    for (size_t i = 0; i < block->count; i++) {
        size_t number = probe->first_line + rows_position(probe->rows, block->rows) + i;
        double *line = (double *)sums + number * (probe->candidates + 1);
        size_t begin = block_row_start(block, probe->features, i);
        for (size_t k = begin; k < block_row_start(block, probe->features, i + 1); k++)
            line[probe->slot[block->row_start ? (size_t)block->column[k] : k - begin]] +=
                real_get(block->x, block->type, k);
        line[0] = !block->weight || block->weight[i] > 0;
    }
}

static double gap_between(double a, double b) {
    return a == b ? INFINITY : fabs(a - b);
}

/* The smaller one of the closest two values that differ. */
static double densest_value(size_t count, const double *values) {
    double least = INFINITY, found = values[0];
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < a; b++)
            if (gap_between(values[a], values[b]) < least) {
                least = gap_between(values[a], values[b]);
                found = fabs(values[a]) < fabs(values[b]) ? values[a] : values[b];
            }
    return found;
}

/* The distance to the second nearest value, since the nearest may be close by chance. */
static double grain_around(double mode, size_t count, const double *values) {
    double nearest = INFINITY, second = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double gap = gap_between(values[i], mode);
        if (gap < second) {
            second = gap < nearest ? nearest : gap;
            nearest = gap < nearest ? gap : nearest;
        }
    }
    return isfinite(second) ? second : isfinite(nearest) ? nearest : 0;
}

double column_rounded_mean(const ColumnStats *stats, size_t feature) {
    double mean = stats->x_mean[feature], deviation = stats->x_deviation[feature];
    double unit = deviation > 0 ? ldexp(1, ilogb(deviation) - 8) : 0;
    return unit > 0 ? mean - remainder(mean, unit) : mean;
}

static void conclude(const Probe *probe, const double *lines, const ColumnStats *stats, size_t j,
                     ColumnCentres *centres) {
    double values[PROBE_ROWS], mean = column_rounded_mean(stats, j);
    size_t count = 0;
    for (size_t i = 0; i < PROBE_ROWS; i++, lines += probe->candidates + 1)
        if (lines[0] != 0)
            values[count++] = lines[probe->slot[j]];
    double mode = count ? densest_value(count, values) : mean;
    double grain = centres->grain[j] = grain_around(mode, count, values);
    centres->centre[j] = grain == 0 || dwarfs_grain(mean - mode, grain) ? mode : mean;
}

/* Centring columns that most rows store at most doubles the stored values. The mean of any other
 * is less than its deviation. */
static bool is_candidate(const Dataset *dataset, const ColumnStats *stats, size_t j) {
    return !dataset->sparse || (stats->x_stored[j] > 0.5 && !schema_is_level(dataset->schema, j));
}

static const double *probe_rows(Context *context, Dataset *dataset, size_t leaves, Probe *probe,
                                Error *error) {
    BlockFormat format = {.type = dataset->native, .most_rows = PROBE_ROWS};
    RowSum *sum = row_sum_create(context, dataset, format, leaves, error);
    if (sum)
        row_sum_sample(sum, PROBE_ROWS, random_key(0, "column centres"), &probe->rows, error);
    if (!comm_agree(context->comm, error))
        return NULL;
    probe->first_line = comm_prefix(context->comm, probe->rows.count);
    Summand summand = {.count = PROBE_ROWS * (probe->candidates + 1),
                       .add = copy_rows,
                       .context = probe,
                       .flops_per_row = 1};
    return row_sum(sum, probe->rows, &summand, error);
}

bool column_centres(Context *context, Dataset *dataset, size_t leaves, const ColumnStats *stats,
                    ColumnCentres *centres, Error *error) {
    size_t features = dataset->schema->features;
    *centres = (ColumnCentres){POOL_NEW(context->pool, double, features),
                               POOL_NEW(context->pool, double, features)};
    Pool pool = {0};
    Context local = *context;
    local.pool = &pool;
    Probe probe = {.features = features, .slot = POOL_NEW(&pool, size_t, features)};
    for (size_t j = 0; probe.slot && j < features; j++)
        if (is_candidate(dataset, stats, j))
            probe.slot[j] = ++probe.candidates;
    if (pool_ok(context->pool, error))
        pool_ok(&pool, error);
    const double *lines = comm_agree(context->comm, error) && probe.candidates
                              ? probe_rows(&local, dataset, leaves, &probe, error)
                              : NULL;
    for (size_t j = 0; lines && j < features; j++)
        if (probe.slot[j])
            conclude(&probe, lines, stats, j, centres);
    pool_release(&pool);
    return !error_is_set(error);
}
