/* Where a run stands, as scree_job_watch reports it. */
#ifndef SCREE_PROGRESS_H
#define SCREE_PROGRESS_H

#include <stdint.h>

typedef struct scree_progress {
    int64_t updates;
    int64_t planned_updates; /* 0 for a solver that runs to its tolerance */
    int64_t rows;            /* in the data; 0 for a plain function */
    double passes;           /* over those rows */
    double seconds;          /* of training, over all launches */
    double loss;             /* of the last update's rows */
    double validation_loss;  /* the latest, or NaN; like `loss`, but without penalties */
    int weighted;            /* both are means weighted by --weights or --sigma */
} scree_progress;

#endif
