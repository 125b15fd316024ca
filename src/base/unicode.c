#include "base/unicode.h"

#include "base/word.h"

#include <langinfo.h>
#include <locale.h>
#include <wchar.h>

static bool shown;

void unicode_start(void)
{
    shown = setlocale(LC_CTYPE, "") && !strcmp(nl_langinfo(CODESET), "UTF-8");
    if (!shown)
        setlocale(LC_CTYPE, "C.UTF-8");
}

bool unicode_is_shown(void)
{
    return shown;
}

/* The length of the character that starts the text, or 0 if it is malformed. */
static size_t decode(struct text text, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.data;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || size > text.size)
        return 0;
    uint32_t c = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        c = c << 6 | (bytes[i] & 0x3fU);
    }
    *character = c;
    return c < smallest[size] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff) ? 0 : size;
}

uint32_t utf8_take(struct text *text)
{
    uint32_t character;
    size_t size = decode(*text, &character);
    *text = (struct text){text->data + (size ? size : 1), text->size - (size ? size : 1)};
    return size ? character : REPLACEMENT_CHARACTER;
}

static uint32_t take_unit(struct text *text)
{
    const unsigned char *bytes = (const unsigned char *)text->data;
    uint32_t unit = text->size >= 2 ? bytes[0] | (uint32_t)bytes[1] << 8 : REPLACEMENT_CHARACTER;
    *text = text_after(*text, 2);
    return unit;
}

uint32_t utf16_take(struct text *text)
{
    uint32_t high = take_unit(text);
    if ((high & 0xf800) != 0xd800)
        return high;
    struct text rest = *text;
    uint32_t low = take_unit(&rest);
    if (high >= 0xdc00 || (low & 0xfc00) != 0xdc00)
        return REPLACEMENT_CHARACTER;
    *text = rest;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

void utf8_add(struct buffer *buffer, uint32_t character)
{
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    char *at = buffer_room(buffer, 4);
    buffer->size += (size_t)more + 1;
    at[0] = (char)(lead[more] | character >> 6 * more);
    for (int i = 1; i <= more; i++)
        at[i] = (char)(0x80 | (character >> 6 * (more - i) & 0x3f));
}

bool utf8_is_valid(struct text text)
{
    uint32_t character;
    for (size_t at = 0, size; at < text.size; at += size) {
        size = (unsigned char)text.data[at] < 0x80 ? 1 : decode(text_after(text, at), &character);
        if (!size)
            return false;
    }
    return true;
}

void utf8_add_valid(struct buffer *buffer, struct text text)
{
    while (text.size) {
        const char *at = text.data, *end = at + text.size;
        SKIP_UNTIL(at, end, c, c <= 0);
        buffer_add(buffer, text_between(text.data, at));
        text = text_between(at, end);
        if (!text.size)
            break;
        uint32_t character = utf8_take(&text);
        utf8_add(buffer, character ? character : REPLACEMENT_CHARACTER);
    }
}

bool is_unprintable(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

int character_width(uint32_t character)
{
    int width = character < 0x7f ? 1 : wcwidth((wchar_t)character);
    return width < 0 ? 1 : width;
}

/* How many bytes at the start are printable ASCII, and so take a cell each. */
static size_t plain_size(struct text text)
{
    const char *at = text.data, *end = at + text.size;
    SKIP_UNTIL(at, end, c, (c < ' ') | (c == 0x7f));
    return (size_t)(at - text.data);
}

size_t text_width(struct text text)
{
    size_t width = 0;
    while (text.size) {
        size_t plain = plain_size(text);
        width += plain;
        if ((text = text_after(text, plain)).size)
            width += character_width(utf8_take(&text));
    }
    return width;
}

struct text text_fit(struct text text, size_t cells)
{
    size_t plain =
        text.size ? plain_size((struct text){text.data, cells < text.size ? cells : text.size}) : 0;
    struct text rest = text_after(text, plain);
    for (size_t width = plain; rest.size;) {
        size_t used = text.size - rest.size;
        width += character_width(utf8_take(&rest));
        if (width > cells)
            return (struct text){text.data, used};
    }
    return text;
}

void add_printable(struct buffer *buffer, struct text text)
{
    while (text.size) {
        size_t plain = plain_size(text);
        buffer_add(buffer, (struct text){text.data, plain});
        if (!(text = text_after(text, plain)).size)
            return;
        uint32_t character = utf8_take(&text);
        if (!is_unprintable(character))
            utf8_add(buffer, character);
        else if (character == '\n')
            buffer_add(buffer, TEXT("\\n"));
        else if (character == '\r')
            buffer_add(buffer, TEXT("\\r"));
        else if (character == '\t')
            buffer_add(buffer, TEXT("\\t"));
        else
            buffer_printf(buffer, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
}

void add_xml(struct buffer *buffer, struct text text)
{
    while (text.size) {
        const char *start = text.data;
        uint32_t character = utf8_take(&text);
        if (character && character < 0x80 && strchr("<>&\"'", (int)character))
            buffer_printf(buffer, "&#%u;", character);
        else if (character == 0xfffe || character == 0xffff)
            utf8_add(buffer, REPLACEMENT_CHARACTER);
        else
            add_printable(buffer, text_between(start, text.data));
    }
}

void add_abridged(struct buffer *out, struct text text, size_t cells)
{
    struct text kept = text_fit(text, text_width(text) > cells ? cells - 3 : cells);
    buffer_printf(out, "%.*s%s", TEXT_ARGS(kept), kept.size < text.size ? "..." : "");
}
