/* What every Scree call returns. The values are the program's exit statuses. */
#ifndef SCREE_STATUS_H
#define SCREE_STATUS_H

#if defined(__GNUC__)
#define SCREE_API __attribute__((visibility("default")))
#else
#define SCREE_API
#endif

typedef enum scree_status {
    SCREE_OK = 0,            /* converged, or did all the work asked for */
    SCREE_FAILED = 1,        /* bad input, I/O or divergence */
    SCREE_USAGE = 2,         /* a wrong option or argument */
    SCREE_NOT_CONVERGED = 3, /* ended short of the tolerance; the model so far is saved */
    SCREE_INTERRUPTED = 75   /* stopped early and saved; resuming continues */
} scree_status;

#endif
