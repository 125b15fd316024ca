/* A seccomp filter may kill for a system call that the program
 * never makes, so the probe reads each filter as it is installed, and runs it on each call of its
 * own before making that. The filters are kept in the pool, where a child that is executed finds
 * them. One thread's filter is taken to bind them all. */
#include "probes/core/internal.h"

#include <errno.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE 0xc00000b7 /* AArch64; on any other, filters forbid everything */
#endif

/* What the headers of glibc 2.17 do not name. */
enum {
    RETURN_LOG = 0x7ffc0000,
    ALU_MOD = 0x90,
    ALU_XOR = 0xa0,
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
        if (place >= SECCOMP_FORBIDS_ALL || !passes(filter_at(place), &data))
            return false;
    return true;
}

void seccomp_give_up_clock(void)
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
        seccomp_give_up_clock();
}

void seccomp_obey(uint32_t filters)
{
    latest = filters;
    if (filters) {
        kernel_allows = allows;
        if (!allows(KERNEL_REQUEST(futex, &latest, FUTEX_WAKE, INT_MAX)))
            probe.control->needs_polling = true;
        check_clock();
    }
}

uint32_t seccomp_filters(void)
{
    return latest;
}

/* Each worker of a server installs the same one. */
uint32_t seccomp_with(const struct sock_filter *code, uint32_t length)
{
    size_t size = length * sizeof *code;
    uint32_t end = probe.control->filters_end;
    for (uint32_t place = 1; place <= end && place + length < SECCOMP_FORBIDS_ALL;
         place += 1 + filter_at(place)->length) {
        const struct filter *filter = filter_at(place);
        if (filter->earlier == latest && filter->length == length &&
            !memcmp(filter->code, code, size))
            return place;
    }
    if (end + 1 + length >= SECCOMP_FORBIDS_ALL)
        return SECCOMP_FORBIDS_ALL;
    uint32_t place = atomic_fetch_add(&probe.control->filters_end, 1 + length) + 1;
    if (place + length >= SECCOMP_FORBIDS_ALL)
        return SECCOMP_FORBIDS_ALL;
    *filter_at(place) = (struct filter){latest, length};
    memcpy(filter_at(place)->code, code, size);
    return place;
}
