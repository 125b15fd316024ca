/* C++ exceptions, by the Itanium ABI. gcc calls the exit hooks as it unwinds; clang does not, so
 * the frames below a catch are left there. */
#include "probes/core/value_text.h"
#include "probes/runtimes/native/native.h"

#include <dlfcn.h>
#include <stdlib.h>

struct type_info {
    const struct type_info *const *methods; /* [-1] is the type of this type_info */
    const char *name;
    union {
        const struct type_info *base; /* of __si_class_type_info */
        struct {
            unsigned flags, count;
            struct {
                const struct type_info *type;
                long offset_and_flags;
            } bases[1];
        } many; /* of __vmi_class_type_info */
    };
};

PROBE_LOCAL size_t native_throw_depth;
static PROBE_LOCAL struct value_text thrown;
/* The innermost call as it was thrown, until that is left. */
static PROBE_LOCAL size_t thrower_depth;
static PROBE_LOCAL uint32_t thrown_at;

/* Where a base class lies in an object, or NULL. Virtual bases are not followed. */
static char *find_base(const struct type_info *type, char *object, const char *name)
{
    const char *kind = type->methods[-1]->name;
    if (!strcmp(type->name, name))
        return object;
    if (strstr(kind, "__si_class_type_info"))
        return find_base(type->base, object, name);
    char *found = NULL;
    for (unsigned i = 0; strstr(kind, "__vmi_class_type_info") && !found && i < type->many.count;
         i++) {
        __typeof__(&type->many.bases[0]) base = type->many.bases + i;
        if (!(base->offset_and_flags & 1))
            found = find_base(base->type, object + (base->offset_and_flags >> 8), name);
    }
    return found;
}

/* what() is not called, since it may be the program's own. The standard classes that hold a message
 * keep a pointer to it after their table of methods. */
static const char *message_of(const struct type_info *type, char *object)
{
    char *base = find_base(type, object, "St13runtime_error");
    if (base || (base = find_base(type, object, "St11logic_error")))
        return ((const char **)base)[1];
    return !strcmp(type->name, "PKc") ? *(const char **)object : NULL;
}

static void note_throw(const struct type_info *type, void *object)
{
    struct probe_thread *thread = native_is_traced ? probe_begin() : NULL;
    if (!thread)
        return;
    console_look(thread);
    thrower_depth = native_throw_depth = probe_depth(thread);
    thrown_at = probe_position(thread);
    if (type && object) {
        const char *message = message_of(type, object);
        value_text_start(&thrown);
        format_text(&thrown, type->name + (*type->name == '*'));
        if (message || !strcmp(type->name, "i"))
            format_text(&thrown, ": ");
        if (message)
            format_message(&thrown, message, strnlen(message, 2 * VALUE_TEXT_MOST));
        else if (!strcmp(type->name, "i"))
            format_signed(&thrown, *(int *)object);
    }
    probe_end(thread);
}

static void record_thrown(struct probe_thread *thread, enum raw_record type)
{
    if (thrower_depth == probe_depth(thread))
        probe_stand(thread, thrown_at);
    probe_record(thread, type, thrown.text, thrown.size);
}

void native_mark_thrown(struct probe_thread *thread)
{
    /* Anything deeper is a destructor, which returns as usual. */
    if (probe_depth(thread) > native_throw_depth)
        return;
    native_throw_depth = probe_depth(thread) - 1;
    if (probe_is_kept(thread))
        record_thrown(thread, RAW_THREW_MANGLED);
    thrower_depth = 0;
}

static void leave_thrown(struct probe_thread *thread)
{
    native_throw_depth = probe_depth(thread);
    native_mark_thrown(thread);
    probe_leave(thread);
}

/* The function's return address marks where its caller's frame ends. If the function is inlined,
 * the address is that of the one that holds it, which has the same place too. */
void native_enter_in_throw(struct probe_thread *thread, uintptr_t place, uintptr_t site)
{
#ifdef __x86_64__
    if (!site || probe_depth(thread) > native_throw_depth)
        return;
    const uintptr_t *slot = (const uintptr_t *)place;
    while (*slot != site)
        slot++;
    for (const struct probe_frame *top; (top = thread->stack.top)->place &&
                                        top->place <= (uintptr_t)slot &&
                                        (top->site != site || top->place != place);)
        leave_thrown(thread);
#else
    (void)thread, (void)place, (void)site;
#endif
}

void *native_next_for(void *global, struct lookup *last, const void *caller, const char *name)
{
    if (global)
        return global;
    if (last->caller != caller)
        *last = (struct lookup){caller, probe_next_for(caller, name)};
    if (!last->next)
        abort();
    return last->next;
}

#define NEXT_EXPANDED(function) NEXT(function)
#define NEXT_EXPANDED_FOR_CALLER(function) NEXT_FOR_CALLER(function)

PROBE_EXPORT void __cxa_throw(void *object, void *type, void (*destroy)(void *));
PROBE_EXPORT void __cxa_rethrow(void);
PROBE_EXPORT void *__cxa_begin_catch(void *exception);

void __cxa_throw(void *object, void *type, void (*destroy)(void *))
{
    note_throw(type, object);
    NEXT_FOR_CALLER(__cxa_throw)(object, type, destroy);
    abort();
}

void __cxa_rethrow(void)
{
    note_throw(NULL, NULL);
    NEXT_FOR_CALLER(__cxa_rethrow)();
    abort();
}

/* std::rethrow_exception, and the method that gives the type in a std::exception_ptr. */
#define RETHROW_EXCEPTION _ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE
#define EXCEPTION_TYPE _ZNKSt15__exception_ptr13exception_ptr20__cxa_exception_typeEv

PROBE_EXPORT void RETHROW_EXCEPTION(void **pointer);
const struct type_info *EXCEPTION_TYPE(void **pointer);

void RETHROW_EXCEPTION(void **pointer)
{
    if (*pointer && native_is_traced && NEXT_EXPANDED(EXCEPTION_TYPE))
        note_throw(NEXT_EXPANDED(EXCEPTION_TYPE)(pointer), *pointer);
    NEXT_EXPANDED_FOR_CALLER(RETHROW_EXCEPTION)(pointer);
    abort();
}

static void land(uintptr_t place)
{
    struct probe_thread *thread = native_is_traced ? probe_begin() : NULL;
    if (!thread)
        return;
    console_look(thread);
    while (probe_depth(thread) && thread->stack.top->place && thread->stack.top->place < place)
        leave_thrown(thread);
    native_throw_depth = 0;
    probe_end(thread);
}

void *__cxa_begin_catch(void *exception)
{
    land(CALLER_PLACE());
    return NEXT_FOR_CALLER(__cxa_begin_catch)(exception);
}

void native_land_panic(uintptr_t place)
{
    value_text_start(&thrown);
    format_text(&thrown, "5panic"); /* as a type is mangled */
    land(place);
}

#define TERMINATE _ZSt9terminatev
PROBE_EXPORT void TERMINATE(void);
const struct type_info *__cxa_current_exception_type(void);

/* Nothing is unwound for an exception that no one catches. */
void TERMINATE(void)
{
    bool has_exception = NEXT(__cxa_current_exception_type) && NEXT(__cxa_current_exception_type)();
    struct probe_thread *thread = native_is_traced && has_exception ? probe_begin() : NULL;
    if (thread) {
        if (timeline_is_on(thread))
            record_thrown(thread, RAW_UNCAUGHT);
        probe_end(thread);
    }
    NEXT_EXPANDED_FOR_CALLER(TERMINATE)();
}
