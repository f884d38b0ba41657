/* Steps on a GPU, in bursts. The method's step is called many times over, which only queues the
 * work, and the loop then takes in the outcomes one by one as if each had just been made. */
#include "train/device.h"

#include "core/clock.h"
#include "core/sizes.h"
#include "objective/device_steps.h"

/* A stop or a save waits for the steps that are queued, and each wait leaves the GPU idle for some
 * tens of microseconds. */
static const double BURST_SECONDS = 0.1;
enum { FIRST_BURST = DEVICE_MOST_STEPS, BURST_GROWTH = 16 };

typedef struct Ahead {
    size_t count, next; /* of the steps that were made, and the one that the loop takes next */
    size_t wanted;      /* for the next burst */
    int64_t first_update;
    double seconds;
    StepOutcome outcomes[MOST_QUEUED_STEPS];
    double rates[MOST_QUEUED_STEPS];
    Tally tallies[MOST_QUEUED_STEPS];
} Ahead;

bool run_prepare_bursts(Run *run, Error *error) {
    if ((run->ahead = pool_object(run->context->pool, sizeof *run->ahead, error)))
        run->ahead->wanted = FIRST_BURST;
    return run->ahead;
}

static int64_t until_multiple(int64_t count, int64_t period) {
    return period - count % period;
}

/* A burst ends wherever the loop may want x, other than on a signal or the clock. */
static size_t burst_length(const Run *run) {
    int64_t updates = run->progress.updates, every = run->alarm.save_updates;
    int64_t stop_after = run->given.stop_after, made = updates - run->ahead->first_update;
    bool traces_x = run->trace.columns > TRACE_PARAM0;
    const int64_t limits[] = {
        traces_x ? 1 : (int64_t)run->ahead->wanted, until_multiple(updates, run->epoch_updates),
        every ? until_multiple(updates, every) : INT64_MAX,
        stop_after >= 0 ? stop_after - made : INT64_MAX, run->most_updates - updates};
    size_t length = MOST_QUEUED_STEPS;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        length = size_min(length, (size_t)limits[i]);
    return length;
}

static void adapt_burst(Run *run, double seconds) {
    Ahead *ahead = run->ahead;
    ahead->seconds += seconds;
    comm_max(run->context->comm, &seconds, 1, ELEMENT_F64);
    double fitting = (double)ahead->count * BURST_SECONDS / seconds;
    size_t wanted =
        (size_t)fmin(fitting, (double)size_min(BURST_GROWTH * ahead->wanted, MOST_QUEUED_STEPS));
    size_t launch = run->problem.data->on_device->model.steps;
    ahead->wanted = wanted > launch ? wanted - wanted % launch : size_max(wanted, 1);
}

static bool make_burst(Run *run, Error *error) {
    Ahead *ahead = run->ahead;
    Objective *objective = run->problem.objective;
    double began = clock_now();
    if (!objective->queues) {
        ahead->first_update = run->progress.updates;
        device_steps_begin(run->problem.data);
    }
    size_t length = burst_length(run);
    for (size_t i = 0; i < length; i++) {
        int64_t made = run->progress.updates + (int64_t)i;
        Step step = {.update = made + 1,
                     .schedule = schedule_factor(&run->problem.schedule, made + 1)};
        run_select_rows(run, made, error);
        if (!run->method->step(run->solver, &step, error))
            return false;
        ahead->rates[i] = step.rate;
        ahead->tallies[i] = objective_tally(objective);
    }
    if (!device_steps_collect(run->problem.data->queue, ahead->outcomes, error))
        return false;
    ahead->count = length;
    ahead->next = 0;
    adapt_burst(run, clock_now() - began);
    return true;
}

bool run_take_device_step(Run *run, Step *step, size_t *rows, Error *error) {
    Ahead *ahead = run->ahead;
    if (!run_is_ahead(run) && !make_burst(run, error))
        return false;
    size_t i = ahead->next++;
    *rows = batches_size(run->batches, (size_t)(run->progress.updates % run->epoch_updates));
    objective_restore_tally(run->problem.objective, ahead->tallies[i]);
    step->rate = ahead->rates[i];
    step->value = ahead->outcomes[i].value;
    step->gradient_norm = step->measure ? ahead->outcomes[i].gradient_norm : NAN;
    step->step_norm = step->measure ? ahead->outcomes[i].step_norm : NAN;
    return true;
}

bool run_is_ahead(const Run *run) {
    return run->ahead && run->ahead->next < run->ahead->count;
}

double run_burst_seconds(const Run *run) {
    return run->ahead->seconds;
}
