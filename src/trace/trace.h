/* The event interface: all that a reader knows of the store.
 *
 * Times are nanoseconds on the file's own clock, within MAX_TIME of zero. Events may come in any
 * order; those of one thread with the same time keep the order they came in. Text is copied, and
 * need not be valid UTF-8. Nothing here reports failure: ask trace_failed now and then. */
#pragma once

#include "base/text.h"
#include "trace/model.h"

struct trace;

bool trace_failed(const struct trace *trace);

struct scratch;
/* Room on disk for what a reader must put aside. Its faults are the trace's. */
struct scratch *trace_scratch(struct trace *trace);

/* What is known of one call. All zero is nothing, and NULL may stand for that. */
struct details {
    struct text arguments; /* a JSON object; see values/stored.h */
    struct text result;    /* a JSON value */
    struct text exception; /* plain text, "Type: message"; implies CALL_THREW */
    int64_t values;        /* what trace_values gave for the first two, or 0 */
    unsigned flags;        /* of enum call_flag */
    unsigned measured;     /* 1 << measure, for each entry of `measure` that is set */
    /* On enter and leave, the reading of a counter of the thread: the call gets the difference.
     * On a span or a total, the amount itself. */
    int64_t measure[MEASURE_COUNT];
    /* On enter, a span or a total: more time to take off its self time, covered by children that
     * run on other lanes (see trace_side_lane) and by none on its own. An async span gets at most
     * what the spans inside it leave. */
    int64_t covered_elsewhere;
    /* What comes with a leave replaces what came with the enter. Parked time is no self time. */
    struct frame_facts frame;
};

static inline void details_measure(struct details *details, enum measure measure, int64_t value)
{
    details->measured |= 1U << measure;
    details->measure[measure] = value;
}

/* The file. These may come at any point in it. */

/* Says what the file's times mean once `offset` is added. The default is CLOCK_KIND_OWN. */
void trace_clock(struct trace *trace, enum clock_kind kind, int64_t offset);
/* Says that the run covered at least this time, for a file whose events do not show it. */
void trace_extent(struct trace *trace, int64_t start, int64_t end);
/* A fact for `info`, with a snake_case key; a later value replaces an earlier one. The header of
 * the UI shows "command", and "exit" (such as "0" or "SIGSEGV"). */
void trace_property(struct trace *trace, const char *key, struct text value);
/* Counts something skipped or repaired. `kind` is a fixed plural phrase, such as "damaged events
 * skipped". `place`, such as "line 12", is kept for the first of each kind and may be NULL. */
void trace_notice(struct trace *trace, const char *kind, const char *place, int64_t count);
void trace_source_file(struct trace *trace, struct text path, struct text content);

/* Threads and functions are numbered from 1. */

/* Finds or makes the thread with these ids in the file being read. */
uint32_t trace_thread(struct trace *trace, struct text pid, struct text tid);
/* Always makes one, for an id that the system used again. trace_thread then finds the new one. */
uint32_t trace_new_thread(struct trace *trace, struct text pid, struct text tid);
/* For a thread whose ids came to light after its first events. */
void trace_identify_thread(struct trace *trace, uint32_t thread, struct text pid, struct text tid);
/* Another lane of a thread, for a reader that lays out concurrent calls itself. The result takes
 * events as a thread does. CALL_UNCOUNTED copies of their callers give those calls their stack. */
uint32_t trace_side_lane(struct trace *trace, uint32_t thread);
void trace_name_thread(struct trace *trace, uint32_t thread, struct text name);
void trace_name_process(struct trace *trace, struct text pid, struct text name);
/* Lower ranks are shown first; the default is 0. */
void trace_rank_thread(struct trace *trace, uint32_t thread, int64_t rank);
void trace_rank_process(struct trace *trace, struct text pid, int64_t rank);

/* `file` may be empty and `line` 0. */
uint32_t trace_function(struct trace *trace, struct text name, struct text file, int64_t line);
/* The same for a name that may end in a location: "f (a.py:3)" or "f - a.rb:3". */
uint32_t trace_located_function(struct trace *trace, struct text name);
/* Numbers a line of source at which a frame stands, from 1. Gives 0 without a file or a line. */
uint32_t trace_position(struct trace *trace, struct text file, int64_t line);
/* Numbers the values of a call, from 1, for a reader that knows when they come again. */
int64_t trace_values(struct trace *trace, struct text arguments, struct text result);
/* Numbers a stream by its name, such as "syslog" or a log's path; see enum stream. */
uint32_t trace_stream(struct trace *trace, struct text name);

/* Calls. Enter and leave, in time order, is the fastest way in, and keeps the exact nesting even of
 * calls that take no time. */

void trace_enter(struct trace *trace, uint32_t thread, int64_t time, uint32_t function,
                 const struct details *details);
/* Ends the innermost open call of `function` (0: of any), and marks those above it unfinished.
 * With no such call it ends nothing, and is counted. */
void trace_leave(struct trace *trace, uint32_t thread, int64_t time, uint32_t function,
                 const struct details *details);
/* Ends all open calls, as unfinished. Without it they last to the end of the file's events. */
void trace_end_thread(struct trace *trace, uint32_t thread, int64_t time);
/* A whole call, nested by its times. An UNKNOWN duration means that it never ended. */
void trace_span(struct trace *trace, uint32_t thread, int64_t start, int64_t duration,
                uint32_t function, const struct details *details);
/* Time that was not recorded, inside whatever calls are open. */
void trace_gap(struct trace *trace, uint32_t thread, int64_t start, int64_t end);
/* The same for time whose calls are given as totals, so that it adds nothing to those. */
void trace_summed_gap(struct trace *trace, uint32_t thread, int64_t start, int64_t end);

/* For events that are known only later, though what follows them is known now. Each place that is
 * held is later filled, in turn, by the events between the other two calls; those must end the
 * calls that they begin. Up to the last place, the thread's events must be in order of time. */
void trace_hold(struct trace *trace, uint32_t thread, int64_t time);
void trace_begin_held(struct trace *trace, uint32_t thread);
void trace_end_held(struct trace *trace, uint32_t thread);

/* Spans outside any thread's stack. Those with one `key` nest in each other; they are shown on
 * lanes of their own, beside the process of the thread that began them. */
void trace_async_enter(struct trace *trace, uint32_t thread, uint64_t key, int64_t time,
                       uint32_t function, const struct details *details);
void trace_async_leave(struct trace *trace, uint32_t thread, uint64_t key, int64_t time,
                       uint32_t function, const struct details *details);

/* Totals with no timeline: one node of a merged tree. A thread's nodes come parent first, each at
 * most one deeper than the one before; a path may come again. `calls` may be UNKNOWN. */
void trace_total(struct trace *trace, uint32_t thread, uint32_t depth, uint32_t function,
                 int64_t calls, const struct details *amounts);

/* Moments. Each is tied to the innermost call of its thread at that point. */

/* An event of any kind, such as "system". A new kind needs only a name: it is stored, copied,
 * exported and listed in the `events` view. `fields` is a JSON object, or empty. The program's data
 * belongs there and not in `name`, since an export without values keeps only the name. */
void trace_event(struct trace *trace, uint32_t thread, int64_t time, const char *kind,
                 struct text name, struct text fields);
/* The same, with the position of the call that it is tied to, or 0. */
void trace_event_at(struct trace *trace, uint32_t thread, int64_t time, const char *kind,
                    struct text name, struct text fields, uint32_t at);

/* The kind of event that the timeline marks. */
#define INSTANT_KIND "instant"
static inline void trace_instant(struct trace *trace, uint32_t thread, int64_t time,
                                 struct text name, struct text arguments)
{
    trace_event(trace, thread, time, INSTANT_KIND, name, arguments);
}

/* A value of a series that belongs to the thread's process. */
void trace_counter(struct trace *trace, uint32_t thread, int64_t time, struct text name,
                   double value);
/* One step of a chain of cause and effect. With `binds_next` it is tied to the next call that
 * starts on the thread. */
void trace_flow(struct trace *trace, uint32_t thread, int64_t time, uint64_t key,
                enum flow_step step, bool binds_next, struct text name);

/* Makes the innermost call the root of a run: a request, a job, a test. Roots with one `key`, other
 * than 0, are stretches of one run, which takes the name of the first root that has one. A root
 * that is marked again takes the later name. */
void trace_run(struct trace *trace, uint32_t thread, int64_t time, uint64_t key, struct text name);
/* Says how the run with this key went, or with 0 the innermost run that is open. `status` is a word
 * such as "404" or "skipped", or empty. A failure stands. OUTCOME_UNFINISHED stands until a later
 * outcome with no status. */
void trace_run_outcome(struct trace *trace, uint32_t thread, int64_t time, uint64_t key,
                       enum outcome outcome, struct text status);

/* Numbers a statement that can run, from 1; coverage counts those that never do. `column` may be 0.
 */
uint32_t trace_statement(struct trace *trace, struct text file, int64_t line, int64_t column);
/* The statement that stands for all of the line at a position. */
uint32_t trace_statement_at(struct trace *trace, uint32_t position);
/* The statement starts to run. */
void trace_hit(struct trace *trace, uint32_t thread, int64_t time, uint32_t statement);
/* Adds hits that are on no timeline. The times may be UNKNOWN. */
void trace_hit_totals(struct trace *trace, uint32_t statement, int64_t hits, int64_t total,
                      int64_t self);

/* An identity tells an object from all others that its process ever has, so an address will not do.
 * It is 0 for a number, and for anything else that has no parts that could change. */
struct changed {
    enum variable_kind kind;
    unsigned flags;      /* of enum change_flag */
    uint32_t at;         /* the position of the line that made it, or 0 */
    struct text name;    /* total; of a field, rate or @rate; of an item, its key: 3 or 'tea' */
    struct text through; /* what the line calls the owner, such as self.items; may be empty */
    /* Of a field or an item, its object. Of a global, its module, or 0. Of a local, 0 unless other
     * frames share it: then what holds it, such as a closure's cell. */
    uint64_t owner;
    struct text value; /* as its language spells it, and masked; empty once it is deleted */
    uint64_t identity; /* of the value; with VARIABLE_FRAME, of the frame */
};

/* A variable of the innermost call has a new value. Give it after the hit of the line that made it
 * and the calls that the line made, and before the call's next hit or its leave. Give
 * VARIABLE_FRAME and the parameters before the call's first hit. */
void trace_change(struct trace *trace, uint32_t thread, int64_t time,
                  const struct changed *changed);

struct written {
    uint32_t stream;
    uint32_t at; /* the position of the call that wrote it, or 0 */
    struct text bytes;
    int64_t missing; /* bytes written after these that the trace does not hold, or UNKNOWN */
    bool inexact;    /* not the very bytes written: a printf format, say */
    bool unwritten;  /* escape sequences that style what follows, and are not among its bytes */
    /* Output is put in the order of time + delay, then of arrival. A reader that knows when
     * buffered bytes really left gives the difference here. */
    int64_t delay;
    uint32_t depth; /* ties it to the open call at this depth, from 1, and not to the innermost */
};

void trace_write(struct trace *trace, uint32_t thread, int64_t time, const struct written *written);
