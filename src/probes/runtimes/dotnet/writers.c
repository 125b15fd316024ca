/* A StreamWriter holds text back, and its FileStream does too, so each write claims its own. */
#include "probes/runtimes/dotnet/dotnet.h"

#include "probes/console/console.h"

enum {
    UTF_8 = 65001,
    LAYERS_MOST = 4,
    UNITS_AT_ONCE = 256,
};

struct characters {
    const char16_t *units;
    size_t count;
};

/* -1 unless the writer's text is on its way to a descriptor whose output is recorded. */
static int descriptor_of(struct value writer)
{
    if (integer_field(writer, "_autoFlush") || integer_field(writer, "_disposed"))
        return -1;
    struct value layer = value_field(writer, "_stream"), below;
    for (int i = 0; i < LAYERS_MOST && (below = value_field(layer, "_strategy")).type; i++)
        layer = below;
    struct value handle = value_field(value_field(layer, "_fileHandle"), "handle");
    if (!handle.type)
        handle = value_field(value_field(layer, "_handle"), "handle");
    int64_t descriptor = value_integer(handle);
    return descriptor > 0 && descriptor < CONSOLE_HELD && console_hold((int)descriptor) &&
                   integer_field(value_field(writer, "_encoding"), "_codePage") == UTF_8
               ? (int)descriptor
               : -1;
}

static struct characters characters_of_span(const struct site *site, struct value span)
{
    /* It takes two registers, after the receiver's. */
    if (site->registers)
        return (struct characters){(const char16_t *)site->registers[1],
                                   (uint32_t)site->registers[2]};
    struct value start = value_field(span, "_reference");
    return start.type ? (struct characters){(const char16_t *)object_at(start.at),
                                            (uint32_t)integer_field(span, "_length")}
                      : (struct characters){0};
}

static void claim(struct probe_thread *thread, int descriptor, struct characters text,
                  bool ends_line)
{
    size_t from = 0;
    do {
        char bytes[4 * UNITS_AT_ONCE];
        size_t end = from + UNITS_AT_ONCE;
        size_t to = end < text.count ? end - is_high_surrogate(text.units[end - 1]) : text.count;
        size_t size = to > from ? utf8_of(bytes, sizeof bytes, text.units + from, to - from) : 0;
        bytes[size] = '\n';
        console_claim(thread, console_held[descriptor], descriptor, bytes,
                      size + (ends_line && to == text.count));
        from = to;
    } while (from < text.count);
}

static bool begins_with_mark(struct value writer)
{
    return !integer_field(writer, "_haveWrittenPreamble") && !integer_field(writer, "_charPos") &&
           integer_field(value_field(writer, "_encoding"), "_emitUTF8Identifier");
}

void writer_entered(const struct method *method, const struct site *site,
                    const struct value *values)
{
    struct characters text = {0};
    bool ends_line = method->console_part == CONSOLE_WRITE_LINE_ASYNC;
    if (method->console_part == CONSOLE_WRITE_SPAN) {
        text = characters_of_span(site, values[1]);
        ends_line =
            (uint8_t)(site->registers ? site->registers[3] : (uintptr_t)value_integer(values[2]));
    } else if (values[1].type && values[1].type->element == ELEMENT_CHAR) {
        text = (struct characters){(const char16_t *)values[1].at, 1};
    } else if (method->console_part == CONSOLE_WRITE ||
               !(text.units = value_units(values[1], &text.count))) {
        return;
    }
    int descriptor = text.count || ends_line ? descriptor_of(*values) : -1;
    struct probe_thread *thread = descriptor > 0 ? probe_begin() : NULL;
    if (!thread)
        return;
    if (begins_with_mark(*values))
        claim(thread, descriptor, (struct characters){u"\xfeff", 1}, false);
    claim(thread, descriptor, text, ends_line);
    probe_end(thread);
}
