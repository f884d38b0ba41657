#include "objective/function/launch.h"

#include "core/sizes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* Copies one word from `text` to *out, and gives what follows it; NULL if a quote is left open. */
static const char *read_word(const char *text, char **out) {
    char quote = 0;
    for (; *text && (quote || !isspace((unsigned char)*text)); text++) {
        bool escapes =
            *text == '\\' && text[1] && quote != '\'' && (!quote || strchr("$`\"\\\n", text[1]));
        if (*text == quote)
            quote = 0;
        else if (!quote && (*text == '\'' || *text == '"'))
            quote = *text;
        else if (!escapes || *++text != '\n')
            *(*out)++ = *text;
    }
    *(*out)++ = 0;
    return quote ? NULL : text;
}

static const char *skip_blanks(const char *text) {
    while (isspace((unsigned char)*text) || strncmp(text, "\\\n", 2) == 0)
        text++;
    return text;
}

char **launch_words(const char *option, const char *command, Pool *pool, Error *error) {
    size_t length = strlen(command), count = 0;
    char **words = POOL_NEW(pool, char *, length / 2 + 2), *out = POOL_NEW(pool, char, length + 1);
    if (!pool_ok(pool, error))
        return NULL;
    const char *rest = command;
    while (rest && *(rest = skip_blanks(rest))) {
        words[count++] = out;
        rest = read_word(rest, &out);
    }
    if (rest && count)
        return words;
    error_set(error, SCREE_USAGE, "%s %s", option,
              rest ? "is empty; name a program" : "has a quote that is never closed; close it");
    return NULL;
}

/* What Open MPI, PMIx, MPICH's Hydra and srun tell each process. Settings of the user's own, such
 * as OMPI_MCA_btl, and those of the Slurm allocation stay. */
static const char *const launcher_variables[] = {"OMPI_COMM_WORLD_*",
                                                 "OMPI_APP_CTX_*",
                                                 "OMPI_NUM_APP_CTX=*",
                                                 "OMPI_FIRST_RANKS=*",
                                                 "OMPI_UNIVERSE_SIZE=*",
                                                 "OMPI_WORLD_*",
                                                 "OMPI_FILE_LOCATION=*",
                                                 "OMPI_COMMAND=*",
                                                 "OMPI_ARGV=*",
                                                 "OMPI_MCA_ess*",
                                                 "OMPI_MCA_orte_*",
                                                 "OMPI_MCA_pmix*",
                                                 "OMPI_MCA_num_procs=*",
                                                 "OMPI_MCA_initial_wdir=*",
                                                 "OMPI_MCA_mpi_oversubscribe=*",
                                                 "OMPI_MCA_shmem_RUNTIME_*",
                                                 "ORTE_*",
                                                 "PRTE_LAUNCHED=*",
                                                 "PMIX_*",
                                                 "PMI_*",
                                                 "HYDI_*",
                                                 "MPI_LOCAL*",
                                                 "MPIR_CVAR_CH3_INTERFACE_HOSTNAME=*",
                                                 "SLURM_STEP*",
                                                 "SLURM_PROCID=*",
                                                 "SLURM_LOCALID=*",
                                                 "SLURM_NODEID=*",
                                                 "SLURM_GTIDS=*",
                                                 "SLURM_TASK_PID=*",
                                                 "SLURM_PMI*",
                                                 "SLURM_MPI_TYPE=*",
                                                 "SLURM_SRUN_COMM_*",
                                                 "SLURM_LAUNCH_NODE_IPADDR=*",
                                                 "SLURM_CPU_BIND*",
                                                 "SCREE_RANK=*"};

static bool is_from_launcher(const char *entry) {
    for (size_t i = 0; i < COUNT_OF(launcher_variables); i++)
        if (fnmatch(launcher_variables[i], entry, 0) == 0)
            return true;
    return false;
}

char **launch_environment(char *const *inherited, int rank, Pool *pool, Error *error) {
    size_t count = 0, kept = 0;
    while (inherited[count])
        count++;
    const char **entries = POOL_NEW(pool, const char *, count + 2);
    if (!pool_ok(pool, error))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!is_from_launcher(inherited[i]))
            entries[kept++] = pool_format(pool, "%s", inherited[i]);
    entries[kept] = pool_format(pool, "SCREE_RANK=%d", rank);
    return pool_ok(pool, error) ? (char **)entries : NULL;
}
