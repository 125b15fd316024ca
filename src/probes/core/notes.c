/* Telling the recorder things, and asking it. */
#include "probes/core/internal.h"

#include <string.h>

enum {
    NAP_MS = 50,
    SILENT_NAPS = 40, /* for a recorder that shows no sign of life */
    MOST_NAPS = 1200, /* for one that does, and may be reading a large program's symbols */
};

/* One more than the recorder's beat when it was last given up on, for all that follow in the
 * process. */
static _Atomic uint32_t silent_beat;
static atomic_bool is_stuck;

void probe_note(struct raw_note note, const char *first, const char *second)
{
    if (probe.control->state & RAW_STOPPED)
        return;
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    pool_note(&probe_pool, probe.number, note, first, second);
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
    probe_function function = number << FUNCTION_SHIFT | (model & FUNCTION_FLAGS);
    if (function & FUNCTION_RUNS)
        runs_define_like(function, model);
    return function;
}

/* Naps are counted, not timed, since the whole job may be stopped and go on. */
struct patience {
    unsigned naps, silent_naps;
    uint32_t beat;
};

static bool recorder_is_there(void)
{
    const struct raw_control *control = probe.control;
    return !(control->state & RAW_STOPPED) && !control->keeper.recorder_is_gone &&
           silent_beat != control->recorder_beat + 1;
}

/* False once it is time to give up. */
static bool wait_for_change(struct patience *patience, _Atomic uint32_t *word, uint32_t value)
{
    if (kernel_wait(word, value, NAP_MS))
        return recorder_is_there();
    uint32_t beat = probe.control->recorder_beat;
    patience->silent_naps = beat == patience->beat ? patience->silent_naps + 1 : 0;
    patience->beat = beat;
    if (patience->silent_naps >= SILENT_NAPS)
        silent_beat = beat + 1;
    if (++patience->naps >= MOST_NAPS)
        is_stuck = true;
    return !is_stuck && recorder_is_there();
}

static bool await_answer(struct patience *patience, struct raw_mailbox *mailbox)
{
    for (uint32_t answered; (answered = mailbox->answered) != mailbox->asked;)
        if (!wait_for_change(patience, &mailbox->answered, answered))
            return false;
    return true;
}

/* The keeper frees it if its holder dies. */
static bool take_mailbox(struct patience *patience, struct raw_mailbox *mailbox)
{
    for (uint32_t holder = 0;
         !atomic_compare_exchange_strong(&mailbox->holder, &holder, probe.number); holder = 0)
        if (!wait_for_change(patience, &mailbox->holder, holder))
            return false;
    return true;
}

static size_t ask(enum raw_question question, const void *data, size_t size, void *answer,
                  size_t room)
{
    struct raw_mailbox *mailbox = &probe.control->mailbox;
    struct patience patience = {0};
    size_t given = 0;
    if (size > sizeof mailbox->data || is_stuck || !recorder_is_there() ||
        !take_mailbox(&patience, mailbox))
        return 0;
    /* An earlier holder may have left a question. */
    if (await_answer(&patience, mailbox)) {
        mailbox->question = question;
        mailbox->size = (uint32_t)size;
        memcpy(mailbox->data, data, size);
        mailbox->asked++;
        kernel_wake(&mailbox->asked);
        if (await_answer(&patience, mailbox) && mailbox->size && mailbox->size <= room)
            memcpy(answer, mailbox->data, given = mailbox->size);
    }
    mailbox->holder = 0;
    kernel_wake(&mailbox->holder);
    return given;
}

size_t probe_ask(enum raw_question question, const void *data, size_t size, void *answer,
                 size_t room)
{
    struct probe_shelter shelter;
    probe_lock(&shelter);
    size_t given = ask(question, data, size, answer, room);
    probe_unlock(&shelter);
    return given;
}
