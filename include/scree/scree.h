/* Scree: fit models to rows that are spread over MPI ranks, and minimise functions.
 *
 * A job holds options and inputs, named as on the command line, and runs commands with them.
 * "Collective" calls must be made by all ranks of the job's communicator, with the same options
 * and arguments, and give every rank the same status. "Local" calls involve one rank.
 * Use a job from one thread at a time. The library never prints or exits, unless the program calls
 * scree_job_own_process. A failure inside MPI aborts, as MPI_ERRORS_ARE_FATAL does. During a run
 * the process's BLAS has one thread, and afterwards as many as before. */
#ifndef SCREE_SCREE_H
#define SCREE_SCREE_H

#include <mpi.h>
#include <scree/data.h>
#include <scree/plugin.h>
#include <scree/progress.h>
#include <scree/result.h>
#include <scree/rows.h>
#include <scree/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct scree_job scree_job;

/* Local. With MPI_COMM_NULL the job runs alone and MPI need not be started. With several threads,
 * MPI must provide MPI_THREAD_FUNNELED. NULL when out of memory. */
SCREE_API scree_job *scree_job_create(MPI_Comm communicator);
/* Local. The same, for callers that have no C handle: with MPI_COMM_NULL, and with a Fortran one.
 */
SCREE_API scree_job *scree_job_create_alone(void);
SCREE_API scree_job *scree_job_create_fortran(int communicator);
/* Collective. A job over all processes, for a program that does not use MPI itself: it starts MPI
 * if mpirun or srun started the program, and scree_job_free ends it. Where MPI is running
 * already, it does neither. */
SCREE_API scree_job *scree_job_launch(void);
/* Local, unless the job came from scree_job_launch. NULL is fine. */
SCREE_API void scree_job_free(scree_job *job);
/* Local, but for all ranks or none. For a program that exists to run this job. When a host
 * is lost, where MPI would wait for ever, the library then prints why and ends the process and
 * its mpirun; see the option "peer-timeout". It also ends the BLAS's own threads for good, and may
 * bind its threads to some of their cores. */
SCREE_API void scree_job_own_process(scree_job *job);
/* Local. Gives its communicator's Fortran handle, or false for a job that runs alone. */
SCREE_API bool scree_job_fortran_communicator(const scree_job *job, int *communicator);
/* Collective. Whether there are several ranks, and all gave this value. */
SCREE_API bool scree_job_ranks_agree(scree_job *job, uint32_t value);
/* Local. Whether this is the rank that should print. */
SCREE_API int scree_job_speaks(const scree_job *job);

/* Local. Sets an option, as ("lr", "0.01"); a flag takes NULL. Both texts are copied. A refused
 * option also fails the next run, so it is enough to check that. */
SCREE_API scree_status scree_job_set(scree_job *job, const char *name, const char *value);
/* Local. Appends one of the command's arguments, such as a data file. */
SCREE_API scree_status scree_job_add_argument(scree_job *job, const char *argument);
/* Local. Sets options and arguments from the words that follow `command` on a command line. */
SCREE_API scree_status scree_job_parse(scree_job *job, const char *command, int count,
                                       const char *const *words);
/* Local. Whether the option has been set. */
SCREE_API int scree_job_has(scree_job *job, const char *name);
/* Local. Rows for train or eval, in place of a file. The arrays must outlive the runs. */
SCREE_API void scree_job_use_rows(scree_job *job, const scree_rows *rows);
/* Local. The function for minimize. What it points to must outlive the runs. */
SCREE_API void scree_job_use_function(scree_job *job, const scree_function *function);
/* Local. Where an argument or an option gives `name`, this stands for the file: a run, or an ONNX
 * model for "network". Each must outlive the runs. */
SCREE_API void scree_job_use_result(scree_job *job, const char *name, const scree_result *result);
SCREE_API void scree_job_use_network(scree_job *job, const char *name, const void *onnx,
                                     size_t size);

/* Local. `watch` is called after each update on the ranks that set it. Returning other than 0 is
 * like scree_job_stop. */
SCREE_API void scree_job_watch(scree_job *job, int (*watch)(void *user, const scree_progress *),
                               void *user);
/* Local. Skips the calls that would come sooner than this after the last one, or the start. */
SCREE_API void scree_job_watch_every(scree_job *job, double seconds);
/* Local. On rank 0, `log` gets the lines that the program prints on standard error. */
SCREE_API void scree_job_log(scree_job *job, void (*log)(void *user, const char *line), void *user);
/* Local, and safe in a signal handler or another thread. All ranks soon save, and the run gives
 * SCREE_INTERRUPTED. */
SCREE_API void scree_job_stop(scree_job *job);
/* Local. During a run, SIGINT, SIGTERM and SIGUSR1 then act as scree_job_stop, in place of the
 * program's own handlers. The second function gives the one that the last run caught, or 0. */
SCREE_API void scree_job_catch_signals(scree_job *job);
SCREE_API int scree_job_caught_signal(const scree_job *job);

/* Collective. Runs "train", "minimize", "eval" or any other of the program's commands. Without the
 * option "output", train and minimize write no file. */
SCREE_API scree_status scree_job_run(scree_job *job, const char *command);

/* Local. What the last run left, owned by the job until its next run. Only train, minimize, eval
 * and predict leave a result on ranks other than 0. */
/* Why it failed, or "". */
SCREE_API const char *scree_job_error(const scree_job *job);
/* The result as one JSON object, and as text for people; "" when there is none. */
SCREE_API const char *scree_job_json(const scree_job *job);
SCREE_API const char *scree_job_text(const scree_job *job);
/* A number at the top level of that object, such as "objective"; NaN when absent. */
SCREE_API double scree_job_number(const scree_job *job, const char *key);
/* The fitted parameters: weights before biases, layer by layer, or in the order of "init". */
SCREE_API const double *scree_job_params(const scree_job *job, size_t *count);

/* Local, but for all ranks or none. From now on train and minimize keep the whole run on every
 * rank, and predict with no "output" keeps its predictions on rank 0. */
SCREE_API void scree_job_keep_result(scree_job *job);
/* Local. Hands over what the last run kept, for scree_result_free; NULL if that was nothing. */
SCREE_API scree_result *scree_job_take_result(scree_job *job);

/* Local, and safe in a signal handler. The HDF5 file that this process read last, or "": the one to
 * name if HDF5 crashes. */
SCREE_API const char *scree_last_file_read(void);

/* Local. The version, then the MPI, HDF5 and kernels in use, on several lines. */
SCREE_API const char *scree_job_version(scree_job *job);

#ifdef __cplusplus
}
#endif

#endif
