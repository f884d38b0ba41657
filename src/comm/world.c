#include "comm/world.h"

#include "comm/launch.h"

#include <string.h>

MPI_Comm world_start(Error *error) {
    if (!launch_check_before_mpi(error) || !launch_detected())
        return MPI_COMM_NULL;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    return MPI_COMM_WORLD;
}

void world_end(void) {
    MPI_Finalize();
}

int world_rank(MPI_Comm communicator) {
    int rank = 0;
    if (communicator != MPI_COMM_NULL)
        MPI_Comm_rank(communicator, &rank);
    return rank;
}

const char *world_library(Pool *pool) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(text, &length); /* allowed before MPI_Init */
    return pool_format(pool, "%.*s", (int)strcspn(text, ",\n"), text);
}
