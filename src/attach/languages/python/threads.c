/* The interpreters' lists of threads, and each thread's chain of frames. */
#include "attach/languages/python/python.h"

enum {
    MOST_INTERPRETERS = 1 << 10,
    MOST_THREADS = 1 << 16,
    MOST_FRAMES = 1 << 20,
    OWNED_BY_INTERPRETER = 3 /* and above: a frame that only marks an entry from C */
};

static struct python_thread thread_at(struct python *python, uint64_t address)
{
    const struct python_layout *layout = &python->layout;
    uint64_t ident = python_word(python, address + layout->thread.ident);
    uint64_t id =
        python->pthread_tid ? ident + python->pthread_tid : address + layout->thread.native_id;
    return (struct python_thread){address, ident, python_int32(python, id), NULL, 0};
}

bool python_thread_is_current(struct python *python, const struct python_thread *thread)
{
    return thread_at(python, thread->address).tid == thread->tid;
}

static uint64_t next_interpreter(struct python *python, uint64_t interpreter)
{
    return python_word(python, interpreter ? interpreter + python->layout.interpreter.next
                                           : python->runtime + python->layout.runtime.interpreters);
}

/* A new thread is put first, so the first of each list tells whether there are any. */
static uint64_t fingerprint_of_lists(struct python *python)
{
    uint64_t parts[3] = {0}, interpreter = 0;
    for (int i = 0; i < MOST_INTERPRETERS && (interpreter = next_interpreter(python, interpreter));
         i++) {
        parts[1] = python_word(python, interpreter + python->layout.interpreter.threads);
        parts[2] = thread_at(python, parts[1]).tid;
        parts[0] = text_hash((struct text){(const char *)parts, sizeof parts});
    }
    return parts[0];
}

/* False if a thread has not begun: until then it has no id, or that of the one that made it. */
static bool add_threads(struct python *python, uint64_t interpreter)
{
    struct map seen = {0};
    bool have_all_begun = true;
    uint64_t address = python_word(python, interpreter + python->layout.interpreter.threads);
    for (; address && python->threads.count < MOST_THREADS;
         address = python_word(python, address + python->layout.thread.next)) {
        struct python_thread thread = thread_at(python, address);
        have_all_begun &= !(*map_at(&seen, thread.tid))++ && thread.tid > 0;
        *ARRAY_ADD(python->threads) = thread;
    }
    map_free(&seen);
    return have_all_begun;
}

void python_list_threads(struct python *python)
{
    uint64_t fingerprint = fingerprint_of_lists(python), interpreter = 0;
    if (fingerprint == python->threads_fingerprint)
        return;
    python->threads_fingerprint = fingerprint;
    python->threads.count = 0;
    for (int i = 0; i < MOST_INTERPRETERS && (interpreter = next_interpreter(python, interpreter));
         i++)
        if (!add_threads(python, interpreter))
            python->threads_fingerprint = 0;
}

static int64_t instruction_of(struct python *python, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = &python->layout;
    uint64_t place = frame + layout->frame.instruction;
    if (layout->minor < 11)
        return (int64_t)python_int32(python, place) * (layout->minor == 9 ? 1 : 2);
    uint32_t copy = layout->frame.copy ? python_int32(python, frame + layout->frame.copy) : 0;
    uint64_t start = copy ? python_word(python, python_word(python, code + layout->code.copies) +
                                                    8 + 8 * (uint64_t)copy)
                          : code + layout->code.instructions;
    return (int64_t)(python_word(python, place) - start);
}

static bool add_frame(struct python *python, uint64_t address)
{
    uint64_t code =
        python_word(python, address + python->layout.frame.code) & ~(uint64_t)PYTHON_SLOT_TAGS;
    struct python_frame frame = {address, python_code(python, code),
                                 instruction_of(python, address, code)};
    if (!frame.code)
        return false;
    /* From 3.13 a call of a class runs in a frame of the interpreter's own, with no real file. */
    if (!strcmp(frame.code->file, "__init__"))
        return true;
    *ARRAY_ADD(python->frames) = frame;
    return frame.instruction >= -2 &&
           (!frame.code->lines.count || frame.instruction < ARRAY_LAST(frame.code->lines)->end);
}

/* Even a thread that stands still may be halfway through linking a frame. So each frame must have
 * code and stand within it, and the chain must end where C first called the interpreter. */
bool python_walk(struct python *python, const struct python_thread *thread)
{
    const struct python_layout *layout = &python->layout;
    uint64_t frame = python_word(python, thread->address + layout->thread.frame), marked = 0;
    if (layout->minor == 11 || layout->minor == 12)
        frame = python_word(python, frame + layout->thread.c_frame);
    bool is_entry = true;
    for (uint32_t count = 1; frame; count++) {
        bool is_mark = layout->minor >= 12 &&
                       python_byte(python, frame + layout->frame.owner) >= OWNED_BY_INTERPRETER;
        if (frame == marked || count > MOST_FRAMES || (!is_mark && !add_frame(python, frame)))
            return false;
        is_entry = layout->minor == 11 ? python_byte(python, frame + layout->frame.owner - 1)
                                       : layout->minor < 11 || is_mark;
        marked = count & (count - 1) ? marked : frame; /* Brent's test for a cycle */
        frame = python_word(python, frame + layout->frame.previous);
    }
    return is_entry;
}

uint64_t python_self(struct python *python, const struct python_frame *frame)
{
    return python_slot(python, frame->address + python->layout.frame.locals, 0);
}

bool python_frame_is(const struct python_frame *frame, const char *file, const char *function)
{
    const char *dot = strrchr(frame->code->name, '.');
    return !strcmp(dot ? dot + 1 : frame->code->name, function) &&
           text_ends(text_of(frame->code->file), text_of(file));
}
