#include "attach/languages/dotnet/nettrace.h"

#include "base/intern.h"
#include "base/map.h"
#include "base/unicode.h"
#include "base/units.h"
#include "base/varint.h"

#include <time.h>

#define MAGIC "Nettrace\x14\0\0\0!FastSerialization.1"
#define MAGIC_6 "Nettrace\0\0\0\0\6\0\0\0" /* and the minor version, which breaks nothing */

enum {
    TAG_NULL = 1,
    TAG_BEGIN = 5,
    TAG_END = 6,
    TYPE_HEAD_SIZE = 15, /* three tags, two versions and the size of the name */
    LONGEST_TYPE_NAME = 64,
    LARGEST_BLOCK = 64 << 20,
    TRACE_SIZE = 48,
    NEWEST_READER = 5,
    GUID_SIZE = 16,
    IS_COMPRESSED = 1
};

/* What a compressed header has. The rest is as in the event before. */
enum {
    HAS_TYPE = 1,
    HAS_SEQUENCE = 2,
    HAS_THREAD = 4,
    HAS_STACK = 8,
    HAS_ACTIVITY = 16, /* in version 6, a list of labels */
    HAS_RELATED_ACTIVITY = 32,
    HAS_SIZE = 128
};

/* Version 6 has numbered blocks in place of named objects. */
enum {
    BLOCK_END,
    BLOCK_TRACE,
    BLOCK_EVENTS,
    BLOCK_TYPES,
    BLOCK_SEQUENCE_POINT,
    BLOCK_STACKS,
    BLOCK_THREADS,

    THREAD_NAME = 1,
    THREAD_PID,
    THREAD_TID,
    THREAD_PROPERTY
};

struct event_type {
    uint32_t provider, name, id;
};

struct header {
    uint64_t type, thread, stack, time, size;
};

struct nettrace {
    void (*on_event)(void *context, const struct nettrace_event *event);
    void *context;
    uint64_t offset;
    bool has_ended, is_version_6;
    struct nettrace_run run;
    uint32_t pid, pointer_size;
    struct map threads; /* by index: the pid, above one more than the tid */
    struct intern names;
    ARRAY(struct event_type) types;
    struct map type_numbers; /* by id, from 1 */
    struct intern stacks;    /* since the last sequence point */
    struct map stack_numbers;
    struct buffer scratch;
};

struct nettrace *nettrace_new(void (*on_event)(void *context, const struct nettrace_event *event),
                              void *context)
{
    struct nettrace *trace = xcalloc(1, sizeof *trace);
    trace->on_event = on_event;
    trace->context = context;
    return trace;
}

static void forget_stacks(struct nettrace *trace)
{
    intern_free(&trace->stacks);
    trace->stacks = (struct intern){0};
    map_free(&trace->stack_numbers);
    trace->stack_numbers = (struct map){0};
}

void nettrace_free(struct nettrace *trace)
{
    forget_stacks(trace);
    intern_free(&trace->names);
    free(trace->types.items);
    map_free(&trace->type_numbers);
    map_free(&trace->threads);
    buffer_free(&trace->scratch);
    free(trace);
}

bool nettrace_has_ended(const struct nettrace *trace)
{
    return trace->has_ended;
}

const struct nettrace_run *nettrace_run(const struct nettrace *trace)
{
    return &trace->run;
}

struct text nettrace_bytes(struct text *payload, uint64_t size)
{
    struct text taken = {payload->data, size <= payload->size ? size : 0};
    *payload = text_after(*payload, size);
    return taken;
}

uint64_t nettrace_number(struct text *payload, size_t size)
{
    struct text bytes = nettrace_bytes(payload, size);
    uint64_t number = 0;
    for (size_t i = bytes.size; i--;)
        number = number << 8 | (uint8_t)bytes.data[i];
    return number;
}

char *nettrace_string(struct text *payload, struct buffer *to)
{
    to->size = 0;
    for (uint32_t character; payload->size && (character = utf16_take(payload));)
        utf8_add(to, character);
    return buffer_string(to);
}

uint64_t nettrace_varint(struct text *bytes)
{
    const unsigned char *start = (const unsigned char *)bytes->data, *at = start;
    uint64_t value;
    varint_get(&at, start + bytes->size, &value);
    *bytes = text_after(*bytes, (size_t)(at - start));
    return value;
}

static struct text take_utf8(struct text *bytes)
{
    return nettrace_bytes(bytes, nettrace_varint(bytes));
}

static struct text take_row(struct text *bytes)
{
    return nettrace_bytes(bytes, nettrace_number(bytes, 2));
}

static void take_header(const struct nettrace *trace, struct text *block, struct header *header)
{
    uint64_t has = nettrace_number(block, 1);
    header->type = has & HAS_TYPE ? nettrace_varint(block) : header->type;
    for (int i = 0; has & HAS_SEQUENCE && i < 3; i++) /* with who wrote it, on which processor */
        nettrace_varint(block);
    header->thread = has & HAS_THREAD ? nettrace_varint(block) : header->thread;
    header->stack = has & HAS_STACK ? nettrace_varint(block) : header->stack;
    header->time += nettrace_varint(block);
    if (!trace->is_version_6)
        nettrace_bytes(block, (has & HAS_ACTIVITY ? GUID_SIZE : 0) +
                                  (has & HAS_RELATED_ACTIVITY ? GUID_SIZE : 0));
    else if (has & HAS_ACTIVITY)
        nettrace_varint(block);
    header->size = has & HAS_SIZE ? nettrace_varint(block) : header->size;
}

/* Version 6 may say all of it each time. */
static void take_plain_header(struct text *block, struct header *header)
{
    nettrace_bytes(block, 4); /* its size */
    header->type = nettrace_number(block, 4) & INT32_MAX;
    nettrace_bytes(block, 4); /* its number */
    header->thread = nettrace_number(block, 8);
    nettrace_bytes(block, 12); /* who wrote it, on which processor */
    header->stack = nettrace_number(block, 4);
    header->time = nettrace_number(block, 8);
    nettrace_bytes(block, 4); /* its labels */
    header->size = nettrace_number(block, 4);
}

static uint32_t take_name(struct nettrace *trace, struct text *row)
{
    return intern_add(&trace->names, trace->is_version_6
                                         ? take_utf8(row)
                                         : text_of(nettrace_string(row, &trace->scratch)));
}

static uint32_t take_id(const struct nettrace *trace, struct text *row)
{
    return (uint32_t)(trace->is_version_6 ? nettrace_varint(row) : nettrace_number(row, 4));
}

static void define_type(struct nettrace *trace, const struct header *header, struct text row)
{
    (void)header;
    int64_t *number = map_at(&trace->type_numbers, take_id(trace, &row));
    if (!*number) {
        *ARRAY_ADD(trace->types) = (struct event_type){0};
        *number = (int64_t)trace->types.count;
    }
    struct event_type *type = &trace->types.items[*number - 1];
    type->provider = take_name(trace, &row);
    type->id = take_id(trace, &row);
    type->name = take_name(trace, &row);
}

static void define_thread(struct nettrace *trace, struct text row)
{
    uint64_t index = nettrace_varint(&row), ids[] = {trace->pid, index};
    for (uint64_t kind; (kind = nettrace_number(&row, 1)) && kind <= THREAD_PROPERTY;) {
        if (kind == THREAD_PID || kind == THREAD_TID)
            ids[kind - THREAD_PID] = nettrace_varint(&row);
        else
            take_utf8(&row);
        if (kind == THREAD_PROPERTY)
            take_utf8(&row);
    }
    *map_at(&trace->threads, index) = (int64_t)(ids[0] << 32 | ((ids[1] & INT32_MAX) + 1));
}

static void report_event(struct nettrace *trace, const struct header *header, struct text payload)
{
    int64_t number = map_get(&trace->type_numbers, header->type);
    uint32_t stack = (uint32_t)map_get(&trace->stack_numbers, header->stack);
    if (!number)
        return;
    const struct event_type *type = &trace->types.items[number - 1];
    uint64_t ids = (uint64_t)map_get(&trace->threads, header->thread);
    trace->on_event(
        trace->context,
        &(struct nettrace_event){.provider = intern_text(&trace->names, type->provider).data,
                                 .name = intern_text(&trace->names, type->name).data,
                                 .id = type->id,
                                 .pid = ids ? (uint32_t)(ids >> 32) : trace->pid,
                                 .thread = ids ? (uint32_t)ids - 1 : header->thread,
                                 .time = header->time,
                                 .payload = payload,
                                 .stack = stack ? intern_text(&trace->stacks, stack) : TEXT("")});
}

static bool read_events(struct nettrace *trace, struct text block,
                        void (*use)(struct nettrace *, const struct header *, struct text))
{
    struct text head = block;
    block = text_after(block, nettrace_number(&head, 2));
    bool is_compressed = nettrace_number(&head, 2) & IS_COMPRESSED;
    if (!is_compressed && !trace->is_version_6)
        return false;
    for (struct header header = {0}; block.size;) {
        if (is_compressed)
            take_header(trace, &block, &header);
        else
            take_plain_header(&block, &header);
        if (header.size > block.size)
            return false;
        use(trace, &header, nettrace_bytes(&block, header.size));
    }
    return true;
}

static struct text widened(struct text stack, struct buffer *wide)
{
    for (wide->size = 0; stack.size >= 4; buffer_repeat(wide, 0, 4))
        buffer_add(wide, nettrace_bytes(&stack, 4));
    return buffer_text(wide);
}

static void read_stacks(struct nettrace *trace, struct text block)
{
    uint64_t id = nettrace_number(&block, 4);
    for (uint64_t count = nettrace_number(&block, 4); count && block.size; count--) {
        struct text stack = nettrace_bytes(&block, nettrace_number(&block, 4));
        stack = trace->pointer_size == 4 ? widened(stack, &trace->scratch) : stack;
        *map_at(&trace->stack_numbers, id++) = intern_add(&trace->stacks, stack);
    }
}

static int64_t take_date(struct text *body)
{
    int parts[8]; /* the third is the day of the week */
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = (int)nettrace_number(body, 2);
    struct tm date = {.tm_year = parts[0] - 1900,
                      .tm_mon = parts[1] - 1,
                      .tm_mday = parts[3],
                      .tm_hour = parts[4],
                      .tm_min = parts[5],
                      .tm_sec = parts[6]};
    return parts[0] > 2000 && parts[0] < 2100 ? timegm(&date) * 1000 + parts[7] : 0;
}

static bool read_run(struct nettrace *trace, struct text body)
{
    trace->run.start_date = take_date(&body);
    trace->run.start = nettrace_number(&body, 8);
    trace->run.frequency = nettrace_number(&body, 8);
    trace->pointer_size = (uint32_t)nettrace_number(&body, 4);
    uint64_t number = nettrace_number(&body, 4); /* the pid, or how many properties follow */
    trace->pid = trace->is_version_6 ? 0 : (uint32_t)number;
    for (int64_t pid; trace->is_version_6 && number && body.size; number--) {
        bool is_pid = text_equal(take_utf8(&body), TEXT("ProcessId"));
        if (parse_decimal(take_utf8(&body), 0, &pid) && is_pid)
            trace->pid = (uint32_t)pid;
    }
    return trace->pointer_size == 4 || trace->pointer_size == 8;
}

/* Blocks of a kind that is not known are passed over. */
static bool read_object(struct nettrace *trace, struct text type, struct text body)
{
    if (text_equal(type, TEXT("Trace")))
        return read_run(trace, body);
    if (text_equal(type, TEXT("MetadataBlock")))
        return read_events(trace, body, define_type);
    if (text_equal(type, TEXT("EventBlock")))
        return read_events(trace, body, report_event);
    if (text_equal(type, TEXT("StackBlock")))
        read_stacks(trace, body);
    else if (text_equal(type, TEXT("SPBlock")))
        forget_stacks(trace);
    return true;
}

/* Gives the size of the object that it has read, 0 if more bytes are needed, or -1. Every one but
 * the first has its size, and then padding to a multiple of four in the stream. */
static int64_t take_object(struct nettrace *trace, struct text bytes)
{
    if (bytes.size < TYPE_HEAD_SIZE)
        return 0;
    struct text rest = bytes;
    uint64_t tags = nettrace_number(&rest, 3), least_reader = nettrace_number(&rest, 8) >> 32;
    uint64_t name_size = nettrace_number(&rest, 4), start = TYPE_HEAD_SIZE + name_size + 1,
             size = TRACE_SIZE;
    if (tags != (TAG_BEGIN | TAG_BEGIN << 8 | TAG_NULL << 16) || least_reader > NEWEST_READER ||
        name_size > LONGEST_TYPE_NAME)
        return -1;
    if (bytes.size < start + 4)
        return 0;
    struct text type = nettrace_bytes(&rest, name_size);
    if (!text_equal(type, TEXT("Trace"))) {
        size = nettrace_number(&rest, 5) >> 8;
        start += 4 + (0 - (trace->offset + start)) % 4;
    }
    if (size > LARGEST_BLOCK)
        return -1;
    if (bytes.size <= start + size)
        return 0;
    return bytes.data[start + size] == TAG_END &&
                   read_object(trace, type, (struct text){bytes.data + start, size})
               ? (int64_t)(start + size + 1)
               : -1;
}

static bool read_block(struct nettrace *trace, uint64_t kind, struct text body)
{
    switch (kind) {
    case BLOCK_END:
        trace->has_ended = true;
        return true;
    case BLOCK_TRACE:
        return read_run(trace, body);
    case BLOCK_EVENTS:
        return read_events(trace, body, report_event);
    case BLOCK_TYPES:
        for (take_row(&body); body.size;)
            define_type(trace, NULL, take_row(&body));
        return true;
    case BLOCK_SEQUENCE_POINT:
        forget_stacks(trace);
        return true;
    case BLOCK_STACKS:
        read_stacks(trace, body);
        return true;
    case BLOCK_THREADS:
        while (body.size)
            define_thread(trace, take_row(&body));
        return true;
    default:
        return true;
    }
}

/* As take_object. */
static int64_t take_block(struct nettrace *trace, struct text bytes)
{
    if (bytes.size < 4)
        return 0;
    uint64_t size = nettrace_number(&bytes, 3), kind = nettrace_number(&bytes, 1);
    if (bytes.size < size)
        return 0;
    return read_block(trace, kind, nettrace_bytes(&bytes, size)) ? 4 + (int64_t)size : -1;
}

static int64_t take_magic(struct nettrace *trace, struct text bytes)
{
    if (bytes.size < TEXT(MAGIC).size)
        return 0;
    trace->is_version_6 = text_starts(bytes, TEXT(MAGIC_6));
    return trace->is_version_6               ? (int64_t)TEXT(MAGIC_6).size + 4
           : text_starts(bytes, TEXT(MAGIC)) ? (int64_t)TEXT(MAGIC).size
                                             : -1;
}

static int64_t take_part(struct nettrace *trace, struct text bytes)
{
    if (!trace->offset)
        return take_magic(trace, bytes);
    if (trace->is_version_6)
        return take_block(trace, bytes);
    trace->has_ended = *bytes.data == TAG_NULL;
    return trace->has_ended ? 1 : take_object(trace, bytes);
}

bool nettrace_read(struct nettrace *trace, struct text *bytes, struct error *error)
{
    for (int64_t size; bytes->size && !trace->has_ended && (size = take_part(trace, *bytes));) {
        if (size < 0)
            return FAIL(
                error, ".NET's events are damaged, or of a version that is not known, at byte %llu",
                (unsigned long long)trace->offset);
        trace->offset += (uint64_t)size;
        *bytes = text_after(*bytes, (size_t)size);
    }
    return true;
}
