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
    int64_t stale_at;
};

/* NULL if no thread can be started. */
struct asker *asker_start(struct pool *pool, pid_t pid);
/* Moves the latest answer into `answer`, if there is a new one. Its names last as the asker does.
 */
bool asker_take(struct asker *asker, struct answer *answer);
/* Tells it to leave the process; true once it has, and has been freed. */
bool asker_end(struct asker *asker);
void answer_free(struct answer *answer);
