#include "base/buffer.h"

#include "base/memory.h"

#include <stdio.h>

void buffer_grow(struct buffer *buffer, size_t more)
{
    buffer->capacity = MAX(buffer->capacity * 2, buffer->size + more + 32);
    buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_repeat(struct buffer *buffer, char c, size_t count)
{
    memset(buffer_room(buffer, count), c, count);
    buffer->size += count;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *end = buffer_room(buffer, 0);
    size_t room = buffer->capacity - buffer->size;
    int size = vsnprintf(end, room, format, arguments);
    if (size > 0 && (size_t)size >= room)
        vsnprintf(buffer_room(buffer, size), (size_t)size + 1, format, again);
    va_end(again);
    buffer->size += MAX(size, 0);
}

void add_decimal(struct buffer *out, int64_t value, int decimals)
{
    char digits[32], *end = digits + sizeof digits, *at = end;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    for (int place = 0; rest || place <= decimals; place++, rest /= 10) {
        if (place && place == decimals)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (value < 0)
        *--at = '-';
    buffer_add(out, text_between(at, end));
}

void add_base64(struct buffer *out, struct text bytes)
{
    for (size_t i = 0; i < bytes.size; i += 3) {
        uint8_t group[3] = {0};
        size_t size = MIN(3, bytes.size - i);
        memcpy(group, bytes.data + i, size);
        uint32_t bits = group[0] << 16 | group[1] << 8 | group[2];
        for (size_t digit = 0; digit < 4; digit++)
            buffer_add_char(out,
                            digit <= size ? BASE64_DIGITS[bits >> (18 - 6 * digit) & 63] : '=');
    }
}
