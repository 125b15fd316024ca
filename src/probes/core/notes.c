/* Telling the recorder things, and asking it. */
#include "probes/core/futex.h"
#include "probes/core/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>

static bool append(int file, const struct iovec *parts, size_t size)
{
    struct rlimit limit;
    errno = EFBIG;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY &&
        limit.rlim_cur < (rlim_t)lseek(file, 0, SEEK_END) + size + RAW_MOST_PAYLOAD)
        return false;
    errno = ENOSPC; /* for a short write */
    return syscall(SYS_writev, file, parts, 3) == (long)size;
}

void probe_note(struct raw_note note, const char *first, const char *second)
{
    if (probe.control->state & RAW_STOPPED)
        return;
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    struct iovec parts[3];
    raw_note_parts(parts, &note, first, second);
    int file = probe_open(FILE_NOTES, O_WRONLY | O_APPEND, 0);
    if (file < 0 || !append(file, parts, sizeof note + note.size))
        probe_failed(errno);
    if (file >= 0)
        close(file);
    probe_unshelter(&shelter);
}

void probe_notice(const char *kind, const char *place)
{
    probe_note((struct raw_note){.kind = NOTE_NOTICE}, kind, place);
}

void probe_runtime(const char *name)
{
    if (!*probe.runtime)
        memcpy(probe.runtime, name, strnlen(name, sizeof probe.runtime - 1));
    probe_note((struct raw_note){.kind = NOTE_RUNTIME, .id = probe.number}, name, NULL);
}

probe_function probe_define(const struct function_facts *facts)
{
    probe_function function = filter_function(probe.control, facts);
    uint32_t number = function >> FUNCTION_SHIFT;
    if (number)
        probe_note((struct raw_note){.kind = NOTE_FUNCTION, .id = number, .a = facts->line},
                   facts->name, facts->file);
    if (function & FUNCTION_RUNS)
        runs_define(function, facts);
    return function;
}

probe_function probe_define_like(probe_function model, const struct function_facts *facts)
{
    uint32_t number = ++probe.control->functions;
    if (number >= FUNCTION_LIMIT)
        return model;
    probe_note((struct raw_note){.kind = NOTE_FUNCTION, .id = number, .a = facts->line},
               facts->name, facts->file);
    return number << FUNCTION_SHIFT | (model & FUNCTION_FLAGS);
}

bool probe_reaches_recorder(void)
{
    int saved = errno;
    bool reaches =
        !(probe.control->state & RAW_STOPPED) && !access(probe.control->probe_path, R_OK);
    errno = saved;
    return reaches;
}

static bool await_answer(struct raw_mailbox *mailbox)
{
    for (uint32_t answered; (answered = mailbox->answered) != mailbox->asked;)
        if (futex_wait(&mailbox->answered, answered, 50) && !probe_reaches_recorder())
            return false;
    return true;
}

static bool take_mailbox(struct raw_mailbox *mailbox)
{
    for (uint32_t holder = 0; probe_reaches_recorder();) {
        if (atomic_compare_exchange_strong(&mailbox->holder, &holder, (uint32_t)probe.pid))
            return true;
        if (!holder || !kill((pid_t)holder, 0) || errno != ESRCH) {
            if (holder)
                futex_wait(&mailbox->holder, holder, 50);
            holder = 0;
        }
    }
    return false;
}

size_t probe_ask(enum raw_question question, const void *data, size_t size, void *answer,
                 size_t room)
{
    struct raw_mailbox *mailbox = &probe.control->mailbox;
    struct probe_shelter shelter;
    size_t given = 0;
    probe_lock(&shelter);
    if (size <= sizeof mailbox->data && take_mailbox(mailbox)) {
        /* A holder that died may have left a question. */
        await_answer(mailbox);
        mailbox->question = question;
        mailbox->size = (uint32_t)size;
        memcpy(mailbox->data, data, size);
        mailbox->asked++;
        futex_wake(&mailbox->asked);
        if (await_answer(mailbox) && mailbox->size && mailbox->size <= room)
            memcpy(answer, mailbox->data, given = mailbox->size);
        mailbox->holder = 0;
        futex_wake(&mailbox->holder);
    }
    probe_unlock(&shelter);
    return given;
}
