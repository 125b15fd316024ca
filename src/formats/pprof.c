/* pprof's profile.proto: stacks with one value for each sample type, and no times. */
#include "base/demangle.h"
#include "base/intern.h"
#include "base/map.h"
#include "formats/deferred.h"
#include "formats/format.h"
#include "formats/protobuf.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "formats/scan.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
    PROFILE_FIELDS = 16,

    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    ID = 1,
    MAPPING_FILE = 5,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILE = 4,
    FUNCTION_LINE = 5,
    INNER_FIELDS = 6
};

struct sample_type {
    struct text name, unit;
};

struct pprof {
    struct trace *trace;
    struct input *input;
    struct deferred shelves[PROFILE_STRING + 1]; /* by field, for those that repeat */
    uint64_t numbers[PROFILE_FIELDS];
    /* By index, 1 + an id in `strings`. Only those that a table names are kept: labels' are not. */
    struct map string_ids;
    struct intern strings;
    uint64_t string_count, last_wanted;
    ARRAY(struct sample_type) types;
    struct map mapping_files, functions;
    struct map locations; /* 1 + where its functions start in `inlined`; a 0 ends them */
    frame_list inlined, stack;
    struct buffer scratch;
    size_t chosen, counted; /* indexes of types; `counted` may be past them */
    int64_t multiplier;
    uint32_t thread;
};

static bool is_sample_type(struct text message)
{
    for (struct field field; field_take(&message, &field);)
        if (field.number > TYPE_UNIT + 1 || field.type != WIRE_VARINT)
            return false;
    return !message.size;
}

/* It has no magic number, so all that is at hand must fit the schema. */
static bool recognise(struct text head)
{
    size_t others = 0;
    bool has_type_or_sample = false;
    for (struct field field; field_take(&head, &field);) {
        bool has_bytes = field.number <= PROFILE_STRING || field.number == PROFILE_PERIOD_TYPE;
        if (field.number >= PROFILE_FIELDS ||
            (field.number != PROFILE_COMMENT &&
             field.type != (has_bytes ? WIRE_BYTES : WIRE_VARINT)) ||
            (field.number == PROFILE_SAMPLE_TYPE && !is_sample_type(field.bytes)) ||
            (field.number < PROFILE_STRING && !message_is_whole(field.bytes)))
            return false;
        has_type_or_sample |= field.number <= PROFILE_SAMPLE;
        others += field.number != PROFILE_SAMPLE_TYPE;
    }
    return has_type_or_sample && others;
}

static struct text string_at(const struct pprof *pprof, uint64_t index)
{
    int64_t id = map_get(&pprof->string_ids, index) - 1;
    return id > 0 ? intern_text(&pprof->strings, id) : NO_TEXT;
}

static void for_each(struct pprof *pprof, uint64_t number,
                     void (*read)(struct pprof *, struct text))
{
    for (struct text bytes;
         deferred_take(&pprof->shelves[number], trace_scratch(pprof->trace), &bytes);)
        read(pprof, bytes);
}

static void read_string(struct pprof *pprof, struct text bytes)
{
    uint64_t index = pprof->string_count++;
    if (map_get(&pprof->string_ids, index))
        *map_at(&pprof->string_ids, index) = 1 + (int64_t)intern_add(&pprof->strings, bytes);
}

static void read_type(struct pprof *pprof, struct text message)
{
    struct field fields[INNER_FIELDS];
    message_fields(message, fields, INNER_FIELDS);
    *ARRAY_ADD(pprof->types) = (struct sample_type){string_at(pprof, fields[TYPE_NAME].value),
                                                    string_at(pprof, fields[TYPE_UNIT].value)};
}

static void read_mapping(struct pprof *pprof, struct text message)
{
    struct field fields[INNER_FIELDS];
    message_fields(message, fields, INNER_FIELDS);
    struct text file = string_at(pprof, fields[MAPPING_FILE].value);
    if (file.size && !pprof->mapping_files.count)
        trace_property(pprof->trace, "command", file);
    if (file.size && fields[MAPPING_FILE].value)
        *map_at(&pprof->mapping_files, fields[ID].value) = (int64_t)fields[MAPPING_FILE].value;
}

static void read_function(struct pprof *pprof, struct text message)
{
    struct field fields[INNER_FIELDS];
    message_fields(message, fields, INNER_FIELDS);
    struct text name = string_at(pprof, fields[FUNCTION_NAME].value);
    name = name.size ? name : string_at(pprof, fields[FUNCTION_SYSTEM_NAME].value);
    uint32_t function = trace_function(
        pprof->trace, name.size ? demangle(name, &pprof->scratch) : TEXT("(anonymous)"),
        string_at(pprof, fields[FUNCTION_FILE].value),
        MAX((int64_t)fields[FUNCTION_LINE].value, 0));
    if (function)
        *map_at(&pprof->functions, fields[ID].value) = function;
}

static uint32_t unnamed_function(struct pprof *pprof, const struct field *location)
{
    int64_t file = map_get(&pprof->mapping_files, location[LOCATION_MAPPING].value);
    pprof->scratch.size = 0;
    if (file)
        buffer_printf(&pprof->scratch, "[%.*s]", TEXT_ARGS(base_name(string_at(pprof, file))));
    else
        buffer_printf(&pprof->scratch, "%#llx",
                      (unsigned long long)location[LOCATION_ADDRESS].value);
    return trace_function(pprof->trace, buffer_text(&pprof->scratch), NO_TEXT, 0);
}

static void read_location(struct pprof *pprof, struct text message)
{
    struct field fields[INNER_FIELDS], line[INNER_FIELDS];
    size_t start = pprof->inlined.count;
    message_fields(message, fields, INNER_FIELDS);
    for (struct field field; field_take(&message, &field);) {
        if (field.number != LOCATION_LINE)
            continue;
        message_fields(field.bytes, line, INNER_FIELDS);
        uint32_t function = (uint32_t)map_get(&pprof->functions, line[LINE_FUNCTION].value);
        if (function)
            *ARRAY_ADD(pprof->inlined) = function;
    }
    if (pprof->inlined.count == start)
        *ARRAY_ADD(pprof->inlined) = unnamed_function(pprof, fields);
    *ARRAY_ADD(pprof->inlined) = 0;
    *map_at(&pprof->locations, fields[ID].value) = (int64_t)start + 1;
}

static bool read_stack(struct pprof *pprof, struct text message)
{
    struct repeated ids = repeated_in(message, SAMPLE_LOCATION, WIRE_VARINT);
    pprof->stack.count = 0;
    for (uint64_t id; repeated_take(&ids, &id);) {
        int64_t start = map_get(&pprof->locations, id);
        if (!start)
            return false;
        for (const uint32_t *function = &pprof->inlined.items[start - 1]; *function; function++)
            if (!frames_add(&pprof->stack, *function, pprof->input))
                return false;
    }
    frames_reverse(&pprof->stack);
    return true;
}

static void read_sample(struct pprof *pprof, struct text message)
{
    struct repeated values = repeated_in(message, SAMPLE_VALUE, WIRE_VARINT);
    struct sample sample = {&pprof->stack, UNKNOWN, UNKNOWN};
    int64_t weight = 0, count = pprof->counted < pprof->types.count ? 0 : 1;
    size_t index = 0;
    for (uint64_t value; repeated_take(&values, &value); index++) {
        weight = index == pprof->chosen ? (int64_t)value : weight;
        count = index == pprof->counted ? (int64_t)value : count;
    }
    int64_t offset = pprof->shelves[PROFILE_SAMPLE].offset;
    if (weight < 0 || count < 0) {
        notice_byte(pprof->trace, offset, "samples with negative values skipped");
    } else if (index != pprof->types.count || !read_stack(pprof, message) ||
               __builtin_mul_overflow(weight, pprof->multiplier, &weight)) {
        notice_byte(pprof->trace, offset, "damaged samples skipped");
    } else if (weight || count) {
        sample.count = count;
        sample.weight = pprof->chosen == pprof->counted ? UNKNOWN : weight;
        sample_total(pprof->trace, pprof->thread, sample);
    }
}

static struct text list_types(struct pprof *pprof, size_t except)
{
    pprof->scratch.size = 0;
    for (size_t i = 0; i < pprof->types.count; i++)
        if (i != except)
            buffer_printf(&pprof->scratch, "%s%.*s", pprof->scratch.size ? ", " : "",
                          TEXT_ARGS(pprof->types.items[i].name));
    return buffer_text(&pprof->scratch);
}

static void choose_unit(struct pprof *pprof, struct text unit)
{
    int scale = time_unit_scale(unit);
    unit = scale < 0 ? unit : TEXT("ns");
    for (pprof->multiplier = 1; scale > 0; scale--)
        pprof->multiplier *= 10;
    if (pprof->chosen != pprof->counted)
        samples_weigh_in(pprof->trace, unit.size ? unit : TEXT("units"));
}

static bool choose_type(struct pprof *pprof, const char *asked, struct error *error)
{
    struct text wanted =
        asked ? text_of(asked) : string_at(pprof, pprof->numbers[PROFILE_DEFAULT_TYPE]);
    const struct sample_type *types = pprof->types.items;
    if (!pprof->types.count)
        return FAIL(error, "the pprof profile has no sample type");
    pprof->chosen = pprof->types.count - 1;
    for (size_t i = 0; i < pprof->types.count; i++)
        pprof->chosen = text_equal(types[i].name, wanted) ? i : pprof->chosen;
    if (asked && !text_equal(types[pprof->chosen].name, wanted)) {
        struct text all = list_types(pprof, SIZE_MAX);
        return FAIL(error, "has no samples of \"%s\", only of %.*s", asked, TEXT_ARGS(all));
    }
    /* Types come in pairs, as inuse_objects and inuse_space do: a count, then what it weighs. */
    pprof->counted = SIZE_MAX;
    for (size_t i = 0; i <= pprof->chosen; i++)
        pprof->counted = text_equal(types[i].unit, TEXT("count")) ? i : pprof->counted;
    choose_unit(pprof, types[pprof->chosen].unit);
    trace_property(pprof->trace, "sample_type", types[pprof->chosen].name);
    if (pprof->types.count > 1)
        trace_property(pprof->trace, "other_sample_types", list_types(pprof, pprof->chosen));
    return true;
}

static void want_string(struct pprof *pprof, uint64_t index)
{
    *map_at(&pprof->string_ids, index) = 1;
    pprof->last_wanted = MAX(pprof->last_wanted, index);
}

static void want_strings(struct pprof *pprof, const struct field *table)
{
    static const unsigned string_fields[PROFILE_STRING + 1] = {
        [PROFILE_SAMPLE_TYPE] = 1 << TYPE_NAME | 1 << TYPE_UNIT,
        [PROFILE_MAPPING] = 1 << MAPPING_FILE,
        [PROFILE_FUNCTION] = 1 << FUNCTION_NAME | 1 << FUNCTION_SYSTEM_NAME | 1 << FUNCTION_FILE};
    unsigned wanted = string_fields[table->number];
    struct text message = table->bytes;
    for (struct field field; wanted && field_take(&message, &field);)
        if (field.number < INNER_FIELDS && wanted >> field.number & 1)
            want_string(pprof, field.value);
}

/* Samples mean nothing without the tables, which come last. */
static bool defer_fields(struct pprof *pprof)
{
    struct input *input = pprof->input;
    struct field field = {0};
    while (field_read(input, &field)) {
        if (field.number <= PROFILE_STRING && field.type == WIRE_BYTES) {
            deferred_put(&pprof->shelves[field.number], trace_scratch(pprof->trace), input,
                         field.bytes);
            want_strings(pprof, &field);
        } else if (field.number < PROFILE_FIELDS) {
            pprof->numbers[field.number] = field.value;
        }
    }
    want_string(pprof, pprof->numbers[PROFILE_DEFAULT_TYPE]);
    if (field_is_too_long(&field))
        return input_allows(input, field.value);
    return (input->at == input->end &&
            (uint64_t)pprof->shelves[PROFILE_STRING].count > pprof->last_wanted) ||
           FAIL(input->error, "byte %lld: the pprof profile is cut or damaged",
                (long long)input_offset(input, input->at));
}

static void read_profile(struct pprof *pprof)
{
    for_each(pprof, PROFILE_STRING, read_string);
    for_each(pprof, PROFILE_SAMPLE_TYPE, read_type);
    if (!choose_type(pprof, pprof->input->sample_type, pprof->input->error))
        return;
    int64_t duration = (int64_t)pprof->numbers[PROFILE_DURATION];
    if (duration > 0)
        trace_property(pprof->trace, "profiled_for", text_of(format_duration(duration).text));
    pprof->thread = trace_thread(pprof->trace, NO_TEXT, NO_TEXT);
    for_each(pprof, PROFILE_MAPPING, read_mapping);
    for_each(pprof, PROFILE_FUNCTION, read_function);
    for_each(pprof, PROFILE_LOCATION, read_location);
    for_each(pprof, PROFILE_SAMPLE, read_sample);
}

static void read_pprof(struct input *input, struct trace *trace)
{
    struct pprof pprof = {.trace = trace, .input = input};
    if (defer_fields(&pprof))
        read_profile(&pprof);
    for (size_t i = 0; i < COUNT_OF(pprof.shelves); i++)
        deferred_free(&pprof.shelves[i]);
    buffer_free(&pprof.scratch);
    map_free(&pprof.string_ids);
    intern_free(&pprof.strings);
    free(pprof.types.items);
    free(pprof.inlined.items);
    free(pprof.stack.items);
    map_free(&pprof.mapping_files);
    map_free(&pprof.functions);
    map_free(&pprof.locations);
}

const struct format format_pprof = {.name = "pprof", .recognise = recognise, .read = read_pprof};
