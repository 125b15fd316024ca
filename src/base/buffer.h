/* Bytes that grow. All zero is an empty buffer; setting `size` lower cuts it. */
#pragma once

#include "base/text.h"

#include <stdarg.h>

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);
void buffer_free(struct buffer *buffer);

/* Room for `more` bytes at the end. The caller adds what it used to `size`. */
static inline char *buffer_room(struct buffer *buffer, size_t more)
{
    if (!buffer->data || buffer->capacity - buffer->size <= more)
        buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, struct text text)
{
    if (text.size) // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): so it has data
        memcpy(buffer_room(buffer, text.size), text.data, text.size);
    buffer->size += text.size;
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    *buffer_room(buffer, 1) = c;
    buffer->size++;
}

static inline void buffer_set(struct buffer *buffer, struct text text)
{
    buffer->size = 0;
    buffer_add(buffer, text);
}

static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->data ? buffer->data : "", buffer->size};
}

/* The contents with a NUL after them, valid until the next change. */
static inline char *buffer_string(struct buffer *buffer)
{
    *buffer_room(buffer, 0) = '\0';
    return buffer->data;
}

void buffer_repeat(struct buffer *buffer, char c, size_t count);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);
/* Adds value / 10^decimals, exactly. */
void add_decimal(struct buffer *out, int64_t value, int decimals);

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
void add_base64(struct buffer *out, struct text bytes);
