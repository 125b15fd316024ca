/* What the writers share. A format is one file and one entry in command.c's table. */
#pragma once

#include "query/replay.h"

struct export
{
    struct db *db;
    const struct summary *summary;
    const struct scope *scope;
    bool is_narrowed;
    struct db *since; /* the trace that a flame graph is compared with; may be NULL */
    struct error error;

    const char *path; /* NULL for standard output */
    bool replace;
    bool without_values, without_output, without_source;

    struct buffer out; /* writers add to it, and call export_flow now and then */
    struct outlet *outlet;
    struct buffer scratch;
    ARRAY(char *) quoted_names;

    int64_t calls_written, calls_cut, frames_left_out;
};

enum export_medium {
    MEDIUM_TEXT,
    MEDIUM_GZIP,
    MEDIUM_OWN_FILE
};

struct writer {
    const char *name;
    enum export_medium medium;
    bool takes_measure;
    /* Sets the export's error if the scope cannot be written honestly. */
    void (*write)(struct export *export);
};

extern const struct writer writer_asciicast, writer_chrome, writer_database, writer_folded,
    writer_otlp, writer_pprof, writer_speedscope, writer_svg;

/* Runs the writer. Its file appears only if all went well. */
bool export_run(struct export *export, const struct writer *writer);

/* Passes on what has gathered in `out`, if that is enough for a write. */
void export_flow(struct export *export);
bool export_is_going(const struct export *export);
/* Sets the error to say that the scope holds none of `what`. */
void export_refuse_empty(struct export *export, const char *what);
/* The same for any amount of the scope's measure. */
void export_refuse_unmeasured(struct export *export);

static inline void export_add(struct export *export, const char *string)
{
    buffer_add(&export->out, text_of(string));
}

/* "name (file:line)", as the readers split it again, or just the name. */
void add_located_name(struct buffer *out, const struct function *function);
/* The same as a JSON string, which lasts as long as the export. */
const char *export_quoted_name(struct export *export, uint32_t function);
/* The program's name without its arguments; empty if not known. */
struct text export_program(const struct export *export);
/* "nanoseconds", "count" or the unit of the trace's weights. */
const char *export_unit(const struct export *export, enum measure measure);

/* For formats in which every call has a start and an end. */

/* Refuses, with the reason, a trace that has no such calls. */
bool export_needs_timeline(struct export *export);
/* Whether to write this call, which it counts. Ask once, on entering it. */
bool export_takes(struct export *export, const struct replayed *call);
/* Tells the user what was cut or left out. */
void export_tell_omissions(struct export *export);

/* A call whose duration is not known is given none, unless its children need the room. */
static inline int64_t known_end(const struct replayed *replayed)
{
    const struct call *call = &replayed->call;
    return call->flags & CALL_UNTIMED && !call->descendants ? call->start : call->end;
}

static inline int64_t known_time(const struct moment *moment)
{
    return moment->in ? MIN(moment->time, known_end(moment->in)) : moment->time;
}

/* False for a frame that only gives others their stack. One that a forked child continues has a
 * start and an end of its own. */
static inline bool is_traced(const struct call *call)
{
    return !(call->flags & CALL_UNCOUNTED) || call->flags & CALL_CONTINUED;
}
