/* Chrome's Trace Event JSON: chrome.c walks the document, scan.c finds an event's members, event.c
 * gives it its meaning, and args.c knows what particular producers put in `args`. */
#pragma once

#include "base/intern.h"
#include "base/memo.h"
#include "formats/format.h"
#include "formats/json_walk.h"

enum chrome_key {
    CHROME_PH,
    CHROME_TS,
    CHROME_DUR,
    CHROME_PID,
    CHROME_TID,
    CHROME_NAME,
    CHROME_CAT,
    CHROME_ARGS,
    CHROME_TTS,
    CHROME_TDUR,
    CHROME_ID,
    CHROME_ID2,
    CHROME_SCOPE,
    CHROME_BP,
    CHROME_BIND_ID,
    CHROME_FLOW_IN,
    CHROME_FLOW_OUT,
    CHROME_OTHER,
    CHROME_KEYS
};

/* An event's members as they are written. */
struct chrome_event {
    const char *start;
    int64_t time, duration; /* if they were simple enough to read in passing; else UNKNOWN */
    uint32_t converted_size;
    unsigned present; /* a bit for each key */
    struct {
        uint32_t offset, size;
    } member[CHROME_KEYS];
};

static inline struct text chrome_get(const struct chrome_event *event, enum chrome_key key)
{
    if (!(event->present >> key & 1))
        return NO_TEXT;
    return (struct text){event->start + event->member[key].offset, event->member[key].size};
}

/* 0 if it is not one letter. */
static inline char chrome_phase(const struct chrome_event *event)
{
    struct text phase = chrome_get(event, CHROME_PH);
    return (char)(phase.size == 3 && phase.data[0] == '"' && !(phase.data[1] & 0x80) ? phase.data[1]
                                                                                     : 0);
}

enum {
    CHROME_LEADS = 6
};

/* The bytes from the end of one value to the start of the next, such as `,"pid":`. */
struct chrome_lead {
    uint64_t word[2], mask[2];
    uint16_t size, key;
    /* Going on by the size that it had last time lets the processor run ahead of the check. */
    volatile ptrdiff_t value_size;
};

/* What has followed each key, and the opening brace. All zero is nothing. */
struct chrome_habits {
    struct chrome_lead after[CHROME_KEYS + 1][CHROME_LEADS];
};

/* An event in short. Its thread and its name are numbered by how they are written, or are 0. */
struct chrome_brief {
    int64_t time, duration;
    uint32_t offset, thread, name;
    char phase;
    bool is_plain; /* a call, of which this says all */
};

struct chrome_thread {
    uint32_t id, tid;
};

/* All zero is a new one. Each core has its own. */
struct args_converter {
    struct memo known;
    struct buffer arguments, result, scratch;
};

struct chrome {
    struct input *input;
    struct json_walk walk;
    struct trace *trace;
    struct masks *masks;
    struct chrome_batches *batches;
    int64_t offset; /* in the file, of what is being added */
    int64_t events; /* that had a meaning */
    int64_t latest;
    ARRAY(uint32_t) known_threads, known_functions; /* by a brief's numbers */
    /* For naming threads by their tid alone, at the end. */
    struct intern tids;
    ARRAY(char *) names;
    ARRAY(struct chrome_thread) threads;
    uint32_t newest_thread;
    struct buffer stack_frames, samples; /* those members, kept until both have come */
    struct intern profile_keys;
    ARRAY(struct chrome_profile) profiles;
    struct args_converter converter;
    struct text converted; /* what chrome_convert_ahead gave for the event being added */
    struct buffer name, key, arguments, result, scratch;
};

/* Counts a fault at `offset`. */
void chrome_notice(struct chrome *chrome, const char *kind);

/* `habits` may be NULL. */
void chrome_scan_event(struct json *json, struct chrome_habits *habits, struct chrome_event *event);
/* Adds events until something else comes, or the file ends. */
void chrome_read_whole_events(struct chrome *chrome);
void chrome_free_batches(struct chrome *chrome);
void chrome_add_event(struct chrome *chrome, const struct chrome_event *event,
                      const struct chrome_brief *brief);
/* False if its thread or function is new, and so the whole event is needed. */
bool chrome_add_plain_call(struct chrome *chrome, const struct chrome_brief *call);
void chrome_name_threads(struct chrome *chrome);

/* The part of chrome_values that needs no earlier event, for the core that scans. May add nothing.
 */
void chrome_convert_ahead(struct args_converter *converter, struct text args, struct buffer *out);
void args_converter_free(struct args_converter *converter);
/* Fills in the arguments, result and exception, masked. Gives uftrace's own spelling of the
 * arguments, if that is what they were. */
struct text chrome_values(struct chrome *chrome, const struct chrome_event *event, uint32_t thread,
                          struct text function, struct details *details);
/* `args` as it stands but for its secrets, if it holds anything. */
struct text chrome_plain_arguments(struct chrome *chrome, const struct chrome_event *event);
/* If `args` is what `tracetui export` writes for a call, replaces `details` with it. */
bool chrome_exported_values(struct chrome *chrome, struct text args, struct details *details);

/* Takes the event if it is part of a sampled profile. */
bool chrome_add_samples(struct chrome *chrome, const struct chrome_event *event, struct text name);
void chrome_finish_samples(struct chrome *chrome);
void chrome_finish_stacks(struct chrome *chrome);
