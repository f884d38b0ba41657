#include "train/separation.h"

#include "train/status.h"

static const double MOST_FLOPS = 1e8; /* in a pass */

bool separation_is_worth_a_trial(const Problem *problem, const Conclusion *conclusion) {
    bool settled = conclusion->verdict == VERDICT_CONVERGED && problem->method->order == 2;
    return !settled && isfinite(conclusion->value) &&
           problem->model->flops_per_row * (double)problem->dataset->total <= MOST_FLOPS;
}

void separation_report(const Problem *problem, Conclusion *conclusion, bool reached) {
    const Settings *given = problem->context->settings;
    json_add_note(conclusion->summary,
                  "The classes are perfectly separated, so the parameters grow without limit and "
                  "have no error bars. Add a penalty, such as --l2 1e-4.");
    /* An update rule that was asked for a few steps, and made them, has done its work. */
    bool asked = given->steps >= 0 || given->epochs >= 0;
    if (!reached && asked && run_status_of(conclusion->summary) == RUN_FINISHED)
        return;
    conclusion->verdict = VERDICT_STALLED;
    conclusion->reason = "the classes are perfectly separated, so there is no minimum";
}
