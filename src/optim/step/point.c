#include "optim/step/point.h"

#include "optim/linalg/vector.h"
#include "optim/step/bounds.h"

void point_register(Point *point, const Solve *solve, const char *method) {
    point->x = solve->x;
    point->gradient = state_add(solve->state, state_name(solve, method, "gradient"), ELEMENT_F64,
                                solve->objective->size);
    state_real(solve->state, state_name(solve, method, "value"), &point->value);
}

Point point_create(size_t size, Pool *pool) {
    return (Point){.x = POOL_NEW(pool, double, size), .gradient = POOL_NEW(pool, double, size)};
}

void point_copy(size_t size, const Point *from, Point *to) {
    vector_copy(size, from->x, to->x);
    vector_copy(size, from->gradient, to->gradient);
    to->value = from->value;
}

bool point_evaluate_with(Objective *objective, Point *point, Curvature curvature, double *matrix,
                         Error *error) {
    Evaluation evaluation = {.gradient = point->gradient,
                             .curvature = curvature,
                             .matrix = matrix,
                             .rough = point->rough};
    if (!objective->ops->evaluate(objective, point->x, &evaluation, error))
        return false;
    point->value = evaluation.value;
    bounds_tame_gradient(objective, point->x, point->gradient);
    return true;
}

bool point_evaluate(Objective *objective, Point *point, Error *error) {
    return point_evaluate_with(objective, point, CURVATURE_NONE, NULL, error);
}

bool point_start(Objective *objective, Point *point, Error *error) {
    bounds_project(objective, point->x);
    const Point *known = objective->known_start;
    bool is_known = known && vector_distance(objective->size, known->x, point->x) == 0;
    if (is_known)
        point_copy(objective->size, known, point);
    return (is_known || point_evaluate(objective, point, error)) &&
           objective_check_start(objective, point->value, point->gradient, error);
}

double point_gain(size_t size, const Point *from, const Point *to) {
    double gain = from->value - to->value;
    if (!(fabs(gain) <= rounding_noise(from->value)))
        return gain;
    gain = 0;
    for (size_t i = 0; i < size; i++) /* the trapezoid rule, exact for a quadratic */
        gain += (from->gradient[i] + to->gradient[i]) * (from->x[i] - to->x[i]);
    return gain / 2;
}

double point_curvature(size_t size, const Point *from, const Point *to) {
    double curvature = 0;
    for (size_t i = 0; i < size; i++)
        curvature += (to->gradient[i] - from->gradient[i]) * (to->x[i] - from->x[i]);
    return curvature;
}
