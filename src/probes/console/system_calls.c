/* The C library's names for the system calls that write. */
#include "probes/console/write.h"

#include <errno.h>
#include <sys/syscall.h>

/* The headers of glibc 2.17 are older than these. */
#if !defined SYS_pwritev2 && defined __x86_64__
#define SYS_pwritev2 328
#elif !defined SYS_pwritev2
#define SYS_pwritev2 287
#endif
#ifndef SYS_copy_file_range
#define SYS_copy_file_range (SYS_pwritev2 - 2)
#endif

#define ARGUMENTS long a, long b, long c, long d, long e, long f

long system_call_make(const struct system_call *call)
{
    const long *with = call->arguments;
    if (call->function)
        return call->function(with[0], with[1], with[2], with[3], with[4], with[5]);
    return kernel_call_unchecked(
        (kernel_request){call->number, with[0], with[1], with[2], with[3], with[4], with[5]});
}

/* To ask where a descriptor leads takes a system call. Those that servers make on sockets are
 * spared it, and those on files after the first. */

static long send_if_likely(const struct system_call *call)
{
    return console_is_likely((int)call->arguments[0]) ? console_write(call) : syslog_send(call);
}

/* What send leaves in the registers of an address is none. */
static long send_with_no_address(const struct system_call *call)
{
    struct system_call plain = *call;
    plain.arguments[4] = plain.arguments[5] = 0;
    return send_if_likely(&plain);
}

long console_write_if_likely(const struct system_call *call)
{
    return console_may_lead((int)call->arguments[0]) ? console_write(call) : system_call_make(call);
}

static long take(long (*how)(const struct system_call *), const struct system_call *call)
{
    /* An older C library, in which the program looked the name up. */
    return call->function ? how(call) : (errno = ENOSYS, -1);
}

#define INTERPOSE(name, number, how)                                               \
    PROBE_EXPORT long take_##name(ARGUMENTS) __asm__(#name);                       \
    long take_##name(ARGUMENTS)                                                    \
    {                                                                              \
        system_function *next = NEXT_NAMED(system_function *, #name);              \
        return take(how, &(struct system_call){number, next, {a, b, c, d, e, f}}); \
    }

INTERPOSE(write, SYS_write, console_write)
INTERPOSE(__write, SYS_write, console_write)
INTERPOSE(writev, SYS_writev, console_write)
INTERPOSE(vmsplice, SYS_vmsplice, console_write)
INTERPOSE(pwrite, SYS_pwrite64, console_write_if_likely)
INTERPOSE(pwrite64, SYS_pwrite64, console_write_if_likely)
INTERPOSE(__pwrite64, SYS_pwrite64, console_write_if_likely)
INTERPOSE(__libc_pwrite, SYS_pwrite64,
          console_write_if_likely) /* for aio_write, when it was in librt */
INTERPOSE(pwritev, SYS_pwritev, console_write_if_likely)
INTERPOSE(pwritev64, SYS_pwritev, console_write_if_likely)
INTERPOSE(pwritev2, SYS_pwritev2, console_write_if_likely)
INTERPOSE(pwritev64v2, SYS_pwritev2, console_write_if_likely)
INTERPOSE(send, SYS_sendto, send_with_no_address)
INTERPOSE(__send, SYS_sendto, send_with_no_address)
INTERPOSE(sendto, SYS_sendto, send_if_likely)
INTERPOSE(sendmsg, SYS_sendmsg, send_if_likely)
INTERPOSE(sendmmsg, SYS_sendmmsg, send_if_likely)
INTERPOSE(sendfile, SYS_sendfile, console_copy)
INTERPOSE(sendfile64, SYS_sendfile, console_copy)
INTERPOSE(splice, SYS_splice, console_copy)
INTERPOSE(tee, SYS_tee, console_copy)
INTERPOSE(copy_file_range, SYS_copy_file_range, console_copy)

bool console_take_call(const kernel_request request, long *result)
{
    struct system_call call = {.number = request[0]};
    memcpy(call.arguments, request + 1, sizeof call.arguments);
    switch (call.number) {
    case SYS_write:
    case SYS_writev:
    case SYS_vmsplice:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
        *result = console_write_if_likely(&call);
        return true;
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        *result = send_if_likely(&call);
        return true;
    case SYS_sendfile:
    case SYS_splice:
    case SYS_tee:
    case SYS_copy_file_range:
        *result = console_copy(&call);
        return true;
    case SYS_close:
        console_forget((int)call.arguments[0]);
        return false;
    default:
        return false;
    }
}
