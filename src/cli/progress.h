/* Progress and messages on standard error: a bar on a terminal, and sparse lines in a log. */
#ifndef SCREE_CLI_PROGRESS_H
#define SCREE_CLI_PROGRESS_H

#include <scree/scree.h>
#include <stdatomic.h>

typedef struct {
    bool shows, terminal, bar_showing;
    atomic_bool started;  /* there has been an update */
    double due, period;   /* seconds of training */
    scree_progress first; /* of this launch, which rates are measured from */
    double loss_sum, loss_count;
} ProgressView;

void progress_attach(ProgressView *view, scree_job *job, bool shows);
/* Takes the bar away before other output. */
void progress_clear(ProgressView *view);

#endif
