/* What cProfile saves: Python's marshal of {function: (primitive calls, calls, self
 * time, total time, {caller: the same four})}, where a function is (file, line, name).
 *
 * That says who called whom, but holds no stacks. So each pair is a path of two: the caller, with
 * no figures, and under it the callee with the figures of that pair. */
#include "base/intern.h"
#include "base/memory.h"
#include "formats/format.h"
#include "formats/protobuf.h"
#include "formats/reading.h"
#include "formats/scan.h"

#include <math.h>

enum {
    FLAG_REFERRED = 0x80, /* a later 'r' may stand for it */
    FIGURES = 4,
    DEEPEST = 8
};

enum object_kind {
    OBJECT_NONE,
    OBJECT_END, /* of a dictionary */
    OBJECT_NUMBER,
    OBJECT_STRING,
    OBJECT_FUNCTION,
    OBJECT_FIGURES,
    OBJECT_CALLERS
};

struct object {
    enum object_kind kind;
    uint32_t id; /* of a string, or a function */
    double numbers[FIGURES];
};

struct pair {
    uint32_t caller;
    int64_t calls, self, total;
};

struct pstats {
    struct input *input;
    struct trace *trace;
    uint32_t thread;
    bool is_broken, has_paths;
    struct intern strings;
    ARRAY(struct object) referred;
    ARRAY(struct pair) pairs; /* of the function being read */
    struct buffer name;
};

static bool has_type(struct text head, size_t at, const char *types)
{
    return at < head.size && head.data[at] & ~FLAG_REFERRED && strchr(types, head.data[at] & 0x7f);
}

static bool recognise(struct text head)
{
    return has_type(head, 0, "{") &&
           ((has_type(head, 1, ")") && has_type(head, 2, "\3") && has_type(head, 3, "zZaAut")) ||
            (has_type(head, 1, "(") && text_starts(text_after(head, 2), TEXT("\3\0\0\0"))));
}

static struct text take(struct pstats *reader, size_t size)
{
    struct input *input = reader->input;
    reader->is_broken |= !input_need(input, size);
    if (reader->is_broken)
        return NO_TEXT;
    input->at += size;
    return (struct text){input->at - size, size};
}

static uint64_t take_unsigned(struct pstats *reader, size_t size)
{
    struct text bytes = take(reader, size);
    uint64_t value = 0;
    while (bytes.size--)
        value = value << 8 | (unsigned char)bytes.data[bytes.size];
    return value;
}

/* An integer of 15-bit digits, the lowest first. */
static double take_long(struct pstats *reader)
{
    double value = 0;
    int32_t count = (int32_t)take_unsigned(reader, 4);
    for (int32_t i = 0; i < count && !reader->is_broken; i++)
        value += ldexp((double)take_unsigned(reader, 2), 15 * MIN(i, 8));
    reader->is_broken |= count < 0;
    return value;
}

static int64_t whole(double number)
{
    return number >= 0 && number < (double)MAX_TIME / 4 ? llround(number) : 0;
}

/* A built-in has the file "~", and a name such as <built-in method time.sleep> or <method 'join' of
 * 'str' objects>. Those become time.sleep and str.join, as in a recording. */
static uint32_t function_of(struct pstats *reader, const struct object *parts)
{
    struct text file = intern_text(&reader->strings, parts[0].id);
    struct text name = intern_text(&reader->strings, parts[2].id), rest = name;
    if (text_equal(file, TEXT("~")))
        file = NO_TEXT;
    if (take_prefix(&rest, TEXT("<built-in method ")) && take_suffix(&rest, TEXT(">"))) {
        name = rest;
    } else if (take_prefix(&rest, TEXT("<method '")) && take_suffix(&rest, TEXT("' objects>"))) {
        struct text method = take_until(&rest, '\'');
        take_prefix(&rest, TEXT(" of '"));
        reader->name.size = 0;
        buffer_printf(&reader->name, "%.*s.%.*s", TEXT_ARGS(rest), TEXT_ARGS(method));
        name = buffer_text(&reader->name);
    }
    return trace_function(reader->trace, mask_name(reader->input->masks, name),
                          mask_name(reader->input->masks, file), whole(parts[1].numbers[0]));
}

static struct object take_object(struct pstats *reader, int depth);

static struct object take_tuple(struct pstats *reader, uint64_t count, int depth)
{
    struct object parts[FIGURES + 1] = {0}, tuple = {.kind = OBJECT_FIGURES};
    reader->is_broken |= count > COUNT_OF(parts);
    for (size_t i = 0; i < count && !reader->is_broken; i++)
        parts[i] = take_object(reader, depth + 1);
    if (count == 3 && parts[0].kind == OBJECT_STRING && parts[2].kind == OBJECT_STRING)
        return (struct object){.kind = OBJECT_FUNCTION, .id = function_of(reader, parts)};
    for (size_t i = 0; i < FIGURES; i++)
        tuple.numbers[i] = parts[i].numbers[0];
    return tuple;
}

static struct object take_callers(struct pstats *reader, int depth)
{
    for (struct object caller; (caller = take_object(reader, depth + 1)).kind == OBJECT_FUNCTION;) {
        struct object figures = take_object(reader, depth + 1);
        *ARRAY_ADD(reader->pairs) =
            (struct pair){caller.id, whole(figures.numbers[0]), whole(figures.numbers[2] * SECOND),
                          whole(figures.numbers[3] * SECOND)};
    }
    return (struct object){.kind = OBJECT_CALLERS};
}

static struct object take_of_type(struct pstats *reader, int type, int depth)
{
    uint64_t index;
    switch (type) {
    case '0':
        return (struct object){.kind = OBJECT_END};
    case 'i':
        return (struct object){OBJECT_NUMBER, 0, {(int32_t)take_unsigned(reader, 4)}};
    case 'l':
        return (struct object){OBJECT_NUMBER, 0, {take_long(reader)}};
    case 'g':
        return (struct object){OBJECT_NUMBER, 0, {as_double(take_unsigned(reader, 8))}};
    case 'z':
    case 'Z':
    case 'a':
    case 'A':
    case 'u':
    case 't':
        index = take_unsigned(reader, (type | 0x20) == 'z' ? 1 : 4);
        return (struct object){.kind = OBJECT_STRING,
                               .id = intern_add(&reader->strings, take(reader, index))};
    case ')':
    case '(':
        return take_tuple(reader, take_unsigned(reader, type == ')' ? 1 : 4), depth);
    case '{':
        return take_callers(reader, depth);
    case 'r':
        index = take_unsigned(reader, 4);
        reader->is_broken |= index >= reader->referred.count;
        return reader->is_broken ? (struct object){0} : reader->referred.items[index];
    default:
        reader->is_broken = true;
        return (struct object){0};
    }
}

static struct object take_object(struct pstats *reader, int depth)
{
    int type = (int)take_unsigned(reader, 1);
    size_t place = reader->referred.count;
    if (type & FLAG_REFERRED)
        *ARRAY_ADD(reader->referred) = (struct object){0};
    struct object object = take_of_type(reader, depth < DEEPEST ? type & ~FLAG_REFERRED : 0, depth);
    if (type & FLAG_REFERRED)
        reader->referred.items[place] = object;
    return reader->is_broken ? (struct object){0} : object;
}

static void add_path(struct pstats *reader, uint32_t function, struct pair pair)
{
    struct details amounts = {.covered_elsewhere = pair.total - pair.self};
    details_measure(&amounts, MEASURE_WALL, pair.total);
    reader->has_paths = true;
    if (pair.caller)
        trace_total(reader->trace, reader->thread, 0, pair.caller, UNKNOWN, NULL);
    trace_total(reader->trace, reader->thread, pair.caller != 0, function, pair.calls, &amounts);
}

/* The pairs must add up to the function's own figures. Where functions call each other in a circle,
 * their totals come to more, and are scaled down. What no pair accounts for has no caller. */
static void add_function(struct pstats *reader, uint32_t function, const double *figures)
{
    struct pair rest = {0, whole(figures[1]), whole(figures[2] * SECOND),
                        whole(figures[3] * SECOND)};
    double claimed = 0, allowed = (double)rest.total;
    for (size_t i = 0; i < reader->pairs.count; i++)
        claimed +=
            reader->pairs.items[i].caller == function ? 0 : (double)reader->pairs.items[i].total;
    for (size_t i = 0; i < reader->pairs.count; i++) {
        struct pair pair = reader->pairs.items[i];
        rest.calls -= pair.calls = MIN(pair.calls, rest.calls);
        rest.self -= pair.self = MIN(pair.self, rest.self);
        if (pair.caller != function)
            rest.total -= pair.total =
                MIN(whole((double)pair.total * MIN(allowed / claimed, 1)), rest.total);
        add_path(reader, function, pair);
    }
    if (rest.calls || rest.total > (int64_t)reader->pairs.count)
        add_path(reader, function, rest);
}

static void read_pstats(struct input *input, struct trace *trace)
{
    struct pstats reader = {
        .input = input, .trace = trace, .thread = trace_thread(trace, NO_TEXT, NO_TEXT)};
    if (take_unsigned(&reader, 1) & FLAG_REFERRED)
        *ARRAY_ADD(reader.referred) = (struct object){0};
    struct object function;
    while ((function = take_object(&reader, 0)).kind == OBJECT_FUNCTION && !trace_failed(trace)) {
        reader.pairs.count = 0;
        struct object figures = take_object(&reader, 0);
        if (figures.kind == OBJECT_FIGURES)
            add_function(&reader, function.id, figures.numbers);
    }
    if (!reader.has_paths)
        error_set(input->error, "byte %lld: the profile is damaged, or is not cProfile's",
                  (long long)input_offset(input, input->at));
    else if (function.kind != OBJECT_END)
        notice_byte(trace, input_offset(input, input->at), "files cut short or damaged");
    trace_property(trace, "paths", TEXT("only each function's direct callers"));
    intern_free(&reader.strings);
    free(reader.referred.items);
    free(reader.pairs.items);
    buffer_free(&reader.name);
}

const struct format format_pstats = {.name = "pstats", .recognise = recognise, .read = read_pstats};
