/* The C library's functions for files, sockets and waiting. Each stands for one system call, which
 * is made directly if the library is too old or too new to have the function. */
#include "probes/system/internal.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>

#define ARGUMENTS long a, long b, long c, long d, long e
#define HERE AT_FDCWD

typedef long any_function(ARGUMENTS);

/* The linker's names for the ends of the probe's code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

/* The probe calls these functions too. */
#define IS_OWN_CALL()                                                   \
    ((uintptr_t)__builtin_return_address(0) - (uintptr_t)__ehdr_start < \
     (uintptr_t)__etext - (uintptr_t)__ehdr_start)

static long stand_in(any_function *next, const long with[5], const kernel_request request,
                     bool is_own, bool gives_pointer)
{
    unsigned seen = system_calls_seen;
    system_hushed += is_own;
    long result =
        next ? next(with[0], with[1], with[2], with[3], with[4]) : kernel_call_unchecked(request);
    system_saw_function(seen, request, gives_pointer ? -!result : (int)result);
    system_hushed -= is_own;
    return result;
}

#define STAND_IN(name, gives_pointer, ...)                                          \
    PROBE_EXPORT long take_##name(ARGUMENTS) __asm__(#name);                        \
    long take_##name(ARGUMENTS)                                                     \
    {                                                                               \
        return stand_in(NEXT_NAMED(any_function *, #name), (long[]){a, b, c, d, e}, \
                        KERNEL_REQUEST(__VA_ARGS__), IS_OWN_CALL(), gives_pointer); \
    }
#define PLAIN(name, ...) STAND_IN(name, false, __VA_ARGS__)
#define AND_LARGE(name, ...) PLAIN(name, __VA_ARGS__) PLAIN(name##64, __VA_ARGS__)

/* Only one that the C library would refuse is not a string. */
static int flags_of(long mode)
{
    const char *letters = (const char *)mode;
    int flags = *letters == 'w' ? O_CREAT | O_TRUNC : *letters == 'a' ? O_CREAT | O_APPEND : 0;
    return flags | (strchr(letters, '+') ? O_RDWR : flags ? O_WRONLY : O_RDONLY);
}

/* clang-format off */
AND_LARGE(open, openat, HERE, a, b, c)
AND_LARGE(openat, openat, a, b, c, d)
AND_LARGE(creat, openat, HERE, a, O_WRONLY | O_CREAT | O_TRUNC, b)
PLAIN(__open_2, openat, HERE, a, b)
PLAIN(__open64_2, openat, HERE, a, b)
PLAIN(__openat_2, openat, a, b, c)
PLAIN(__openat64_2, openat, a, b, c)
STAND_IN(fopen, true, openat, HERE, a, flags_of(b))
STAND_IN(fopen64, true, openat, HERE, a, flags_of(b))
STAND_IN(opendir, true, openat, HERE, a, O_DIRECTORY)
AND_LARGE(stat, newfstatat, HERE, a, b)
AND_LARGE(lstat, newfstatat, HERE, a, b, AT_SYMLINK_NOFOLLOW)
AND_LARGE(fstatat, newfstatat, a, b, c, d)
AND_LARGE(__xstat, newfstatat, HERE, b, c)
AND_LARGE(__lxstat, newfstatat, HERE, b, c, AT_SYMLINK_NOFOLLOW)
AND_LARGE(__fxstatat, newfstatat, b, c, d, e)
PLAIN(statx, statx, a, b, c, d, e)
PLAIN(access, faccessat, HERE, a, b)
PLAIN(eaccess, faccessat, HERE, a, b)
PLAIN(faccessat, faccessat, a, b, c)
PLAIN(readlink, readlinkat, HERE, a, b, c)
PLAIN(readlinkat, readlinkat, a, b, c, d)
PLAIN(rename, renameat, HERE, a, HERE, b)
PLAIN(renameat, renameat, a, b, c, d)
PLAIN(renameat2, renameat2, a, b, c, d, e)
PLAIN(remove, unlinkat, HERE, a)
PLAIN(unlink, unlinkat, HERE, a)
PLAIN(unlinkat, unlinkat, a, b, c)
PLAIN(rmdir, unlinkat, HERE, a, AT_REMOVEDIR)
PLAIN(mkdir, mkdirat, HERE, a, b)
PLAIN(mkdirat, mkdirat, a, b, c)
PLAIN(link, linkat, HERE, a, HERE, b)
PLAIN(symlink, symlinkat, a, HERE, b)
PLAIN(chdir, chdir, a)
PLAIN(chmod, fchmodat, HERE, a, b)
PLAIN(chown, fchownat, HERE, a, b, c)
PLAIN(bind, bind, a, b, c)
PLAIN(listen, listen, a, b)
PLAIN(getsockopt, getsockopt, a, b, c, d, e)
PLAIN(waitid, waitid, a, b, c, d)
/* clang-format on */

PROBE_EXPORT long take_connect(ARGUMENTS) __asm__("connect");
long take_connect(ARGUMENTS)
{
    const long *request = KERNEL_REQUEST(connect, a, b, c);
    calls_before_connect(request);
    return stand_in(NEXT_NAMED(any_function *, "connect"), (long[]){a, b, c, d, e}, request, false,
                    false);
}

/* A status that the program does not ask for is still worth having. */
static pid_t wait_with(any_function *next, const long given[5], int status_at)
{
    int own;
    long with[5], status = given[status_at] ? given[status_at] : (long)&own;
    memcpy(with, given, sizeof with);
    with[status_at] = status;
    return (pid_t)stand_in(next, with, KERNEL_REQUEST(wait4, 0, status), false, false);
}

#define WAIT(name, status_at)                                                                    \
    PROBE_EXPORT pid_t take_##name(ARGUMENTS) __asm__(#name);                                    \
    pid_t take_##name(ARGUMENTS)                                                                 \
    {                                                                                            \
        return wait_with(NEXT_NAMED(any_function *, #name), (long[]){a, b, c, d, e}, status_at); \
    }

/* clang-format off */
WAIT(wait, 0)
WAIT(wait3, 0)
WAIT(waitpid, 1)
WAIT(wait4, 1)
