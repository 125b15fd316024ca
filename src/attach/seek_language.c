#include "attach/image.h"
#include "attach/language.h"
#include "attach/proc.h"
#include "probes/abi/filter.h"

static const struct {
    const char *module, *name;
} unread[] = {
    {"libruby*", "Ruby"}, {"ruby", "Ruby"},      {"ruby?.*", "Ruby"},    {"libnode*", "Node.js"},
    {"node", "Node.js"},  {"nodejs", "Node.js"}, {"deno", "Deno"},       {"bun", "Bun"},
    {"libperl*", "Perl"}, {"perl", "Perl"},      {"perl5*", "Perl"},     {"php*", "PHP"},
    {"libphp*", "PHP"},   {"lua*", "Lua"},       {"beam.smp", "Erlang"}, {"libR.so", "R"},
    {"tclsh*", "Tcl"},    {"libpypy*", "PyPy"},  {"libjulia*", "Julia"}, {"mono*", "Mono"},
    {"bash", "a shell"},  {"dash", "a shell"},   {"zsh", "a shell"},
};

void language_recognise(struct target *target)
{
    for (const struct language *const *next = languages; *next && !target->language; next++)
        target->language = (*next)->recognise(target) ? *next : NULL;
    for (size_t i = 0; i < COUNT_OF(unread) && !target->language; i++)
        if (target_module_named(target, unread[i].module))
            error_set(&target->remark, "it runs %s, whose own frames cannot be read from outside",
                      unread[i].name);
}

bool language_open(struct target *target)
{
    if (target->language && !target->language_state && !failed(&target->remark))
        target->language_state = target->language->open(target, &target->remark);
    return target->language_state;
}

void language_read(struct target *target, struct snapshot_thread *thread)
{
    if (target->language_state && target->language->read)
        target->language->read(target->language_state, target, thread);
}

void language_ask(struct target *target, struct snapshot *snapshot)
{
    if (!target->language || !target->language->ask)
        return;
    /* One that has just been looked at may not have stopped again yet. */
    bool is_stopped = proc_status(target->live_tid).state == 'T';
    for (size_t i = 0; i < snapshot->threads.count; i++)
        is_stopped |= snapshot->threads.items[i].state == 'T';
    if (is_stopped)
        error_set(&target->remark, STOPPED_REMARK, target->language->name);
    else if (language_open(target))
        target->language->ask(target->language_state, target, snapshot, &target->remark);
}

static bool is_of_runtime(const struct language *language, const struct snapshot_frame *frame)
{
    for (const char *const *glob = language->modules; frame->image && *glob; glob++)
        if (glob_matches(*glob, frame->image->name))
            return true;
    return frame->image ? image_is_of_libc(frame->image) : !frame->function;
}

void language_mark_background(struct target *target, struct snapshot *snapshot)
{
    if (!target->language_state || !target->language->modules || failed(&target->remark))
        return;
    struct snapshot_thread *threads = snapshot->threads.items;
    bool has_others = false;
    for (struct snapshot_thread *thread = threads; thread < threads + snapshot->threads.count;
         thread++) {
        thread->is_background = thread->state == 'S' && !thread->deadlock;
        for (size_t i = 0; thread->is_background && i < thread->frames.count; i++)
            thread->is_background = is_of_runtime(target->language, &thread->frames.items[i]);
        has_others |= !thread->is_background;
    }
    for (size_t i = 0; !has_others && i < snapshot->threads.count; i++)
        threads[i].is_background = false;
}
