/* What the linker puts in place of a few functions when the program runs under SimGrid's SMPI. */
#include "data/dataset.h"

#include <smpi/smpi.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap fixes these names. */
Block __real_block_reader_fetch(BlockReader *reader, Rows rows);

/* smpirun sets none of a launcher's variables. */
bool __wrap_launch_detected(void) {
    return true;
}

/* Each simulated node has a core of its own. */
double __wrap_launch_cores(Comm *comm) {
    (void)comm;
    return 1;
}

/* Scree's clock is the simulated one. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    return smpi_clock_gettime(clock, now);
}

/* With SCREE_ROW_SECONDS, each block costs a fixed time, in place of this machine's noisy one. */
Block __wrap_block_reader_fetch(BlockReader *reader, Rows rows) {
    const char *seconds = getenv("SCREE_ROW_SECONDS");
    if (seconds)
        smpi_execute_benched(strtod(seconds, NULL) * (double)rows.count);
    return __real_block_reader_fetch(reader, rows);
}
/* NOLINTEND(bugprone-reserved-identifier) */
