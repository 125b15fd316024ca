/* What the parts of the uftrace reader share. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "formats/masks.h"
#include "formats/reading.h"
#include "formats/scan.h"

/* How one recorded value is stored and shown, as in arg2/d32. */
struct spec {
    char format; /* uftrace's letter */
    bool is_float;
    uint32_t index, size;
    uint32_t place; /* in `names`: the register or stack slot, if one is given */
    uint32_t type;  /* in `names`: that of an enum or struct */
    bool is_exact;  /* given for this very name, not by a pattern */
};

typedef ARRAY(struct spec) spec_list;

struct symbol {
    uint64_t address, size;
    char type;
    /* In `names`. All but the first are from the debug file, and may be 0. */
    uint32_t name, short_name, file, argument_text, result_text;
    int64_t line;
    uint32_t function; /* 0 until it is first called; then these are set too: */
    spec_list arguments, result;
};

/* A program or library. Its symbols are read when first needed. */
struct module {
    uint32_t path, build_id;
    bool is_read;
    ARRAY(struct symbol) symbols;
};

struct mapping {
    uint64_t start, end;
    int64_t since;
    uint32_t module; /* an index */
};

/* A process from one exec to the next. */
struct session {
    int64_t time;
    uint32_t id, program; /* in `names` */
    size_t earlier;       /* 1 + the index of the same process's session before, or 0 */
    bool is_read;
    ARRAY(struct mapping) mappings, opened;
};

struct uftask {
    int64_t tid, pid, parent_pid, time;
    uint32_t name;
};

struct frame {
    uint32_t function;
    unsigned depth;
};

typedef ARRAY(struct frame) frame_stack;

struct uftrace {
    struct trace *trace;
    struct masks *masks;
    const char *directory;
    struct error *error;
    bool has_relative_symbols, has_auto_arguments, has_globs, has_plain_patterns;
    uint32_t word_size;
    struct intern names;
    ARRAY(struct uftask) tasks;
    ARRAY(struct session) sessions;
    ARRAY(struct module) modules;
    struct map task_by_tid, session_by_pid, session_by_id, module_by_path; /* index + 1 */
    /* Which values were recorded: what -A and -R said, and uftrace's list of well-known functions,
     * by name and `names`. */
    ARRAY(struct rule) rules;
    struct map known_arguments, known_results, enums;
    ARRAY(struct fork) forks;
    struct map fork_by_pid;
    struct buffer path, scratch;
};

static inline struct text name_of(const struct uftrace *uftrace, uint32_t id)
{
    return id ? intern_text(&uftrace->names, id) : TEXT("");
}

/* uftrace.c: a whole file of the directory. False if it is not there. */
bool uftrace_read_file(struct uftrace *uftrace, struct text name, struct buffer *content);

/* symbols.c */
uint32_t uftrace_module(struct uftrace *uftrace, struct text path, struct text build_id);
/* NULL if there is none. */
struct symbol *uftrace_symbol(struct uftrace *uftrace, struct session *session, int64_t time,
                              uint64_t address);

/* specs.c */
void uftrace_add_rules(struct uftrace *uftrace, struct text list, bool are_results);
void uftrace_add_known(struct uftrace *uftrace, struct text list, struct map *known);
void uftrace_find_specs(struct uftrace *uftrace, struct symbol *symbol);
void uftrace_free_rules(struct uftrace *uftrace);

/* arguments.c */
void uftrace_add_enums(struct uftrace *uftrace, struct text definitions);
/* Takes one value's bytes off a payload. False if it is too short. */
bool uftrace_take_value(struct text *payload, const struct spec *spec, struct text *value);
/* With `is_for_print`, a string is spelled so that add_libc_print gets its very bytes back. */
void uftrace_spell(struct uftrace *uftrace, struct session *session, int64_t time,
                   const struct spec *spec, struct text value, bool is_for_print,
                   struct buffer *out);

/* records.c */
void uftrace_read_task(struct uftrace *uftrace, const struct uftask *task, struct text records);

/* lineage.c: NULL if there is none. From `until` on, addresses may mean something else. */
struct session *uftrace_session(struct uftrace *uftrace, const struct uftask *task, int64_t now,
                                int64_t *until);
void uftrace_add_fork(struct uftrace *uftrace, const struct uftask *parent, int64_t time,
                      const frame_stack *stack);
/* NULL if the fork was not recorded. */
const frame_stack *uftrace_stack_at_fork(const struct uftrace *uftrace, const struct uftask *child);
void uftrace_free_forks(struct uftrace *uftrace);
