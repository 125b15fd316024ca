/* Programs that restrict themselves. A seccomp filter may kill for a system call that the program
 * never makes, so the probe reads each filter as it is installed, and runs it on each call of its
 * own before making that. The filters are kept in the pool, where a child that is executed finds
 * them. One thread's filter is taken to bind them all. */
#include "probes/console/console.h"
#include "probes/core/internal.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/modules.h"

#include <errno.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE 0xc00000b7 /* AArch64; on any other, filters forbid everything */
#endif

/* What the headers of glibc 2.17 do not name. */
enum {
    SET_MODE_STRICT = 0,
    SET_MODE_FILTER = 1,
    RETURN_LOG = 0x7ffc0000,
    ALU_MOD = 0x90,
    ALU_XOR = 0xa0,
};

enum {
    FORBIDS_ALL = RAW_FILTER_WORDS, /* in place of a filter */
};

/* A filter is known by one more than its place among the control's words. */
struct filter {
    uint32_t earlier, length;
    struct sock_filter code[];
};

static _Atomic uint32_t latest;

static struct filter *filter_at(uint32_t place)
{
    return (struct filter *)&probe.control->filters[place - 1];
}

static uint32_t calculate(uint16_t operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return b ? a / b : 0;
    case ALU_MOD:
        return b ? a % b : 0;
    case BPF_OR:
        return a | b;
    case BPF_AND:
        return a & b;
    case ALU_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << b % 32;
    case BPF_RSH:
        return a >> b % 32;
    default:
        return -a;
    }
}

static uint32_t jump_of(struct sock_filter step, uint32_t a, uint32_t b)
{
    uint16_t test = BPF_OP(step.code);
    bool holds = test == BPF_JEQ   ? a == b
                 : test == BPF_JGT ? a > b
                 : test == BPF_JGE ? a >= b
                                   : a & b;
    return test == BPF_JA ? step.k : holds ? step.jt : step.jf;
}

/* Classic BPF. A filter that asks where the call comes from is taken to forbid it. */
static bool passes(const struct filter *filter, const struct seccomp_data *data)
{
    uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = {0};
    for (uint64_t at = 0; at < filter->length; at++) {
        struct sock_filter step = filter->code[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
        uint32_t *target = BPF_CLASS(step.code) == BPF_LD ? &a : &x;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
        case BPF_LDX:
            if (BPF_MODE(step.code) != BPF_ABS)
                *target = BPF_MODE(step.code) == BPF_MEM   ? memory[step.k % BPF_MEMWORDS]
                          : BPF_MODE(step.code) == BPF_LEN ? sizeof *data
                                                           : step.k;
            else if (step.k > sizeof *data - sizeof a ||
                     step.k - offsetof(struct seccomp_data, instruction_pointer) < sizeof(uint64_t))
                return false;
            else
                memcpy(target, (const char *)data + step.k, sizeof a);
            break;
        case BPF_ST:
        case BPF_STX:
            memory[step.k % BPF_MEMWORDS] = BPF_CLASS(step.code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            a = calculate(BPF_OP(step.code), a, operand);
            break;
        case BPF_JMP:
            at += jump_of(step, a, operand);
            break;
        case BPF_RET:
            a = (BPF_RVAL(step.code) == BPF_A ? a : step.k) & ~SECCOMP_RET_DATA;
            return a == SECCOMP_RET_ALLOW || a == RETURN_LOG;
        default:
            a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
        }
    }
    return false;
}

static bool allows(const kernel_request request)
{
    struct seccomp_data data = {.nr = (int)request[0], .arch = OWN_ARCHITECTURE};
    memcpy(data.args, request + 1, sizeof data.args);
    for (uint32_t place = latest; place; place = filter_at(place)->earlier)
        if (place >= FORBIDS_ALL || !passes(filter_at(place), &data))
            return false;
    return true;
}

static void give_up_clock(void)
{
    if (probe.options & RAW_OPTION_NO_CLOCK)
        return;
    raw_advance_coarse_time(probe.control, probe_fine_time());
    probe.control->needs_polling = true;
    probe.options |= RAW_OPTION_NO_CLOCK;
    probe_notice("processes timed only to a millisecond, since their sandbox forbids the clock",
                 program_invocation_short_name);
}

/* Where the processor's counter is not steady, the C library asks the kernel for the time. */
static void check_clock(void)
{
    if (!(probe.options & RAW_OPTION_TSC) &&
        !allows(KERNEL_REQUEST(clock_gettime, CLOCK_MONOTONIC)))
        give_up_clock();
}

void sandbox_inherit(uint32_t filters)
{
    if ((latest = filters)) {
        kernel_allows = allows;
        if (!allows(KERNEL_REQUEST(futex, &latest, FUTEX_WAKE, INT_MAX)))
            probe.control->needs_polling = true;
        check_clock();
    }
}

uint32_t sandbox_filters(void)
{
    return latest;
}

static bool fetch_all(void *to, const void *from, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        step = size - done < RAW_PAGE ? size - done : RAW_PAGE;
        if (memory_fetch((char *)to + done, (uintptr_t)from + done, step) != step)
            return false;
    }
    return true;
}

/* Each worker of a server installs the same one. */
static uint32_t keep_filter(const struct sock_filter *code, uint32_t length)
{
    size_t size = length * sizeof *code;
    uint32_t end = probe.control->filters_end;
    for (uint32_t place = 1; place <= end && place + length < FORBIDS_ALL;
         place += 1 + filter_at(place)->length) {
        const struct filter *filter = filter_at(place);
        if (filter->earlier == latest && filter->length == length &&
            !memcmp(filter->code, code, size))
            return place;
    }
    if (end + 1 + length >= FORBIDS_ALL)
        return FORBIDS_ALL;
    uint32_t place = atomic_fetch_add(&probe.control->filters_end, 1 + length) + 1;
    if (place + length >= FORBIDS_ALL)
        return FORBIDS_ALL;
    *filter_at(place) = (struct filter){latest, length};
    memcpy(filter_at(place)->code, code, size);
    return place;
}

/* Libraries pass a null program to learn what the kernel knows. An earlier filter may leave no safe
 * way to read a good one. */
static uint32_t read_filter(const struct sock_fprog *given)
{
    static struct sock_filter code[BPF_MAXINSNS];
    struct sock_fprog program;
    if (!given)
        return latest;
    if (!memory_can_fetch())
        return given->len && given->filter ? keep_filter(given->filter, given->len) : latest;
    return fetch_all(&program, given, sizeof program) && program.len <= BPF_MAXINSNS &&
                   fetch_all(code, program.filter, program.len * sizeof *code)
               ? keep_filter(code, program.len)
               : latest;
}

/* Takes now what it may not be able to ask for later. */
static void stock_up(void)
{
    probe_set_memory_aside();
    pool_chunk(&probe_pool, probe.control->pool.segments * POOL_SEGMENT_CHUNKS - 1);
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
    uint32_t before = latest, after = is_strict ? FORBIDS_ALL : read_filter(program);
    probe_unlock(&shelter);
    /* The strict mode forbids the processor's counter too. */
    if (is_strict)
        give_up_clock();
    sandbox_inherit(after);
    long result = kernel_call_unchecked(request);
    if (result < 0)
        atomic_compare_exchange_strong(&latest, &after, before);
    return result;
}

bool sandbox_take_call(const kernel_request request, long *result)
{
    bool is_prctl = request[0] == SYS_prctl;
    if ((!is_prctl && request[0] != SYS_seccomp) || !probe_attach())
        return false;
    int option = (int)request[1];
    if (is_prctl && option == PR_SET_TSC && (unsigned)request[2] == PR_TSC_SIGSEGV)
        give_up_clock();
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
