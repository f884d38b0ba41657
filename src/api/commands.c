/* The commands: what each takes, and the call that carries it out. */
#include "api/job.h"

#include "api/result.h"
#include "data/convert.h"
#include "options/command_line.h"
#include "options/option.h"
#include "os/output.h"
#include "predict/apply.h"
#include "predict/fitted.h"
#include "report/export_fits.h"
#include "report/export_onnx.h"
#include "report/report.h"
#include "report/summary_text.h"
#include "scaling/scale.h"
#include "store/run_file.h"

#include <unistd.h>

static json_t *with_text(json_t *result, const char *text) {
    json_set_text(result, "text", text);
    return result;
}

static void keep_record(scree_job *job, const Record *record, scree_result *(*keep)(const Record *),
                        Error *error) {
    if (job->training.keeps_record && record->first && !(job->kept = keep(record)))
        error_set(error, SCREE_FAILED, "out of memory for the result");
}

static json_t *solve(scree_job *job, Context *context, bool minimizes, Error *error) {
    TrainResult result = {0};
    job->training.minimizes = minimizes;
    job->training.paths = job->arguments;
    train(context, &job->training, &result, error);
    keep_record(job, &result.record, result_create, error);
    if (result.params)
        job->params =
            pool_copy(&job->result_pool, result.params, result.param_count, sizeof(double));
    job->param_count = job->params ? result.param_count : 0;
    job->word = run_summary_text;
    return result.summary;
}

static json_t *run_train(scree_job *job, Context *context, Error *error) {
    return solve(job, context, false, error);
}

static json_t *run_minimize(scree_job *job, Context *context, Error *error) {
    return solve(job, context, true, error);
}

static DataRequest data_after_run(const scree_job *job) {
    return (DataRequest){.paths = {job->arguments.items + 1, job->arguments.count - 1},
                         .memory = job->training.rows,
                         .arrays = job->training.data};
}

static json_t *run_eval(scree_job *job, Context *context, Error *error) {
    job->word = metrics_text;
    return apply_eval(context, job->arguments.items[0], data_after_run(job), error);
}

static json_t *run_predict(scree_job *job, Context *context, Error *error) {
    Pool predictions = {0};
    Record record = {.pool = &predictions};
    bool keeps = job->training.keeps_record && !job->settings.output;
    json_t *result = apply_predict(context, job->arguments.items[0], data_after_run(job),
                                   keeps ? &record : NULL, error);
    if (result)
        keep_record(job, &record, result_adopt, error);
    pool_release(&predictions);
    if (!result)
        return NULL;
    const char *made =
        text_count(context->pool, (int64_t)json_get_real(result, "rows"), "prediction");
    return with_text(
        result, keeps ? made : pool_format(context->pool, "%s: %s", job->settings.output, made));
}

static json_t *run_info(scree_job *job, Context *context, Error *error) {
    const char *path = job->arguments.items[0];
    Fitted fitted;
    /* A run's first checkpoint may appear at any moment, and must not be taken for data. */
    if (!memory_file_find(context->files, path) && access(path, F_OK) == 0 &&
        !run_file_recognise(path))
        return dataset_describe(context, path, error);
    if (!fitted_fetch(context, path, &fitted, error))
        return NULL;
    job->word = run_summary_text;
    return fitted.summary;
}

static json_t *run_convert(scree_job *job, Context *context, Error *error) {
    Output *output = output_begin(job->settings.output, job->arguments, job->settings.overwrite,
                                  context->pool, error);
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
    return report_write(context, job->arguments,
                        (ReportData){job->training.data, job->training.validation_data}, error);
}

static json_t *run_export(scree_job *job, Context *context, Error *error) {
    return (export_is_of_fits(job->settings.output) ? export_fits : export_onnx)(
        context, job->arguments.items[0], error);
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
    if (words.count && !command_line_parse((CommandName){"train", FOR_TRAIN},
                                           (TextList){words.items + 1, words.count - 1}, &train,
                                           &data, context->pool, error))
        return NULL;
    context->comm->poll = poll_stop;
    context->comm->poller = job;
    return study_run(context, (StudyRequest){words, &train, job->communicator != MPI_COMM_NULL},
                     error);
}

const Command command_table[] = {
    {.info = {.name = "train",
              .usage = "DATA... -o RUN.h5",
              .summary = "fit a model",
              .examples =
                  "scree train data.h5 -o run.h5\n"
                  "scree train wine.csv --y quality --model linear --l1 0.01 -o run.h5\n"
                  "scree train decay.csv --formula 'y = a*exp(-b*x)' -o run.h5\n"
                  "mpirun -n 4 scree train data.h5 --model mlp --hidden 256,128 --epochs 10 "
                  "--resume -o run.h5\n",
              .stoppable = true},
     .mask = FOR_TRAIN,
     .arguments = {1, SIZE_MAX},
     .run = run_train,
     .collective = true},
    {.info =
         {.name = "minimize",
          .usage = "-o RUN.h5",
          .summary = "minimise a plain function",
          .examples =
              "scree minimize --objective '(1-x)^2 + 100*(y-x^2)^2' --init x=-1.2,y=1 -o run.h5\n"
              "mpirun -n 8 scree minimize --command './simulate --fast' --init a=1,b=2 --bounds 0: "
              "-o run.h5\n",
          .stoppable = true},
     .mask = FOR_MINIMIZE,
     .run = run_minimize,
     .collective = true},
    {.info = {.name = "eval",
              .usage = "RUN.h5 DATA...",
              .summary = "score a model on data",
              .examples = "scree eval run.h5 test.h5 --json\n"},
     .mask = FOR_EVAL,
     .arguments = {2, SIZE_MAX},
     .run = run_eval,
     .collective = true},
    {.info = {.name = "predict",
              .usage = "RUN.h5 DATA... -o OUT.h5|OUT.csv",
              .summary = "write a prediction for each row",
              .examples = "scree predict run.h5 new.csv -o predictions.csv\n"
                          "scree predict run.h5 --grid x=0:10 --interval -o curve.csv\n"},
     .mask = FOR_PREDICT,
     .arguments = {2, SIZE_MAX},
     .run = run_predict,
     .collective = true},
    {.info = {.name = "info",
              .usage = "FILE",
              .summary = "summarise a run, or show what a data file holds",
              .examples = "scree info data.h5\nscree info run.h5 --json\n"},
     .mask = FOR_INFO,
     .arguments = {1, 1},
     .run = run_info},
    {.info =
         {.name = "convert",
          .usage = "IN... -o DATA.h5",
          .summary = "turn CSV, TSV, LIBSVM or IDX files into HDF5",
          .examples =
              "scree convert table.csv.gz -o table.h5\n"
              "scree convert train-images-idx3-ubyte.gz train-labels-idx1-ubyte.gz -o train.h5\n"},
     .mask = FOR_CONVERT,
     .arguments = {1, SIZE_MAX},
     .run = run_convert},
    {.info = {.name = "synth",
              .usage = "KIND --rows N --features D -o DATA.h5",
              .summary = "make seeded test data of any size",
              .examples = "scree synth logistic --rows 1e6 --features 100 -o data.h5\n"},
     .mask = FOR_SYNTH,
     .arguments = {1, 1},
     .run = run_synth},
    {.info = {.name = "report",
              .usage = "RUN.h5... -o REPORT.html",
              .summary = "plot one run, or compare several",
              .examples = "scree report run.h5 -o run.html\n"
                          "scree report adam.h5 lbfgs.h5 -o compared.html\n"},
     .mask = FOR_REPORT,
     .arguments = {1, SIZE_MAX},
     .run = run_report},
    {.info =
         {.name = "scale",
          .usage = "--ranks 1,2,4 -o DIR -- train ...",
          .summary = "time a run on several rank counts, and say what limits it",
          .examples =
              "scree scale --ranks 1,2,4 -o study -- train data.h5 --model mlp --epochs 2\n"
              "scree scale --nodes 1,2,4 --ranks-per-node 32 --submit -o study -- train data.h5\n"
              "scree scale -o study\n",
          .stoppable = true},
     .mask = FOR_SCALE,
     .arguments = {0, SIZE_MAX},
     .run = run_scale},
    {.info = {.name = "export",
              .usage = "RUN.h5 -o MODEL.onnx|FITS.csv|MAPS.nc",
              .summary = "write the model for other runtimes, or many fits as a table",
              .examples = "scree export run.h5 -o model.onnx\nscree export run.h5 -o fits.csv\n"},
     .mask = FOR_EXPORT,
     .arguments = {1, 1},
     .run = run_export},
    {.info.name = NULL}};
