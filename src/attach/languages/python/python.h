/* A running CPython, as its memory shows it. Any byte there may be stale or changing. */
#pragma once

#include "attach/languages/languages.h"
#include "attach/languages/peek.h"
#include "base/map.h"

/* Where each field is in its structure. */
struct python_layout {
    int minor;
    bool is_free_threaded;
    uint32_t head; /* the size of PyObject, which most objects' fields follow */
    struct {
        uint32_t interpreters, gil; /* from 3.12 each interpreter points to its GIL */
    } runtime;
    struct {
        uint32_t next, threads, gil;
    } interpreter;
    struct {
        uint32_t holder, locked, size;
    } gil;
    struct {
        uint32_t next, frame, ident, native_id;
        uint32_t c_frame; /* 3.11 and 3.12 keep the frame in the _PyCFrame at `frame` */
    } thread;
    struct {
        uint32_t previous, code, globals, instruction, owner, locals;
        uint32_t copy; /* which of its code's copies a free-threaded frame runs */
    } frame;
    struct {
        uint32_t file, name, lines, first_line, local_names, instructions, copies;
    } code;
};

struct python_line {
    uint32_t end, line; /* for the instructions before that byte; line 0 is none */
};

struct python_code {
    uint64_t address, fingerprint;
    const char *name, *file;
    uint32_t first_line;
    ARRAY(struct python_line) lines;
};

struct python_frame {
    uint64_t address;
    const struct python_code *code;
    int64_t instruction; /* in bytes; negative before the first */
};

/* A PyThreadState. A thread has one for each interpreter that it is in. */
struct python_thread {
    uint64_t address, ident;
    pid_t tid; /* in the process's namespace */
    const char *name;
    int64_t named; /* when */
};

enum {
    PYTHON_SLOT_TAGS = 3 /* the low bits of a reference on the stack, from 3.14 */
};

struct python {
    struct peek memory;
    struct python_layout layout;
    uint64_t runtime;
    const struct image *image; /* that holds the interpreter */
    uint32_t pthread_tid;      /* where the C library keeps a thread's id */

    ARRAY(struct python_thread) threads;
    uint64_t threads_fingerprint;
    ARRAY(struct python_frame) frames;
    ARRAY(struct python_code *) codes;
    struct map code_numbers; /* by address, from 1 */
    uint64_t code_type;
    struct map holders; /* from a lock to the id of the thread that is inside `with` it */
    int64_t holders_read;
};

/* layout.c */

/* Fills `runtime`, `library`, `pthread_tid` and `layout`. */
bool python_find_layout(struct python *python, struct error *error);
struct target_module *python_module(struct target *target);

/* objects.c. What cannot be read is 0, false or NULL. */

static inline uint64_t python_word(struct python *python, uint64_t address)
{
    return peek_number(&python->memory, address, 8);
}

static inline int32_t python_int32(struct python *python, uint64_t address)
{
    return (int32_t)peek_number(&python->memory, address, 4);
}

static inline uint8_t python_byte(struct python *python, uint64_t address)
{
    return (uint8_t)peek_number(&python->memory, address, 1);
}

/* The object in a slot of a frame, or in the cell that is there. */
uint64_t python_slot(struct python *python, uint64_t slots, uint64_t index);

/* These texts last until the next call. */
struct text python_type_name(struct python *python, uint64_t object);
struct text python_str(struct python *python, uint64_t object);
struct text python_bytes(struct python *python, uint64_t object);

bool python_is(struct python *python, uint64_t object, const char *type);
uint64_t python_tuple_size(struct python *python, uint64_t tuple);
uint64_t python_tuple_item(struct python *python, uint64_t tuple, uint64_t index);
uint64_t python_attribute(struct python *python, uint64_t object, const char *name);
/* The key under which a dict, or an object's attributes, hold a value. */
uint64_t python_dict_key(struct python *python, uint64_t dict, uint64_t value);
uint64_t python_attribute_name(struct python *python, uint64_t object, uint64_t value);

/* code.c */

/* NULL if no code object is there. */
const struct python_code *python_code(struct python *python, uint64_t address);
uint32_t python_line(const struct python_frame *frame);
/* Where a frame's stack of values begins, and how many of them a `try` or `with` keeps there. */
uint64_t python_kept_values(struct python *python, const struct python_frame *frame,
                            uint64_t *count);
void python_free_codes(struct python *python);

/* threads.c */

void python_list_threads(struct python *python);
bool python_thread_is_current(struct python *python, const struct python_thread *thread);
/* Adds a thread's frames to `frames`, innermost first. False if they were changing. */
bool python_walk(struct python *python, const struct python_thread *thread);
/* The first local variable of a frame. */
uint64_t python_self(struct python *python, const struct python_frame *frame);
/* Whether a frame is that function of that file, in whichever class and directory. */
bool python_frame_is(const struct python_frame *frame, const char *file, const char *function);

/* waits.c */

/* Says in Python's terms what the thread whose frames were walked waits for. Changes `frames`. */
void python_explain_wait(struct python *python, struct snapshot_thread *thread, uint64_t state);
