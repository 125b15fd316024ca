/* The readers of trace files. What one accepts is sometimes stored and queried too. */
#include "tests/fuzz/fuzz.h"

#include "base/units.h"
#include "formats/format.h"
#include "formats/log/log.h"
#include "query/db.h"
#include "rules/rules.h"
#include "store/store.h"

#include <assert.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STORED_ONE_IN = 32 /* writing a database takes far longer than parsing */
};

static struct trace *begin(struct error *error)
{
    unlink(db_path);
    struct trace *trace = store_create(db_path, &(struct store_options){0}, error);
    assert(trace);
    store_begin_file(trace, "input");
    return trace;
}

static void finish(struct trace *trace, struct text input, struct error *error)
{
    if (text_hash(input) % STORED_ONE_IN)
        error_set(error, "stopped");
    if (store_finish(trace))
        ask_database(true);
}

static void add_one_call(struct trace *trace)
{
    trace_span(trace, trace_thread(trace, TEXT("1"), TEXT("1")), 0, SECOND,
               trace_located_function(trace, TEXT("f")), NULL);
}

struct db *sample_database(void)
{
    static struct db *db;
    if (!db) {
        struct error error = {0};
        struct trace *trace = begin(&error);
        add_one_call(trace);
        store_finish(trace);
        db = db_open(db_path, "db", &error);
        assert(db);
    }
    return db;
}

static struct masks *default_masks(void)
{
    struct rules rules = {0};
    rules_add_built_in(&rules);
    struct masks *masks = masks_new(&rules);
    rules_free(&rules);
    return masks;
}

static void load(struct text input)
{
    struct error error = {0};
    struct trace *trace = begin(&error);
    struct read_options options = {.masks = default_masks()};
    format_read(input_path, input_path, trace, &options, &error);
    masks_free(options.masks);
    finish(trace, input, &error);
}

/* For what comes before a reader: gzip, UTF-16 and telling the formats apart. */
static void fuzz_file(struct text input)
{
    write_file(input_path, input);
    load(input);
}

static void read_as(const struct format *format, struct text content)
{
    if (!format->recognise(content))
        return;
    struct error error = {0};
    struct input input;
    struct trace *trace = begin(&error);
    write_file(input_path, content);
    if (input_open(&input, input_path, &error)) {
        input.masks = default_masks();
        format->read(&input, trace);
        masks_free(input.masks);
    }
    input_close(&input);
    finish(trace, content, &error);
}

static void fuzz_format(struct text input)
{
    static const struct format *const formats[] = {
        &format_bash,          &format_chrome, &format_cpuprofile, &format_folded,
        &format_otlp,          &format_perf,   &format_perfetto,   &format_pprof,
        &format_speedscope,    &format_strace, &format_firefox,    &format_jaeger,
        &format_otlp_protobuf, &format_pstats, &format_zipkin,     &format_nettrace};
    size_t i = 0;
    while (strcmp(formats[i]->name, target_name))
        i++;
    read_as(formats[i], input);
}

static void fuzz_log(struct text input)
{
    struct error error = {0};
    struct survey survey = {0};
    struct trace *trace = begin(&error);
    write_file(input_path, input);
    add_one_call(trace);
    trace_survey(trace, &survey);
    store_begin_file(trace, "log");
    log_read(input_path, NULL, input.size % 2 ? &survey : NULL, trace, &error);
    free(survey.threads.items);
    finish(trace, input, &error);
}

/* A mark and two bytes stand for that many zeros, which mutations would be wasted on. */
static void unpack_file(struct text name, struct text packed)
{
    struct buffer content = {0};
    while (packed.size) {
        buffer_add(&content, take_part(&packed, TEXT("@@0")));
        const unsigned char *count = (const unsigned char *)packed.data;
        buffer_repeat(&content, '\0', packed.size < 2 ? 0 : count[0] << 8 | count[1]);
        packed = text_after(packed, 2);
    }
    char *path = xformat("%s/%.*s", input_path, TEXT_ARGS(name));
    if (!text_find(name, TEXT("/")) && !text_starts(name, TEXT(".")))
        write_file(path, buffer_text(&content));
    free(path);
    buffer_free(&content);
}

/* The input is files, each after a mark and a line with its name. */
static void fuzz_files(struct text input)
{
    mkdir(input_path, 0700);
    for (struct text rest = input; rest.size;) {
        struct text file = take_part(&rest, TEXT("\n@@FILE ")), name = take_part(&file, TEXT("\n"));
        unpack_file(name, file);
    }
    load(input);
    glob_t files = {0};
    char *all = xformat("%s/*", input_path);
    glob(all, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    free(all);
}

static void fuzz_database(struct text input)
{
    write_file(db_path, input);
    ask_database(false);
}

const struct target trace_targets[] = {{"file", fuzz_file},         {"log", fuzz_log},
                                       {"uftrace", fuzz_files},     {"recording", fuzz_files},
                                       {"database", fuzz_database}, {"bash", fuzz_format},
                                       {"chrome", fuzz_format},     {"cpuprofile", fuzz_format},
                                       {"folded", fuzz_format},     {"otlp", fuzz_format},
                                       {"perf", fuzz_format},       {"perfetto", fuzz_format},
                                       {"pprof", fuzz_format},      {"speedscope", fuzz_format},
                                       {"strace", fuzz_format},     {"firefox", fuzz_format},
                                       {"jaeger", fuzz_format},     {"otlp-protobuf", fuzz_format},
                                       {"pstats", fuzz_format},     {"zipkin", fuzz_format},
                                       {"nettrace", fuzz_format},   {0}};
