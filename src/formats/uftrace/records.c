/* A thread's TID.dat: records of 16 bytes, each perhaps followed by a payload. */
#include "base/demangle.h"
#include "formats/prints.h"
#include "formats/uftrace/reader.h"
#include "values/stored.h"

#include <stdio.h>
#include <sys/mman.h>

enum {
    RECORD_SIZE = 16,
    RECORD_MAGIC = 5,
    ALIGNMENT = 8,
    DEPTH_MASK = 1023,
    RELEASE_STEP = 8 << 20
};

enum record_type {
    RECORD_ENTRY,
    RECORD_EXIT,
    RECORD_LOST,
    RECORD_EVENT
};

struct record {
    int64_t time;
    enum record_type type;
    bool has_payload;
    unsigned depth;
    uint64_t address;
};

struct callee {
    uint32_t function;
    struct symbol *symbol;
    bool forks;
};

struct reader {
    struct uftrace *uftrace;
    const struct uftask *task;
    uint32_t thread;
    struct text records, rest;
    int64_t time;
    struct session *session;
    int64_t session_until; /* when addresses may come to mean something else */
    struct map callee_by_address;
    ARRAY(struct callee) callees;
    frame_stack stack;
    struct buffer values, spelling, spelled;
};

static inline bool parse_record(const struct reader *reader, struct text bytes,
                                struct record *record)
{
    uint64_t words[2];
    if (bytes.size < RECORD_SIZE)
        return false;
    memcpy(words, bytes.data, sizeof words);
    *record = (struct record){(int64_t)words[0], words[1] & 3, words[1] >> 2 & 1,
                              words[1] >> 6 & DEPTH_MASK, words[1] >> 16};
    if (record->type == RECORD_LOST)
        record->time = reader->time;
    return (words[1] >> 3 & 7) == RECORD_MAGIC && record->time >= 0 && record->time <= MAX_TIME;
}

static void notice(const struct reader *reader, const char *kind, int64_t count)
{
    char place[80];
    snprintf(place, sizeof place, "%lld.dat, byte %td", (long long)reader->task->tid,
             reader->rest.data - reader->records.data);
    trace_notice(reader->uftrace->trace, kind, place, count);
}

/* Stricter than parse_record, for a place that is only a guess. */
static bool seems_record(const struct reader *reader, struct text bytes)
{
    struct record record;
    return parse_record(reader, bytes, &record) && record.type != RECORD_LOST &&
           record.time >= reader->time - SECOND &&
           (!reader->time || record.time - reader->time < DAY);
}

static void find_next_record(struct reader *reader)
{
    while (reader->rest.size && !seems_record(reader, reader->rest))
        take_bytes(&reader->rest, ALIGNMENT);
}

static void find_session(struct reader *reader)
{
    struct uftrace *uftrace = reader->uftrace;
    struct session *session =
        uftrace_session(uftrace, reader->task, reader->time, &reader->session_until);
    if (reader->session && session && session != reader->session) {
        trace_end_thread(uftrace->trace, reader->thread, session->time);
        reader->stack.count = 0;
    }
    if (session && reader->task->tid == reader->task->pid)
        trace_name_process(uftrace->trace, text_of(id_label(reader->task->pid).text),
                           base_name(name_of(uftrace, session->program)));
    reader->session = session;
    reader->callees.count = 0;
    map_clear(&reader->callee_by_address);
}

static struct callee look_up(struct reader *reader, uint64_t address)
{
    struct uftrace *uftrace = reader->uftrace;
    struct symbol *symbol = uftrace_symbol(uftrace, reader->session, reader->time, address);
    if (!symbol) {
        char name[24];
        snprintf(name, sizeof name, "%#llx", (unsigned long long)address);
        notice(reader, "functions with no symbol", 1);
        return (struct callee){.function =
                                   trace_function(uftrace->trace, text_of(name), NO_TEXT, 0)};
    }
    if (!symbol->function) {
        uftrace_find_specs(uftrace, symbol);
        symbol->function = trace_function(
            uftrace->trace, demangle(name_of(uftrace, symbol->name), &uftrace->scratch),
            name_of(uftrace, symbol->file), MAX(symbol->line, 0));
    }
    struct text name = name_of(uftrace, symbol->name);
    return (struct callee){symbol->function, symbol,
                           text_equal(name, TEXT("fork")) || text_equal(name, TEXT("vfork")) ||
                               text_equal(name, TEXT("daemon"))};
}

static inline const struct callee *callee_at(struct reader *reader, uint64_t address)
{
    int64_t number = map_get(&reader->callee_by_address, address);
    if (!number) {
        struct callee callee = look_up(reader, address);
        *ARRAY_ADD(reader->callees) = callee;
        number = *map_at(&reader->callee_by_address, address) = (int64_t)reader->callees.count;
    }
    return &reader->callees.items[number - 1];
}

static void add_value(struct reader *reader, const struct symbol *symbol, const struct spec *spec,
                      struct text value)
{
    char name[24];
    reader->spelling.size = 0;
    uftrace_spell(reader->uftrace, reader->session, reader->time, spec, value, false,
                  &reader->spelling);
    if (!spec->index) {
        reader->values.size = 0;
        value_add(&reader->values, buffer_text(&reader->spelling));
        return;
    }
    snprintf(name, sizeof name, "%sarg%u", spec->is_float ? "fp" : "", spec->index);
    argument_add(&reader->values, text_of(name), buffer_text(&reader->spelling));
    if (symbol->type != 'P') /* only a library's function can be one that prints */
        return;
    buffer_add(&reader->spelled, reader->spelled.size ? TEXT(", ") : NO_TEXT);
    uftrace_spell(reader->uftrace, reader->session, reader->time, spec, value, true,
                  &reader->spelled);
}

/* Values are kept only if the payload ends where a record starts. */
static struct text read_payload(struct reader *reader, const struct symbol *symbol, bool is_result)
{
    const spec_list *specs = !symbol ? NULL : is_result ? &symbol->result : &symbol->arguments;
    struct text payload = reader->rest, value;
    struct record next;
    bool fits = specs && specs->count;
    reader->values.size = reader->spelled.size = 0;
    for (size_t i = 0; fits && i < specs->count; i++) {
        fits = uftrace_take_value(&payload, &specs->items[i], &value);
        if (fits)
            add_value(reader, symbol, &specs->items[i], value);
    }
    take_bytes(&payload, (size_t)(reader->rest.data - payload.data) % ALIGNMENT);
    if (fits && (payload.size < RECORD_SIZE || seems_record(reader, payload) ||
                 (parse_record(reader, payload, &next) && next.type == RECORD_LOST))) {
        reader->rest = payload;
        return buffer_text(&reader->values);
    }
    notice(reader, "calls whose values could not be read", 1);
    find_next_record(reader);
    reader->spelled.size = 0;
    return NO_TEXT;
}

static void inherit_stack(struct reader *reader)
{
    const struct uftrace *uftrace = reader->uftrace;
    const frame_stack *found = uftrace_stack_at_fork(uftrace, reader->task);
    for (size_t i = 0; found && i < found->count; i++) {
        *ARRAY_ADD(reader->stack) = found->items[i];
        trace_enter(uftrace->trace, reader->thread, reader->time, found->items[i].function,
                    &(struct details){.flags = CALL_UNCOUNTED});
    }
}

/* Ends the calls at `depth` or deeper, which longjmp or lost records left with no exit. */
static inline void unwind(struct reader *reader, unsigned depth)
{
    static const struct details unfinished = {.flags = CALL_UNFINISHED};
    frame_stack *stack = &reader->stack;
    if (stack->count && ((ARRAY_LAST(*stack)->depth + 1) & DEPTH_MASK) == (depth & DEPTH_MASK))
        return;
    while (stack->count && ARRAY_LAST(*stack)->depth >= depth)
        trace_leave(reader->uftrace->trace, reader->thread, reader->time,
                    stack->items[--stack->count].function, &unfinished);
}

static struct details masked_payload(struct reader *reader, const struct symbol *symbol,
                                     bool is_result)
{
    struct text values = read_payload(reader, symbol, is_result);
    struct details details = {.arguments = is_result ? NO_TEXT : values,
                              .result = is_result ? values : NO_TEXT};
    if (values.size)
        mask_call(reader->uftrace->masks, reader->thread, name_of(reader->uftrace, symbol->name),
                  &details);
    return details;
}

static inline void read_entry(struct reader *reader, const struct record *record)
{
    const struct callee *callee = callee_at(reader, record->address);
    struct trace *trace = reader->uftrace->trace;
    unwind(reader, record->depth);
    if (callee->forks)
        uftrace_add_fork(reader->uftrace, reader->task, reader->time, &reader->stack);
    *ARRAY_ADD(reader->stack) = (struct frame){callee->function, record->depth};
    if (!record->has_payload) {
        trace_enter(trace, reader->thread, reader->time, callee->function, NULL);
        return;
    }
    struct details details = masked_payload(reader, callee->symbol, false);
    trace_enter(trace, reader->thread, reader->time, callee->function, &details);
    if (reader->spelled.size)
        add_libc_print(trace, reader->thread, reader->time,
                       name_of(reader->uftrace, callee->symbol->name),
                       buffer_text(&reader->spelled));
}

static inline void read_exit(struct reader *reader, const struct record *record)
{
    const struct callee *callee = callee_at(reader, record->address);
    struct details details, *given = record->has_payload ? &details : NULL;
    if (given)
        details = masked_payload(reader, callee->symbol, true);
    unwind(reader, record->depth + 1);
    if (reader->stack.count && ARRAY_LAST(reader->stack)->function == callee->function) {
        reader->stack.count--;
        trace_leave(reader->uftrace->trace, reader->thread, reader->time, callee->function, given);
    } else if (!callee->forks &&
               !(callee->symbol &&
                 text_find(name_of(reader->uftrace, callee->symbol->name), TEXT("setjmp")))) {
        notice(reader, "returns from calls that were not recorded", 1);
    }
}

static void skip_event(struct reader *reader, const struct record *record)
{
    uint16_t size;
    notice(reader, "uftrace events skipped", 1);
    if (record->has_payload && reader->rest.size >= sizeof size) {
        memcpy(&size, reader->rest.data, sizeof size);
        take_bytes(&reader->rest, (sizeof size + size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    }
}

static void read_record(struct reader *reader)
{
    struct record record;
    if (!parse_record(reader, reader->rest, &record)) {
        notice(reader,
               reader->rest.size < RECORD_SIZE ? "files cut short" : "damaged stretches skipped",
               1);
        take_bytes(&reader->rest, ALIGNMENT);
        find_next_record(reader);
        return;
    }
    bool is_first = reader->rest.data == reader->records.data;
    take_bytes(&reader->rest, RECORD_SIZE);
    reader->time = MAX(reader->time, record.time);
    if (reader->time >= reader->session_until)
        find_session(reader);
    if (is_first && reader->task->parent_pid && record.type == RECORD_EXIT)
        inherit_stack(reader);
    if (record.type == RECORD_ENTRY)
        read_entry(reader, &record);
    else if (record.type == RECORD_EXIT)
        read_exit(reader, &record);
    else if (record.type == RECORD_EVENT)
        skip_event(reader, &record);
    else
        notice(reader, "records that uftrace lost", (int64_t)MAX(record.address, 1));
}

void uftrace_read_task(struct uftrace *uftrace, const struct uftask *task, struct text records)
{
    struct reader reader = {.uftrace = uftrace, .task = task, .records = records, .rest = records};
    reader.thread = numbered_thread(uftrace->trace, task->pid, task->tid);
    if (task->name)
        trace_name_thread(uftrace->trace, reader.thread, name_of(uftrace, task->name));
    for (size_t done = 0; reader.rest.size && !trace_failed(uftrace->trace); done += RELEASE_STEP) {
        while (reader.rest.size && records.size - reader.rest.size < done + RELEASE_STEP)
            read_record(&reader);
        /* The file is mapped; without this all of it would count as memory in use. */
        madvise((char *)records.data + done, MIN(records.size - done, RELEASE_STEP), MADV_DONTNEED);
    }
    if (reader.stack.count)
        trace_end_thread(uftrace->trace, reader.thread, reader.time);
    map_free(&reader.callee_by_address);
    free(reader.callees.items);
    free(reader.stack.items);
    buffer_free(&reader.values);
    buffer_free(&reader.spelling);
    buffer_free(&reader.spelled);
}
