/* pprof's profile.proto: a sample for each path of each thread, with a value for each measure. A
 * function has one location, and both take its id. */
#include "base/intern.h"
#include "base/map.h"
#include "base/unicode.h"
#include "base/varint.h"
#include "export/profile.h"
#include "formats/protobuf.h"

enum profile_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_DEFAULT_TYPE = 14
};

enum inner_field {
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_STRING = 2,
    ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_LINE = 5
};

/* Readers take a count to be of the samples that the types after it weigh, so other counts go
 * last. MEASURE_COUNT stands for the number of calls. */
static const enum measure type_order[] = {MEASURE_SAMPLES,     MEASURE_WEIGHT,   MEASURE_WALL,
                                          MEASURE_COMPENSATED, MEASURE_CPU,      MEASURE_GC_TIME,
                                          MEASURE_ALLOCATIONS, MEASURE_GC_COUNT, MEASURE_COUNT};

struct pprof {
    struct export *export;
    ARRAY(enum measure) types;
    struct intern strings;
    struct map described; /* functions */
    struct buffer message, inner;
    function_path path;
};

static void put_varint(struct buffer *out, uint64_t value)
{
    unsigned char *start = (unsigned char *)buffer_room(out, VARINT_MAX);
    out->size += (size_t)(varint_put(start, value) - start);
}

static void put_number(struct buffer *out, unsigned field, int64_t value)
{
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, (uint64_t)value);
}

static void put_bytes(struct buffer *out, unsigned field, struct text bytes)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, bytes.size);
    buffer_add(out, bytes);
}

/* Empties `message`. */
static void put_message(struct buffer *out, unsigned field, struct buffer *message)
{
    put_bytes(out, field, buffer_text(message));
    message->size = 0;
}

/* pprof prints names as they are, so control codes are spelled out. */
static void put_string(struct pprof *pprof, struct buffer *out, unsigned field, struct text text)
{
    struct buffer *printable = &pprof->export->scratch;
    printable->size = 0;
    add_printable(printable, text);
    put_number(out, field, text.size ? intern_add(&pprof->strings, buffer_text(printable)) : 0);
}

static struct text type_name(const struct export *export, enum measure type)
{
    const char *sampled = db_property(export->db, "sample_type");
    if (type == MEASURE_WEIGHT && sampled && strcmp(sampled, measure_name(MEASURE_SAMPLES)))
        return text_of(sampled);
    return text_of(type == MEASURE_COUNT ? "calls" : measure_name(type));
}

static void add_types(struct pprof *pprof)
{
    struct export *export = pprof->export;
    unsigned held = export->summary->measured | (export->summary->calls > 0) << MEASURE_COUNT;
    for (size_t i = 0; i < COUNT_OF(type_order); i++) {
        enum measure type = type_order[i];
        if (!(held >> type & 1))
            continue;
        *ARRAY_ADD(pprof->types) = type;
        put_string(pprof, &pprof->message, TYPE_NAME, type_name(export, type));
        put_string(pprof, &pprof->message, TYPE_UNIT, text_of(export_unit(export, type)));
        put_message(&export->out, PROFILE_SAMPLE_TYPE, &pprof->message);
    }
    if (held >> export->scope->measure & 1)
        put_string(pprof, &export->out, PROFILE_DEFAULT_TYPE,
                   type_name(export, export->scope->measure));
}

/* With no system name, pprof leaves the name as it is. */
static void describe_function(struct pprof *pprof, uint32_t id)
{
    if ((*map_at(&pprof->described, id))++)
        return;
    const struct function *function = db_function(pprof->export->db, id);
    int64_t line = function->file ? function->line : 0;
    struct buffer *message = &pprof->message;
    put_number(message, ID, id);
    put_string(pprof, message, FUNCTION_NAME, text_of(function->name));
    put_string(pprof, message, FUNCTION_FILE, text_of(function->file));
    put_number(message, FUNCTION_LINE, line);
    put_message(&pprof->export->out, PROFILE_FUNCTION, message);

    put_number(message, ID, id);
    put_number(message, LOCATION_MAPPING, 1);
    put_number(&pprof->inner, LINE_FUNCTION, id);
    put_number(&pprof->inner, LINE_NUMBER, line);
    put_message(message, LOCATION_LINE, &pprof->inner);
    put_message(&pprof->export->out, PROFILE_LOCATION, message);
}

static int64_t value_of(const struct profile *profile, enum measure type, uint32_t id)
{
    const struct tree_node *node = &profile->shape->nodes.items[id];
    if (type == MEASURE_COUNT)
        return node->is_gap ? 0 : MAX(node->calls, 0);
    return MAX(profile->trees[type].nodes.items[id].self, 0);
}

/* Gives whether it had any value to add. */
static bool add_sample(struct pprof *pprof, const struct profile *profile, uint32_t node,
                       const struct thread *thread)
{
    struct buffer *message = &pprof->message, *inner = &pprof->inner;
    bool has_value = false;
    for (size_t i = 0; i < pprof->types.count; i++)
        has_value |= value_of(profile, pprof->types.items[i], node) > 0;
    if (!has_value)
        return false;
    for (size_t i = pprof->path.count; i--;)
        put_varint(inner, pprof->path.items[i]);
    put_message(message, SAMPLE_LOCATIONS, inner);
    for (size_t i = 0; i < pprof->types.count; i++)
        put_varint(inner, (uint64_t)value_of(profile, pprof->types.items[i], node));
    put_message(message, SAMPLE_VALUES, inner);
    put_string(pprof, inner, LABEL_KEY, TEXT("thread"));
    put_string(pprof, inner, LABEL_STRING, text_of(thread->name));
    put_message(message, SAMPLE_LABEL, inner);
    put_message(&pprof->export->out, PROFILE_SAMPLE, message);
    return true;
}

static bool add_thread(struct pprof *pprof, const struct thread *thread)
{
    struct export *export = pprof->export;
    struct profile profile;
    bool has_samples = false;
    profile_of_thread(export, thread->id, ~0U, &profile);
    for (uint32_t node = 0;
         export_is_going(export) && (node = next_on_path(profile.shape, node, &pprof->path));) {
        describe_function(pprof, *ARRAY_LAST(pprof->path));
        has_samples |= add_sample(pprof, &profile, node, thread);
        export_flow(export);
    }
    profile_free(&profile);
    return has_samples;
}

static void add_facts(struct pprof *pprof)
{
    struct export *export = pprof->export;
    const struct summary *summary = export->summary;
    /* Saying that the names are there keeps pprof from looking for the program. */
    put_number(&pprof->message, ID, 1);
    put_string(pprof, &pprof->message, MAPPING_FILE, export_program(export));
    put_number(&pprof->message, MAPPING_HAS_FUNCTIONS, true);
    put_message(&export->out, PROFILE_MAPPING, &pprof->message);
    int64_t from = MAX(export->scope->from, 0),
            until = MIN(export->scope->until, summary->duration);
    if (summary->clock == CLOCK_KIND_EPOCH)
        put_number(&export->out, PROFILE_TIME, add_clamped(summary->origin, from));
    if (summary->clock != CLOCK_KIND_ORDER && until > from)
        put_number(&export->out, PROFILE_DURATION, until - from);
}

static void write_pprof(struct export *export)
{
    struct pprof pprof = {.export = export};
    bool has_samples = false;
    add_types(&pprof);
    for (size_t i = 0; i < export->summary->threads.count; i++)
        has_samples |= add_thread(&pprof, &export->summary->threads.items[i]);
    add_facts(&pprof);
    put_bytes(&export->out, PROFILE_STRING, NO_TEXT);
    for (uint32_t id = 1; id <= pprof.strings.ends.count; id++)
        put_bytes(&export->out, PROFILE_STRING, intern_text(&pprof.strings, id));
    if (!has_samples)
        export_refuse_empty(export, "calls or samples");
    intern_free(&pprof.strings);
    map_free(&pprof.described);
    buffer_free(&pprof.message);
    buffer_free(&pprof.inner);
    free(pprof.types.items);
    free(pprof.path.items);
}

const struct writer writer_pprof = {
    .name = "pprof", .medium = MEDIUM_GZIP, .takes_measure = true, .write = write_pprof};
