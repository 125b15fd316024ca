/* Perfetto's protobuf: a stream of packets, of which track events and their context are read. */
#include "formats/format.h"
#include "formats/perfetto/reader.h"
#include "formats/scan.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    TRACE_PACKET = 1,

    PACKET_FTRACE = 1,
    PACKET_CLOCKS = 6,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_CLEARS_STATE = 41,
    PACKET_FOLLOWS_LOSS = 42,
    PACKET_PROCESS = 43,
    PACKET_THREAD = 44,
    PACKET_COMPRESSED = 50,
    PACKET_CLOCK_ID = 58,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,
    PACKET_FIELDS,
    PACKET_MACHINE = 98,
    PACKET_CLOCK_SYNC = 107,
    PACKET_ZSTD = 133,

    FLAG_CLEARS_STATE = 1,
    FLAG_NEEDS_STATE = 2,
    DEFAULTS_EVENT = 11,
    THREAD_REFERENCE_TIME = 6,

    PACKETS_JUDGED = 16,
    INFLATE_STEP = 256 << 10
};

static bool is_packet(const struct field *field)
{
    return field->number == TRACE_PACKET && field->type == WIRE_BYTES;
}

/* What a packet says in fields with high numbers, which few have. */
struct rarities {
    struct text clock_sync, zstd;
    uint32_t machine;
    bool has_other_data;
};

/* Whether it has bytes that are neither read, nor only tell of the session: its settings,
 * statistics and the like. */
static bool has_other_data(const struct field_table *packet)
{
    const uint64_t read =
        FIELD_BIT(PACKET_FTRACE) | FIELD_BIT(PACKET_CLOCKS) | FIELD_BIT(PACKET_EVENT) |
        FIELD_BIT(PACKET_INTERNED) | FIELD_BIT(PACKET_PROCESS) | FIELD_BIT(PACKET_THREAD) |
        FIELD_BIT(PACKET_COMPRESSED) | FIELD_BIT(PACKET_DEFAULTS) | FIELD_BIT(PACKET_TRACK);
    const uint64_t of_session = FIELD_BIT(2) | FIELD_BIT(33) | FIELD_BIT(34) | FIELD_BIT(35) |
                                FIELD_BIT(36) | FIELD_BIT(45) | FIELD_BIT(46) | FIELD_BIT(48) |
                                FIELD_BIT(51);
    return packet->with_bytes & ~(read | of_session);
}

static struct rarities find_rarities(const struct field_table *packet)
{
    static const uint8_t of_session[] = {69, 72, 78, 82, 89, 90, 109, 113, 124, 126, 134};
    struct rarities found = {.has_other_data = has_other_data(packet)};
    struct text rest = packet->message;
    for (struct field field; packet->has_higher && field_take(&rest, &field);) {
        if (field.number == PACKET_MACHINE)
            found.machine = (uint32_t)field.value;
        else if (field.number == PACKET_CLOCK_SYNC)
            found.clock_sync = field.bytes;
        else if (field.number == PACKET_ZSTD)
            found.zstd = field.bytes;
        else if (field.number >= TABLE_FIELDS && field.type == WIRE_BYTES)
            found.has_other_data |= field.number > UINT8_MAX ||
                                    !memchr(of_session, (int)field.number, sizeof of_session);
    }
    return found;
}

static bool recognise(struct text head)
{
    static const int telling[] = {PACKET_SEQUENCE, PACKET_EVENT, PACKET_TRACK, PACKET_CLOCKS,
                                  PACKET_COMPRESSED};
    struct field packet;
    struct field_table parts = {0};
    const struct field *fields = parts.at;
    int count = 0, told = 0;
    for (; count < PACKETS_JUDGED && field_take(&head, &packet); count++) {
        if (!is_packet(&packet) || !field_table_fill(&parts, packet.bytes))
            break;
        told += find_rarities(&parts).zstd.size > 0;
        for (size_t i = 0; i < COUNT_OF(telling); i++)
            told += fields[telling[i]].number &&
                    fields[telling[i]].type == (i ? WIRE_BYTES : WIRE_VARINT);
    }
    /* A text that starts with a blank line can pass for one packet. */
    return told > 1 || (told && (count > 1 || !head.size));
}

static struct sequence *sequence_of(struct perfetto *perfetto, uint64_t id)
{
    int64_t *number = map_at(&perfetto->sequence_by_id, id);
    if (!*number) {
        *ARRAY_ADD(perfetto->sequences) = (struct sequence){.edition = ++perfetto->editions};
        *number = (int64_t)perfetto->sequences.count;
    }
    return &perfetto->sequences.items[*number - 1];
}

static void clear_state(struct perfetto *perfetto, struct sequence *sequence)
{
    map_free(&sequence->interned);
    intern_free(&sequence->strings);
    map_free(&sequence->counters);
    map_free(&sequence->functions);
    perfetto_read_event_defaults(sequence, NO_TEXT);
    sequence->counter_values.count = sequence->default_clock = 0;
    sequence->edition = ++perfetto->editions;
    sequence->has_lost_state = false;
}

static void read_defaults(struct sequence *sequence, struct text defaults)
{
    struct field fields[PACKET_FIELDS];
    message_fields(defaults, fields, PACKET_FIELDS);
    sequence->default_clock = fields[PACKET_CLOCK_ID].value;
    perfetto_read_event_defaults(sequence, fields[DEFAULTS_EVENT].bytes);
}

static void read_old_thread(struct perfetto *perfetto, struct sequence *sequence,
                            struct text thread)
{
    struct field fields[THREAD_REFERENCE_TIME + 1];
    message_fields(thread, fields, COUNT_OF(fields));
    sequence->thread = perfetto_read_thread(perfetto, thread, &(int64_t){0});
    sequence->legacy_time = (int64_t)fields[THREAD_REFERENCE_TIME].value;
}

static void read_context(struct perfetto *perfetto, struct sequence *sequence,
                         const struct field *fields)
{
    if (fields[PACKET_FLAGS].value & FLAG_CLEARS_STATE || fields[PACKET_CLEARS_STATE].value)
        clear_state(perfetto, sequence);
    else if (fields[PACKET_FOLLOWS_LOSS].value)
        sequence->has_lost_state = true;
    if (fields[PACKET_DEFAULTS].number)
        read_defaults(sequence, fields[PACKET_DEFAULTS].bytes);
    if (fields[PACKET_CLOCKS].number)
        perfetto_read_clocks(perfetto, sequence, fields[PACKET_CLOCKS].bytes);
    if (fields[PACKET_TRACK].number)
        perfetto_read_track(perfetto, fields[PACKET_TRACK].bytes);
    if (fields[PACKET_PROCESS].number)
        perfetto_read_process(perfetto, fields[PACKET_PROCESS].bytes);
    if (fields[PACKET_THREAD].number)
        read_old_thread(perfetto, sequence, fields[PACKET_THREAD].bytes);
}

/* Gives the packets that it holds in compressed form, if any. */
static struct text read_packet(struct perfetto *perfetto, struct text packet, bool *is_zstd)
{
    const struct field *fields = perfetto->packet.at;
    if (!field_table_fill(&perfetto->packet, packet)) {
        notice_byte(perfetto->trace, perfetto->offset, "damaged packets skipped");
        return NO_TEXT;
    }
    struct rarities parts = find_rarities(&perfetto->packet);
    *is_zstd = parts.zstd.size;
    perfetto->machine = parts.machine;
    struct sequence *sequence =
        sequence_of(perfetto, fields[PACKET_SEQUENCE].value ^ (uint64_t)parts.machine << 32);
    read_context(perfetto, sequence, fields);
    if (parts.clock_sync.size)
        perfetto_read_clock_sync(perfetto, sequence, parts.clock_sync);
    /* A message may come in several parts. */
    for (struct field field; fields[PACKET_INTERNED].number && field_take(&packet, &field);)
        if (field.number == PACKET_INTERNED)
            perfetto_read_interned(perfetto, sequence, field.bytes);
    int64_t time;
    uint64_t clock =
        fields[PACKET_CLOCK_ID].number ? fields[PACKET_CLOCK_ID].value : sequence->default_clock;
    bool has_time = fields[PACKET_TIME].number &&
                    perfetto_time(perfetto, sequence, clock, fields[PACKET_TIME].value, &time);
    if (fields[PACKET_FTRACE].number)
        notice_byte(perfetto->trace, perfetto->offset, "packets of kernel events skipped");
    if (parts.has_other_data)
        notice_byte(perfetto->trace, perfetto->offset, "packets of other data sources skipped");
    const char *doubt = parts.machine && fields[PACKET_EVENT].number
                            ? perfetto_clock_doubt(perfetto, sequence, clock)
                            : NULL;
    if (doubt)
        notice_byte(perfetto->trace, perfetto->offset, doubt);
    if (fields[PACKET_EVENT].number && sequence->has_lost_state &&
        fields[PACKET_FLAGS].value & FLAG_NEEDS_STATE)
        notice_byte(perfetto->trace, perfetto->offset, "events after lost packets skipped");
    else if (fields[PACKET_EVENT].number)
        perfetto_read_event(perfetto, sequence, fields[PACKET_EVENT].bytes,
                            has_time ? &time : NULL);
    return *is_zstd ? parts.zstd : fields[PACKET_COMPRESSED].bytes;
}

/* Both give whether all of it was read. They stop at MAX_EVENT_SIZE. */
static bool expand_deflate(struct text bytes, struct buffer *plain)
{
    z_stream stream = {.next_in = (const Bytef *)bytes.data, .avail_in = (uInt)bytes.size};
    int status = inflateInit(&stream);
    while (status == Z_OK && plain->size < MAX_EVENT_SIZE) {
        stream.next_out = (Bytef *)buffer_room(plain, INFLATE_STEP);
        stream.avail_out = INFLATE_STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        plain->size += INFLATE_STEP - stream.avail_out;
    }
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR)
        out_of_memory();
    return status == Z_STREAM_END;
}

static bool expand_zstd(struct text bytes, struct buffer *plain)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer in = {bytes.data, bytes.size, 0};
    size_t wanted;
    bool has_more;
    if (!context)
        out_of_memory();
    do {
        ZSTD_outBuffer out = {buffer_room(plain, INFLATE_STEP), INFLATE_STEP, 0};
        wanted = ZSTD_decompressStream(context, &out, &in);
        plain->size += out.pos;
        has_more = in.pos < in.size || (wanted && out.pos == out.size);
    } while (has_more && !ZSTD_isError(wanted) && plain->size < MAX_EVENT_SIZE);
    ZSTD_freeDCtx(context);
    return !wanted && !has_more;
}

static void read_compressed(struct perfetto *perfetto, struct text bytes, bool is_zstd)
{
    struct buffer plain = {0};
    bool is_whole = (is_zstd ? expand_zstd : expand_deflate)(bytes, &plain);
    struct text rest = buffer_text(&plain);
    for (struct field field; field_take(&rest, &field) && is_packet(&field);)
        read_packet(perfetto, field.bytes, &is_zstd);
    if (!is_whole && plain.size >= MAX_EVENT_SIZE)
        notice_byte(perfetto->trace, perfetto->offset, "packets cut at the limit of 64 MB");
    else if (!is_whole || rest.size)
        notice_byte(perfetto->trace, perfetto->offset, "damaged packets skipped");
    buffer_free(&plain);
}

/* Even a length past the limit may be damage, so the packets before it are kept. */
static const char *stop_cause(const struct input *input, const struct field *packet)
{
    if (is_packet(packet) && input->ended)
        return "files cut short";
    return is_packet(packet) && field_is_too_long(packet)
               ? "files read only up to a packet over the limit of 64 MB"
               : "files read only up to damage";
}

static void read_packets(struct perfetto *perfetto, struct input *input)
{
    struct field packet = {0};
    while (!trace_failed(perfetto->trace)) {
        perfetto->offset = input_offset(input, input->at);
        bool is_whole = field_read(input, &packet);
        if (!is_whole && input->at == input->end)
            return;
        if (!is_whole || !is_packet(&packet)) {
            notice_byte(perfetto->trace, perfetto->offset, stop_cause(input, &packet));
            return;
        }
        bool is_zstd = false;
        struct text compressed = read_packet(perfetto, packet.bytes, &is_zstd);
        if (compressed.size)
            read_compressed(perfetto, compressed, is_zstd);
    }
}

static void read_perfetto(struct input *input, struct trace *trace)
{
    struct perfetto perfetto = {
        .trace = trace, .masks = input->masks, .packet.watched = PACKET_MACHINE};
    read_packets(&perfetto, input);
    if (!perfetto.has_events && !trace_failed(trace))
        error_set(input->error, "is a Perfetto trace with no track events; convert it with: "
                                "traceconv json FILE trace.json");
    for (size_t i = 0; i < perfetto.sequences.count; i++) {
        struct sequence *sequence = &perfetto.sequences.items[i];
        clear_state(&perfetto, sequence);
        free(sequence->counter_values.items);
        free(sequence->clocks.items);
        free(sequence->default_counters[0].items);
        free(sequence->default_counters[1].items);
    }
    free(perfetto.sequences.items);
    free(perfetto.tracks.items);
    free(perfetto.clocks.items);
    map_free(&perfetto.threads);
    memo_free(&perfetto.known_arguments);
    map_free(&perfetto.sequence_by_id);
    map_free(&perfetto.track_by_uuid);
    intern_free(&perfetto.track_names);
    buffer_free(&perfetto.arguments);
    buffer_free(&perfetto.value);
    buffer_free(&perfetto.scratch);
}

const struct format format_perfetto = {
    .name = "perfetto", .recognise = recognise, .read = read_perfetto};
