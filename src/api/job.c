#include "api/job.h"

#include "api/plain_locale.h"
#include "api/result.h"
#include "comm/launch.h"
#include "comm/world.h"
#include "core/version.h"
#include "data/h5.h"
#include "kernel/blas_threads.h"
#include "kernel/gemm.h"
#include "kernel/simd.h"
#include "options/command_line.h"
#include "options/option.h"
#include "os/clock.h"
#include "os/parallel.h"

#include <stdlib.h>

scree_job *scree_job_create(MPI_Comm communicator) {
    scree_job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->communicator = communicator;
    job->speaks = world_rank(communicator) == 0;
    job->settings = settings_empty();
    job->training.stop = &job->stop;
    return job;
}

scree_job *scree_job_create_alone(void) {
    return scree_job_create(MPI_COMM_NULL);
}

scree_job *scree_job_create_fortran(int communicator) {
    Error refusal = {0};
    scree_job *job = scree_job_create(world_from_fortran(communicator, &refusal));
    if (job)
        job_note_refusal(job, &refusal);
    return job;
}

bool scree_job_fortran_communicator(const scree_job *job, int *communicator) {
    if (job->communicator != MPI_COMM_NULL)
        *communicator = world_to_fortran(job->communicator);
    return job->communicator != MPI_COMM_NULL;
}

bool scree_job_ranks_agree(scree_job *job, uint32_t value) {
    Pool pool = {0};
    Comm *comm = job->communicator == MPI_COMM_NULL
                     ? NULL
                     : comm_create(&job->communicator, &pool, &job->refusal);
    int64_t most[] = {value, -(int64_t)value};
    bool several = comm && comm->size > 1;
    if (several)
        comm_max(comm, most, 2, ELEMENT_I64);
    pool_release(&pool);
    return several && most[0] == -most[1];
}

scree_job *scree_job_launch(void) {
    Error refusal = {0};
    double began = clock_now();
    bool was_running = world_is_running();
    scree_job *job = scree_job_create(world_start(&refusal));
    if (!job)
        return NULL;
    job->launched = job->communicator != MPI_COMM_NULL && !was_running;
    job->training.began = began;
    if (job->communicator != MPI_COMM_NULL) {
        Pool pool = {0};
        Comm *comm = comm_create(&job->communicator, &pool, &refusal);
        if (comm)
            launch_check(comm, &refusal);
        pool_release(&pool);
    }
    job->refusal = job->error = refusal;
    if (error_is_set(&refusal))
        job->speaks = launch_speaks();
    return job;
}

void scree_job_own_process(scree_job *job) {
    job->owns_process = true;
    blas_threads_end();
    parallel_own_threads();
}

void scree_job_free(scree_job *job) {
    if (!job)
        return;
    pool_release(&job->result_pool);
    pool_release(&job->pool);
    scree_result_free(job->kept);
    if (job->launched && world_is_running())
        world_end();
    free(job);
}

int scree_job_speaks(const scree_job *job) {
    return job->speaks;
}

scree_status job_note_refusal(scree_job *job, const Error *error) {
    if (error_is_set(error))
        error_set(&job->refusal, error->status, "%s", error->message);
    job->error = *error;
    return error->status;
}

scree_status scree_job_set(scree_job *job, const char *name, const char *value) {
    Error error = {0};
    locale_t callers = plain_locale_enter();
    settings_set(&job->settings, &job->pool, name, value, &error);
    plain_locale_leave(callers);
    return job_note_refusal(job, &error);
}

scree_status scree_job_add_argument(scree_job *job, const char *argument) {
    Error error = {0};
    text_list_add(&job->pool, &job->arguments, argument);
    pool_ok(&job->pool, &error);
    return job_note_refusal(job, &error);
}

void scree_job_use_rows(scree_job *job, const scree_rows *rows) {
    job->rows = rows ? *rows : (scree_rows){0};
    job->training.rows = rows ? &job->rows : NULL;
}

void scree_job_use_data(scree_job *job, const scree_data *data) {
    job->training.data = data;
}

void scree_job_use_validation_data(scree_job *job, const scree_data *data) {
    job->training.validation_data = data;
}

void scree_job_use_function(scree_job *job, const scree_function *function) {
    job->function = function ? *function : (scree_function){0};
    job->training.function = function ? &job->function : NULL;
}

static void use_file(scree_job *job, MemoryFile file) {
    Error error = {0};
    file.next = job->files;
    file.name = pool_format(&job->pool, "%s", file.name);
    job->files = pool_copy(&job->pool, &file, 1, sizeof file);
    pool_ok(&job->pool, &error);
    job_note_refusal(job, &error);
}

void scree_job_use_result(scree_job *job, const char *name, const scree_result *result) {
    use_file(job, (MemoryFile){.name = name, .run = &result->record});
}

void scree_job_use_network(scree_job *job, const char *name, const void *onnx, size_t size) {
    use_file(job, (MemoryFile){.name = name, .bytes = onnx, .size = size});
}

void scree_job_keep_result(scree_job *job) {
    job->training.keeps_record = true;
}

scree_result *scree_job_take_result(scree_job *job) {
    scree_result *result = job->kept;
    job->kept = NULL;
    return result;
}

void scree_job_catch_signals(scree_job *job) {
    job->catches_signals = true;
}

int scree_job_caught_signal(const scree_job *job) {
    return job->caught_signal;
}

void scree_job_watch_every(scree_job *job, double seconds) {
    job->training.watch_seconds = seconds;
}

void scree_job_watch(scree_job *job, int (*watch)(void *user, const scree_progress *), void *user) {
    job->training.watch = watch;
    job->training.watcher = user;
}

void scree_job_log(scree_job *job, void (*log)(void *user, const char *line), void *user) {
    job->log = (Log){job->speaks ? log : NULL, user};
}

void scree_job_stop(scree_job *job) {
    job->stop = true;
}

const char *scree_job_error(const scree_job *job) {
    return job->error.message;
}

/* Wording or printing a result takes as long as a small fit, so each waits until it is asked for.
 */
const char *scree_job_text(const scree_job *job) {
    scree_job *self = (scree_job *)job;
    if (!job->text && job->result && job->word) {
        locale_t callers = plain_locale_enter();
        self->text = job->word(job->result, &self->result_pool);
        plain_locale_leave(callers);
    }
    return text_or(job->text, "");
}

const char *scree_job_json(const scree_job *job) {
    scree_job *self = (scree_job *)job;
    if (!job->json && job->result)
        self->json = json_print(&self->result_pool, job->result);
    return text_or(job->json, "");
}

double scree_job_number(const scree_job *job, const char *key) {
    return json_get_real(job->result, key);
}

const double *scree_job_params(const scree_job *job, size_t *count) {
    if (count)
        *count = job->param_count;
    return job->params;
}

const char *scree_last_file_read(void) {
    return h5_last_read();
}

const char *scree_job_version(scree_job *job) {
    return pool_format(&job->pool, "scree %s\nMPI: %s\nHDF5: %d.%d.%d\nkernels: %s, %s\n",
                       SCREE_VERSION, world_library(&job->pool), H5_VERS_MAJOR, H5_VERS_MINOR,
                       H5_VERS_RELEASE, gemm_backend(), simd_level_name());
}

scree_status scree_job_parse(scree_job *job, const char *command, int count,
                             const char *const *words) {
    Error error = {0};
    const Command *found = command_require(command, &job->pool, &error);
    TextList list = {(const char **)words, count > 0 ? (size_t)count : 0};
    locale_t callers = plain_locale_enter();
    bool parsed = found && command_line_parse((CommandName){command, found->mask}, list,
                                              &job->settings, &job->arguments, &job->pool, &error);
    plain_locale_leave(callers);
    unsigned in_memory = job->training.keeps_record ? FOR_SOLVE | FOR_PREDICT : 0;
    if (parsed && found->mask & FOR_WRITERS & ~in_memory && !job->settings.output)
        error_set(&error, SCREE_USAGE, "-o is missing: scree %s %s", command, found->info.usage);
    return job_note_refusal(job, &error);
}

int scree_job_has(scree_job *job, const char *name) {
    const Option *option = option_find(name);
    return option && option_values(option, &job->settings, &job->pool).count;
}
