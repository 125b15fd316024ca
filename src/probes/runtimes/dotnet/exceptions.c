/* Exceptions. A call that one passes through gets no leave hook, but is reported as unwound.
 *
 * The runtime enters each frame and then leaves it, except that: it does not leave the frame that
 * catches, nor always the last before native code; and a `finally` or a filter runs in between, and
 * may have exceptions of its own. */
#include "probes/runtimes/dotnet/dotnet.h"

#include <errno.h>
#include <stdlib.h>

enum {
    CLAUSES_MOST = 16,
    SAME_FRAME = 512, /* two callbacks from one frame of the runtime are this close on the stack */
};

struct thrown {
    struct object_entry object_entry;
    uint64_t number;
};

struct flight {
    struct value_text text; /* "Type: message" */
    const char *name;
    size_t unwinding; /* the depth of the call that is being unwound, or 0 */
    size_t floor;     /* a filter's exceptions do not end the calls up to this depth */
    uintptr_t place;  /* of the callback that put this away */
    size_t thrower;   /* the depth of the innermost call as it was thrown, until that is left */
    uint32_t at;      /* and its position */
    uint64_t number;
    bool is_rethrown, is_announced;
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

static struct flights *own_flights(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    struct flights *flights = pthread_getspecific(flights_key);
    if (!flights)
        pthread_setspecific(flights_key, flights = calloc(1, sizeof *flights));
    return flights;
}

struct visit {
    struct probe_thread *thread;
    struct flights *flights;
    int saved_errno;
};

static bool begin(struct visit *visit)
{
    visit->saved_errno = errno;
    return (visit->flights = own_flights()) && (visit->thread = probe_begin());
}

static hresult end(const struct visit *visit)
{
    probe_end(visit->thread);
    errno = visit->saved_errno;
    return 0;
}

static void unwind_to(const struct visit *visit, size_t depth)
{
    struct flight *flight = &visit->flights->now;
    for (; probe_depth(visit->thread) > depth; flight->thrower = 0) {
        if (flight->thrower == probe_depth(visit->thread) && probe_is_kept(visit->thread))
            probe_stand(visit->thread, flight->at);
        call_unwind(visit->thread, &flight->text);
    }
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
    value_text_start(&flight->text);
    format_thrown(&flight->text, exception);
    flight->name = exception.type ? exception.type->name : "?";
}

static void announce(struct probe_thread *thread, const struct flight *flight, const char *verb,
                     const struct method *method)
{
    struct value_text name;
    if (!flight->name)
        return;
    value_text_start(&name);
    format_text(&name, verb);
    format_text(&name, flight->name);
    event_begin(thread);
    probe_argument(thread, "exception", &flight->text);
    argument_text(thread, "in", method ? method->name : "(dynamic method)");
    argument_number(thread, "number", flight->number);
    probe_instant(thread, spelled(&name));
}

void exceptions_note_fault(struct probe_thread *thread, const struct method *step)
{
    const struct flights *flights = own_flights();
    if (flights)
        announce(thread, &flights->now, "fault ", step);
}

uint32_t exceptions_thrown_at(const struct probe_thread *thread)
{
    const struct flights *flights = own_flights();
    return flights && flights->now.thrower == probe_depth(thread) ? flights->now.at : 0;
}

static void forget_thrown(struct object_entry *object_entry)
{
    free(object_entry);
}

/* An exception keeps its number for as long as it keeps its stack trace, on whichever thread. A
 * sampler is not told of collections, and so cannot follow objects. */
static void identify(struct flight *flight, object exception, bool has_trace)
{
    static _Atomic uint64_t last_number;
    if (probe.control->sample_hz) {
        flight->is_rethrown = has_trace;
        flight->number = ++last_number;
        return;
    }
    pthread_mutex_lock(&object_map_lock);
    struct thrown *thrown = (struct thrown *)object_entry_find(exception, forget_thrown);
    flight->is_rethrown = thrown && has_trace;
    flight->number = flight->is_rethrown ? thrown->number : ++last_number;
    if (!thrown && (thrown = calloc(1, sizeof *thrown)))
        object_entry_add(&thrown->object_entry, exception, forget_thrown);
    if (thrown)
        thrown->number = flight->number;
    pthread_mutex_unlock(&object_map_lock);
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
    visit.flights->now.thrower = probe_depth(visit.thread);
    visit.flights->now.at = probe_position(visit.thread);
    identify(&visit.flights->now, exception, trace.type && object_at(trace.at));
    if (!visit.flights->now.is_rethrown)
        assemblies_note_exception(visit.thread, value);
    return end(&visit);
}

hresult on_search_function(struct com *self, function_id id)
{
    (void)self;
    struct visit visit;
    if (!begin(&visit))
        return 0;
    struct flight *flight = &visit.flights->now;
    if (!flight->is_announced)
        announce(visit.thread, flight, flight->is_rethrown ? "rethrow " : "throw ",
                 method_with(id));
    flight->is_announced = true;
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
    const struct method *method = method_if_concerned(id);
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
    announce(visit.thread, &visit.flights->now, "catch ", method_with(id));
    return end(&visit);
}
