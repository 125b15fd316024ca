/* The Firefox Profiler's processed format, which samply writes too: tables as lists by column. */
#include "formats/firefox/reader.h"
#include "formats/format.h"
#include "formats/reading.h"
#include "formats/scan.h"
#include "native/symbols.h"

enum {
    NEWEST_VERSION = 70,
    MILLISECOND_SCALE = 6
};

enum sample_column {
    SAMPLE_STACK,
    SAMPLE_TIME,
    SAMPLE_TIME_DELTA,
    SAMPLE_WEIGHT,
    SAMPLE_COLUMNS
};

struct profiled_thread {
    char *pid, *tid, *name, *process, *weight_type;
    struct tables tables;
    struct spool samples[SAMPLE_COLUMNS];
};

static const struct {
    const char *table, *name;
} columns[STRINGS] = {
    [STACK_FRAME] = {"stackTable", "frame"},
    [STACK_PREFIX] = {"stackTable", "prefix"},
    [STACK_PREFIX_OFFSET] = {"stackTable", "prefixOffset"},
    [FRAME_FUNCTION] = {"frameTable", "func"},
    [FRAME_ADDRESS] = {"frameTable", "address"},
    [FRAME_LIBRARY] = {"frameTable", "lib"},
    [FUNCTION_NAME] = {"funcTable", "name"},
    [FUNCTION_FILE] = {"funcTable", "fileName"},
    [FUNCTION_SOURCE] = {"funcTable", "source"},
    [FUNCTION_LINE] = {"funcTable", "lineNumber"},
    [FUNCTION_RESOURCE] = {"funcTable", "resource"},
    [RESOURCE_LIBRARY] = {"resourceTable", "lib"},
    [SOURCE_FILE] = {"sources", "filename"},
};

static bool recognise(struct text head)
{
    return text_find(json_field(head, "meta"), TEXT("\"preprocessedProfileVersion\""));
}

static char *copy_of(struct firefox *reader, char *old, struct text json)
{
    free(old);
    return text_copy(json_is(json, 'n') ? NO_TEXT : json_unquote(json, &reader->scratch));
}

static void read_column(struct firefox *reader, struct tables *tables, enum column column)
{
    struct json_walk *walk = &reader->walk;
    for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);) {
        struct text value = json_walk_take(walk);
        *ARRAY_ADD(tables->columns[column]) =
            column == STRINGS ? intern_add(&reader->strings, json_string(value, &reader->scratch))
                              : json_integer(value, -1);
    }
}

/* Reads the member that is next if it is a table, or else skips it. */
static void read_table(struct firefox *reader, struct tables *tables)
{
    struct json_walk *walk = &reader->walk;
    enum column first = 0;
    while (first < STRINGS && !json_walk_is(walk, columns[first].table))
        first++;
    if (json_walk_is(walk, "stringArray"))
        read_column(reader, tables, STRINGS);
    else if (first == STRINGS)
        json_walk_skip(walk);
    for (bool is_open = first < STRINGS && json_walk_open(walk, '{');
         is_open && json_walk_key(walk);) {
        enum column column = first;
        while (column < STRINGS && (strcmp(columns[column].table, columns[first].table) ||
                                    !json_walk_is(walk, columns[column].name)))
            column++;
        if (column < STRINGS)
            read_column(reader, tables, column);
        else
            json_walk_skip(walk);
    }
}

static void read_samples(struct firefox *reader, struct profiled_thread *thread)
{
    static const char *const names[SAMPLE_COLUMNS] = {"stack", "time", "timeDeltas", "weight"};
    struct json_walk *walk = &reader->walk;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        enum sample_column column = 0;
        while (column < SAMPLE_COLUMNS && !json_walk_is(walk, names[column]))
            column++;
        if (json_walk_is(walk, "weightType"))
            thread->weight_type = copy_of(reader, thread->weight_type, json_walk_take(walk));
        else if (column == SAMPLE_COLUMNS)
            json_walk_skip(walk);
        for (bool is_list = column < SAMPLE_COLUMNS && json_walk_open(walk, '[');
             is_list && json_walk_element(walk);) {
            struct text json = json_walk_take(walk);
            int64_t value;
            if (!json_decimal(json, column == SAMPLE_STACK ? 0 : MILLISECOND_SCALE, &value) ||
                !is_time(value))
                value = -1;
            if (json.size)
                spool_add(&thread->samples[column], trace_scratch(reader->trace), &value, 1);
        }
    }
}

static void read_thread(struct firefox *reader, struct profiled_thread *thread)
{
    static const char *const names[] = {"pid", "tid", "name", "processName"};
    struct json_walk *walk = &reader->walk;
    *thread = (struct profiled_thread){0};
    char **facts[] = {&thread->pid, &thread->tid, &thread->name, &thread->process};
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        size_t fact = 0;
        while (fact < COUNT_OF(names) && !json_walk_is(walk, names[fact]))
            fact++;
        if (fact < COUNT_OF(names))
            *facts[fact] = copy_of(reader, *facts[fact], json_walk_take(walk));
        else if (json_walk_is(walk, "samples"))
            read_samples(reader, thread);
        else
            read_table(reader, &thread->tables);
    }
}

static void read_library(void *context, struct text json)
{
    struct firefox *reader = context;
    *ARRAY_ADD(reader->libraries) =
        (struct library){.name = copy_of(reader, NULL, json_field(json, "name")),
                         .path = copy_of(reader, NULL, json_field(json, "path")),
                         .build_id = copy_of(reader, NULL, json_field(json, "codeId"))};
}

static void read_meta(struct firefox *reader, struct text json)
{
    reader->version = json_integer(json_field(json, "preprocessedProfileVersion"), 0);
    if (!json_decimal(json_field(json, "interval"), MILLISECOND_SCALE, &reader->interval) ||
        reader->interval <= 0 || !is_time(reader->interval))
        reader->interval = MILLISECOND;
    if (json_decimal(json_field(json, "startTime"), MILLISECOND_SCALE, &reader->start_time) &&
        reader->start_time > 0 && is_time(reader->start_time))
        trace_clock(reader->trace, CLOCK_KIND_EPOCH, reader->start_time);
}

static void read_document(struct firefox *reader)
{
    struct json_walk *walk = &reader->walk;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "meta"))
            read_meta(reader, json_walk_take(walk));
        else if (json_walk_is(walk, "libs"))
            json_walk_each(walk, read_library, reader);
        else if (json_walk_is(walk, "shared"))
            for (bool has_tables = json_walk_open(walk, '{'); has_tables && json_walk_key(walk);)
                read_table(reader, &reader->shared);
        else if (json_walk_is(walk, "threads"))
            for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);)
                read_thread(reader, ARRAY_ADD(reader->threads));
        else
            json_walk_skip(walk);
    }
}

/* samply tells a process from what it executed by a suffix, as in 677.1. */
static uint32_t announce(struct firefox *reader, const struct profiled_thread *thread)
{
    struct masks *masks = reader->walk.input->masks;
    struct text pid = text_of(thread->pid), tid = text_of(thread->tid);
    pid = take_until(&pid, '.');
    uint32_t id = trace_new_thread(reader->trace, pid, take_until(&tid, '.'));
    trace_name_thread(reader->trace, id, mask_name(masks, text_of(thread->name)));
    trace_name_process(reader->trace, pid, mask_name(masks, text_of(thread->process)));
    return id;
}

/* A weight is a number of samples, as for those of an idle thread, or of milliseconds or bytes. It
 * was read in millionths. */
static struct sample weigh(struct firefox *reader, const char *type, int64_t weight)
{
    int64_t units = weight / MILLISECOND;
    bool is_bytes = type && !strcmp(type, "bytes");
    if (!type || !*type || !strcmp(type, "samples"))
        return (struct sample){NULL, units, UNKNOWN};
    samples_weigh_in(reader->trace, is_bytes ? TEXT("bytes") : TEXT("ns"));
    return (struct sample){NULL, 1, is_bytes ? units : weight};
}

static void send_samples(struct firefox *reader, struct profiled_thread *thread,
                         struct sampler *sampler)
{
    struct spool_reader lists[SAMPLE_COLUMNS];
    frame_list frames = {0};
    uint32_t id = 0;
    int64_t time = 0;
    for (int i = 0; i < SAMPLE_COLUMNS; i++)
        spool_reader_open(&lists[i], &thread->samples[i], trace_scratch(reader->trace));
    for (const int64_t *stack;
         (stack = spool_next(&lists[SAMPLE_STACK])) && !trace_failed(reader->trace);) {
        const int64_t *at = spool_next(&lists[SAMPLE_TIME]),
                      *delta = spool_next(&lists[SAMPLE_TIME_DELTA]),
                      *weight = spool_next(&lists[SAMPLE_WEIGHT]);
        time = at ? *at : delta && is_time(time + *delta) ? time + *delta : time;
        if (!(at || delta) || (weight && *weight < 0) ||
            !firefox_stack(reader, &thread->tables, *stack, &frames)) {
            trace_notice(reader->trace, "damaged samples skipped", NULL, 1);
            continue;
        }
        struct sample sample = weigh(reader, thread->weight_type, weight ? *weight : MILLISECOND);
        sample.frames = &frames;
        id = id ? id : announce(reader, thread);
        sample_at(sampler, id, time, reader->interval, sample);
    }
    for (int i = 0; i < SAMPLE_COLUMNS; i++)
        spool_reader_close(&lists[i]);
    free(frames.items);
}

static void free_tables(struct tables *tables)
{
    for (int i = 0; i < COLUMNS; i++)
        free(tables->columns[i].items);
    free(tables->functions.items);
}

static void free_reader(struct firefox *reader)
{
    for (size_t i = 0; i < reader->threads.count; i++) {
        struct profiled_thread *thread = &reader->threads.items[i];
        char *facts[] = {thread->pid, thread->tid, thread->name, thread->process,
                         thread->weight_type};
        for (size_t j = 0; j < COUNT_OF(facts); j++)
            free(facts[j]);
        for (int j = 0; j < SAMPLE_COLUMNS; j++)
            spool_free(&thread->samples[j], trace_scratch(reader->trace));
        free_tables(&thread->tables);
    }
    for (size_t i = 0; i < reader->libraries.count; i++) {
        free(reader->libraries.items[i].name);
        free(reader->libraries.items[i].path);
        free(reader->libraries.items[i].build_id);
    }
    free(reader->threads.items);
    free(reader->libraries.items);
    free_tables(&reader->shared);
    if (reader->symbols)
        symbols_free(reader->symbols);
    intern_free(&reader->strings);
    buffer_free(&reader->scratch);
    json_walk_free(&reader->walk);
}

static bool has_strings(const struct firefox *reader, const struct profiled_thread *thread)
{
    return thread->tables.columns[STRINGS].count || reader->shared.columns[STRINGS].count;
}

static void read_firefox(struct input *input, struct trace *trace)
{
    struct firefox reader = {.trace = trace, .walk.input = input, .interval = MILLISECOND};
    struct sampler sampler = {.trace = trace};
    read_document(&reader);
    json_walk_report(&reader.walk, trace);
    /* A thread that was cut short may lack any of its names. */
    size_t whole = reader.threads.count -
                   (reader.walk.status && reader.threads.count && reader.walk.depth > 2);
    if (reader.version > NEWEST_VERSION)
        trace_notice(trace, "profiles of a newer version than tracetui knows", NULL, 1);
    for (size_t i = 0; i < whole; i++)
        if (has_strings(&reader, &reader.threads.items[i]))
            send_samples(&reader, &reader.threads.items[i], &sampler);
    if (!sampler.threads.count)
        error_set(input->error, "the Firefox profile holds no whole thread with samples");
    sampler_finish(&sampler);
    free_reader(&reader);
}

const struct format format_firefox = {
    .name = "firefox", .recognise = recognise, .read = read_firefox};
