/* Trains on rows that the ranks hold in memory: mpirun -n 2 train_rows [RUN.h5] */
#include <scree/scree.h>
#include <stdio.h>

enum { ROWS = 1000, FEATURES = 2 };

int main(int argc, char **argv) {
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    /* This rank's part of a simulation, in which y = 2 x0 - 3 x1 + 1. */
    static double x[ROWS][FEATURES], y[ROWS];
    for (int i = 0; i < ROWS; i++) {
        x[i][0] = rank + (double)i / ROWS;
        x[i][1] = i % 7;
        y[i] = 2 * x[i][0] - 3 * x[i][1] + 1;
    }
    scree_rows rows = {.count = ROWS,
                       .features = FEATURES,
                       .targets = 1,
                       .x_type = SCREE_F64,
                       .y_type = SCREE_F64,
                       .x = x,
                       .y = y};

    scree_job *job = scree_job_create(MPI_COMM_WORLD);
    if (!job)
        return MPI_Abort(MPI_COMM_WORLD, SCREE_FAILED);
    scree_job_use_rows(job, &rows);
    scree_job_set(job, "model", "linear");
    if (argc > 1)
        scree_job_set(job, "output", argv[1]);
    scree_status status = scree_job_run(job, "train");

    size_t count;
    const double *params = scree_job_params(job, &count);
    if (rank == 0 && status == SCREE_OK)
        printf("y = %.6f x0 %+.6f x1 %+.6f\n", params[0], params[1], params[2]);
    else if (rank == 0)
        fprintf(stderr, "%s\n", scree_job_error(job));
    scree_job_free(job);
    MPI_Finalize();
    return (int)status;
}
