/* A program restricts itself. What the probe then keeps to is in core/seccomp.c. */
#include "probes/console/console.h"
#include "probes/libc/libc.h"
#include "probes/signals/signals.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/modules.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

/* Of seccomp(2), which the headers of glibc 2.17 do not name. */
enum {
    SET_MODE_STRICT,
    SET_MODE_FILTER
};

static bool fetch_all(void *to, const void *from, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        step = size - done < RAW_PAGE ? size - done : RAW_PAGE;
        if (memory_fetch((char *)to + done, (uintptr_t)from + done, step) != step)
            return false;
    }
    return true;
}

/* Libraries pass a null program to learn what the kernel knows. An earlier filter may leave no safe
 * way to read a good one. */
static uint32_t read_filter(const struct sock_fprog *given)
{
    static struct sock_filter code[BPF_MAXINSNS];
    struct sock_fprog program;
    if (!given)
        return seccomp_filters();
    if (!memory_can_fetch())
        return given->len && given->filter ? seccomp_with(given->filter, given->len)
                                           : seccomp_filters();
    return fetch_all(&program, given, sizeof program) && program.len <= BPF_MAXINSNS &&
                   fetch_all(code, program.filter, program.len * sizeof *code)
               ? seccomp_with(code, program.len)
               : seccomp_filters();
}

/* Takes now what it may not be able to ask for later. */
static void stock_up(void)
{
    probe_set_memory_aside();
    pool_stock_up(&probe_pool);
    modules_learn_all();
}

static long restrict_with(const kernel_request request, bool is_strict, const void *program)
{
    struct probe_shelter shelter;
    struct probe_thread *thread = probe_begin();
    if (thread) {
        memory_extend_stack((uintptr_t)&shelter);
        probe_end(thread);
    }
    console_remember_streams();
    probe_shelter(&shelter);
    stock_up();
    probe_unshelter(&shelter);

    probe_lock(&shelter);
    uint32_t before = seccomp_filters(),
             after = is_strict ? SECCOMP_FORBIDS_ALL : read_filter(program);
    probe_unlock(&shelter);
    /* The strict mode forbids the processor's counter too. */
    if (is_strict)
        seccomp_give_up_clock();
    seccomp_obey(after);
    signals_before_sandbox();
    long result = kernel_call_unchecked(request);
    if (result < 0 && seccomp_filters() == after)
        seccomp_obey(before);
    return result;
}

bool sandbox_take_call(const kernel_request request, long *result)
{
    bool is_prctl = request[0] == SYS_prctl;
    if ((!is_prctl && request[0] != SYS_seccomp) || !probe_attach())
        return false;
    int option = (int)request[1];
    if (is_prctl && option == PR_SET_PTRACER)
        probe.control->has_own_ptracer = true;
    if (is_prctl && option == PR_SET_TSC && (unsigned)request[2] == PR_TSC_SIGSEGV)
        seccomp_give_up_clock();
    bool is_strict = is_prctl ? option == PR_SET_SECCOMP && request[2] == SECCOMP_MODE_STRICT
                              : option == SET_MODE_STRICT && !(unsigned)request[2] && !request[3];
    bool is_filter = is_prctl ? option == PR_SET_SECCOMP && request[2] == SECCOMP_MODE_FILTER
                              : option == SET_MODE_FILTER;
    if (is_strict || is_filter)
        *result = restrict_with(request, is_strict, (const void *)request[3]);
    return is_strict || is_filter;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int prctl(int option, ...)
{
    kernel_request request = {SYS_prctl, option};
    va_list rest;
    va_start(rest, option);
    for (int i = 2; i <= 5; i++)
        request[i] = va_arg(rest, long);
    va_end(rest);
    long result;
    return sandbox_take_call(request, &result)
               ? (int)result
               : NEXT(prctl)(option, request[2], request[3], request[4], request[5]);
}
