#include "base/memory.h"

#include "base/text.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void out_of_memory(void)
{
    fputs("tracetui: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *xmalloc(size_t size)
{
    return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, MAX(count, 1), size));
}

char *xstrdup(const char *string)
{
    return checked(strdup(string));
}

char *xformat(const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&string, format, arguments);
    va_end(arguments);
    return checked(size < 0 ? NULL : string);
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    size_t grown = MAX(MAX(*capacity + *capacity / 2, 4), wanted);
    char *memory = xrealloc(items, grown, size);
    memset(memory + *capacity * size, 0, (grown - *capacity) * size);
    *capacity = grown;
    return memory;
}

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

char *text_copy(struct text text)
{
    char *copy = xmalloc(text.size + 1);
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}
