#include "core/memory.h"

#include "core/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

double memory_of_node(void) {
    double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return fmin(physical, fmin(cgroup_limit(), slurm_limit()));
}
