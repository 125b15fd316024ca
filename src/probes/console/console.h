/* Console capture. What goes through write(2) to the recorder's stdout and stderr, or to a log, is
 * recorded with no help from a runtime, on the call that is running.
 *
 * A runtime that buffers output must say which call produced it. It claims the bytes as they enter
 * the buffer, and sets console_flushing while that buffer may be written. Written bytes are matched
 * to claims by content, so a wrong claim can misplace output but never change it. */
#pragma once

#include "probes/core/probe.h"

#include <sys/types.h>
#include <sys/uio.h>

/* The claims on one buffer, oldest first. All zero is none. */
struct claims {
    struct claim *first, *last;
    size_t size;
    uint32_t generation;
    enum stream stream; /* where the buffer led when the first was made */
};

enum {
    CONSOLE_HELD = 1024
};

extern PROBE_LOCAL struct claims *console_flushing;
/* By descriptor, for a runtime that cannot say when it flushes: the claims for any other write. */
extern __attribute__((visibility("hidden"))) struct claims *console_held[CONSOLE_HELD];

/* Which stream a descriptor leads to; 0 for none. */
enum stream console_stream(int descriptor);
/* The log that a file will be once it is opened; 0 for none. */
enum stream console_stream_of_path(const char *path);
/* Without a system call: whether it is 1 or 2, a copy of one, or last seen to lead to a stream. */
bool console_is_likely(int descriptor);
/* The same, but one that is new is asked about. */
bool console_may_lead(int descriptor);

/* The claims for such a runtime's buffer, which it is about to add to; NULL if what is written to
 * the descriptor is not recorded. */
struct claims *console_hold(int descriptor);

/* These five are called between probe_begin and probe_end. */
void console_claim(struct probe_thread *thread, struct claims *claims, int descriptor,
                   const char *bytes, size_t size);
/* The same for bytes that any thread may write, through any descriptor. Those that were not
 * certain to go to the stream are not shown if they never do. */
void console_claim_for(struct probe_thread *thread, enum stream stream, bool is_certain,
                       const char *bytes, size_t size);
/* As console_claim, for a script that prints a line in many small writes. The piece joins the last
 * claim if the same call began that line, from the same line of source, a moment ago. */
void console_claim_piece(struct probe_thread *thread, struct claims *claims, int descriptor,
                         const char *bytes, size_t size);
/* The write of that piece is handing on what came before it, so it becomes a claim of its own. */
void console_part_piece(struct probe_thread *thread, struct claims *claims);
/* Drops all but the last `kept` claimed bytes, which will never be written. */
void console_withdraw(struct probe_thread *thread, struct claims *claims, size_t kept);

/* True, with its result, if this system call of the program's writes, and has been made. */
bool console_take_call(const kernel_request request, long *result);
/* The process may be about to end, so its open calls are known to have lasted until now. */
void console_mark_time(void);
/* Before a sandbox closes, in which it may not be possible to ask where a descriptor leads. */
void console_remember_streams(void);
/* A signal handler is jumping to this place on the stack, perhaps out of a write. */
void console_jump(uintptr_t place);

/* Styles what follows on stdout with escape sequences that the program means but does not write,
 * as when that is no terminal. */
void console_style(const char *escapes);

/* Outside probe_begin: text that a test printed, and that its runner keeps back. */
void console_captured(const char *bytes, size_t size);

/* For console capture's own files. */

/* Those of console_claim_for, or NULL. */
struct claims *console_claims_of(enum stream stream);
/* As console_stream, and says whether it is a socket. */
enum stream console_stream_or_socket(int descriptor, bool *is_socket);
/* It is about to be closed. */
void console_forget(int descriptor);

/* Records a write that `send` makes, and gives its result. `claims` may be NULL. If the bytes may
 * not be readable, they are looked at only once the system has taken them. */
ssize_t console_send(enum stream stream, struct claims *claims, const struct iovec *parts,
                     int part_count, bool are_readable, ssize_t (*send)(void *), void *context);
/* Records bytes that have been written. With no `bytes`, only their number is known. */
void console_sent(enum stream stream, const char *bytes, size_t size);

/* A buffer that the program fills with no call that could be interposed. */
struct watch {
    char *const *start, *const *end;
    const char *seen; /* where `*end` was when last looked at */
    size_t claimed;
    bool is_wide; /* it holds wchar_t */
    struct claims claims;
};

extern __attribute__((visibility("hidden"))) struct watch stdout_watch, cout_watch;

/* Claims what has been added, for the running call. */
void watch_claim(struct probe_thread *thread, struct watch *watch, int descriptor);
/* After the buffer was written. */
void watch_reset(struct watch *watch);
void console_look_slowly(struct probe_thread *thread);

static inline bool console_has_news(void)
{
    return *stdout_watch.end != stdout_watch.seen || *cout_watch.end != cout_watch.seen;
}

/* For native code to call before each enter and leave. */
static inline void console_look(struct probe_thread *thread)
{
    if (UNLIKELY(console_has_news()))
        console_look_slowly(thread);
}
