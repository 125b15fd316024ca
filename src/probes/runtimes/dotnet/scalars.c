/* Numbers, enums, and the framework's types that stand for one value. */
#include "probes/runtimes/dotnet/types.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CHUNKS_MOST = 256
};

#define TICKS_A_SECOND INT64_C(10000000)
#define TICKS_A_DAY (86400 * TICKS_A_SECOND)

static __attribute__((format(printf, 2, 3))) void format_printf(struct value_text *text,
                                                                const char *format, ...)
{
    char bytes[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(bytes, sizeof bytes, format, arguments);
    va_end(arguments);
    format_text(text, bytes);
}

/* With the fewest digits that read back as the same number. */
static void format_double(struct value_text *text, double number, bool is_single)
{
    char bytes[40];
    if (!isfinite(number)) {
        format_text(text, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
        snprintf(bytes, sizeof bytes, "%.*G", digits, number);
        if ((is_single ? strtof(bytes, NULL) : strtod(bytes, NULL)) == number)
            break;
    }
    format_text(text, bytes);
}

void format_primitive(struct value_text *text, struct value value, int depth)
{
    (void)depth;
    union {
        int64_t integer;
        float single;
        double real;
        char16_t unit;
    } bits = {value_integer(value)};
    enum element element = value.type->element;
    if (!element)
        format_printf(text, "0x%" PRIxPTR, (uintptr_t)object_at(value.at));
    else if (element == ELEMENT_BOOL)
        format_text(text, bits.integer ? "true" : "false");
    else if (element == ELEMENT_CHAR)
        format_characters(text, &bits.unit, 1, '\'');
    else if (element == ELEMENT_R4 || element == ELEMENT_R8)
        format_double(text, element == ELEMENT_R4 ? bits.single : bits.real, element == ELEMENT_R4);
    else if (element == ELEMENT_U8 || element == ELEMENT_NATIVE_UINT)
        format_unsigned(text, (uint64_t)bits.integer);
    else
        format_signed(text, bits.integer);
}

static void format_member(struct value_text *text, const struct type *type,
                          const struct field *member)
{
    format_text(text, type->name);
    format_text(text, ".");
    format_text(text, member->name);
}

/* Gives the bits that no member names. With no `text`, that is all it does. */
static uint64_t format_flags(struct value_text *text, const struct type *type, uint64_t bits)
{
    uint64_t left = bits;
    for (const struct field *member = type->fields; member < type->fields + type->field_count;
         member++) {
        if (!member->offset || member->offset & ~left)
            continue;
        if (text) {
            format_text(text, left == bits ? "" : " | ");
            format_member(text, type, member);
        }
        left &= ~member->offset;
    }
    return left;
}

void format_enum(struct value_text *text, struct value value, int depth)
{
    const struct type *type = value.type;
    uint64_t bits = (uint64_t)value_integer(value);
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (type->fields[i].offset == bits) {
            format_member(text, type, &type->fields[i]);
            return;
        }
    }
    if (type->is_flags && bits && !format_flags(NULL, type, bits)) {
        format_flags(text, type, bits);
        return;
    }
    format_text(text, "(");
    format_text(text, type->name);
    format_text(text, ")");
    format_primitive(text, value, depth);
}

static void format_decimal(struct value_text *text, struct value value, int depth)
{
    (void)depth;
    int64_t flags = integer_field(value, "_flags");
    unsigned __int128 digits = (unsigned __int128)integer_field(value, "_hi32") << 64 |
                               (uint64_t)integer_field(value, "_lo64");
    char bytes[40], *at = bytes + sizeof bytes;
    format_text(text, flags < 0 && digits ? "-" : "");
    for (int place = -(int)(flags >> 16 & 31); digits || place <= 0; digits /= 10) {
        *--at = (char)('0' + digits % 10);
        if (!++place)
            *--at = '.';
    }
    format_bytes(text, at, (size_t)(bytes + sizeof bytes - at));
}

/* gmtime would take the time zone's lock, and read its files. */
static void format_date(struct value_text *text, int64_t days)
{
    int64_t day = days + 306, era = day / 146097; /* from a March, so that leap days come last */
    day %= 146097;
    int64_t year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    day -= 365 * year + year / 4 - year / 100;
    int64_t month = (5 * day + 2) / 153;
    format_printf(text, "%04d-%02d-%02d", (int)(era * 400 + year + (month >= 10)),
                  (int)((month + 2) % 12 + 1), (int)(day - (153 * month + 2) / 5 + 1));
}

static void format_time(struct value_text *text, uint64_t ticks)
{
    int seconds = (int)(ticks % TICKS_A_DAY / TICKS_A_SECOND);
    int fraction = (int)(ticks % TICKS_A_SECOND), digits = 7;
    format_printf(text, "%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    for (; fraction && !(fraction % 10); digits--)
        fraction /= 10;
    if (fraction)
        format_printf(text, ".%0*d", digits, fraction);
}

static void format_point_in_time(struct value_text *text, int64_t ticks)
{
    format_date(text, ticks / TICKS_A_DAY);
    format_text(text, "T");
    format_time(text, (uint64_t)ticks);
}

/* Its top two bits are its kind, of which 1 is UTC. */
static int64_t ticks_of(struct value moment)
{
    return integer_field(moment, "_dateData") & INT64_MAX >> 1;
}

static void format_date_time(struct value_text *text, struct value value, int depth)
{
    (void)depth;
    format_point_in_time(text, ticks_of(value));
    format_text(text, integer_field(value, "_dateData") >> 62 == 1 ? "Z" : "");
}

static void format_date_time_offset(struct value_text *text, struct value value, int depth)
{
    (void)depth;
    int minutes = (int16_t)integer_field(value, "_offsetMinutes");
    format_point_in_time(text,
                         ticks_of(value_field(value, "_dateTime")) + minutes * 60 * TICKS_A_SECOND);
    format_printf(text, "%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                  abs(minutes) % 60);
}

static void format_date_only(struct value_text *text, struct value value, int depth)
{
    (void)depth;
    format_date(text, integer_field(value, "_dayNumber"));
}

/* A TimeOnly too. */
static void format_time_span(struct value_text *text, struct value value, int depth)
{
    (void)depth;
    int64_t ticks = integer_field(value, "_ticks");
    uint64_t size = ticks < 0 ? 0 - (uint64_t)ticks : (uint64_t)ticks;
    format_text(text, ticks < 0 ? "-" : "");
    if (size >= TICKS_A_DAY)
        format_printf(text, "%d.", (int)(size / TICKS_A_DAY));
    format_time(text, size);
}

static void format_guid(struct value_text *text, struct value value, int depth)
{
    (void)depth;
    struct guid id;
    memcpy(&id, value.at, sizeof id);
    format_printf(text, "%08x-%04x-%04x-", id.a, id.b, id.c);
    for (size_t i = 0; i < sizeof id.d; i++)
        format_printf(text, "%s%02x", i == 2 ? "-" : "", id.d[i]);
}

static void format_nullable(struct value_text *text, struct value value, int depth)
{
    if (integer_field(value, "hasValue"))
        format_managed(text, value_field(value, "value"), depth);
    else
        format_text(text, "null");
}

static void format_type(struct value_text *text, struct value value, int depth)
{
    (void)depth;
    format_text(text, "typeof(");
    format_class(text, (class_id)integer_field(value, "m_handle"));
    format_text(text, ")");
}

/* Its chunks are linked from the last to the first. */
static void format_builder(struct value_text *text, struct value chunk, int depth)
{
    (void)depth;
    char16_t units[2 * STRING_MOST] = {0};
    size_t most = sizeof units / sizeof *units, count = 0;
    for (int links = 0; chunk.type; links++) {
        size_t room, from = (size_t)integer_field(chunk, "m_ChunkOffset");
        size_t size = (size_t)integer_field(chunk, "m_ChunkLength");
        struct value characters = array_start(value_field(chunk, "m_ChunkChars"), &room);
        if (links == CHUNKS_MOST || size > room) {
            format_text(text, "StringBuilder{" ELLIPSIS "}");
            return;
        }
        if (size && from < most) {
            size = size < most - from ? size : most - from;
            memcpy(units + from, characters.at, size * sizeof *units);
            count = count ? count : from + size;
        }
        chunk = value_followed(value_field(chunk, "m_ChunkPrevious"));
    }
    format_characters(text, units, count, '"');
}

const struct known_type known_scalars[] = {
    {"System.Decimal", format_decimal, NULL},
    {"System.DateTime", format_date_time, NULL},
    {"System.DateTimeOffset", format_date_time_offset, NULL},
    {"System.DateOnly", format_date_only, NULL},
    {"System.TimeOnly", format_time_span, NULL},
    {"System.TimeSpan", format_time_span, NULL},
    {"System.Guid", format_guid, NULL},
    {"System.Nullable", format_nullable, NULL},
    {"System.RuntimeType", format_type, NULL},
    {"System.Text.StringBuilder", format_builder, NULL},
    {0},
};
