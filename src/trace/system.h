/* System events: what a program asked of the system, and what the system did to it. They are events
 * of the kind SYSTEM_EVENT, named after their operation; tracetui-db(5) lists the operations. */
#pragma once

#include "base/text.h"

#define SYSTEM_EVENT "system"

/* Raw recordings hold these numbers. */
enum system_kind {
    SYSTEM_FILE,
    SYSTEM_PROCESS,
    SYSTEM_NETWORK,
    SYSTEM_SIGNAL,
    SYSTEM_KIND_COUNT
};

/* Ends with NULL. */
extern const char *const system_kind_names[];

struct system_event {
    enum system_kind kind;
    struct text operation; /* the same word whichever system call did it: "open", "connect" */
    struct text target;    /* a path, an address, a host, a command line or a signal */
    struct text error;     /* such as "ENOENT", "SIGKILL" or "exit 2"; empty if all went well */
    struct text detail;    /* may be empty */
};

/* Whether it is an open that may make its file. */
bool system_creates(const struct system_event *event);
/* The second path of a rename or a link. */
struct text system_new_name(const struct system_event *event);

/* The digits that end an address; empty if there are none. */
struct text system_port(const struct system_event *event);
/* 0 unless the text is the name of an errno value. */
int errno_named(struct text name);

struct trace;
/* The event is tied to the innermost call of the thread. Its secrets must be masked already. */
void trace_system(struct trace *trace, uint32_t thread, int64_t time,
                  const struct system_event *event);
/* The same, with the position of that call, or 0. */
void trace_system_at(struct trace *trace, uint32_t thread, int64_t time,
                     const struct system_event *event, uint32_t at);
