/* Preloaded, it makes the Nth allocation (FAIL_ALLOCATION) or the Nth and later writes to a file
 * (FAIL_WRITE) fail, or kills the process at the Nth write (KILL_AT_WRITE). It creates the file
 * "failed" once it has. Of the libraries' allocations, thousands of which parse the schema, only
 * one in FAULT_STEP counts. */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static atomic_long allocations_left = -1, writes_left = -1;
static long library_step = 1;
static bool kills;

enum {
    PROGRAM_SIZE = 32 << 20
};

__attribute__((constructor)) static void start(void)
{
    const char *allocation = getenv("FAIL_ALLOCATION"), *death = getenv("KILL_AT_WRITE");
    const char *failure = death ? death : getenv("FAIL_WRITE");
    const char *step = getenv("FAULT_STEP");
    library_step = step ? strtol(step, NULL, 10) : 61;
    kills = death;
    allocations_left = allocation ? strtol(allocation, NULL, 10) : -1;
    writes_left = failure ? strtol(failure, NULL, 10) : -1;
    unsetenv("LD_PRELOAD");
}

static bool fail(int cause)
{
    close(open("failed", O_CREAT | O_WRONLY, 0600));
    errno = cause;
    return true;
}

static bool allocation_fails(const void *caller)
{
    static atomic_long others;
    bool is_ours = (uintptr_t)caller - getauxval(AT_PHDR) < PROGRAM_SIZE;
    return (is_ours || ++others % library_step == 0) && allocations_left-- == 0 && fail(ENOMEM);
}

void *malloc(size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_realloc(ptr, size);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    if (writes_left) {
        writes_left--;
        return syscall(SYS_pwrite64, fd, buf, n, offset);
    }
    if (fail(ENOSPC) && kills)
        raise(SIGKILL);
    return -1;
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return pwrite64(fd, buf, n, offset);
}
