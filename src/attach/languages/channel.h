/* A conversation with a runtime, through the Unix socket on which it listens. */
#pragma once

#include "attach/target.h"

#define CHANNEL_PATIENCE INT64_C(5000000000) /* how long a runtime may stay silent */

struct channel {
    int socket;
    pid_t tid;           /* of the process */
    const char *runtime; /* its name, for messages */
    struct buffer received;
    bool has_ended;
};

/* The path is as the process sees it. False, with errno, unless that very process listens there. */
bool channel_open(struct channel *channel, const struct target *target, const char *runtime,
                  const char *path);
/* The same for whichever of its sockets has a name that matches a glob. Gives the path, or NULL. */
const char *channel_find(struct channel *channel, const struct target *target, const char *runtime,
                         const char *glob);
void channel_close(struct channel *channel);

bool channel_send(struct channel *channel, struct text bytes, struct error *error);
/* Adds to `received`, or sets `has_ended`. False if nothing comes in time, or after the end. */
bool channel_receive(struct channel *channel, struct error *error);
/* Removes the first bytes of `received`. */
void channel_consume(struct channel *channel, size_t size);
