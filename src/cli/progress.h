/* Progress and messages on standard error: a bar on a terminal, and sparse lines in a log. */
#ifndef SCREE_CLI_PROGRESS_H
#define SCREE_CLI_PROGRESS_H

#include <scree/scree.h>

typedef struct {
    bool terminal, bar_showing, started;
    double due, period;   /* seconds of training */
    scree_progress first; /* of this launch, which rates are measured from */
    double loss_sum, loss_count;
} ProgressView;

void progress_attach(ProgressView *view, scree_job *job);
/* Takes the bar away before other output. */
void progress_clear(ProgressView *view);

#endif
