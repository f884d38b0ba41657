/* Trains on the same rows in memory however many ranks share them, unevenly: uneven_rows RUN.h5 */
#include <math.h>
#include <scree/scree.h>
#include <stdio.h>

enum { ROWS = 997, FEATURES = 2 };

/* Rank 0 of several has no rows, and each other rank has more than the last. */
static size_t first_row(int rank, int ranks) {
    return rank == ranks ? ROWS : (size_t)(ROWS * rank * (rank - 1) / (ranks * ranks));
}

int main(int argc, char **argv) {
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    static double x[ROWS][FEATURES], weights[ROWS];
    static int labels[ROWS];
    for (int i = 0; i < ROWS; i++) {
        x[i][0] = i % 50 ? sin(i) : NAN;
        x[i][1] = (double)i / ROWS;
        labels[i] = i > ROWS - 10 ? 9 : sin(i) > cos(7 * i) ? 5 : 3;
        weights[i] = 1 + i % 3;
    }
    size_t first = first_row(rank, ranks), count = first_row(rank + 1, ranks) - first;
    scree_rows rows = {.count = count,
                       .features = FEATURES,
                       .targets = 1,
                       .x_type = SCREE_F64,
                       .y_type = SCREE_I32};
    if (count) {
        rows.x = x + first;
        rows.y = labels + first;
        rows.weights = weights + first;
    }
    scree_job *job = scree_job_create(MPI_COMM_WORLD);
    if (!job || argc != 2)
        return MPI_Abort(MPI_COMM_WORLD, SCREE_FAILED);
    scree_job_use_rows(job, &rows);
    scree_job_set(job, "l2", "0.01");
    scree_job_set(job, "validation", "0.3");
    scree_job_set(job, "reproducible", NULL);
    scree_job_set(job, "output", argv[1]);
    scree_status status = scree_job_run(job, "train");
    if (rank == 0 && status != SCREE_OK)
        fprintf(stderr, "%s\n", scree_job_error(job));
    scree_job_free(job);
    MPI_Finalize();
    return (int)status;
}
