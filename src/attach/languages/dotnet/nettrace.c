#include "attach/languages/dotnet/nettrace.h"

#include "base/intern.h"
#include "base/map.h"
#include "base/unicode.h"
#include "base/varint.h"

#define MAGIC "Nettrace\x14\0\0\0!FastSerialization.1"

enum {
    TAG_NULL = 1,
    TAG_BEGIN = 5,
    TAG_END = 6,
    TYPE_HEAD_SIZE = 15, /* three tags, two versions and the size of the name */
    LONGEST_TYPE_NAME = 64,
    LARGEST_BLOCK = 64 << 20,
    TRACE_SIZE = 48,
    DATE_SIZE = 16,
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
    HAS_ACTIVITY = 16,
    HAS_RELATED_ACTIVITY = 32,
    HAS_SIZE = 128
};

struct event_type {
    uint32_t provider, id, version;
};

struct header {
    uint64_t type, thread, stack, time, size;
};

struct nettrace {
    void (*on_event)(void *context, const struct nettrace_event *event);
    void *context;
    uint64_t offset;
    bool has_ended;
    struct nettrace_run run;
    struct intern providers;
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
    intern_free(&trace->providers);
    free(trace->types.items);
    map_free(&trace->type_numbers);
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

static uint64_t take_varint(struct text *bytes)
{
    const unsigned char *start = (const unsigned char *)bytes->data, *at = start;
    uint64_t value;
    varint_get(&at, start + bytes->size, &value);
    *bytes = text_after(*bytes, (size_t)(at - start));
    return value;
}

static void take_header(struct text *block, struct header *header)
{
    uint64_t has = nettrace_number(block, 1);
    header->type = has & HAS_TYPE ? take_varint(block) : header->type;
    for (int i = 0; has & HAS_SEQUENCE && i < 3; i++) /* with who wrote it, on which processor */
        take_varint(block);
    header->thread = has & HAS_THREAD ? take_varint(block) : header->thread;
    header->stack = has & HAS_STACK ? take_varint(block) : header->stack;
    header->time += take_varint(block);
    nettrace_bytes(block, (has & HAS_ACTIVITY ? GUID_SIZE : 0) +
                              (has & HAS_RELATED_ACTIVITY ? GUID_SIZE : 0));
    header->size = has & HAS_SIZE ? take_varint(block) : header->size;
}

static void define_type(struct nettrace *trace, const struct header *header, struct text payload)
{
    (void)header;
    uint64_t number = nettrace_number(&payload, 4);
    struct event_type *type = ARRAY_ADD(trace->types);
    type->provider =
        intern_add(&trace->providers, text_of(nettrace_string(&payload, &trace->scratch)));
    type->id = (uint32_t)nettrace_number(&payload, 4);
    nettrace_string(&payload, &trace->scratch); /* its name */
    nettrace_number(&payload, 8);               /* its keywords */
    type->version = (uint32_t)nettrace_number(&payload, 4);
    *map_at(&trace->type_numbers, number) = (int64_t)trace->types.count;
}

static void report_event(struct nettrace *trace, const struct header *header, struct text payload)
{
    int64_t number = map_get(&trace->type_numbers, header->type);
    uint32_t stack = (uint32_t)map_get(&trace->stack_numbers, header->stack);
    if (!number)
        return;
    const struct event_type *type = &trace->types.items[number - 1];
    trace->on_event(
        trace->context,
        &(struct nettrace_event){intern_text(&trace->providers, type->provider).data, type->id,
                                 type->version, header->thread, header->time, payload,
                                 stack ? intern_text(&trace->stacks, stack) : TEXT("")});
}

static bool read_events(struct nettrace *trace, struct text block,
                        void (*use)(struct nettrace *, const struct header *, struct text))
{
    struct text head = block;
    block = text_after(block, nettrace_number(&head, 2));
    if (!(nettrace_number(&head, 2) & IS_COMPRESSED))
        return false;
    for (struct header header = {0}; block.size;) {
        take_header(&block, &header);
        if (header.size > block.size)
            return false;
        use(trace, &header, nettrace_bytes(&block, header.size));
    }
    return true;
}

static void read_stacks(struct nettrace *trace, struct text block)
{
    uint64_t id = nettrace_number(&block, 4);
    for (uint64_t count = nettrace_number(&block, 4); count && block.size; count--) {
        struct text stack = nettrace_bytes(&block, nettrace_number(&block, 4));
        *map_at(&trace->stack_numbers, id++) = intern_add(&trace->stacks, stack);
    }
}

static bool read_run(struct nettrace_run *run, struct text body)
{
    nettrace_bytes(&body, DATE_SIZE);
    run->start = nettrace_number(&body, 8);
    run->frequency = nettrace_number(&body, 8);
    uint64_t pointer_size = nettrace_number(&body, 4);
    run->pid = (uint32_t)nettrace_number(&body, 4);
    return pointer_size == 8;
}

/* Blocks of a kind that is not known are passed over. */
static bool read_object(struct nettrace *trace, struct text type, struct text body)
{
    if (text_equal(type, TEXT("Trace")))
        return read_run(&trace->run, body);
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

static int64_t take_part(struct nettrace *trace, struct text bytes)
{
    if (!trace->offset)
        return text_starts(bytes, TEXT(MAGIC))   ? (int64_t)TEXT(MAGIC).size
               : text_starts(TEXT(MAGIC), bytes) ? 0
                                                 : -1;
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
