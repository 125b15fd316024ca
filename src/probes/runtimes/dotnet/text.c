/* The runtime's text is UTF-16. iconv would load a library and allocate, inside a hook. */
#include "probes/runtimes/dotnet/metadata.h"

size_t utf8_of(char *text, size_t room, const char16_t *units, size_t count)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t size = 0;
    for (size_t i = 0; i < count && size + 4 < room; i++) {
        uint32_t point = units[i];
        if (is_high_surrogate(units[i]) && i + 1 < count && units[i + 1] >> 10 == 0x37)
            point = 0x10000 + ((point & 0x3ff) << 10) + (units[++i] & 0x3ff);
        else if (point >> 11 == 0x1b)
            point = 0xfffd;
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        text[size++] = (char)(leads[more] | point >> 6 * more);
        while (more--)
            text[size++] = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    text[size] = '\0';
    return size;
}

void name_of(char name[NAME_SIZE], const char16_t *units)
{
    size_t count = 0;
    while (count < NAME_SIZE && units[count])
        count++;
    utf8_of(name, NAME_SIZE, units, count);
}

void utf16_of(char16_t units[NAME_SIZE], const char *text)
{
    size_t count = 0;
    while (*text && count + 2 < NAME_SIZE) {
        uint32_t point = (unsigned char)*text++;
        point &= point >= 0xf0 ? 0x07 : point >= 0xe0 ? 0x0f : point >= 0xc0 ? 0x1f : 0x7f;
        while ((*text & 0xc0) == 0x80)
            point = point << 6 | (*text++ & 0x3f);
        if (point >= 0x10000)
            units[count++] = (char16_t)(0xd7c0 + (point >> 10));
        units[count++] = (char16_t)(point >= 0x10000 ? 0xdc00 | (point & 0x3ff) : point);
    }
    units[count] = 0;
}

const char *keep_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = probe_keep(size);
    return copy ? memcpy(copy, text, size) : "";
}

const char *spelled(struct value_text *out)
{
    out->text[out->size] = '\0';
    return out->text;
}
