/* What a futex is to a Python program: the GIL, a lock, a queue or a thread's end. */
#include "attach/languages/python/python.h"

#include "base/units.h"

enum {
    MOST_SLOTS = 256,
    HELD_BY_SEVERAL = -1,
    HOLDERS_LAST_NS = 10000000
};

/* The methods of the standard library that wait on behalf of their caller. */
static const char *const waiting_methods[][2] = {
    {"/threading.py", "wait"},
    {"/threading.py", "wait_for"},
    {"/threading.py", "_wait"},
    {"/threading.py", "acquire"},
    {"/threading.py", "__enter__"},
    {"/threading.py", "join"},
    {"/threading.py", "_wait_for_tstate_lock"},
    {"/queue.py", "get"},
    {"/queue.py", "put"},
    {"/queue.py", "join"},
    {"/futures/_base.py", "result"},
    {"/futures/_base.py", "exception"},
};

static bool is_waiting_method(const struct python_frame *frame)
{
    for (size_t i = 0; i < COUNT_OF(waiting_methods); i++)
        if (python_frame_is(frame, waiting_methods[i][0], waiting_methods[i][1]))
            return true;
    return false;
}

static pid_t tid_of_state(struct python *python, uint64_t address, uint64_t ident)
{
    for (size_t i = 0; i < python->threads.count; i++) {
        const struct python_thread *thread = &python->threads.items[i];
        if (thread->address == address || (ident && thread->ident == ident))
            return thread->tid;
    }
    return 0;
}

static bool explain_gil(struct python *python, struct snapshot_thread *thread, uint64_t state)
{
    const struct python_layout *layout = &python->layout;
    uint64_t interpreter = python_word(python, state + layout->thread.next + 8);
    uint64_t gil = layout->runtime.gil ? python->runtime + layout->runtime.gil
                                       : python_word(python, interpreter + layout->interpreter.gil);
    if (thread->wait.address - gil >= layout->gil.size)
        return false;
    bool is_held = python_int32(python, gil + layout->gil.locked) == 1;
    pid_t holder = tid_of_state(python, python_word(python, gil + layout->gil.holder), 0);
    struct buffer what = {0};
    buffer_add(&what, TEXT("the GIL"));
    wait_for_lock(python->memory.target, thread, &what,
                  is_held && holder != thread->inner_tid ? holder : 0);
    thread->wait.is_timed = false; /* it only wakes to ask again */
    return true;
}

static bool is_lock(struct python *python, uint64_t object)
{
    struct text type = python_type_name(python, object);
    return text_starts(type, TEXT("_thread.")) || text_equal(type, TEXT("_queue.SimpleQueue")) ||
           text_equal(type, TEXT("_multiprocessing.SemLock"));
}

/* A bound method of C has its definition and then its object. */
static uint64_t receiver_of(struct python *python, uint64_t object)
{
    return python_is(python, object, "builtin_function_or_method") ||
                   python_is(python, object, "builtin_method")
               ? python_word(python, object + python->layout.head + 8)
               : object;
}

/* A PyMutex parks its waiter on a semaphore that follows the mutex's address. An older lock points
 * to its semaphore, and is among the frame's values. */
static uint64_t find_lock(struct python *python, const struct python_frame *frame, uint64_t futex)
{
    uint32_t head = python->layout.head;
    uint64_t parked = python_word(python, futex - 8) - head;
    if (python->layout.minor >= 13 && is_lock(python, parked))
        return parked;
    for (uint64_t i = 0; i < MOST_SLOTS; i++) {
        uint64_t object = receiver_of(
            python, python_slot(python, frame->address + python->layout.frame.locals, i));
        if (python_word(python, object + head) == futex && is_lock(python, object))
            return object;
    }
    return 0;
}

/* `with` keeps __exit__ on the stack: bound to its object or, from 3.14, followed by it. */
static uint64_t entered_at(struct python *python, uint64_t values, uint64_t index)
{
    uint64_t method = python_slot(python, values, index), fields = method + python->layout.head;
    bool is_unbound = python_is(python, method, "method_descriptor");
    uint64_t object =
        is_unbound ? python_slot(python, values, index + 1) : receiver_of(python, method);
    if (object == method)
        return 0;
    uint64_t name = python_word(python, python_word(python, fields + (is_unbound ? 24 : 0)));
    return text_equal(peek_string(&python->memory, name), TEXT("__exit__")) ? object : 0;
}

static void note_entered(struct python *python, const struct python_frame *frame, pid_t tid)
{
    uint64_t count, values = python_kept_values(python, frame, &count);
    for (uint64_t i = 0; i < count && i < MOST_SLOTS; i++) {
        uint64_t object = entered_at(python, values, i);
        int64_t *holder = object ? map_at(&python->holders, object) : NULL;
        if (holder)
            *holder = !*holder || *holder == tid ? tid : HELD_BY_SEVERAL;
    }
}

/* A plain lock has no owner. The one thread that is inside `with` it is as good as one. */
static pid_t holder_of(struct python *python, uint64_t lock)
{
    if (python_is(python, lock, "_thread.RLock"))
        return tid_of_state(python, 0, python_word(python, lock + python->layout.head + 8));
    if (monotonic_now() - python->holders_read > HOLDERS_LAST_NS) {
        map_clear(&python->holders);
        for (size_t i = 0; i < python->threads.count; i++) {
            const struct python_thread *thread = &python->threads.items[i];
            python->frames.count = 0;
            bool is_whole = python_walk(python, thread);
            for (size_t j = 0; is_whole && j < python->frames.count; j++)
                note_entered(python, &python->frames.items[j], thread->tid);
        }
        python->holders_read = monotonic_now();
    }
    return (pid_t)map_get(&python->holders, lock);
}

static void add_str(struct python *python, struct buffer *out, char before, uint64_t str)
{
    struct text text = python_str(python, str);
    if (text.data)
        buffer_printf(out, "%c%.*s", before, TEXT_ARGS(text));
}

/* What a frame calls an object: a global, an attribute of a local, or a local. A parameter's name
 * comes last, since two threads may give one name to two locks. */
static bool add_variable(struct python *python, struct buffer *out,
                         const struct python_frame *frame, uint64_t object)
{
    const struct python_layout *layout = &python->layout;
    uint64_t key = python_dict_key(
        python, python_word(python, frame->address + layout->frame.globals), object);
    uint64_t names = python_word(python, frame->code->address + layout->code.local_names),
             local = 0;
    for (uint64_t i = 0, count = python_tuple_size(python, names); !key && i < count; i++) {
        uint64_t value = python_slot(python, frame->address + layout->frame.locals, i);
        key = python_attribute_name(python, value, object);
        if (key || (value == object && !local))
            local = python_tuple_item(python, names, i);
    }
    add_str(python, out, ' ', local);
    add_str(python, out, local ? '.' : ' ', key);
    return key || local;
}

static void describe(struct python *python, struct buffer *out, const struct python_frame *caller,
                     uint64_t object)
{
    struct text type = python_type_name(python, object);
    const char *dot = memrchr(type.data, '.', type.size);
    buffer_add(out, dot ? text_after(type, (size_t)(dot + 1 - type.data)) : type);
    if (!add_variable(python, out, caller, object))
        buffer_printf(out, " at %#llx", (unsigned long long)object);
}

static void explain_join(struct python *python, struct snapshot_thread *thread, uint64_t awaited)
{
    uint64_t id = python_attribute(python, awaited, "_native_id"),
             name = python_attribute(python, awaited, "_name");
    if (!python_is(python, id, "int"))
        return;
    pid_t tid = python_int32(python, id + python->layout.head + 8);
    wait_for_thread(python->memory.target, thread, tid, python_str(python, name));
}

void python_explain_wait(struct python *python, struct snapshot_thread *thread, uint64_t state)
{
    if (!thread->wait.address || explain_gil(python, thread, state) || !python->frames.count)
        return;
    const struct python_frame *frames = python->frames.items;
    size_t depth = 0;
    while (depth + 1 < python->frames.count && is_waiting_method(&frames[depth]))
        depth++;
    uint64_t receiver = depth ? python_self(python, &frames[depth - 1]) : 0, lock = 0;
    /* A condition's waiter sleeps on a lock of its own, which nobody holds. */
    bool is_waiter = receiver && python_frame_is(frames, "/threading.py", "wait");
    if (depth && python_frame_is(&frames[depth - 1], "/threading.py", "join")) {
        explain_join(python, thread, receiver);
    } else if (python_frame_is(frames, "/threading.py", "_shutdown")) {
        thread->wait.what = "all threads that are not daemons to end";
    } else if (is_waiter || (lock = find_lock(python, frames, thread->wait.address))) {
        struct buffer what = {0};
        describe(python, &what, &frames[depth], receiver ? receiver : lock);
        wait_for_lock(python->memory.target, thread, &what,
                      is_waiter ? 0 : holder_of(python, lock));
    }
}
