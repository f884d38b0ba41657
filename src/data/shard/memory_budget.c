/* How much memory a rank may fill with rows, when --memory does not say. */
#include "data/shard/shard.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The rest is for the model, the libraries and the system. */
static const double share_for_rows = 0.7, reserved_bytes = 80e6, least_bytes = 8e6;

static double number_or_infinity(const char *text, double unit) {
    double value;
    return text && text_to_real(text, &value) && value > 0 ? value * unit : INFINITY;
}

/* The least limit from this cgroup up to the root. */
static double hierarchy_limit(const char *mount, char *group, const char *file) {
    double limit = INFINITY;
    for (char *slash = strchr(group, '\0'); slash; slash = strrchr(group, '/')) {
        char path[2 * PATH_MAX], text[32];
        *slash = '\0';
        snprintf(path, sizeof path, "%s%s/%s", mount, group, file);
        FILE *stream = fopen(path, "r");
        if (stream && fscanf(stream, "%31s", text) == 1)
            limit = fmin(limit, number_or_infinity(text, 1));
        if (stream)
            fclose(stream);
    }
    return limit;
}

static double cgroup_limit(void) {
    double limit = INFINITY;
    char line[PATH_MAX];
    FILE *stream = fopen("/proc/self/cgroup", "r");
    while (stream && fgets(line, sizeof line, stream)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0)
            limit = fmin(limit, hierarchy_limit("/sys/fs/cgroup", group, "memory.max"));
        else if (group && strstr(line, ":memory:"))
            limit = fmin(limit,
                         hierarchy_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
    if (stream)
        fclose(stream);
    return limit;
}

static double slurm_limit(void) {
    double per_cpu = number_or_infinity(getenv("SLURM_MEM_PER_CPU"), 1 << 20);
    return fmin(number_or_infinity(getenv("SLURM_MEM_PER_NODE"), 1 << 20),
                number_or_infinity(getenv("SLURM_CPUS_ON_NODE"), per_cpu));
}

size_t memory_budget(const Context *context) {
    if (context->settings->memory >= 0)
        return (size_t)context->settings->memory;
    double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double bytes = fmin(physical, fmin(cgroup_limit(), slurm_limit())) / context->comm->node_size;
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
        bytes = fmin(bytes, (double)addresses.rlim_cur / 2);
    return (size_t)fmax(least_bytes, share_for_rows * (bytes - reserved_bytes));
}
