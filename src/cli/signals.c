#include "cli/signals.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { GRACE_SECONDS = 5, MOST_FRAMES = 64 };

static scree_job *_Atomic attached;
static const atomic_bool *_Atomic has_updated;
static atomic_bool signalled, counting_down, speaks;
static struct sigaction before_us[NSIG];

static void say(const char *text) {
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        return;
}

static void leave_unsaved(const char *message) {
    if (speaks)
        say(message);
    _exit(SCREE_INTERRUPTED);
}

/* A read may never return. */
static void end_grace(int number) {
    (void)number;
    const atomic_bool *updated = has_updated;
    if (updated && !*updated)
        leave_unsaved("scree: stopped on request before any update; run it again with --resume\n");
}

/* One Ctrl-C may arrive twice, from the terminal and from a launcher. */
static bool is_second_interrupt(void) {
    static _Atomic time_t first;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!first)
        first = now.tv_sec;
    return now.tv_sec > first + 1;
}

static void ask_to_stop(int number) {
    signalled = true;
    scree_job *job = attached;
    if (job)
        scree_job_stop(job);
    if (number == SIGINT && is_second_interrupt())
        leave_unsaved("\nscree: stopped at once; --resume continues from the last checkpoint\n");
    if (number != SIGUSR1 && !atomic_exchange(&counting_down, true))
        alarm(GRACE_SECONDS);
}

void signals_catch_stops(void) {
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    action.sa_handler = end_grace;
    sigaction(SIGALRM, &action, NULL);
}

static bool is_inside_hdf5(void) {
    void *frames[MOST_FRAMES];
    Dl_info place;
    for (int i = backtrace(frames, MOST_FRAMES); i-- > 0;)
        if (dladdr(frames[i], &place) && strstr(place.dli_fname, "libhdf5"))
            return true;
    return false;
}

/* Most files describe their objects without checksums, and HDF5 trusts some of those bytes. Any
 * other crash goes on to whoever would have had it. */
static void explain_crash(int number, siginfo_t *details, void *registers) {
    (void)registers;
    if (!*scree_last_file_read() || !is_inside_hdf5()) {
        sigaction(number, &before_us[number], NULL);
        if (details->si_code <= 0) /* it was sent, so returning would not repeat it */
            raise(number);
        return;
    }
    if (!speaks) /* rank 0 has most likely met it too, and then the launcher ends this one */
        sleep(GRACE_SECONDS);
    say("scree: error: ");
    say(scree_last_file_read());
    say(": HDF5 crashed in reading it; the file is likely damaged, so copy or write it again\n");
    _exit(SCREE_FAILED);
}

static void catch_crashes(void) {
    static char stack[1 << 16]; /* since endless recursion is among the causes */
    static atomic_bool caught;  /* simulated ranks share a process */
    if (atomic_exchange(&caught, true))
        return;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    backtrace(&(void *){NULL}, 1); /* its first call allocates */
    struct sigaction action = {.sa_sigaction = explain_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &action, &before_us[crashes[i]]);
}

void signals_attach(scree_job *job, const atomic_bool *updated) {
    speaks = scree_job_speaks(job);
    has_updated = updated;
    attached = job;
    if (signalled)
        scree_job_stop(job);
    if (counting_down) /* MPI may have taken all of the grace to start */
        alarm(GRACE_SECONDS);
    catch_crashes();
}

void signals_detach(void) {
    attached = NULL;
    has_updated = NULL;
}
