#include "comm/launch.h"

#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "unit/check.h"

/* Replaces the environment by "NAME=VALUE ..." and gives a world of one rank. */
static Comm *alone_with(const char *variables) {
    static Comm alone = {.size = 1, .node_size = 1, .nodes = 1};
    clearenv();
    char name[64], value[64];
    for (int used; sscanf(variables, " %63[^=]=%63s%n", name, value, &used) == 2; variables += used)
        setenv(name, value, 1);
    return &alone;
}

static void launchers_are_told_apart(void **unused) {
    (void)unused;
    static const struct {
        const char *variables;
        bool detected, speaks;
        const char *remedy; /* for a world of one */
    } cases[] = {
        {"", false, true, NULL},
        {"SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_PROCID=0", false, true, NULL},
        {"SLURM_STEP_NUM_TASKS=1 PMI_RANK=0 PMI_SIZE=1", false, true, NULL},
        {"SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=9 SLURM_TASK_PID=99999999", false, true, NULL},
        {"SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=9 SLURM_PROCID=1", true, false, "--mpi="},
        {"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0", true, true, "--mpi="},
        {"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3", true, false, "--mpi="},
        {"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 OMPI_COMM_WORLD_SIZE=1", true, true, NULL},
        {"PMI_RANK=1 PMI_SIZE=2", true, false, "mpirun of the MPI library"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        Error error = {0};
        bool accepted = launch_check(alone_with(cases[i].variables), &error);
        require(launch_detected() == cases[i].detected && launch_speaks() == cases[i].speaks &&
                    accepted == !cases[i].remedy,
                "wrong for '%s'", cases[i].variables);
        if (cases[i].remedy)
            assert_says(&error, cases[i].remedy);
    }
}

static int threads_with(const char *variables, int64_t requested) {
    return launch_thread_count(launch_cores(alone_with(variables)), requested, &(Log){0});
}

static void threads_follow_the_option_then_openmp_then_the_cores(void **unused) {
    (void)unused;
    assert_int_equal(threads_with("OMP_NUM_THREADS=5", 3), 3);
    assert_int_equal(threads_with("OMP_NUM_THREADS=5,2", -1), 5);
    assert_int_equal(threads_with("SLURM_CPUS_PER_TASK=1", -1), 1);
    assert_int_equal(threads_with("SLURM_CPUS_ON_NODE=1", -1), 1);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(threads_with("SLURM_CPUS_PER_TASK=8", -1), 1);
}

static void the_end_time_comes_from_slurm(void **unused) {
    (void)unused;
    alone_with("");
    assert_true(isnan(launch_seconds_left()));
    alone_with("SLURM_JOB_END_TIME=1");
    assert_true(isnan(launch_seconds_left()));
    alone_with("SLURM_JOB_END_TIME=99999999999");
    assert_near(launch_seconds_left(), 99999999999 - (double)time(NULL), 1e-8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launchers_are_told_apart),
        cmocka_unit_test(threads_follow_the_option_then_openmp_then_the_cores),
        cmocka_unit_test(the_end_time_comes_from_slurm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
