#include "record/answers.h"

#include "base/map.h"
#include "base/memory.h"
#include "native/patching/patcher.h"
#include "native/planner.h"
#include "native/watched_streams.h"
#include "probes/abi/kernel.h"
#include "probes/abi/plan.h"
#include "record/launch.h"
#include "record/sleepers.h"

#include <errno.h>
#include <pthread.h>

struct answers {
    const struct recording *recording;
    struct symbols *symbols;
    struct map known;     /* so that every process has one number for a function */
    struct map run_rules; /* by a function's number */
    struct planner *planner;
    struct patcher *patcher;
    struct sleepers sleepers;
    struct watcher *watcher;
    pthread_t thread;
    atomic_bool stopping;
};

static probe_function judge(struct answers *answers, const struct raw_address *place)
{
    uint64_t key = (text_hash(text_of(place->path)) + place->mtime) * 0x9e3779b97f4a7c15U;
    int64_t *known = map_at(&answers->known, key + place->address);
    if (*known)
        return (probe_function)*known;
    struct function_facts facts;
    patcher_describe(answers->patcher, place, &facts);
    probe_function function = filter_function(answers->recording->control, &facts);
    /* A secret passes through the constructor of std::string before it has any name. */
    if (function & FUNCTION_LIBRARY)
        function &= ~(probe_function)(FUNCTION_ARGUMENTS | FUNCTION_RESULT);
    struct raw_note note = {
        .kind = NOTE_FUNCTION, .id = function >> FUNCTION_SHIFT, .a = facts.line};
    if (note.id)
        recorder_note(answers->recording->pool, note, facts.name, facts.file);
    struct raw_note code = {NOTE_CODE, .id = note.id, .a = place->address, .b = place->mtime};
    if (note.id && facts.file)
        recorder_note(answers->recording->pool, code, place->path, NULL);
    if (function & FUNCTION_RUNS)
        *map_at(&answers->run_rules, note.id) =
            filter_run_rule(answers->recording->control, &facts);
    *known = function;
    return function;
}

static void answer_selection(struct answers *answers, struct raw_mailbox *mailbox)
{
    struct selection selection;
    _Static_assert(sizeof selection <= sizeof mailbox->data, "it is one question");
    memcpy(&selection, mailbox->data, sizeof selection);
    selection.file.path[sizeof selection.file.path - 1] = '\0';
    mailbox->size = (uint32_t)MIN(selection.count, SELECTION_MOST);
    for (size_t i = 0; i < MIN(selection.count, SELECTION_MOST); i++) {
        selection.file.address = selection.addresses[i];
        mailbox->data[i] = (judge(answers, &selection.file) & FUNCTION_WATCHED) != 0;
    }
}

static void reply(struct raw_mailbox *mailbox, const void *data, size_t size)
{
    memcpy(mailbox->data, data, size);
    mailbox->size = (uint32_t)size;
}

static void answer_plan(struct answers *answers, struct raw_mailbox *mailbox,
                        const struct raw_address *place)
{
    probe_function function = judge(answers, place);
    struct text plan =
        planner_plan(answers->planner, place, patcher_import(answers->patcher, place), function);
    reply(mailbox, plan.data, plan.size);
}

static void answer_patches(struct answers *answers, struct raw_mailbox *mailbox)
{
    struct patches_question question;
    struct patches_answer patches = {0};
    _Static_assert(sizeof patches <= sizeof mailbox->data, "it is one answer");
    memcpy(&question, mailbox->data, sizeof question);
    question.file.path[sizeof question.file.path - 1] = '\0';
    patcher_answer(answers->patcher, &question, &patches);
    reply(mailbox, &patches, sizeof patches);
}

static void answer_path(struct raw_mailbox *mailbox, const struct raw_descriptor *asked)
{
    struct stat status;
    char *path = watched_path(asked->tid, asked->number, &status);
    if (path && status.st_dev == asked->device && status.st_ino == asked->inode)
        reply(mailbox, path, strlen(path));
    free(path);
}

static void answer_watch(struct answers *answers, struct raw_mailbox *mailbox,
                         const struct raw_watch *asked)
{
    struct watcher *watcher = answers->watcher;
    int32_t cause = !processor_is_supported ? ENOSYS
                    : watcher->pid || watcher_start(watcher, answers->recording->pool)
                        ? watcher_ask(watcher, asked)
                        : errno;
    reply(mailbox, &cause, sizeof cause);
}

static void answer(struct answers *answers, struct raw_mailbox *mailbox)
{
    union {
        struct raw_address place;
        struct raw_descriptor descriptor;
        struct raw_watch watch;
        uint32_t number;
        struct standby_question standby;
    } asked;
    memcpy(&asked, mailbox->data, sizeof asked);
    asked.place.path[sizeof asked.place.path - 1] = '\0';
    mailbox->size = 0;
    switch (mailbox->question) {
    case RAW_ASK_MODULE:
        symbols_keep(answers->symbols, asked.place.path, asked.place.mtime);
        break;
    case RAW_ASK_FUNCTION:
        reply(mailbox, &(probe_function){judge(answers, &asked.place)}, sizeof(probe_function));
        break;
    case RAW_ASK_RUN_RULE:
        asked.number = (uint32_t)map_get(&answers->run_rules, asked.number);
        reply(mailbox, &asked.number, sizeof asked.number);
        break;
    case RAW_ASK_PLAN:
        answer_plan(answers, mailbox, &asked.place);
        break;
    case RAW_ASK_PATCHES:
        answer_patches(answers, mailbox);
        break;
    case RAW_ASK_SELECTION:
        answer_selection(answers, mailbox);
        break;
    case RAW_ASK_WATCH:
        answer_watch(answers, mailbox, &asked.watch);
        break;
    case RAW_ASK_PATH:
        answer_path(mailbox, &asked.descriptor);
        break;
    case RAW_ASK_STANDBY:
        mailbox->size =
            sleepers_add(&answers->sleepers, answers->recording->control, &asked.standby);
        break;
    default:
        break;
    }
}

static void *serve(void *context)
{
    struct answers *answers = context;
    struct raw_mailbox *mailbox = &answers->recording->control->mailbox;
    for (uint32_t asked; asked = mailbox->asked, !answers->stopping;) {
        sleepers_tend(&answers->sleepers, answers->recording->control);
        if (asked == mailbox->answered) {
            kernel_wait(&mailbox->asked, asked, recording_tick_ms(answers->recording));
            continue;
        }
        answer(answers, mailbox);
        mailbox->answered = asked;
        kernel_wake(&mailbox->answered);
    }
    return NULL;
}

struct answers *answers_start(const struct recording *recording, struct symbols *symbols,
                              const char *program, struct watcher *watcher)
{
    struct answers *answers = xcalloc(1, sizeof *answers);
    answers->recording = recording;
    answers->symbols = symbols;
    answers->watcher = watcher;
    answers->planner = planner_new(recording->pool, symbols);
    answers->patcher = patcher_new(recording->pool, symbols, runtimes_role, program);
    if (!pthread_create(&answers->thread, NULL, serve, answers))
        return answers;
    patcher_finish(answers->patcher);
    planner_free(answers->planner);
    free(answers);
    return NULL;
}

void answers_stop(struct answers *answers)
{
    struct raw_mailbox *mailbox = &answers->recording->control->mailbox;
    answers->stopping = true;
    mailbox->asked++;
    kernel_wake(&mailbox->asked);
    pthread_join(answers->thread, NULL);
    patcher_finish(answers->patcher);
    planner_free(answers->planner);
    sleepers_free(&answers->sleepers);
    map_free(&answers->known);
    map_free(&answers->run_rules);
    free(answers);
}
