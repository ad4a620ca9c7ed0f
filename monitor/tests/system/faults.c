/* Preloaded into the monitor, this counts its writes to files and sockets, and spoils the one numbered $FAULT_AT.
 *
 * $FAULT is `kill` (before the write), `tear` (killed halfway through it), `fail` (that write alone), or `full` (every
 * write to the disk from then on). The file $FAULT_MARK is made when the fault strikes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static atomic_long writes;

static bool fault_is(const char *name) { return strcmp(getenv("FAULT"), name) == 0; }

static bool is_file(int descriptor) {
    struct stat status;
    return descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

/* Counts a write, and says whether it fails. `bytes` go to `descriptor`, if it has any. */
static bool fails(bool is_disk, int descriptor, const void *bytes, size_t count) {
    long number = ++writes, chosen = atol(getenv("FAULT_AT"));
    if (number == chosen) {
        mknod(getenv("FAULT_MARK"), S_IFREG | 0600, 0);
        if (fault_is("tear") && count > 0) REAL(write)(descriptor, bytes, count / 2);
        if (fault_is("tear") || fault_is("kill")) kill(getpid(), SIGKILL);
    }
    if (fault_is("full") ? !is_disk || number < chosen : number != chosen) return false;
    errno = fault_is("full") ? ENOSPC : EIO;
    return true;
}

ssize_t write(int descriptor, const void *bytes, size_t count) {
    return is_file(descriptor) && fails(true, descriptor, bytes, count) ? -1 : REAL(write)(descriptor, bytes, count);
}

/* The MQTT client writes its socket with this call. */
ssize_t writev(int descriptor, const struct iovec *parts, int count) {
    bool is_spoilt = count > 0 && fails(is_file(descriptor), descriptor, parts->iov_base, parts->iov_len);
    return is_spoilt ? -1 : REAL(writev)(descriptor, parts, count);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool creates = flags & O_CREAT && access(path, F_OK) != 0;
    return creates && fails(true, -1, NULL, 0) ? -1 : REAL(open64)(path, flags, mode);
}

int mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) != 0 && fails(true, -1, NULL, 0) ? -1 : REAL(mkdir)(path, mode);
}

int fsync(int descriptor) { return fails(true, -1, NULL, 0) ? -1 : REAL(fsync)(descriptor); }

int fdatasync(int descriptor) { return fails(true, -1, NULL, 0) ? -1 : REAL(fdatasync)(descriptor); }
