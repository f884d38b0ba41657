/* Preloaded into scree, this spoils one chosen system call:
 *
 *   FAULT_CALL     write, pread, fsync, rename, link or lock
 *   FAULT_PATH     only calls on a path that contains this count
 *   FAULT_TURN     the call to spoil, from 1; without it, all of them
 *   FAULT_RANK     only on this rank of mpirun
 *   FAULT_SIGNAL   raise this signal number first, or
 *   FAULT_SECONDS  sleep first; with neither, the call fails
 *
 * It leaves a file named `fault` in the working folder when it has struck. With FAULT_ROUNDING,
 * all arithmetic rounds upwards, which stands for another kind of processor. */
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

static double setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtod(value, NULL) : 0;
}

static bool is_chosen(const char *call) {
    const char *chosen = getenv("FAULT_CALL");
    return chosen && strcmp(chosen, call) == 0 &&
           (!getenv("FAULT_RANK") ||
            setting("FAULT_RANK") ==
                setting(getenv("PMI_RANK") ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK"));
}

static bool fails_on_path(const char *call, const char *path, int cause) {
    static _Atomic int turn;
    const char *part = getenv("FAULT_PATH");
    if (!is_chosen(call) || !part || !strstr(path, part) ||
        (getenv("FAULT_TURN") && ++turn != setting("FAULT_TURN")))
        return false;
    close(creat("fault", 0666));
    if (getenv("FAULT_SIGNAL"))
        raise((int)setting("FAULT_SIGNAL"));
    usleep((useconds_t)(1e6 * setting("FAULT_SECONDS")));
    errno = cause;
    return !getenv("FAULT_SIGNAL") && !getenv("FAULT_SECONDS");
}

static bool fails(const char *call, int file, int cause) {
    if (!is_chosen(call))
        return false;
    char name[64], path[PATH_MAX] = "";
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    return readlink(name, path, sizeof path - 1) > 0 && fails_on_path(call, path, cause);
}

__attribute__((constructor)) static void choose_rounding(void) {
    if (getenv("FAULT_ROUNDING"))
        fesetround(FE_UPWARD);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved

ssize_t pwrite(int file, const void *data, size_t bytes, off_t offset) {
    if (!fails("write", file, ENOSPC))
        return syscall(SYS_pwrite64, file, data, bytes, offset);
    syscall(SYS_pwrite64, file, data, bytes / 2, offset); /* a disk fills part way through */
    return -1;
}

ssize_t pwrite64(int file, const void *data, size_t bytes, off64_t offset) {
    return pwrite(file, data, bytes, offset);
}

ssize_t pread(int file, void *data, size_t bytes, off_t offset) {
    return fails("pread", file, EIO) ? -1 : syscall(SYS_pread64, file, data, bytes, offset);
}

ssize_t pread64(int file, void *data, size_t bytes, off64_t offset) {
    return pread(file, data, bytes, offset);
}

int fsync(int file) {
    return fails("fsync", file, EIO) ? -1 : (int)syscall(SYS_fsync, file);
}

/* As between two nodes of GPFS, it keeps nobody out. */
int flock(int file, int operation) {
    (void)file, (void)operation;
    return 0;
}

int fcntl(int file, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_OFD_SETLK && fails("lock", file, ENOLCK))
        return -1;
    return (int)syscall(SYS_fcntl, file, command, argument);
}

int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));

int rename(const char *from, const char *to) {
    return fails_on_path("rename", to, EIO) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int link(const char *from, const char *to) {
    return fails_on_path("link", to, EPERM) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
