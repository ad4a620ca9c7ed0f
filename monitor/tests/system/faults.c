/* Preloaded into the monitor, this counts its writes to files and sockets, and spoils the one numbered $FAULT_AT.
 *
 * $FAULT is `kill` (before the write), `tear` (killed halfway through it), `fail` (that write alone), `dead` (every
 * write to the disk from then on), or `full` (every one that needs more space). The file $FAULT_MARK is made when the fault strikes. */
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

enum Write { SENDS, GROWS, NEEDS_NO_SPACE };

/* Counts a write, and says whether it fails. `bytes` go to `descriptor`, if it has any. */
static bool fails(enum Write kind, int descriptor, const void *bytes, size_t count) {
    long number = ++writes, chosen = atol(getenv("FAULT_AT"));
    if (number == chosen) {
        mknod(getenv("FAULT_MARK"), S_IFREG | 0600, 0);
        if (fault_is("tear") && count > 0) REAL(write)(descriptor, bytes, count / 2);
        if (fault_is("tear") || fault_is("kill")) kill(getpid(), SIGKILL);
    }
    bool is_lasting = (fault_is("dead") && kind != SENDS) || (fault_is("full") && kind == GROWS);
    bool strikes = fault_is("fail") ? number == chosen : is_lasting && number >= chosen;
    if (strikes) errno = fault_is("fail") ? EIO : ENOSPC;
    return strikes;
}

ssize_t write(int descriptor, const void *bytes, size_t count) {
    struct stat file;
    if (descriptor > STDERR_FILENO && fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode)) {
        bool appends = fcntl(descriptor, F_GETFL) & O_APPEND;
        bool grows = appends || lseek(descriptor, 0, SEEK_CUR) + (off_t)count > file.st_size;
        if (fails(grows ? GROWS : NEEDS_NO_SPACE, descriptor, bytes, count)) return -1;
    }
    return REAL(write)(descriptor, bytes, count);
}

/* The MQTT client writes its socket with this call. */
ssize_t writev(int descriptor, const struct iovec *parts, int count) {
    bool is_spoilt = count > 0 && fails(SENDS, descriptor, parts->iov_base, parts->iov_len);
    return is_spoilt ? -1 : REAL(writev)(descriptor, parts, count);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool creates = flags & O_CREAT && access(path, F_OK) != 0;
    return creates && fails(GROWS, -1, NULL, 0) ? -1 : REAL(open64)(path, flags, mode);
}

int mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) != 0 && fails(GROWS, -1, NULL, 0) ? -1 : REAL(mkdir)(path, mode);
}

int fsync(int descriptor) { return fails(NEEDS_NO_SPACE, -1, NULL, 0) ? -1 : REAL(fsync)(descriptor); }

int fdatasync(int descriptor) { return fails(NEEDS_NO_SPACE, -1, NULL, 0) ? -1 : REAL(fdatasync)(descriptor); }
