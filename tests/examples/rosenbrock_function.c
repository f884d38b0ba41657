/* Rosenbrock's function, of as many parameters as --init names:
 * scree minimize --plugin ./rosenbrock_function.so --init x=-1.2,y=1 -o run.h5 */
#include <scree/plugin.h>

static double evaluate(void *user, size_t count, const double *x, double *gradient) {
    (void)user;
    double sum = 0;
    if (gradient)
        gradient[0] = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        double valley = x[i + 1] - x[i] * x[i];
        sum += 100 * valley * valley + (1 - x[i]) * (1 - x[i]);
        if (gradient) {
            gradient[i] -= 400 * valley * x[i] + 2 * (1 - x[i]);
            gradient[i + 1] = 200 * valley;
        }
    }
    return sum;
}

const scree_plugin *scree_plugin_open(void) {
    static const scree_function function = {.evaluate = evaluate, .has_gradient = true};
    static const scree_plugin plugin = {SCREE_PLUGIN_VERSION, .function = &function};
    return &plugin;
}
