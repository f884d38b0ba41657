/* Watches a run, stops it once the loss is low, and then resumes it: watch_and_stop RUN.h5 */
#include <scree/scree.h>
#include <stdio.h>

static int is_low_enough(void *user, const scree_progress *progress) {
    const double *goal = user;
    return progress->loss < *goal;
}

static scree_status run(scree_job *job) {
    scree_status status = scree_job_run(job, "minimize");
    if (scree_job_speaks(job))
        printf("status %d after %g updates %s\n", status, scree_job_number(job, "updates"),
               scree_job_error(job));
    return status;
}

int main(int argc, char **argv) {
    scree_job *job = argc == 2 ? scree_job_launch() : NULL;
    if (!job)
        return SCREE_USAGE;
    scree_job_set(job, "objective", "(1 - x)^2 + 100 * (y - x^2)^2");
    scree_job_set(job, "init", "x=-1.2,y=1");
    scree_job_set(job, "output", argv[1]);
    scree_job_set(job, "resume", NULL);

    double goal = 0.1;
    scree_job_watch(job, is_low_enough, &goal);
    scree_status status = run(job);
    if (status == SCREE_INTERRUPTED) {
        scree_job_watch(job, NULL, NULL);
        status = run(job);
    }
    scree_job_free(job);
    return (int)status;
}
