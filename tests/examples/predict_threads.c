/* Predicts from several threads, with no MPI: predict_threads RUN.h5 [PLUGIN.so]
 * Thread t prints the first output for the row whose features are all t. */
#include <pthread.h>
#include <scree/predict.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4 };

typedef struct {
    const scree_model *model;
    double feature, prediction;
} Task;

static void *predict_row(void *argument) {
    Task *task = argument;
    size_t features = scree_model_features(task->model);
    double *row = calloc(features + scree_model_outputs(task->model), sizeof *row);
    scree_predictor *predictor = scree_predictor_create(task->model);
    if (!row || !predictor)
        abort();
    for (size_t i = 0; i < features; i++)
        row[i] = task->feature;
    scree_predict(predictor, 1, row, row + features);
    task->prediction = row[features];
    scree_predictor_free(predictor);
    free(row);
    return NULL;
}

int main(int argc, char **argv) {
    char message[1024] = "usage: predict_threads RUN.h5 [PLUGIN.so]";
    scree_model *model =
        argc > 1 ? scree_model_load(argv[1], argv[2], message, sizeof message) : NULL;
    if (!model) {
        fprintf(stderr, "%s\n", message);
        return SCREE_FAILED;
    }
    pthread_t threads[THREADS];
    Task tasks[THREADS];
    for (int t = 0; t < THREADS; t++) {
        tasks[t] = (Task){.model = model, .feature = t};
        pthread_create(&threads[t], NULL, predict_row, &tasks[t]);
    }
    for (int t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);
        printf("%.6f\n", tasks[t].prediction);
    }
    scree_model_free(model);
    return SCREE_OK;
}
