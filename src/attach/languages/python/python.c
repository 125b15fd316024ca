/* The stacks of CPython 3.9 and later. All is read from memory, so nothing runs in the process. */
#include "attach/languages/python/python.h"

#include "base/units.h"

enum {
    ATTEMPTS = 4,
    NAME_LASTS_NS = 250000000
};

static bool recognise(struct target *target)
{
    return python_module(target);
}

static void close_python(void *state)
{
    struct python *python = state;
    python_free_codes(python);
    free(python->threads.items);
    free(python->frames.items);
    map_free(&python->holders);
    buffer_free(&python->memory.text);
    free(python);
}

static void *open_python(struct target *target, struct error *error)
{
    struct python *python = xcalloc(1, sizeof *python);
    python->memory.target = target;
    if (python_find_layout(python, error))
        return python;
    close_python(python);
    return NULL;
}

/* Sets `innermost` to the thread's state in the newest interpreter in which it has frames. */
static bool walk_thread(struct python *python, pid_t tid, struct python_thread **innermost)
{
    peek_afresh(&python->memory, python->memory.target);
    python_list_threads(python);
    python->frames.count = 0;
    *innermost = NULL;
    for (size_t i = 0; i < python->threads.count; i++) {
        struct python_thread *thread = &python->threads.items[i];
        if (thread->tid != tid)
            continue;
        bool had_frames = python->frames.count;
        if (!python_thread_is_current(python, thread) || !python_walk(python, thread)) {
            python->threads_fingerprint = 0;
            return false;
        }
        *innermost = had_frames ? *innermost : thread;
    }
    return true;
}

/* A thread that `threading` started has its Thread as `self` in its outermost frame. */
static const char *name_of(struct python *python, struct python_thread *thread)
{
    const struct python_frame *outermost = ARRAY_LAST(python->frames);
    int64_t now = monotonic_now();
    if (!python_frame_is(outermost, "/threading.py", "_bootstrap") ||
        now - thread->named < NAME_LASTS_NS)
        return thread->name;
    struct text name =
        python_str(python, python_attribute(python, python_self(python, outermost), "_name"));
    thread->named = now;
    return thread->name = name.data ? observer_keep(python->memory.target->observer, name) : NULL;
}

static void give_frames(struct python *python, struct snapshot_thread *thread)
{
    keep_foreign_frames(thread, python->image, "*/lib-dynload/*");
    for (size_t i = 0; i < python->frames.count; i++) {
        const struct python_frame *frame = &python->frames.items[i];
        *ARRAY_ADD(thread->frames) = (struct snapshot_frame){.function = frame->code->name,
                                                             .file = frame->code->file,
                                                             .line = frame->code->first_line,
                                                             .at_file = frame->code->file,
                                                             .at_line = python_line(frame)};
    }
}

static void read_thread(void *state, struct target *target, struct snapshot_thread *thread)
{
    struct python *python = state;
    struct python_thread *own;
    python->memory.target = target;
    for (int attempt = 1; !walk_thread(python, thread->inner_tid, &own); attempt++) {
        thread->is_torn = attempt == ATTEMPTS;
        if (thread->is_torn)
            return;
    }
    if (!own)
        return;
    if (python->frames.count) {
        const char *name = name_of(python, own);
        thread->name = name ? name : thread->name;
        give_frames(python, thread);
    }
    python_explain_wait(python, thread, own->address);
}

const struct language python_language = {
    .name = "Python",
    .recognise = recognise,
    .open = open_python,
    .read = read_thread,
    .close = close_python,
};
