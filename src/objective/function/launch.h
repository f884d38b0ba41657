/* The words and the environment that a command starts with. Both lists end with NULL. */
#ifndef SCREE_OBJECTIVE_FUNCTION_LAUNCH_H
#define SCREE_OBJECTIVE_FUNCTION_LAUNCH_H

#include "core/pool.h"

/* Splits at blanks, and honours quotes and backslashes as a POSIX shell does. Expands nothing. A
 * refusal names the option. */
char **launch_words(const char *option, const char *command, Pool *pool, Error *error);
/* `inherited` with SCREE_RANK, and without what ties this process to its launcher: an MPI program
 * that found that would try to join our job, and mpirun would refuse to start. */
char **launch_environment(char *const *inherited, int rank, Pool *pool, Error *error);

#endif
