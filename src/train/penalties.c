#include "train/penalties.h"

#include <stdlib.h>

/* Each parameter's weight, for a penalty on its `power`; NULL for no penalty. */
static const double *penalty_weights(const Problem *problem, double strength, int power) {
    const Layout *layout = problem->objective->layout;
    double *weights = strength > 0 ? POOL_NEW(problem->context->pool, double, layout->size) : NULL;
    const double *scale = problem->units.scale;
    for (size_t t = 0; weights && t < layout->count; t++) {
        const Tensor *tensor = &layout->tensors[t];
        for (size_t i = tensor->offset; tensor->penalised && i < tensor->offset + tensor->count;
             i++)
            weights[i] = !scale ? strength : strength / scale[i] / (power == 2 ? scale[i] : 1);
    }
    return weights;
}

bool penalties_apply(Problem *problem, Error *error) {
    if (problem->data)
        problem->data->l2 = penalty_weights(problem, problem->settings.l2, 2);
    problem->objective->l1 = penalty_weights(problem, problem->settings.l1, 1);
    return pool_ok(problem->context->pool, error);
}

typedef struct {
    Problem *problem;
    double *lower, *upper;
    double low, high; /* of the item at hand */
} Box;

/* An end that is empty or infinite is `open`. */
static bool read_end(const char *text, double open, double *value) {
    char *rest;
    *value = *text ? strtod(text, &rest) : open;
    return !*text || (!*rest && (isfinite(*value) || *value == open));
}

static void bound(const Box *box, size_t first, size_t count, size_t stride) {
    const double *scale = box->problem->units.scale;
    for (size_t i = first; count--; i += stride) {
        box->lower[i] = box->low * (scale ? scale[i] : 1);
        box->upper[i] = box->high * (scale ? scale[i] : 1);
    }
}

/* A linear model's weights also go by their feature's name, or as weight[J]. */
static size_t feature_named(const Problem *problem, const char *name) {
    const Schema *schema = problem->dataset->schema;
    size_t feature = 0;
    for (bool found = false; feature < schema->features; feature++) {
        Pool pool = {0};
        found = text_is(name, schema_feature_name(schema, feature, &pool)) ||
                text_is(name, pool_format(&pool, "weight[%zu]", feature));
        pool_release(&pool);
        if (found)
            break;
    }
    return feature;
}

static bool bound_named(const Box *box, const char *name, Error *error) {
    const Problem *problem = box->problem;
    const Layout *layout = problem->objective->layout;
    TextList names = {0};
    for (const Tensor *tensor = layout->tensors; tensor < layout->tensors + layout->count;
         tensor++) {
        text_list_add(problem->context->pool, &names, tensor->name);
        if (text_is(name, tensor->name) && !tensor->penalised && problem->units.mix)
            return fail_usage(
                error, "--bounds on %s needs the columns as given; add --no-standardize", name);
        if (name ? text_is(name, tensor->name) : tensor->penalised) {
            bound(box, tensor->offset, tensor->count, 1);
            if (name)
                return true;
        } else if (name && tensor->rank == 2 && text_is(tensor->name, "weight")) {
            size_t feature = feature_named(problem, name);
            if (feature < tensor->shape[1]) {
                bound(box, tensor->offset + feature, tensor->shape[0], tensor->shape[1]);
                return true;
            }
        }
    }
    return !name || fail_usage(error, "--bounds names '%s', but the parameters are %s", name,
                               text_join(problem->context->pool, names, ", ", 20));
}

static bool apply_item(Box *box, const char *item, Error *error) {
    Pool *pool = box->problem->context->pool;
    const char *equals = strrchr(item, '='); /* a one-hot feature's name has one too */
    TextList ends = text_split(pool, equals ? equals + 1 : item, ':');
    if (ends.count != 2 || !read_end(ends.items[0], -INFINITY, &box->low) ||
        !read_end(ends.items[1], INFINITY, &box->high))
        return fail_usage(
            error, "--bounds has '%s' where it needs NAME=LOW:HIGH, as in a=0:10,b=0:", item);
    if (box->low > box->high)
        return fail_usage(error, "--bounds has '%s', whose low end is above its high one", item);
    TextList name = text_split(
        pool, equals ? pool_format(pool, "%.*s", (int)(equals - item), item) : NULL, ',');
    return bound_named(box, name.count ? name.items[0] : NULL, error);
}

bool bounds_apply(Problem *problem, Error *error) {
    Pool *pool = problem->context->pool;
    size_t size = problem->objective->size;
    TextList items = text_split(pool, problem->settings.bounds, ',');
    if (!items.count)
        return true;
    Box box = {problem, POOL_NEW(pool, double, size), POOL_NEW(pool, double, size), -INFINITY,
               INFINITY};
    if (!pool_ok(pool, error))
        return false;
    bound(&box, 0, size, 1);
    /* Bare items first, so that named ones override them. */
    for (int named = 0; named < 2; named++)
        for (size_t i = 0; i < items.count; i++)
            if (named == !!strchr(items.items[i], '=') && !apply_item(&box, items.items[i], error))
                return false;
    problem->objective->lower = box.lower;
    problem->objective->upper = box.upper;
    return true;
}
