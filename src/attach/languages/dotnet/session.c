#include "attach/languages/dotnet/session.h"

#include <errno.h>
#include <poll.h>

#define MAGIC "DOTNET_IPC_V1\0"

enum {
    HEADER_SIZE = 20,
    COMMANDS_OF_EVENT_PIPE = 2,
    STOP_TRACING = 1,
    COLLECT_TRACING_2 = 3,
    REPLY_OK = 0x00ff,      /* the set of commands, and the command */
    BUFFER_MEGABYTES = 256, /* a limit: it takes only what it needs */
    FORMAT_NETTRACE = 1,
    LEVEL_INFORMATIONAL = 4
};

static void add_number(struct buffer *out, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_add_char(out, (char)(number >> 8 * i & 0xff));
}

static bool send_command(struct channel *channel, const struct target *target, const char *socket,
                         int command, struct buffer *payload, struct error *error)
{
    struct buffer message = {0};
    buffer_add(&message, TEXT(MAGIC));
    add_number(&message, HEADER_SIZE + payload->size, 2);
    add_number(&message, COMMANDS_OF_EVENT_PIPE | command << 8, 4);
    buffer_add(&message, buffer_text(payload));
    bool is_sent = channel_open(channel, target, ".NET", socket)
                       ? channel_send(channel, buffer_text(&message), error)
                       : FAIL(error, "cannot reach .NET's socket %s: %s", socket, strerror(errno));
    buffer_free(&message);
    buffer_free(payload);
    return is_sent;
}

static bool await_size(struct channel *channel, size_t size, struct error *error)
{
    while (channel->received.size < size)
        if (!channel_receive(channel, error))
            return false;
    return true;
}

/* Either command is answered with the session's id. */
static bool await_reply(struct channel *channel, uint64_t *id, struct error *error)
{
    if (!await_size(channel, HEADER_SIZE + 4, error))
        return false;
    struct text reply = text_after(buffer_text(&channel->received), TEXT(MAGIC).size + 2);
    if ((nettrace_number(&reply, 4) & 0xffff) != REPLY_OK)
        return FAIL(error, ".NET refused to give its stacks, with error %#x",
                    (unsigned)nettrace_number(&reply, 4));
    if (!await_size(channel, HEADER_SIZE + 8, error))
        return false;
    reply = text_after(buffer_text(&channel->received), HEADER_SIZE);
    *id = nettrace_number(&reply, 8);
    channel_consume(channel, HEADER_SIZE + 8);
    return true;
}

/* Even a session that is only for its rundown samples. The runtime ends a session when it fails to
 * write, so one with nothing to write would stay if we were killed. */
static bool start(struct channel *stream, const struct target *target,
                  const struct session *session, uint64_t *id, struct error *error)
{
    struct buffer payload = {0};
    add_number(&payload, BUFFER_MEGABYTES, 4);
    add_number(&payload, FORMAT_NETTRACE, 4);
    add_number(&payload, session->wants_rundown, 1);
    add_number(&payload, 1, 4); /* one provider, with no keywords and no arguments */
    add_number(&payload, 0, 8);
    add_number(&payload, LEVEL_INFORMATIONAL, 4);
    add_number(&payload, sizeof SAMPLE_PROVIDER, 4);
    for (size_t i = 0; i < sizeof SAMPLE_PROVIDER; i++)
        add_number(&payload, (uint8_t)SAMPLE_PROVIDER[i], 2);
    add_number(&payload, 0, 4);
    return send_command(stream, target, session->socket, COLLECT_TRACING_2, &payload, error) &&
           await_reply(stream, id, error);
}

static bool drain(struct channel *stream, struct nettrace *events, struct error *error)
{
    for (;;) {
        struct text rest = buffer_text(&stream->received);
        if (!nettrace_read(events, &rest, error))
            return false;
        channel_consume(stream, stream->received.size - rest.size);
        if (nettrace_has_ended(events))
            return true;
        if (!channel_receive(stream, error))
            return false;
    }
}

bool session_run(const struct target *target, const struct session *session, struct error *error)
{
    struct channel stream = {.socket = -1}, control = {.socket = -1};
    uint64_t id;
    bool is_well = start(&stream, target, session, &id, error);
    if (is_well) {
        struct buffer payload = {0};
        add_number(&payload, id, 8);
        poll(NULL, 0, session->milliseconds);
        /* The reply comes only once all events have been read. */
        is_well = send_command(&control, target, session->socket, STOP_TRACING, &payload, error) &&
                  drain(&stream, session->events, error) && await_reply(&control, &id, error);
    }
    channel_close(&stream);
    channel_close(&control);
    return is_well;
}
