/* Exceptions. A call that one passes through gets no leave hook, but is reported as unwound.
 *
 * The runtime enters each frame and then leaves it, except that: it does not leave the frame that
 * catches, nor always the last before native code; and a `finally` or a filter runs in between, and
 * may have exceptions of its own. */
#include "probes/dotnet/dotnet.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    CLAUSES_MOST = 16,
    SAME_FRAME = 512, /* two callbacks from one frame of the runtime are this close on the stack */
};

struct flight {
    struct spelling text; /* "Type: message" */
    const char *name;
    size_t unwinding; /* the depth of the call that is being unwound, or 0 */
    size_t floor;     /* a filter's exceptions do not end the calls up to this depth */
    uintptr_t place;  /* of the callback that put this away */
    bool is_announced;
};

struct flights {
    struct flight now, waiting[CLAUSES_MOST];
    size_t count;
};

static pthread_key_t flights_key;

static void make_key(void)
{
    pthread_key_create(&flights_key, free);
}

struct visit {
    struct probe_thread *thread;
    struct flights *flights;
    int saved_errno;
};

static bool begin(struct visit *visit)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    visit->saved_errno = errno;
    pthread_once(&once, make_key);
    if (!(visit->flights = pthread_getspecific(flights_key)))
        pthread_setspecific(flights_key, visit->flights = calloc(1, sizeof *visit->flights));
    return visit->flights && (visit->thread = probe_begin());
}

static hresult end(const struct visit *visit)
{
    probe_end(visit->thread);
    errno = visit->saved_errno;
    return 0;
}

static void unwind_to(const struct visit *visit, size_t depth)
{
    while (probe_depth(visit->thread) > depth)
        call_unwind(visit->thread, &visit->flights->now.text);
}

static void finish_unwinding(const struct visit *visit)
{
    struct flight *flight = &visit->flights->now;
    if (flight->unwinding && flight->unwinding == probe_depth(visit->thread))
        unwind_to(visit, flight->unwinding - 1);
    flight->unwinding = 0;
}

static void take(struct flight *flight, struct value exception)
{
    spelling_start(&flight->text);
    spell_thrown(&flight->text, exception);
    flight->name = exception.type ? exception.type->name : "?";
}

static void announce(const struct visit *visit, const char *verb, function_id id)
{
    const struct method *method = method_with(id);
    struct spelling name;
    spelling_start(&name);
    spell(&name, verb);
    spell(&name, visit->flights->now.name);
    probe_argument(visit->thread, "exception", &visit->flights->now.text);
    argument_text(visit->thread, "in", method ? method->name : "(dynamic method)");
    probe_instant(visit->thread, spelled(&name));
}

/* An assembly that is not found gets no callback of its own, but the runtime words it so. */
static void announce_failed_load(struct probe_thread *thread, struct value exception)
{
    char message[SPELLING_MOST], file[SPELLING_MOST];
    struct value name = value_field(exception, "_fileName");
    value_text(value_field(exception, "_message"), message, sizeof message);
    if (!starts_with(message, "Could not load file or assembly") &&
        !(exception.type && !strcmp(exception.type->full_name, "System.BadImageFormatException")))
        return;
    value_text(name.type ? name : value_field(exception, "FileName"), file, sizeof file);
    argument_text(thread, "assembly", file);
    argument_text(thread, "reason", message);
    probe_instant(thread, "assembly load failed");
}

hresult on_exception_thrown(struct com *self, object exception)
{
    (void)self;
    struct visit visit;
    if (!begin(&visit))
        return 0;
    struct value value = value_of_object(exception), trace = value_field(value, "_stackTrace");
    finish_unwinding(&visit);
    take(&visit.flights->now, value);
    visit.flights->now.is_announced = false;
    if (trace.type && !object_at(trace.at))
        announce_failed_load(visit.thread, value);
    return end(&visit);
}

hresult on_search_function(struct com *self, function_id id)
{
    (void)self;
    struct visit visit;
    if (!begin(&visit))
        return 0;
    if (visit.flights->now.name && !visit.flights->now.is_announced)
        announce(&visit, "throw ", id);
    visit.flights->now.is_announced = true;
    return end(&visit);
}

/* A clause that an exception escaped from is never left, and is known by having been deeper. */
static void forget_deeper(struct flights *flights, uintptr_t place)
{
    while (flights->count && flights->waiting[flights->count - 1].place < place)
        flights->count--;
}

static hresult enter_clause(uintptr_t place, bool is_filter)
{
    struct visit visit;
    if (!begin(&visit))
        return 0;
    struct flights *flights = visit.flights;
    forget_deeper(flights, place + SAME_FRAME);
    flights->now.place = place;
    if (flights->count < CLAUSES_MOST) {
        flights->waiting[flights->count++] = flights->now;
        flights->now.floor = is_filter ? probe_depth(visit.thread) : flights->now.floor;
    }
    flights->now.unwinding = 0;
    return end(&visit);
}

hresult on_filter_enter(struct com *self, function_id id)
{
    (void)self, (void)id;
    return enter_clause((uintptr_t)__builtin_frame_address(0), true);
}

hresult on_finally_enter(struct com *self, function_id id)
{
    (void)self, (void)id;
    return enter_clause((uintptr_t)__builtin_frame_address(0), false);
}

hresult on_clause_leave(struct com *self)
{
    (void)self;
    struct visit visit;
    uintptr_t place = (uintptr_t)__builtin_frame_address(0);
    if (!begin(&visit))
        return 0;
    struct flights *flights = visit.flights;
    finish_unwinding(&visit);
    forget_deeper(flights, place - SAME_FRAME);
    if (flights->count && flights->waiting[flights->count - 1].place < place + SAME_FRAME)
        flights->now = flights->waiting[--flights->count];
    return end(&visit);
}

hresult on_unwind_enter(struct com *self, function_id id)
{
    (void)self;
    struct visit visit;
    const struct method *method = method_with(id);
    if (!begin(&visit))
        return 0;
    struct flight *flight = &visit.flights->now;
    size_t depth = method && method->is_hooked ? probe_depth(visit.thread) : 0;
    while (depth > flight->floor && visit.thread->stack.frames[depth].key != id)
        depth--;
    if ((flight->unwinding = depth > flight->floor ? depth : 0))
        unwind_to(&visit, depth);
    return end(&visit);
}

hresult on_unwind_leave(struct com *self)
{
    (void)self;
    struct visit visit;
    if (!begin(&visit))
        return 0;
    finish_unwinding(&visit);
    return end(&visit);
}

hresult on_catcher_enter(struct com *self, function_id id, object exception)
{
    (void)self, (void)exception;
    struct visit visit;
    if (!begin(&visit))
        return 0;
    visit.flights->now.unwinding = 0;
    if (visit.flights->now.name)
        announce(&visit, "catch ", id);
    return end(&visit);
}
