#include "probes/abi/system_record.h"

#include <signal.h>

enum {
    TEXTS = 4
};

_Static_assert(sizeof(struct raw_system) + 2 * (size_t)SYSTEM_WORD_MOST + SYSTEM_TARGET_MOST +
                       SYSTEM_DETAIL_MOST + TEXTS <=
                   RAW_MOST_PAYLOAD,
               "the longest fits");

static struct text text_at(const struct system_event *event, int index)
{
    static const size_t most[TEXTS] = {SYSTEM_WORD_MOST, SYSTEM_TARGET_MOST, SYSTEM_WORD_MOST,
                                       SYSTEM_DETAIL_MOST};
    struct text text =
        (struct text[]){event->operation, event->target, event->error, event->detail}[index];
    return (struct text){text.size ? text.data : "",
                         text.size < most[index] ? text.size : most[index]};
}

size_t system_record_size(const struct system_event *event)
{
    size_t size = sizeof(struct raw_system);
    for (int i = 0; i < TEXTS; i++)
        size += text_at(event, i).size + 1;
    return size;
}

void system_record_write(void *to, struct raw_system head, const struct system_event *event)
{
    head.kind = (uint8_t)event->kind;
    char *at = mempcpy(to, &head, sizeof head);
    for (int i = 0; i < TEXTS; i++) {
        struct text text = text_at(event, i);
        at = mempcpy(at, text.data, text.size);
        *at++ = '\0';
    }
}

bool system_record_read(struct text payload, struct raw_system *head, struct system_event *event)
{
    struct text *texts[TEXTS] = {&event->operation, &event->target, &event->error, &event->detail};
    if (payload.size < sizeof *head)
        return false;
    memcpy(head, payload.data, sizeof *head);
    payload = text_after(payload, sizeof *head);
    for (int i = 0; i < TEXTS; i++) {
        *texts[i] = (struct text){payload.data, strnlen(payload.data, payload.size)};
        payload = text_after(payload, texts[i]->size + 1);
    }
    event->kind = (enum system_kind)head->kind;
    return head->kind < SYSTEM_KIND_COUNT && event->operation.size;
}

#define NAMED(signal) [signal] = #signal

/* The C library has such a table only from version 2.32. */
const char *signal_name(int number, char room[SYSTEM_WORD_MOST])
{
    static const char names[][sizeof "SIGSTKFLT"] = {
        NAMED(SIGHUP),  NAMED(SIGINT),    NAMED(SIGQUIT), NAMED(SIGILL),   NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),    NAMED(SIGFPE),  NAMED(SIGKILL),  NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2),   NAMED(SIGPIPE), NAMED(SIGALRM),  NAMED(SIGTERM),
        NAMED(SIGCHLD), NAMED(SIGSTKFLT), NAMED(SIGCONT), NAMED(SIGSTOP),  NAMED(SIGTSTP),
        NAMED(SIGTTIN), NAMED(SIGTTOU),   NAMED(SIGURG),  NAMED(SIGXCPU),  NAMED(SIGXFSZ),
        NAMED(SIGPROF), NAMED(SIGVTALRM), NAMED(SIGIO),   NAMED(SIGWINCH), NAMED(SIGPWR),
        NAMED(SIGSYS)};
    unsigned index = (unsigned)number;
    if (index && index < sizeof names / sizeof *names)
        return names[index];
    char *at = room + SYSTEM_WORD_MOST - 1;
    *at = '\0';
    do
        *--at = (char)('0' + index % 10);
    while (index /= 10);
    return memcpy(at - 3, "SIG", 3);
}
