/* A borrowed run of bytes. It may hold NULs and need not end in one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    const char *data;
    size_t size;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})
#define NO_TEXT ((struct text){NULL, 0})
/* The arguments for printf's "%.*s". */
#define TEXT_ARGS(text) (int)(text).size, (text).size ? (text).data : ""

static inline struct text text_of(const char *string)
{
    return string ? (struct text){string, strlen(string)} : NO_TEXT;
}

static inline struct text text_between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

static inline struct text text_after(struct text text, size_t skipped)
{
    return skipped < text.size ? (struct text){text.data + skipped, text.size - skipped} : TEXT("");
}

static inline bool text_starts(struct text text, struct text start)
{
    return text.size >= start.size && (!start.size || !memcmp(text.data, start.data, start.size));
}

static inline bool text_equal(struct text a, struct text b)
{
    return a.size == b.size && text_starts(a, b);
}

static inline bool text_ends(struct text text, struct text end)
{
    return text.size >= end.size && text_equal(text_after(text, text.size - end.size), end);
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* -1 for anything else. */
static inline int hex_digit(char c)
{
    return is_digit(c)                              ? c - '0'
           : (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10
                                                    : -1;
}

/* The first place of `part`, or NULL. */
const char *text_find(struct text text, struct text part);
struct text text_trim(struct text text);
/* A NUL-terminated copy for the caller to free. */
char *text_copy(struct text text);
uint64_t text_hash(struct text text);
