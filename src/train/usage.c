/* Where the time went. "seconds" adds up all launches; "usage" is about the last one. */
#include "train/run.h"

#include "core/clock.h"
#include "core/sizes.h"

#include <sys/resource.h>

double run_seconds(const Run *run, double now) {
    return run->timing.earlier_train + now - run->timing.train_began;
}

typedef enum {
    READING,
    COMPUTE,
    IN_MESSAGES,
    SAVING,
    BYTES_SENT,
    PEAK_MEMORY,
    THREADS_PER_CORE,
    MEASURES
} Measure;

typedef struct {
    double least[MEASURES], most[MEASURES], mean[MEASURES];
} Spread;

static Spread spread_over_ranks(Comm *comm, const double *own) {
    Spread spread;
    for (size_t i = 0; i < MEASURES; i++) {
        spread.least[i] = -own[i];
        spread.most[i] = own[i];
        spread.mean[i] = own[i] / comm->size;
    }
    comm_max(comm, spread.least, MEASURES, ELEMENT_F64);
    comm_max(comm, spread.most, MEASURES, ELEMENT_F64);
    comm_sum(comm, spread.mean, MEASURES, ELEMENT_F64);
    for (size_t i = 0; i < MEASURES; i++)
        spread.least[i] = 0 - spread.least[i];
    return spread;
}

static json_t *range(double least, double mean, double most) {
    return json_pack("{sf,sf,sf}", "least", least, "mean", mean, "most", most);
}

static json_t *range_of(const Spread *spread, Measure measure, double less) {
    return range(spread->least[measure] - less, fmax(0, spread->mean[measure] - less),
                 spread->most[measure] - less);
}

static double earlier(const Run *run, const char *key) {
    return real_or(json_get_real(json_object_get(run->timing.earlier, "seconds"), key), 0);
}

void run_add_usage(Run *run, json_t *summary) {
    Comm *comm = run->context->comm;
    const Timing *timing = &run->timing;
    bool running = run->status == RUN_RUNNING;
    if (running)
        run_stop_clock(run);
    double train = timing->train, in_messages = timing->communication;
    struct rusage resources;
    getrusage(RUSAGE_SELF, &resources);
    const double own[MEASURES] = {[READING] = timing->read,
                                  [COMPUTE] = fmax(0, train - in_messages - timing->checkpoint),
                                  [IN_MESSAGES] = in_messages,
                                  [SAVING] = timing->checkpoint,
                                  [BYTES_SENT] = comm->bytes,
                                  [THREADS_PER_CORE] = run->context->threads / run->context->cores,
                                  [PEAK_MEMORY] = 1024.0 * (double)resources.ru_maxrss};
    Spread spread = spread_over_ranks(comm, own);
    json_object_set_new(summary, "seconds",
                        json_pack("{sf,sf,sf,sf,sf}", "total",
                                  earlier(run, "total") + clock_now() - run->request->began, "read",
                                  earlier(run, "read") + spread.most[READING], "train",
                                  earlier(run, "train") + train, "evaluate",
                                  earlier(run, "evaluate") + timing->evaluate, "checkpoint",
                                  earlier(run, "checkpoint") + timing->checkpoint));

    /* The slowest rank waits for no other, so its time in messages is what they cost. */
    double communication = spread.least[IN_MESSAGES];
    const Objective *objective = run->problem.objective;
    double passes = objective->passes - real_or(json_get_real(timing->earlier, "passes"), 0);
    double flops = run->problem.model
                       ? passes * (double)objective->rows * run->problem.model->flops_per_row
                       : 0;
    json_object_set_new(
        summary, "usage",
        json_pack("{si,so,so,so,so,so,so,so,sf,sf,sb,so}", "hosts", comm->nodes, "reading",
                  range_of(&spread, READING, 0), "compute", range_of(&spread, COMPUTE, 0),
                  "communication", range(communication, communication, communication), "waiting",
                  range_of(&spread, IN_MESSAGES, communication), "saving",
                  range_of(&spread, SAVING, 0), "bytes_sent", range_of(&spread, BYTES_SENT, 0),
                  "peak_memory", range_of(&spread, PEAK_MEMORY, 0), "reductions",
                  timing->reductions, "reduced_bytes", timing->reduced_bytes, "oversubscribed",
                  spread.most[THREADS_PER_CORE] > 1 + 1e-6, "gflops",
                  json_finite(flops / train / 1e9)));
    if (running || !run->given.probe_network)
        return;
    double latency, bandwidth;
    comm_probe(comm, &latency, &bandwidth);
    json_object_set_new(json_object_get(summary, "usage"), "latency", json_finite(latency));
    json_object_set_new(json_object_get(summary, "usage"), "bandwidth", json_finite(bandwidth));
}

void run_stop_clock(Run *run) {
    const Comm *comm = run->context->comm;
    Timing *timing = &run->timing;
    timing->train = clock_now() - timing->train_began;
    timing->communication = comm->seconds - timing->comm_began;
    timing->reductions = comm->reductions;
    timing->reduced_bytes = comm->reduced_bytes;
}
