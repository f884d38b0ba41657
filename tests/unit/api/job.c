/* The C API without MPI, in the locale of the environment: cli/library_locale.sh sets one. */
#include <locale.h>
#include <scree/predict.h>
#include <scree/scree.h>

#include "unit/check.h"

/* y = 2.5 x + 0.5 */
static const double x[] = {0, 1, 2, 3}, y[] = {0.5, 3, 5.5, 8};
static const scree_rows rows = {.count = 4, .features = 1, .targets = 1, .x = x, .y = y};

static void expect_line(scree_job *job) {
    require(scree_job_run(job, "train") == SCREE_OK, "%s", scree_job_error(job));
    size_t count;
    const double *params = scree_job_params(job, &count);
    require(params && count == 2, "%zu parameters", count);
    assert_near(params[0], 2.5, 1e-9);
    assert_near(params[1], 0.5, 1e-9);
}

static void expect_prediction(const char *path) {
    char message[1024];
    scree_model *model = scree_model_load(path, NULL, message, sizeof message);
    require(model, "%s", message);
    scree_predictor *predictor = scree_predictor_create(model);
    require(predictor, "no predictor");
    double prediction;
    scree_predict(predictor, 1, &(double){10}, &prediction);
    assert_near(prediction, 25.5, 1e-9);
    scree_predictor_free(predictor);
    scree_model_free(model);
}

/* The second run finds that the first has ended, and must give its parameters all the same. */
static void fit_twice(const char *path, int count, const char *const *words) {
    scree_job *job = scree_job_create(MPI_COMM_NULL);
    require(job, "no job");
    scree_job_use_rows(job, &rows);
    scree_job_set(job, "output", path);
    scree_job_set(job, "resume", NULL);
    scree_job_set(job, "tol", "1.5e-20");
    scree_job_parse(job, "train", count, words);
    expect_line(job);
    expect_line(job);
    scree_job_free(job);
    expect_prediction(path);
}

static void linear_model(void **state) {
    (void)state;
    fit_twice("linear.h5", 2, (const char *[]){"--l2", "0.0"});
}

static void formula(void **state) {
    (void)state;
    fit_twice("formula.h5", 4,
              (const char *[]){"--formula", "y = b*x + a*1.0", "--init", "b=1.5,a=0.25"});
}

static void rows_beside_a_file(void **state) {
    (void)state;
    scree_job *job = scree_job_create(MPI_COMM_NULL);
    require(job, "no job");
    scree_job_use_rows(job, &rows);
    scree_job_add_argument(job, "data.h5");
    assert_int_equal(scree_job_run(job, "train"), SCREE_USAGE);
    assert_non_null(strstr(scree_job_error(job), "both rows in memory and the file data.h5"));
    scree_job_free(job);
}

int main(void) {
    setlocale(LC_NUMERIC, "");
    const struct CMUnitTest tests[] = {cmocka_unit_test(linear_model), cmocka_unit_test(formula),
                                       cmocka_unit_test(rows_beside_a_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
