/* The model y = a exp(-b x) + c: scree train data.h5 --plugin ./decay_model.so -o run.h5 */
#include <math.h>
#include <scree/plugin.h>

static void predict(void *user, const scree_block *block) {
    (void)user;
    double a = block->params[0], b = block->params[1], c = block->params[2];
    for (size_t row = 0; row < block->rows; row++) {
        double x = block->x[row], decay = exp(-b * x);
        block->outputs[row] = a * decay + c;
        if (block->jacobian) {
            block->jacobian[3 * row] = decay;
            block->jacobian[3 * row + 1] = -a * x * decay;
            block->jacobian[3 * row + 2] = 1;
        }
    }
}

const scree_plugin *scree_plugin_open(void) {
    static const char *const names[] = {"a", "b", "c"};
    static const double start[] = {1, 1, 0};
    static const scree_block_model model = {
        .parameters = {3, names, start}, .features = 1, .predict = predict, .has_jacobian = true};
    static const scree_plugin plugin = {SCREE_PLUGIN_VERSION, .model = &model};
    return &plugin;
}
