/* The program: flags in, text out. */
#include "cli/help.h"
#include "cli/progress.h"
#include "cli/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static bool is(const char *word, const char *text) {
    return strcmp(word, text) == 0;
}

static bool asks_for_help(int count, char **words) {
    for (int i = 1; i < count && !is(words[i], "--"); i++)
        if (is(words[i], "--help") || is(words[i], "-h") || (i == 1 && is(words[i], "help")))
            return true;
    return false;
}

static void print_result(scree_job *job, scree_status status) {
    bool json = scree_job_has(job, "json");
    const char *result = json ? scree_job_json(job) : scree_job_text(job);
    if (*result && (json || status != SCREE_FAILED))
        printf("%s%s", result, result[strlen(result) - 1] == '\n' ? "" : "\n");
    fflush(stdout);
    bool failed = status == SCREE_FAILED || status == SCREE_USAGE;
    if (status != SCREE_OK)
        fprintf(stderr, "scree: %s%s\n", failed ? "error: " : "", scree_job_error(job));
}

static int run(scree_job *job, const char *command, int count, char **words) {
    ProgressView view = {0};
    scree_job_parse(job, command, count, (const char *const *)words);
    progress_attach(&view, job, scree_job_speaks(job) && !scree_job_has(job, "quiet"));
    signals_attach(job, &view.started);
    scree_status status = scree_job_run(job, command);
    signals_detach();
    progress_clear(&view);
    if (scree_job_speaks(job))
        print_result(job, status);
    if (status != SCREE_OK || !ferror(stdout))
        return (int)status;
    fputs("scree: error: the result could not be written to standard output\n", stderr);
    return SCREE_FAILED;
}

/* For a name that is no command, running it gives the message. */
static int help(scree_job *job, const char *name) {
    scree_command_info command;
    if (name && *name != '-' && !find_command(name, &command))
        return run(job, name, 0, NULL);
    if (scree_job_speaks(job))
        print_help(stdout, name);
    return SCREE_OK;
}

static int respond(scree_job *job, int count, char **words) {
    if (asks_for_help(count, words))
        return help(job, asks_for_help(2, words) ? words[2] : words[1]);
    if (count > 1 && !is(words[1], "--version"))
        return run(job, words[1], count - 2, words + 2);
    if (scree_job_speaks(job) && count > 1)
        fputs(scree_job_version(job), stdout);
    else if (scree_job_speaks(job))
        print_help(stderr, NULL);
    return count > 1 ? SCREE_OK : SCREE_USAGE;
}

int main(int count, char **words) {
    scree_command_info command;
    /* Before MPI starts, since Slurm may signal at once. */
    if (count > 1 && find_command(words[1], &command) && command.stoppable)
        signals_catch_stops();
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit gives a message */
    /* HDF5 1.10 has no other switch for the files behind virtual datasets and external links. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
    scree_job *job = scree_job_launch();
    if (!job) {
        fputs("scree: error: out of memory\n", stderr);
        return SCREE_FAILED;
    }
    scree_job_own_process(job);
    int status = respond(job, count, words);
    fflush(stdout);
    scree_job_free(job);
    return status;
}
