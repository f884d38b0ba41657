/* The MPI handles behind a Comm; private to src/comm. */
#ifndef SCREE_COMM_LINKS_H
#define SCREE_COMM_LINKS_H

#include "comm/comm.h"

#include <mpi.h>

typedef struct Links {
    MPI_Comm mpi;
    Comm *account; /* whose time and bytes this communicator's calls count towards */
    Comm *node, *leaders;
} Links;

#endif
