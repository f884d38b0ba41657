#include "cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 16 };
/* A line waits for the end of an update, so half a minute makes for one in every minute. */
static const double redraw_period = 0.1, first_log_period = 2, longest_log_period = 30;

void progress_clear(ProgressView *view) {
    if (view->bar_showing)
        fputs("\r\033[K", stderr);
    view->bar_showing = false;
}

static void print_line(void *view, const char *line) {
    progress_clear(view);
    fprintf(stderr, "scree: %s\n", line);
}

static void describe_position(FILE *line, const ProgressView *view, const scree_progress *now) {
    if (!now->planned_updates) {
        fprintf(line, "update %lld", (long long)now->updates);
        return;
    }
    double done = (double)now->updates / (double)now->planned_updates;
    for (int cell = 0; view->terminal && cell < BAR_WIDTH; cell++)
        fprintf(line, "%s%c%s", cell ? "" : "[", cell < done * BAR_WIDTH ? '#' : '.',
                cell + 1 < BAR_WIDTH ? "" : "] ");
    fprintf(line, "%3.0f%%", floor(100 * done));
}

static void describe(FILE *line, const ProgressView *view, const scree_progress *now) {
    double seconds = now->seconds - view->first.seconds;
    double updates = (double)(now->updates - view->first.updates);
    /* A mini-batch's loss is noisy, so those since the last line are averaged. */
    bool batched = now->passes - view->first.passes < updates;
    describe_position(line, view, now);
    fprintf(line, "  %sloss %.6g", now->weighted ? "weighted " : "",
            batched ? view->loss_sum / view->loss_count : now->loss);
    if (!isnan(now->validation_loss))
        fprintf(line, "  validation %.6g", now->validation_loss);
    double rate = (now->passes - view->first.passes) * (double)now->rows / seconds;
    if (now->rows)
        fprintf(line, rate >= 1e6 ? "  %.1fM rows/s" : "  %.1fk rows/s",
                rate / (rate >= 1e6 ? 1e6 : 1e3));
    double left = (double)(now->planned_updates - now->updates) * seconds / updates;
    long shown = lround(fmin(now->planned_updates ? left : now->seconds, 1e9));
    fprintf(line, "  %ld:%02ld:%02ld %s", shown / 3600, shown / 60 % 60, shown % 60,
            now->planned_updates ? "left" : "so far");
}

static void show(ProgressView *view, const scree_progress *now) {
    char text[256] = "";
    FILE *line = fmemopen(text, sizeof text - 1, "w");
    if (!line)
        return;
    describe(line, view, now);
    fclose(line);
    struct winsize size = {0};
    if (!view->terminal) {
        print_line(view, text);
        return;
    }
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, text);
    view->bar_showing = true;
}

static int watch(void *user, const scree_progress *now) {
    ProgressView *view = user;
    view->loss_sum += now->loss;
    view->loss_count++;
    if (view->started && (!view->shows || now->seconds < view->due))
        return 0;
    if (view->started) {
        show(view, now);
        view->period = view->terminal ? view->period : fmin(2 * view->period, longest_log_period);
    } else {
        view->first = *now;
    }
    view->started = true;
    view->due = now->seconds + view->period;
    view->loss_sum = view->loss_count = 0;
    return 0;
}

void progress_attach(ProgressView *view, scree_job *job, bool shows) {
    const char *kind = getenv("TERM");
    bool terminal = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    *view = (ProgressView){.shows = shows,
                           .terminal = terminal,
                           .period = terminal ? redraw_period : first_log_period};
    if (shows)
        scree_job_log(job, print_line, view);
    scree_job_watch(job, watch, view);
}
