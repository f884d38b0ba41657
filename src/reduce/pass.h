/* One rank's trip over its rows, block by block; private to the row sums. */
#ifndef SCREE_REDUCE_PASS_H
#define SCREE_REDUCE_PASS_H

#include "reduce/reducer.h"

#include <stdatomic.h>

/* Fetching a row and finding its loss cost about this much beyond the products. */
enum { ROW_OVERHEAD_FLOPS = 200 };

struct RowSum {
    Context *context;
    Dataset *dataset;
    size_t block_rows;
    Reducer *reducer;
    BlockReader **readers; /* one for each thread */
    bool *begun;           /* likewise: Summand.begin was called in this pass */

    Pool buffer_pool;
    void **buffers; /* for partial sums */
    size_t buffer_count, buffer_bytes;

    void *whole; /* the last complete sum */

    Pool sample_pool;
    size_t unwatched_passes; /* that may still skip the checks for a stop, being short */
    size_t watched_count;    /* of the sum that was found to be short */
};

struct Pass {
    RowSum *sum;
    const Summand *summand;
    Error *error;
    bool watched; /* the ranks confer during the pass, so that it can be cut short */
    double began, conferred;
    const Listener *listener; /* for a pass that one thread makes; or NULL */
    bool in_last_window;      /* of such a pass */
    bool keeps_bits;          /* whatever the number of threads */
    bool has_idle_threads;    /* which its blocks may use */
    atomic_bool abandoned;
};

void pass_begin(Pass *pass);
/* Makes a buffer for each thread, and `spares` more. Collective when they must grow, which all
 * ranks find at the same call. */
bool pass_reserve(Pass *pass, size_t spares);
/* Adds loaded rows to `sums` on one thread. */
void pass_add(Pass *pass, size_t thread, Rows rows, void *sums, bool first);
/* Loads the rows a window at a time and shares each among at most `threads`, where thread t adds
 * into parts[t]. Gives how many parts it filled. */
size_t pass_share(Pass *pass, Rows rows, size_t threads, void *const *parts);
size_t pass_threads(const Pass *pass, size_t rows);
/* Collective. Waits until all ranks have finished a watched pass; false if they gave it up. */
bool pass_end(Pass *pass);
/* Makes a Reduction of a complete sum. False if that is NULL. */
bool pass_give_whole(Pass *pass, void *sums, size_t most_threads, Reduction *reduction);

#endif
