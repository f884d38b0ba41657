/* What the program does on a signal. */
#ifndef SCREE_CLI_SIGNALS_H
#define SCREE_CLI_SIGNALS_H

#include <scree/scree.h>
#include <stdatomic.h>

/* From now on SIGUSR1, SIGTERM and SIGINT ask the job to stop, even one that is not attached yet.
 */
void signals_catch_stops(void);
/* Until `*updated`, the job has nothing to save, and is not waited for long. Also explains a crash
 * inside HDF5. */
void signals_attach(scree_job *job, const atomic_bool *updated);
void signals_detach(void);

#endif
