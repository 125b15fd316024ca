/* A running HotSpot JVM, as its memory shows it. Any byte there may be stale or changing. */
#pragma once

#include "attach/languages/languages.h"
#include "attach/languages/peek.h"
#include "base/map.h"

/* What the JVM's tables for debuggers say: the offset of each field, the address of each static one
 * and the size of each type. One that this version lacks is ABSENT. */
struct hotspot_layout {
    uint64_t version, flags, flag_count, flag_size, flag_name, flag_address;
    struct {
        uint64_t list, count, items, os_thread, tid, object, state, anchor, stack_base, stack_size;
        uint64_t entering, waiting, owner_id, locks, locks_top, locks_base;
    } thread;
    struct {
        uint64_t object, owner, stack_locker;
    } monitor;
    struct {
        uint64_t heaps, memory, segments, segment_shift, low, high, block_size;
        uint64_t interpreter, stubs, stubs_size, entry_return, entry_anchor;
    } code;
    struct {
        uint64_t name, frame_size, code, code_offset, data_offset, method, id, original_pc;
        uint64_t places, places_end, place_size, scopes, scopes_offset, metadata;
        uint64_t immutable, mutable, relocations_size;
    } blob;
    struct {
        uint64_t constant, size, pool, flags, code_size, name;
    } method;
    struct {
        uint64_t size, class, source;
    } pool;
    struct {
        uint64_t name, super, pool, fields, field_count, field_stream, symbol_size, symbol_text;
    } class;
    struct {
        uint64_t base, shift, class_base, class_shift;
    } heap;
};

#define ABSENT UINT64_MAX

/* How what a thread waits for begins. */
#define JAVA_MONITOR "the monitor of "
#define JAVA_NOTIFICATION "a notification from "

/* How references and headers are packed. */
struct hotspot_heap {
    bool is_known, has_short_references, has_short_classes, has_compact_headers;
    uint64_t base, shift, class_base, class_shift;
};

struct hotspot_thread {
    uint64_t address;
    pid_t tid; /* in the process's namespace */
    const char *name;
    int64_t named; /* when */
};

struct java_line {
    uint32_t start, line;
};

struct java_method {
    uint64_t constant, code; /* its ConstMethod, and the bytecode that follows that */
    uint32_t code_size;
    const char *name, *file; /* no name for one that Java's own stack traces leave out */
    uint32_t first_line;
    size_t first, count; /* in `lines` */
};

/* Compiled code, at one address. */
struct java_site {
    uint64_t blob;
    uint32_t id, frame_size;
    size_t first, count; /* in `inlined` */
};

struct hotspot {
    struct peek memory;
    struct hotspot_layout layout;
    int version;
    const char *own_files; /* a glob for the JDK's libraries */
    struct hotspot_heap heap;
    struct map field_offsets;
    ARRAY(struct hotspot_thread) threads;
    uint64_t threads_fingerprint;

    ARRAY(struct snapshot_frame) frames; /* of the last walk */
    /* Classes may be unloaded, so these are forgotten every so often. */
    int64_t learnt; /* since when */
    ARRAY(struct java_method) methods;
    ARRAY(struct java_line) lines;
    ARRAY(struct java_site) sites;
    ARRAY(struct snapshot_frame) inlined;
    struct map method_numbers, site_numbers; /* by address, from 1 */
    struct buffer name;
};

static inline uint64_t hotspot_word(struct hotspot *vm, uint64_t address)
{
    return peek_number(&vm->memory, address, 8);
}

static inline uint32_t hotspot_int(struct hotspot *vm, uint64_t address)
{
    return (uint32_t)peek_number(&vm->memory, address, 4);
}

static inline uint32_t hotspot_short(struct hotspot *vm, uint64_t address)
{
    return (uint32_t)peek_number(&vm->memory, address, 2);
}

/* layout.c */

/* NULL if its memory may not be read, or it has no tables. */
struct hotspot *hotspot_open(struct target *target);
void hotspot_close(struct hotspot *vm);
/* Whether all that its stacks and threads need is known. */
bool hotspot_is_readable(struct hotspot *vm);
/* The value of a boolean -XX option, or -1. */
int hotspot_flag(struct hotspot *vm, const char *name);

/* methods.c */

/* Takes a number from one of HotSpot's compressed streams. */
uint32_t hotspot_take(struct hotspot *vm, uint64_t *address);
/* These texts last until the next call. */
struct text hotspot_symbol(struct hotspot *vm, uint64_t symbol);
struct text hotspot_constant(struct hotspot *vm, uint64_t pool, uint32_t index);
/* Adds a class's name as Java writes it. */
void hotspot_add_class(struct hotspot *vm, struct buffer *out, uint64_t class);
/* NULL if none is there. It lasts until the next call. */
const struct java_method *hotspot_method(struct hotspot *vm, uint64_t address);
struct snapshot_frame hotspot_frame(struct hotspot *vm, const struct java_method *method,
                                    uint32_t index);
/* A source's path, going by the package of a method as in a.b.C.d. */
const char *java_source(struct observer *observer, struct text method, struct text source);

/* objects.c. What cannot be read is 0 or NULL. */

void hotspot_read_heap(struct hotspot *vm);
uint64_t hotspot_class_of(struct hotspot *vm, uint64_t object);
/* The address of an object's field. */
uint64_t hotspot_field(struct hotspot *vm, uint64_t object, const char *name);
/* The object that a field refers to. */
uint64_t hotspot_reference(struct hotspot *vm, uint64_t object, const char *name);
const char *hotspot_string(struct hotspot *vm, uint64_t string);

/* walk_x86_64.c */

enum java_walk {
    JAVA_WALK_WHOLE,
    JAVA_WALK_CUT, /* its frames are right, but not all */
    JAVA_WALK_TORN
};

/* Replaces `frames`. `generated` are the thread's registers in code that is in no file. */
enum java_walk hotspot_walk(struct hotspot *vm, uint64_t thread, const struct registers *generated);

/* threads.c */

/* NULL for one that runs no Java, such as the collector's. */
struct hotspot_thread *hotspot_find_thread(struct hotspot *vm, pid_t tid);
const char *hotspot_thread_name(struct hotspot *vm, struct hotspot_thread *thread);
/* For a thread whose frames were just walked. */
void hotspot_explain_wait(struct hotspot *vm, const struct hotspot_thread *own,
                          struct snapshot_thread *thread);
