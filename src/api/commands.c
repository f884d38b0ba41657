#include "api/job.h"

#include "core/option.h"
#include "data/convert.h"
#include "report/export_onnx.h"
#include "report/report.h"
#include "report/study/scale.h"
#include "report/summary_text.h"
#include "store/run_file.h"
#include "train/scoring.h"

#include <unistd.h>

static json_t *with_text(json_t *result, const char *text) {
    json_object_set_new(result, "text", json_text(text));
    return result;
}

static json_t *solve(scree_job *job, Context *context, bool minimizes, Error *error) {
    TrainResult result = {0};
    job->training.minimizes = minimizes;
    job->training.paths = job->arguments;
    train(context, &job->training, &result, error);
    if (result.params)
        job->params =
            pool_copy(&job->result_pool, result.params, result.param_count, sizeof(double));
    job->param_count = job->params ? result.param_count : 0;
    return result.summary
               ? with_text(result.summary, run_summary_text(result.summary, context->pool))
               : NULL;
}

static json_t *run_train(scree_job *job, Context *context, Error *error) {
    return solve(job, context, false, error);
}

static json_t *run_minimize(scree_job *job, Context *context, Error *error) {
    return solve(job, context, true, error);
}

static DataRequest data_after_run(const scree_job *job) {
    return (DataRequest){.paths = {job->arguments.items + 1, job->arguments.count - 1},
                         .memory = job->training.rows};
}

/* The run's weights count where the file has them too, so that the loss is the objective's. */
static Dataset *open_for_eval(const scree_job *job, Context *context, const Fitted *fitted,
                              Error *error) {
    const Settings *given = context->settings, *run = &fitted->settings;
    DataRequest request = data_after_run(job);
    bool inherits = !given->weights && !given->sigma && (run->weights || run->sigma);
    request.weights = (inherits ? run : given)->weights;
    request.sigma = (inherits ? run : given)->sigma;
    Dataset *dataset = fitted_open_data(context, fitted, request, error);
    if (dataset || !inherits)
        return dataset;
    Error unweighted = {0};
    if (!(dataset = fitted_open_data(context, fitted, data_after_run(job), &unweighted)))
        return NULL;
    log_line(&context->log, "all rows count alike, since %s", error->message);
    error_clear(error);
    return dataset;
}

static json_t *run_eval(scree_job *job, Context *context, Error *error) {
    Fitted fitted;
    Scorer scorer;
    if (!fitted_fetch(context, job->arguments.items[0], &fitted, error))
        return NULL;
    Dataset *dataset = open_for_eval(job, context, &fitted, error);
    if (!dataset || !scorer_init(&scorer, context, &fitted, dataset, error))
        return NULL;
    json_t *metrics = scorer_metrics(&scorer, error);
    return metrics ? with_text(metrics, metrics_text(metrics, context->pool)) : NULL;
}

static Output *begin_output(const scree_job *job, Context *context, Error *error) {
    return output_begin(job->settings.output, job->arguments, job->settings.overwrite,
                        context->pool, error);
}

static json_t *run_predict(scree_job *job, Context *context, Error *error) {
    Fitted fitted;
    Scorer scorer;
    Output *output = context->comm->rank == 0 ? begin_output(job, context, error) : NULL;
    if (!comm_agree(context->comm, error) ||
        !fitted_fetch(context, job->arguments.items[0], &fitted, error))
        return NULL;
    DataRequest request = data_after_run(job);
    request.for_prediction = true;
    Dataset *dataset = fitted_open_data(context, &fitted, request, error);
    int64_t blank;
    if (!dataset || !scorer_init(&scorer, context, &fitted, dataset, error) ||
        !scorer_write_predictions(&scorer, output, &blank, error))
        return NULL;
    if (blank)
        log_line(&context->log, "%lld rows have a missing value, and so no prediction",
                 (long long)blank);
    json_t *result =
        json_pooled(context->pool, json_pack("{sI,sI}", "rows", (json_int_t)dataset->total,
                                             "rows_without_prediction", (json_int_t)blank));
    return with_text(result, pool_format(context->pool, "%s: %zu predictions", job->settings.output,
                                         dataset->total));
}

static json_t *run_info(scree_job *job, Context *context, Error *error) {
    const char *path = job->arguments.items[0];
    Fitted fitted;
    /* A run's first checkpoint may appear at any moment, and must not be taken for data. */
    if (access(path, F_OK) == 0 && !run_file_recognise(path))
        return dataset_describe(context, path, error);
    if (!fitted_fetch(context, path, &fitted, error))
        return NULL;
    return with_text(fitted.summary, run_summary_text(fitted.summary, context->pool));
}

static json_t *run_convert(scree_job *job, Context *context, Error *error) {
    Output *output = begin_output(job, context, error);
    json_t *result =
        output ? convert_files(context, job->arguments, output->temporary, error) : NULL;
    return result && output_commit(output, error) ? result : NULL;
}

static json_t *run_synth(scree_job *job, Context *context, Error *error) {
    Output *output = output_begin(job->settings.output, (TextList){0}, job->settings.overwrite,
                                  context->pool, error);
    json_t *result =
        output ? synthesize(context, job->arguments.items[0], output->temporary, error) : NULL;
    return result && output_commit(output, error) ? result : NULL;
}

static json_t *run_report(scree_job *job, Context *context, Error *error) {
    return report_write(context, job->arguments, error);
}

static json_t *run_export(scree_job *job, Context *context, Error *error) {
    return export_onnx(context, job->arguments.items[0], error);
}

static unsigned poll_stop(void *job) {
    return ((scree_job *)job)->stop ? FLAG_STOP : 0;
}

static json_t *run_scale(scree_job *job, Context *context, Error *error) {
    TextList words = job->arguments;
    if (words.count && !text_is(words.items[0], "train")) {
        error_set(error, SCREE_USAGE,
                  "a study times `train`, not '%s'; end the line with -- train DATA ...",
                  words.items[0]);
        return NULL;
    }
    Settings train = settings_empty();
    TextList data = {0};
    if (words.count &&
        !command_parse(command_find("train"), (TextList){words.items + 1, words.count - 1}, &train,
                       &data, context->pool, error))
        return NULL;
    context->comm->poll = poll_stop;
    context->comm->poller = job;
    return study_run(context, (StudyRequest){words, &train, job->communicator != MPI_COMM_NULL},
                     error);
}

const Command command_table[] = {
    {{"train", "DATA... -o RUN.h5", "fit a model",
      "scree train data.h5 -o run.h5\n"
      "scree train wine.csv --y quality --model linear --l1 0.01 -o run.h5\n"
      "scree train decay.csv --formula 'y = a*exp(-b*x)' --init a=1,b=0.1 -o run.h5\n"
      "mpirun -n 4 scree train data.h5 --model mlp --hidden 256,128 --epochs 10 --resume -o "
      "run.h5\n",
      true},
     FOR_TRAIN,
     1,
     SIZE_MAX,
     run_train,
     true},
    {{"minimize", "-o RUN.h5", "minimise a plain function",
      "scree minimize --objective '(1-x)^2 + 100*(y-x^2)^2' --init x=-1.2,y=1 -o run.h5\n"
      "mpirun -n 8 scree minimize --command './simulate --fast' --init a=1,b=2 --bounds 0: -o "
      "run.h5\n",
      true},
     FOR_MINIMIZE,
     0,
     0,
     run_minimize,
     true},
    {{"eval", "RUN.h5 DATA...", "score a model on data", "scree eval run.h5 test.h5 --json\n",
      false},
     FOR_EVAL,
     2,
     SIZE_MAX,
     run_eval,
     true},
    {{"predict", "RUN.h5 DATA... -o OUT.h5|OUT.csv", "write a prediction for each row",
      "scree predict run.h5 new.csv -o predictions.csv\n", false},
     FOR_PREDICT,
     2,
     SIZE_MAX,
     run_predict,
     true},
    {{"info", "FILE", "summarise a run, or show what a data file holds",
      "scree info data.h5\nscree info run.h5 --json\n", false},
     FOR_INFO,
     1,
     1,
     run_info,
     false},
    {{"convert", "IN... -o DATA.h5", "turn CSV, TSV, LIBSVM or IDX files into HDF5",
      "scree convert table.csv.gz -o table.h5\n"
      "scree convert train-images-idx3-ubyte.gz train-labels-idx1-ubyte.gz -o train.h5\n",
      false},
     FOR_CONVERT,
     1,
     SIZE_MAX,
     run_convert,
     false},
    {{"synth", "KIND --rows N --features D -o DATA.h5", "make seeded test data of any size",
      "scree synth logistic --rows 1e6 --features 100 -o data.h5\n", false},
     FOR_SYNTH,
     1,
     1,
     run_synth,
     false},
    {{"report", "RUN.h5... -o REPORT.html", "plot one run, or compare several",
      "scree report run.h5 -o run.html\nscree report adam.h5 lbfgs.h5 -o compared.html\n", false},
     FOR_REPORT,
     1,
     SIZE_MAX,
     run_report,
     false},
    {{"scale", "--ranks 1,2,4 -o DIR -- train ...",
      "time a run on several rank counts, and say what limits it",
      "scree scale --ranks 1,2,4 -o study -- train data.h5 --model mlp --epochs 2\n"
      "scree scale --nodes 1,2,4 --ranks-per-node 32 --submit -o study -- train data.h5\n"
      "scree scale -o study\n",
      true},
     FOR_SCALE,
     0,
     SIZE_MAX,
     run_scale,
     false},
    {{"export", "RUN.h5 -o MODEL.onnx", "write the model for other runtimes",
      "scree export run.h5 -o model.onnx\n", false},
     FOR_EXPORT,
     1,
     1,
     run_export,
     false},
    {{0}, 0, 0, 0, NULL, false}};
