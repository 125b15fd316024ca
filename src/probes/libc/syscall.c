#include "probes/console/console.h"
#include "probes/libc/libc.h"
#include "probes/signals/signals.h"
#include "probes/system/system.h"

#include <errno.h>
#include <stdarg.h>

/* The last argument is on the stack, where a caller that passes fewer may keep a futex. A tail call
 * with seven parameters would write there. */
PROBE_EXPORT long take_syscall(long number, ...) __asm__("syscall");
long take_syscall(long number, ...)
{
    kernel_request request = {number};
    long result;
    va_list rest;
    va_start(rest, number);
    for (int i = 1; i <= 6; i++)
        request[i] = va_arg(rest, long);
    va_end(rest);
    if (console_take_call(request, &result) || sandbox_take_call(request, &result) ||
        exec_take_call(request, &result) || signals_take_call(request, &result))
        return result;
    if (number == SYS_close)
        system_before_close((int)request[1]);
    result = kernel_call_unchecked(request);
    forks_saw_call(request, result);
    system_saw_call(request, result < 0 ? -errno : result);
    return result;
}
