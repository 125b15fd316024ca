/* Recorded arguments and results, spelled as in C. */
#include "base/demangle.h"
#include "base/unicode.h"
#include "formats/uftrace/reader.h"

#include <float.h>

enum {
    MAX_ENUM_SIZE = 16 << 10
};

/* "enum kind {A,B = 4,};" one after another. */
void uftrace_add_enums(struct uftrace *uftrace, struct text definitions)
{
    while (definitions.size) {
        struct text head = take_until(&definitions, '{'), body = take_until(&definitions, '}');
        take_word(&head);
        uint32_t name = intern_add(&uftrace->names, text_trim(head));
        if (body.size <= MAX_ENUM_SIZE)
            *map_at(&uftrace->enums, name) = intern_add(&uftrace->names, body);
    }
}

static bool take_enumerator(struct text *body, struct text *name, int64_t *value)
{
    struct text given = take_until(body, ',');
    *name = text_trim(take_until(&given, '='));
    given = text_trim(given);
    /* The text is followed by a comma or a NUL, where strtoll stops. */
    *value = given.size ? strtoll(given.data, NULL, 0) : add_clamped(*value, 1);
    return name->size;
}

static void spell_enum(struct buffer *out, struct text body, int64_t number)
{
    struct text name;
    int64_t value = -1;
    for (struct text rest = body; take_enumerator(&rest, &name, &value);) {
        if (value == number) {
            buffer_add(out, name);
            return;
        }
    }
    size_t start = out->size;
    for (value = -1; number > 0 && take_enumerator(&body, &name, &value);) {
        if (value > 0 && (number & value) == value) {
            buffer_printf(out, "%s%.*s", out->size > start ? "|" : "", TEXT_ARGS(name));
            number &= ~value;
        }
    }
    if (number || out->size == start)
        buffer_printf(out, out->size > start ? "|%#llx" : "%lld", (long long)number);
}

static bool is_string(const struct spec *spec)
{
    return spec->format == 's' || spec->format == 'S';
}

bool uftrace_take_value(struct text *payload, const struct spec *spec, struct text *value)
{
    uint16_t size = (uint16_t)spec->size;
    size_t head = is_string(spec) ? sizeof size : 0;
    if (payload->size < head)
        return false;
    if (head)
        memcpy(&size, payload->data, head);
    size_t padded = (head + size + 3) & ~(size_t)3;
    if (payload->size < padded)
        return false;
    *value = (struct text){take_bytes(payload, padded).data + head, size};
    return true;
}

static void spell_text(struct buffer *out, char quote, struct text text, bool is_for_print)
{
    buffer_add_char(out, quote);
    if (!is_for_print)
        add_printable(out, text);
    for (size_t i = 0; is_for_print && i < text.size; i++) {
        if (is_name_character(text.data[i]) || text.data[i] == ' ')
            buffer_add_char(out, text.data[i]);
        else
            buffer_printf(out, "\\x%02x", (unsigned char)text.data[i]);
    }
    buffer_add_char(out, quote);
}

static void spell_float(struct buffer *out, struct text value)
{
    union {
        float single;
        double usual;
        long double extended;
    } number = {.extended = 0};
    memcpy(&number, value.data, MIN(value.size, sizeof number));
    if (value.size == sizeof(float))
        buffer_printf(out, "%.7g", (double)number.single);
    else if (value.size == sizeof(double))
        buffer_printf(out, "%.15g", number.usual);
    else if (LDBL_MANT_DIG == 64)
        buffer_printf(out, "%.18Lg", number.extended);
    else
        buffer_add(out, TEXT("?"));
}

static void spell_pointer(struct uftrace *uftrace, struct symbol *symbol, uint64_t address,
                          struct buffer *out)
{
    if (symbol)
        buffer_printf(out, "&%.*s",
                      TEXT_ARGS(demangle(name_of(uftrace, symbol->name), &uftrace->scratch)));
    else
        buffer_printf(out, "%#llx", (unsigned long long)address);
}

/* With no type to go by, uftrace records a whole register. */
static void spell_untyped(struct buffer *out, int64_t number)
{
    const int64_t lowest_address = INT64_C(1) << 46;
    if (number > 0xffff0000 && number <= UINT32_MAX)
        number = (int32_t)number;
    buffer_printf(out, number >= lowest_address ? "%#llx" : "%lld", (long long)number);
}

void uftrace_spell(struct uftrace *uftrace, struct session *session, int64_t time,
                   const struct spec *spec, struct text value, bool is_for_print,
                   struct buffer *out)
{
    uint64_t bits = 0;
    size_t size = MIN(value.size, sizeof bits);
    memcpy(&bits, value.data, size);
    uint64_t sign = size ? UINT64_C(1) << (size * 8 - 1) : 0;
    int64_t number = (int64_t)((bits ^ sign) - sign);
    if (is_string(spec) && text_equal(value, TEXT("\xff\xff\xff\xff")))
        buffer_add(out, TEXT("NULL"));
    else if (is_string(spec) || spec->format == 'c')
        spell_text(out, is_string(spec) ? '"' : '\'',
                   (struct text){value.data, is_string(spec) ? value.size : MIN(size, 1)},
                   is_for_print);
    else if (spec->format == 'f')
        spell_float(out, value);
    else if (spec->format == 'p')
        spell_pointer(uftrace, uftrace_symbol(uftrace, session, time, bits), bits, out);
    else if (spec->format == 'e')
        spell_enum(out, name_of(uftrace, (uint32_t)map_get(&uftrace->enums, spec->type)),
                   (int32_t)number);
    else if (spec->format == 't')
        buffer_printf(out, "%.*s{%s}", TEXT_ARGS(name_of(uftrace, spec->type)), size ? "..." : "");
    else if (spec->format == 'd')
        spell_untyped(out, number);
    else if (spec->format == 'i')
        buffer_printf(out, "%lld", (long long)number);
    else
        buffer_printf(out,
                      spec->format == 'x'   ? "%#llx"
                      : spec->format == 'o' ? "%#llo"
                                            : "%llu",
                      (unsigned long long)bits);
}
