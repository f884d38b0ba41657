/* Minimises the program's own function under a constraint, with or without mpirun. */
#include <scree/scree.h>
#include <stdio.h>

static double squared_distance(void *user, size_t count, const double *params, double *gradient) {
    const double *target = user;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (params[i] - target[i]) * (params[i] - target[i]);
        if (gradient)
            gradient[i] = 2 * (params[i] - target[i]);
    }
    return sum;
}

int main(void) {
    double target[] = {3, 4};
    scree_function function = {.evaluate = squared_distance, .has_gradient = true, .user = target};

    scree_job *job = scree_job_launch();
    if (!job)
        return SCREE_FAILED;
    scree_job_use_function(job, &function);
    scree_job_set(job, "init", "x=0,y=0");
    scree_job_set(job, "constraint", "x^2 + y^2 <= 1");
    scree_status status = scree_job_run(job, "minimize");

    size_t count;
    const double *params = scree_job_params(job, &count);
    if (scree_job_speaks(job) && status == SCREE_OK)
        printf("%.6f at %.6f, %.6f\n", scree_job_number(job, "objective"), params[0], params[1]);
    else if (scree_job_speaks(job))
        fprintf(stderr, "%s\n", scree_job_error(job));
    scree_job_free(job);
    return (int)status;
}
