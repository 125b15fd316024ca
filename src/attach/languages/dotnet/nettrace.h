/* Reads the stream of events that .NET's EventPipe writes, in versions 4 to 6 of its format. The
 * bytes may be anything, and may come in pieces of any size. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* All of it lasts only until the callback returns. */
struct nettrace_event {
    const char *provider, *name; /* the runtime's own events have no names */
    uint32_t id, pid;
    uint64_t thread; /* that it is about */
    uint64_t time;   /* in the trace's ticks */
    struct text payload;
    struct text stack; /* addresses of eight bytes, innermost first */
};

/* All zero until the stream's first object has been read. */
struct nettrace_run {
    uint64_t start, frequency; /* in ticks, and ticks a second */
    int64_t start_date;        /* in milliseconds since 1970; 0 if it is not known */
};

struct nettrace *nettrace_new(void (*on_event)(void *context, const struct nettrace_event *event),
                              void *context);
void nettrace_free(struct nettrace *trace);

/* Reads the whole blocks at the start of `bytes`, and takes them off. Give the rest again, with
 * what follows it. */
bool nettrace_read(struct nettrace *trace, struct text *bytes, struct error *error);
bool nettrace_has_ended(const struct nettrace *trace);
const struct nettrace_run *nettrace_run(const struct nettrace *trace);

/* These take a field off a payload. One that is cut short is 0 or empty, and leaves nothing. */
uint64_t nettrace_number(struct text *payload, size_t size);
uint64_t nettrace_varint(struct text *bytes);
struct text nettrace_bytes(struct text *payload, uint64_t size);
/* Replaces `to` by a string of UTF-16, as UTF-8. */
char *nettrace_string(struct text *payload, struct buffer *to);
