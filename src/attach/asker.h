/* Asks a process's runtime for its stacks, again and again, on a thread of its own: the answer may
 * be long in coming, and needs the tracer to keep that process going. */
#pragma once

#include "attach/frame_numbers.h"

struct answer {
    ARRAY(struct answered {
        pid_t tid; /* or 0 */
        const char *name;
        number_list frames;
    })
    threads;
    int64_t asked_at, stale_at;
};

/* With `recalls` it has the language learn, and its answers have no threads. NULL if no thread can
 * be started. */
struct asker *asker_start(struct pool *pool, pid_t pid, bool recalls);
/* Waits, within a limit, until it has asked once. */
void asker_await(struct asker *asker);
/* Has it ask at once. The caller gets SIGALRM when it has. */
void asker_hurry(struct asker *asker);
/* The language's `recall`. */
bool asker_recall(struct asker *asker, struct target *target, struct snapshot_thread *thread);
/* Moves the latest answer into `answer`, if there is a new one. Its names last as the asker does.
 */
bool asker_take(struct asker *asker, struct answer *answer);
/* Tells it to leave the process; true once it has, and has been freed. */
bool asker_end(struct asker *asker);
void answer_free(struct answer *answer);
