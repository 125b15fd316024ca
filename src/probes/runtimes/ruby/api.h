/* The part of CRuby's C API that the probe uses, and the few layouts that have not changed since
 * 3.1. */
#pragma once

#include "probes/runtimes/shared/symbols.h"

#include <stddef.h>
#include <stdint.h>
#include <time.h>

typedef uintptr_t rb_value;
typedef uintptr_t rb_id;

/* The start of a compiled method, block or file. */
struct rb_iseq {
    rb_value flags, wrapper;
    const struct rb_iseq_body {
        uint32_t type, size;
        const rb_value *instructions;
    } * body;
};

/* The start of a frame of the VM's stack, which grows down. */
struct rb_frame {
    const rb_value *pc, *sp;
    const struct rb_iseq *iseq;
    rb_value self;
    const rb_value *ep;
};

/* The start of a fiber's state. */
struct rb_context {
    const rb_value *stack;
    size_t stack_size;
    const struct rb_frame *frame;
    const void *tag;
    uint32_t interrupts, interrupt_mask;
};

struct rb_event {
    uint32_t kind;
    const struct rb_context *context;
    const struct rb_frame *frame;
    rb_value self;
    rb_id id, called_id; /* these two and `owner` are there after rb_tracearg_defined_class */
    rb_value owner, data;
    int has_owner, line;
    rb_value path;
};

enum {
    EVENT_LINE = 1,
    EVENT_CLASS = 2,
    EVENT_CLASS_END = 4,
    EVENT_CALL = 8,
    EVENT_RETURN = 0x10,
    EVENT_C_CALL = 0x20,
    EVENT_C_RETURN = 0x40,
    EVENT_RAISE = 0x80,
    EVENT_BLOCK_CALL = 0x100,
    EVENT_BLOCK_RETURN = 0x200,
    EVENT_THREAD_BEGIN = 0x400,
    EVENT_THREAD_END = 0x800,
    EVENT_FIBER_SWITCH = 0x1000,
    EVENT_COMPILED = 0x2000,
    EVENT_RESCUE = 0x4000, /* from 3.3 */
    EVENT_NEW_OBJECT = 0x100000,
    EVENT_FREE_OBJECT = 0x200000,
    EVENT_GC_START = 0x400000,
    EVENT_GC_ENTER = 0x2000000,
    EVENT_GC_EXIT = 0x4000000,
};

enum {
    FRAME_SIZE_MOST = 64 /* it is so before 3.3, and 56 since */
};

enum {
    ISEQ_TOP,
    ISEQ_METHOD,
    ISEQ_BLOCK,
    ISEQ_RESCUE = 4,
    ISEQ_ENSURE,
    ISEQ_EVAL = 6,
    ISEQ_MAIN = 7
};

enum rb_type {
    T_SPECIAL, /* nil, a small integer and the like: not a pointer */
    T_OBJECT,
    T_CLASS,
    T_MODULE,
    T_FLOAT,
    T_STRING,
    T_REGEXP,
    T_ARRAY,
    T_HASH,
    T_STRUCT,
    T_BIGNUM,
    T_FILE,
    T_DATA,
    T_COMPLEX = 0xe,
    T_RATIONAL,
    T_SYMBOL = 0x14,
    T_INTERNAL = 0x1a,
};

/* Of the objects that are T_INTERNAL. */
enum internal_kind {
    INTERNAL_METHOD_ENTRY = 6,
    INTERNAL_ISEQ,
};

enum {
    ANY_ARITY = -1
};

enum {
    RB_FALSE = 0,
    RB_TRUE = 0x14,
    RB_CONTINUE = 0,
    RB_STOP = 1
};

typedef void rb_hook(rb_value data, struct rb_event *event);
typedef int rb_visitor(uintptr_t key, rb_value value, void *context);
typedef void rb_thread_hook(uint32_t event, const rb_value *thread, void *context);

#define RUBY_FUNCTIONS(X)                                                                       \
    X(int, ruby_native_thread_p, (void))                                                        \
    X(void, rb_add_event_hook2, (rb_hook *, uint32_t, rb_value, int))                           \
    X(int, rb_remove_event_hook, (rb_hook *))                                                   \
    X(void, rb_set_end_proc, (void (*)(rb_value), rb_value))                                    \
    X(rb_value, rb_tracearg_defined_class, (struct rb_event *))                                 \
    X(rb_value, rb_tracearg_lineno, (struct rb_event *))                                        \
    X(rb_value, rb_iseq_path, (const struct rb_iseq *))                                         \
    X(rb_value, rb_iseq_realpath, (const struct rb_iseq *))                                     \
    X(rb_value, rb_iseq_base_label, (const struct rb_iseq *))                                   \
    X(rb_value, rb_iseq_first_lineno, (const struct rb_iseq *))                                 \
    X(rb_value, rb_iseq_parameters, (const struct rb_iseq *, int))                              \
    X(int, rb_iseq_from_eval_p, (const struct rb_iseq *))                                       \
    X(rb_value, rb_iseqw_new, (const struct rb_iseq *))                                         \
    X(rb_value, rb_eval_string_protect, (const char *, int *))                                  \
    X(rb_value, rb_funcallv, (rb_value, rb_id, int, const rb_value *))                          \
    X(int, rb_postponed_job_register_one, (unsigned, void (*)(void *), void *))                 \
    X(void, rb_thread_check_ints, (void))                                                       \
    X(void, rb_jump_tag, (int))                                                                 \
    X(rb_value, rb_gc_disable, (void))                                                          \
    X(rb_value, rb_gc_enable, (void))                                                           \
    X(rb_value, rb_errinfo, (void))                                                             \
    X(rb_value, rb_gv_get, (const char *))                                                      \
    X(rb_value, rb_ractor_stdout, (void))                                                       \
    X(rb_value, rb_ractor_stderr, (void))                                                       \
    X(rb_value, rb_fiber_current, (void))                                                       \
    X(rb_value, rb_thread_local_aref, (rb_value, rb_id))                                        \
    X(rb_value, rb_thread_current, (void))                                                      \
    X(void, rb_gc_register_address, (rb_value *))                                               \
    X(int, rb_during_gc, (void))                                                                \
    X(size_t, rb_gc_count, (void))                                                              \
    X(rb_id, rb_intern, (const char *))                                                         \
    X(const char *, rb_id2name, (rb_id))                                                        \
    X(rb_value, rb_id2sym, (rb_id))                                                             \
    X(rb_value, rb_sym2str, (rb_value))                                                         \
    X(rb_value, rb_mod_name, (rb_value))                                                        \
    X(rb_value, rb_mod_ancestors, (rb_value))                                                   \
    X(rb_value, rb_class_real, (rb_value))                                                      \
    X(rb_value, rb_class_get_superclass, (rb_value))                                            \
    X(rb_value, rb_obj_alloc, (rb_value))                                                       \
    X(rb_value, rb_obj_class, (rb_value))                                                       \
    X(rb_value, rb_obj_is_kind_of, (rb_value, rb_value))                                        \
    X(rb_value, rb_obj_method, (rb_value, rb_value))                                            \
    X(int, rb_method_boundp, (rb_value, rb_id, int))                                            \
    X(int, rb_const_defined_at, (rb_value, rb_id))                                              \
    X(rb_value, rb_const_get_at, (rb_value, rb_id))                                             \
    X(rb_value, rb_autoload_p, (rb_value, rb_id))                                               \
    X(void, rb_objspace_reachable_objects_from, (rb_value, void (*)(rb_value, void *), void *)) \
    X(rb_value, rb_attr_get, (rb_value, rb_id))                                                 \
    X(void, rb_ivar_foreach, (rb_value, rb_visitor *, void *))                                  \
    X(void, rb_hash_foreach, (rb_value, rb_visitor *, void *))                                  \
    X(rb_value, rb_hash_lookup2, (rb_value, rb_value, rb_value))                                \
    X(rb_value, rb_utf8_str_new, (const char *, long))                                          \
    X(rb_value *, rb_ruby_verbose_ptr, (void))                                                  \
    X(size_t, rb_gc_stat, (rb_value))                                                           \
    X(size_t, rb_hash_size_num, (rb_value))                                                     \
    X(rb_value, rb_ary_entry, (rb_value, long))                                                 \
    X(char *, rb_string_value_ptr, (volatile rb_value *))                                       \
    X(rb_value, rb_struct_members, (rb_value))                                                  \
    X(rb_value, rb_struct_aref, (rb_value, rb_value))                                           \
    X(int, rb_range_values, (rb_value, rb_value *, rb_value *, int *))                          \
    X(double, rb_float_value, (rb_value))                                                       \
    X(size_t, rb_absint_size, (rb_value, int *))                                                \
    X(rb_value, rb_big2str, (rb_value, int))                                                    \
    X(double, rb_num2dbl, (rb_value))                                                           \
    X(int, rb_reg_options, (rb_value))                                                          \
    X(int, rb_symname_p, (const char *))                                                        \
    X(rb_value, rb_ary_new, (void))                                                             \
    X(rb_value, rb_ary_push, (rb_value, rb_value))                                              \
    X(rb_value, rb_protect, (rb_value(*)(rb_value), rb_value, int *))                           \
    X(struct timespec, rb_time_timespec, (rb_value))                                            \
    X(rb_value, rb_complex_real, (rb_value))                                                    \
    X(rb_value, rb_complex_imag, (rb_value))                                                    \
    X(rb_value, rb_rational_num, (rb_value))                                                    \
    X(rb_value, rb_rational_den, (rb_value))

/* The first is not public, the second is from 3.2, and the others are from 3.3. */
#define RUBY_VERSIONED_FUNCTIONS(X)                                                    \
    X(unsigned, rb_iseq_line_no, (const struct rb_iseq *, size_t))                     \
    X(rb_value, rb_class_attached_object, (rb_value))                                  \
    X(void *, rb_internal_thread_add_event_hook, (rb_thread_hook *, uint32_t, void *)) \
    X(int, rb_internal_thread_specific_key_create, (void))                             \
    X(void *, rb_internal_thread_specific_get, (rb_value, int))                        \
    X(void, rb_internal_thread_specific_set, (rb_value, int, void *))

/* Variables that hold an object once the VM has started. */
#define RUBY_OBJECTS(X)  \
    X(rb_cObject)        \
    X(rb_cString)        \
    X(rb_cStruct)        \
    X(rb_cRange)         \
    X(rb_mKernel)        \
    X(rb_stdout)         \
    X(rb_eException)     \
    X(rb_eNameError)     \
    X(rb_eNoMethodError) \
    X(rb_eSysStackError) \
    X(rb_eSystemExit)

struct ruby {
    RUBY_FUNCTIONS(API_FUNCTION)
    RUBY_VERSIONED_FUNCTIONS(API_FUNCTION)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define X(name) const rb_value *name;
    RUBY_OBJECTS(X)
#undef X
    int version; /* 301 for 3.1 */
    rb_value nil;
};

extern __attribute__((visibility("hidden"))) struct ruby ruby;

/* False if this process has no Ruby, or one that cannot be traced, which the user is told.
 * `library` is a handle for dlsym. */
bool ruby_find_api(void *library);

static inline const struct rb_frame *frame_caller(const struct rb_frame *frame)
{
    size_t size = FRAME_SIZE_MOST - (ruby.version < 303 ? 0 : sizeof(rb_value));
    return (const struct rb_frame *)((const char *)frame + size);
}

enum {
    LAYOUT_BIT = 1 << 13, /* set in an array that holds its items, and a string that does not */
    LAYOUTS_LAST = 400,   /* the latest version whose private layouts guards.c knows */
};

static inline bool is_handler(const struct rb_iseq *iseq)
{
    return iseq->body->type == ISEQ_RESCUE || iseq->body->type == ISEQ_ENSURE;
}

static inline enum rb_type type_of(rb_value value)
{
    return value & 7 || value <= 8 ? T_SPECIAL : *(const rb_value *)value & 0x1f;
}

/* Its singleton class, if it has one; 0 for an object that only the VM sees. */
static inline rb_value class_of(rb_value value)
{
    return type_of(value) ? ((const rb_value *)value)[1] : ruby.rb_obj_class(value);
}

static inline bool is_internal(rb_value value, enum internal_kind kind)
{
    return type_of(value) == T_INTERNAL && (*(const rb_value *)value >> 12 & 15) == kind;
}

/* Such a one is no object, and is never collected. */
static inline bool is_static_symbol(rb_value value)
{
    return (value & 0xff) == 0xc;
}

static inline bool is_symbol(rb_value value)
{
    return is_static_symbol(value) || type_of(value) == T_SYMBOL;
}

static inline bool is_module(rb_value value)
{
    return type_of(value) == T_CLASS || type_of(value) == T_MODULE;
}

static inline bool is_a(rb_value value, rb_value module)
{
    return ruby.rb_obj_is_kind_of(value, module) == RB_TRUE;
}

static inline long integer_of(rb_value small)
{
    return (long)small >> 1;
}

static inline rb_value small_integer(long number)
{
    return (rb_value)number << 1 | 1;
}

struct bytes {
    const char *data;
    size_t size;
};

/* Of a string or symbol; for anything else `data` is NULL. There may be no NUL after them. */
struct bytes bytes_of(rb_value value);
bool is_named(rb_value value, const char *name);
/* Gives `text`, which is cut to fit. */
char *copy_text(rb_value value, char *text, size_t room);
long array_size(rb_value array);
/* The object that a singleton class belongs to; 0 for any other class or module. */
rb_value attached_to(rb_value module);
void add_hook(rb_hook *hook, uint32_t events);
typedef rb_value reader(rb_value receiver);
/* Calls the C function behind a method that takes no arguments, and keeps it in `*known`. Gives nil
 * if the object is not of a class in C, or the method is of any other kind. */
rb_value read_by(reader **known, rb_value receiver, const char *method);
/* Puts `function` behind a module's method that is written in C and has this arity, and keeps the
 * original in `*original`. Ruby code sees no difference. Only before the program has begun. */
void replace_method(rb_value module, const char *name, int arity, void *function, void **original);
/* The same at any time, for the method that a class of an extension gives its objects. */
void replace_extension(rb_value class, const char *name, int arity, void *function,
                       void **original);
/* A module's constant, or 0. No file is loaded to find it. */
rb_value constant_of(rb_value module, const char *name);
