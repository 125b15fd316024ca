/* All of this is safe in a signal handler. */
#include "probes/abi/signals.h"

#include "probes/abi/kernel.h"

#include <string.h>

enum {
    INNER_FRAMES = 100,
    OUTER_FRAMES = 400,
    FRAME_REACH = 64 << 10, /* above the stack pointer, where a new frame may first be written */
    PUSH_REACH = 4096,
    LIMIT_BURST = 100,
};

bool signal_is_ignored_by_default(int number)
{
    return number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH;
}

bool signal_is_fatal(int number)
{
    return !signal_is_ignored_by_default(number) &&
           signal_bit(number) & ~(signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) |
                                  signal_bit(SIGTTOU));
}

bool signal_is_crash(int number)
{
    return number == SIGSEGV || number == SIGABRT || number == SIGBUS || number == SIGFPE ||
           number == SIGILL || number == SIGTRAP || number == SIGSYS;
}

static bool is_fault(const struct signal_facts *facts)
{
    return signal_is_crash(facts->number) && facts->code > 0;
}

struct signal_facts signal_facts_of(const siginfo_t *information, uintptr_t instruction,
                                    uintptr_t stack)
{
    int number = information->si_signo, code = information->si_code;
    struct signal_facts facts = {number, code, .instruction = instruction, .stack = stack};
    if (is_fault(&facts))
        facts.address =
            number == SIGSYS ? (uintptr_t)information->si_syscall : (uintptr_t)information->si_addr;
    else if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE || number == SIGCHLD)
        facts.sender = information->si_pid;
    return facts;
}

static bool is_page_fault(const struct signal_facts *facts)
{
    return facts->number == SIGSEGV && (facts->code == SEGV_MAPERR || facts->code == SEGV_ACCERR);
}

bool signal_is_bad_call(const struct signal_facts *facts)
{
    return is_page_fault(facts) && facts->address == facts->instruction;
}

static char *put_number(char *at, uint64_t number, unsigned base)
{
    if (number >= base)
        at = put_number(at, number / base, base);
    *at++ = "0123456789abcdef"[number % base];
    *at = '\0';
    return at;
}

/* The words before the address. */
static const char *fault_words(const struct signal_facts *facts)
{
    if (signal_is_bad_call(facts))
        return "jump to bad address";
    if (is_page_fault(facts) && facts->address - facts->stack + PUSH_REACH < FRAME_REACH)
        return "stack overflow at address";
    switch (facts->number) {
    case SIGSEGV:
        return facts->code == SEGV_MAPERR ? "unmapped address" : "protected address";
    case SIGBUS:
        return facts->code == BUS_ADRERR ? "no file or memory behind address" : "bad address";
    case SIGFPE:
        return facts->code == FPE_INTDIV ? "integer division by zero or overflow at address"
                                         : "arithmetic fault at address";
    case SIGILL:
        return "illegal instruction at address";
    default:
        return "trap at address";
    }
}

static void put_fault(char *at, const struct signal_facts *facts)
{
    if (facts->code == SI_KERNEL)
        stpcpy(at, facts->number == SIGTRAP ? "breakpoint"
                                            : "protection fault, for which no address is given");
    else if (facts->number == SIGSYS)
        put_number(stpcpy(at, "forbidden system call "), facts->address, 10);
    else
        put_number(stpcpy(stpcpy(at, fault_words(facts)), " 0x"), facts->address, 16);
}

/* With its name, if it has not gone. */
static void put_process(char *at, int32_t pid)
{
    char path[32], name[16];
    stpcpy(put_number(stpcpy(path, "/proc/"), (uint32_t)pid, 10), "/comm");
    at = put_number(stpcpy(at, "pid "), (uint32_t)pid, 10);
    int file = kernel_open(path, O_RDONLY);
    if (file < 0)
        return;
    long size = KERNEL(read, file, name, sizeof name);
    KERNEL(close, file);
    if (size > 1)
        stpcpy(mempcpy(stpcpy(at, " ("), name, (size_t)size - 1), ")");
}

static void put_cause(char *detail, const struct signal_facts *facts, int32_t pid)
{
    int number = facts->number;
    bool is_own = facts->sender == pid;
    if (is_fault(facts))
        put_fault(detail, facts);
    else if (number == SIGCHLD && facts->code > 0)
        put_number(stpcpy(detail, "about pid "), (uint32_t)facts->sender, 10);
    else if (is_own && facts->code == SI_USER && (number == SIGPIPE || number == SIGXFSZ))
        stpcpy(detail, number == SIGPIPE ? "write with no reader" : "file size limit reached");
    else if (is_own)
        stpcpy(detail, SIGNAL_FROM_ITSELF);
    else if (facts->sender)
        put_process(stpcpy(detail, "from "), facts->sender);
    else if (facts->code == SI_TIMER || (facts->code == SI_KERNEL && number == SIGALRM))
        stpcpy(detail, "from a timer");
    else if (facts->code == SI_KERNEL && (number == SIGINT || number == SIGQUIT))
        stpcpy(detail, "from the terminal");
    else
        stpcpy(detail, facts->code > 0 ? "from the kernel" : "");
}

bool signal_is_admitted(struct signal_limit *limit, const struct raw_control *control)
{
    uint64_t now = control->end_time; /* which the recorder keeps moving */
    uint64_t second = now / (control->ticks_per_ms * 1000 + 1);
    if (limit->busy_until >= second + LIMIT_BURST) {
        limit->skipped++;
        return false;
    }
    limit->busy_until = (limit->busy_until > second ? limit->busy_until : second) + 1;
    return true;
}

void signal_event_make(struct signal_event *made, const struct raw_control *control,
                       struct signal_facts facts, int32_t pid, struct signal_limit *limit)
{
    if (facts.sender == control->recorder_pid && facts.number < SIGNAL_FIRST_REAL_TIME)
        facts.sender = control->relayed_from[facts.number];
    put_cause(made->detail, &facts, pid);
    if (limit && is_fault(&facts))
        stpcpy(strchr(made->detail, '\0'), "; handled");
    if (limit && limit->skipped) {
        char *at = stpcpy(strchr(made->detail, '\0'), *made->detail ? "; " : "");
        stpcpy(put_number(at, limit->skipped, 10), " before it were not recorded");
        limit->skipped = 0;
    }
    struct text name = text_of(signal_name(facts.number, made->name));
    made->event = (struct system_event){
        SYSTEM_SIGNAL, !limit && signal_is_crash(facts.number) ? TEXT("crash") : TEXT("signal"),
        name, limit ? TEXT("") : name, text_of(made->detail)};
}

size_t signal_shorten_stack(uint32_t *numbers, size_t count, uint32_t marker)
{
    numbers[INNER_FRAMES] = marker;
    memmove(numbers + INNER_FRAMES + 1, numbers + count - OUTER_FRAMES,
            OUTER_FRAMES * sizeof *numbers);
    return INNER_FRAMES + 1 + OUTER_FRAMES;
}
