/* Each line is a packet of XML. That of <Data> holds fragments in base64, and a message's fragments
 * together are a header and an object in XML. */
#include "attach/languages/powershell/remoting.h"

#include <endian.h>
#include <sys/socket.h>

#define SESSION "00000000-0000-0000-0000-000000000000"
#define PIPELINE "22222222-2222-2222-2222-222222222222"

#define NO_HOST                                                                      \
    "<Obj N='HostInfo'><MS><B N='_isHostNull'>true</B><B N='_isHostUINull'>true</B>" \
    "<B N='_isHostRawUINull'>true</B><B N='_useRunspaceHost'>true</B></MS></Obj>"
#define NO_APARTMENT "<I32 N='ApartmentState'>2</I32>"

enum message {
    SESSION_CAPABILITY = 0x10002,
    INIT_RUNSPACE_POOL = 0x10004,
    RUNSPACE_POOL_STATE = 0x21005,
    CREATE_PIPELINE = 0x21006,
    PIPELINE_INPUT = 0x41002,
    PIPELINE_OUTPUT = 0x41004,
    ERROR_RECORD = 0x41005,
    PIPELINE_STATE = 0x41006
};

enum {
    TO_SERVER = 2,
    GUID_SIZE = 16,
    MESSAGE_HEADER_SIZE = 8 + 2 * GUID_SIZE,
    FRAGMENT_HEADER_SIZE = 21,
    FRAGMENT_FLAGS = 16,
    IS_FIRST = 1,
    IS_LAST = 2
};

/* Adds the bytes that are in base64 after the first tag. */
static void decode_content(struct buffer *out, struct text xml)
{
    const char *at = memchr(xml.data, '>', xml.size), *digits = BASE64_DIGITS, *digit;
    for (uint32_t bits = 0, count = 0;
         at && ++at < xml.data + xml.size && (digit = *at ? strchr(digits, *at) : NULL);) {
        bits = bits << 6 | (uint32_t)(digit - digits);
        if ((count += 6) >= 8)
            buffer_add_char(out, (char)(bits >> (count -= 8) & 0xff));
    }
}

static void add_big_endian(struct buffer *out, uint64_t number, int size)
{
    while (size--)
        buffer_add_char(out, (char)(number >> 8 * size & 0xff));
}

/* Takes a packet, and adds its fragments to those that have come. */
static bool receive_packet(struct remoting *remoting, struct error *error)
{
    struct channel *channel = &remoting->channel;
    const char *end;
    while (!(end = text_find(buffer_text(&channel->received), TEXT("\n"))))
        if (!channel_receive(channel, error))
            return false;
    struct text packet = text_between(buffer_text(&channel->received).data, end);
    if (text_starts(packet, TEXT("<Data ")))
        decode_content(&remoting->fragments, packet);
    else
        remoting->acknowledged++;
    channel_consume(channel, packet.size + 1);
    return true;
}

/* The server hands each packet to any thread of a pool, so one must be done before the next. */
static bool send_packet(struct remoting *remoting, struct text packet, struct error *error)
{
    bool is_well = channel_send(&remoting->channel, packet, error);
    for (remoting->sent++; is_well && remoting->acknowledged < remoting->sent;)
        is_well = receive_packet(remoting, error);
    return is_well;
}

static bool send_message(struct remoting *remoting, enum message type, struct text object,
                         struct error *error)
{
    bool is_pipeline = type >= CREATE_PIPELINE;
    uint32_t header[] = {htole32(TO_SERVER), htole32(type)};
    struct buffer fragment = {0}, packet = {0};
    add_big_endian(&fragment, remoting->sent + 1, 8);
    add_big_endian(&fragment, 0, 8);
    buffer_add_char(&fragment, IS_FIRST | IS_LAST);
    add_big_endian(&fragment, MESSAGE_HEADER_SIZE + object.size, 4);
    buffer_add(&fragment, (struct text){(const char *)header, sizeof header});
    buffer_repeat(&fragment, 0x11, GUID_SIZE); /* any will do for the pool */
    buffer_repeat(&fragment, is_pipeline ? 0x22 : 0, GUID_SIZE);
    buffer_add(&fragment, object);
    buffer_printf(&packet, "<Data Stream='Default' PSGuid='%s'>", is_pipeline ? PIPELINE : SESSION);
    add_base64(&packet, buffer_text(&fragment));
    buffer_add(&packet, TEXT("</Data>\n"));
    bool is_sent = send_packet(remoting, buffer_text(&packet), error);
    buffer_free(&fragment);
    buffer_free(&packet);
    return is_sent;
}

/* Takes the first message if all of it has come, and gives its type. */
static enum message take_message(struct buffer *fragments, struct buffer *object)
{
    object->size = 0;
    for (struct text rest = buffer_text(fragments); rest.size >= FRAGMENT_HEADER_SIZE;) {
        uint32_t size, type;
        bool is_last = rest.data[FRAGMENT_FLAGS] & IS_LAST;
        memcpy(&size, rest.data + FRAGMENT_FLAGS + 1, sizeof size);
        rest = text_after(rest, FRAGMENT_HEADER_SIZE);
        if ((size = be32toh(size)) > rest.size)
            break;
        buffer_add(object, (struct text){rest.data, size});
        rest = text_after(rest, size);
        if (!is_last || object->size < MESSAGE_HEADER_SIZE)
            continue;
        memmove(fragments->data, rest.data, fragments->size = rest.size);
        memcpy(&type, object->data + 4, sizeof type);
        memmove(object->data, object->data + MESSAGE_HEADER_SIZE,
                object->size -= MESSAGE_HEADER_SIZE);
        return le32toh(type);
    }
    return 0;
}

static bool report_failure(struct buffer *object, struct error *error)
{
    const char *text = strstr(buffer_string(object), "<ToString>");
    text = text ? text + strlen("<ToString>") : "it has ended the session";
    return FAIL(error, "PowerShell could not give its stacks: %.*s", (int)strcspn(text, "<"), text);
}

static bool await(struct remoting *remoting, enum message wanted, struct buffer *object,
                  struct error *error)
{
    for (enum message type; (type = take_message(&remoting->fragments, object)) != wanted;) {
        if (type == ERROR_RECORD || type == PIPELINE_STATE)
            return report_failure(object, error);
        if (!type && !receive_packet(remoting, error))
            return false;
    }
    return true;
}

static void add_pipeline(struct buffer *out, struct text script)
{
    buffer_set(out,
               TEXT("<Obj><MS><B N='NoInput'>false</B><B N='AddToHistory'>false</B><B "
                    "N='IsNested'>false</B>"
                    "<I32 N='RemoteStreamOptions'>0</I32>" NO_APARTMENT NO_HOST
                    "<Obj N='PowerShell'><MS><B N='IsNested'>false</B><Nil N='History'/>"
                    "<B N='RedirectShellErrorOutputPipe'>false</B>"
                    "<Obj N='Cmds'><TN "
                    "RefId='0'><T>System.Collections.ArrayList</T></TN><LST><Obj><MS><S N='Cmd'>"));
    for (size_t i = 0; i < script.size; i++) {
        if (strchr("<>&_", script.data[i])) /* _x003C_ is its own way to write a character */
            buffer_printf(out, "_x%04X_", script.data[i]);
        else
            buffer_add_char(out, script.data[i]);
    }
    buffer_add(out, TEXT("</S><B N='IsScript'>true</B><Nil N='UseLocalScope'/>"
                         "<Obj N='Args'><TNRef RefId='0'/><LST/></Obj>"));
    static const char *const merges[] = {"MyResult", "ToResult", "PreviousResults", "Error",
                                         "Warning",  "Verbose",  "Debug",           "Information"};
    for (size_t i = 0; i < COUNT_OF(merges); i++)
        buffer_printf(out, "<I32 N='Merge%s'>0</I32>", merges[i]);
    buffer_add(out, TEXT("</MS></Obj></LST></Obj></MS></Obj></MS></Obj>"));
}

bool remoting_start(struct remoting *remoting, struct text script, struct error *error)
{
    struct text capability = TEXT(
        "<Obj><MS><Version N='protocolversion'>2.3</Version><Version N='PSVersion'>2.0</Version>"
        "<Version N='SerializationVersion'>1.1.0.1</Version></MS></Obj>");
    struct text pool =
        TEXT("<Obj><MS><I32 N='MinRunspaces'>1</I32><I32 N='MaxRunspaces'>1</I32>"
             "<I32 N='PSThreadOptions'>0</I32><Nil N='ApplicationArguments'/>" NO_APARTMENT NO_HOST
             "</MS></Obj>");
    struct buffer object = {0}, pipeline = {0};
    add_pipeline(&pipeline, script);
    bool is_well = send_message(remoting, SESSION_CAPABILITY, capability, error) &&
                   send_message(remoting, INIT_RUNSPACE_POOL, pool, error) &&
                   await(remoting, RUNSPACE_POOL_STATE, &object, error) &&
                   send_packet(remoting, TEXT("<Command PSGuid='" PIPELINE "' />\n"), error) &&
                   send_message(remoting, CREATE_PIPELINE, buffer_text(&pipeline), error);
    buffer_free(&object);
    buffer_free(&pipeline);
    return is_well;
}

bool remoting_run(struct remoting *remoting, struct buffer *output, struct error *error)
{
    struct buffer object = {0};
    bool is_well = !remoting->is_late || await(remoting, PIPELINE_OUTPUT, &object, error);
    if (is_well) {
        is_well = send_message(remoting, PIPELINE_INPUT, TEXT("<I32>0</I32>"), error) &&
                  await(remoting, PIPELINE_OUTPUT, &object, error);
        remoting->is_late = !is_well;
    }
    output->size = 0;
    decode_content(output, buffer_text(&object));
    buffer_free(&object);
    return is_well;
}

/* The server closes the session at the end of its input, but not if the connection is reset, as it
 * would be if we left anything unread. */
void remoting_finish(struct remoting *remoting, bool may_wait)
{
    struct channel *channel = &remoting->channel;
    if (may_wait && !shutdown(channel->socket, SHUT_WR))
        while (channel_receive(channel, &(struct error){0}))
            channel->received.size = 0;
    channel_close(channel);
    buffer_free(&remoting->fragments);
    remoting->sent = remoting->acknowledged = 0;
}
