#include "objective/column_stats.h"

#include "core/random.h"
#include "core/sizes.h"
#include "objective/moments.h"
#include "objective/row_sum.h"

/* The sums are the moments of the targets, then those of the features. For sparse rows the latter
 * are plain sums of w * x and w * x^2, since most values are zeros that no row holds. */
typedef struct {
    size_t features, targets;
    bool sparse;
    double *scratch; /* for each thread */
    size_t scratch_count;
} Columns;

static void add_sparse(const Block *block, double *sums, double *squares) {
    for (size_t i = 0; i < block->count; i++)
        for (int64_t k = block->row_start[i]; k < block->row_start[i + 1]; k++) {
            double value = real_get(block->x, block->type, (size_t)k);
            double weighted = block->weight ? block->weight[i] * value : value;
            sums[block->column[k]] += weighted;
            squares[block->column[k]] += weighted * value;
        }
}

static void add_block(void *context, int thread, const Block *block, void *sums, bool first) {
    (void)first;
    const Columns *columns = context;
    double *scratch = columns->scratch + (size_t)thread * columns->scratch_count;
    double *x = (double *)sums + moments_count(columns->targets);
    moments_add(sums, columns->targets, block->count, block->y, ELEMENT_F64, block->weight,
                scratch);
    if (columns->sparse)
        add_sparse(block, x + 1, x + 1 + columns->features);
    else
        moments_add(x, columns->features, block->count, block->x, block->type, block->weight,
                    scratch);
}

static void merge(void *context, void *into, void *from) {
    const Columns *columns = context;
    size_t offset = moments_count(columns->targets);
    double *x_into = (double *)into + offset, *x_from = (double *)from + offset;
    moments_merge(into, from, columns->targets);
    if (!columns->sparse)
        moments_merge(x_into, x_from, columns->features);
    for (size_t j = 0; columns->sparse && j < moments_count(columns->features); j++)
        x_into[j] += x_from[j];
}

static void conclude(const double *moments, size_t columns, double weight, bool raw, double *mean,
                     double *deviation) {
    for (size_t j = 0; j < columns && weight > 0; j++) {
        double square = moments[1 + columns + j] / weight;
        mean[j] = raw ? moments[1 + j] / weight : moments[1 + j];
        double variance = raw ? square - mean[j] * mean[j] : square;
        deviation[j] = raw && variance < 1e-12 * square ? 0 : sqrt(variance);
    }
}

bool column_stats(Context *context, Dataset *dataset, size_t leaves, size_t sample_rows,
                  ColumnStats *stats, Error *error) {
    size_t features = dataset->schema->features, targets = dataset->schema->targets;
    *stats = (ColumnStats){
        POOL_NEW(context->pool, double, features), POOL_NEW(context->pool, double, features),
        POOL_NEW(context->pool, double, targets), POOL_NEW(context->pool, double, targets)};
    Pool pool = {0};
    Context local = *context;
    local.pool = &pool;
    Columns columns = {
        features, targets, dataset->sparse, NULL,
        round_up(moments_count(size_max(dataset->sparse ? 0 : features, targets)), 8)};
    columns.scratch = POOL_NEW(&pool, double, columns.scratch_count *(size_t)context->threads);
    BlockFormat format = {.type = dataset->native,
                          .most_rows =
                              size_clamp((size_t)(65536 / (dataset->values_per_row + 1)), 8, 512)};
    RowSum *sum = pool_ok(context->pool, error)
                      ? row_sum_create(&local, dataset, format, leaves, error)
                      : NULL;
    Rows rows = all_rows(dataset);
    if (sum && sample_rows)
        row_sum_sample(sum, sample_rows, random_key(0, "column statistics"), &rows, error);
    Summand summand = {.count = moments_count(targets) + moments_count(features),
                       .add = add_block,
                       .merge = merge,
                       .context = &columns,
                       .flops_per_row = 30 * dataset->values_per_row};
    const double *sums =
        comm_agree(context->comm, error) ? row_sum(sum, rows, &summand, error) : NULL;
    if (sums) {
        conclude(sums, targets, sums[0], false, stats->y_mean, stats->y_deviation);
        conclude(sums + moments_count(targets), features, sums[0], dataset->sparse, stats->x_mean,
                 stats->x_deviation);
    }
    pool_release(&pool);
    return sums;
}
