/* What the launcher and the scheduler have given this process. Local unless marked collective. */
#ifndef SCREE_COMM_LAUNCH_H
#define SCREE_COMM_LAUNCH_H

#include "comm/comm.h"
#include "core/log.h"

/* Whether mpirun, mpiexec or srun started this process as a rank. If not, it needs no MPI_Init. */
bool launch_detected(void);
/* These refuse copies that the launcher started but did not connect: the first where MPI_Init
 * would abort, the second where it gave each copy a world of its own. */
bool launch_check_before_mpi(Error *error);
bool launch_check(const Comm *comm, Error *error);
/* True in just one of those copies. */
bool launch_speaks(void);

/* Collective. This rank's share of the cores: 0.5 for each of 4 ranks on 2. */
double launch_cores(Comm *comm);
/* `requested` if positive, else OMP_NUM_THREADS, else the whole `cores`, and at least 1. */
int launch_thread_count(double cores, int64_t requested, const Log *log);
/* Until Slurm ends the job; NaN if unknown. May ask Slurm, for up to 3 s, so call it on one rank.
 */
double launch_seconds_left(void);
/* For a rank about to exit because a host is lost: sees to it that its mpirun ends too. */
void launch_abandon(void);

#endif
