/* The least of PowerShell's remoting protocol (MS-PSRP), over the pipe that every pwsh listens on:
 * it runs one script there, in a runspace of its own, and gives it one input after another. */
#pragma once

#include "attach/languages/channel.h"

struct remoting {
    struct channel channel;
    uint64_t sent, acknowledged; /* how many packets */
    bool is_late;                /* the last output has not come yet */
    struct buffer fragments;     /* of the message that is coming */
};

/* The channel must be open. */
bool remoting_start(struct remoting *remoting, struct text script, struct error *error);
/* Replaces `output` by the array of bytes that the script gives for one more input. */
bool remoting_run(struct remoting *remoting, struct buffer *output, struct error *error);
/* Ends the script, closes its runspace and the channel, and frees the rest. */
void remoting_finish(struct remoting *remoting, bool may_wait);
