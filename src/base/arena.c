#include "base/arena.h"

#include "base/buffer.h"

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    void *block = xcalloc(count + !count, size);
    return *ARRAY_ADD(arena->blocks) = block;
}

struct text arena_copy(struct arena *arena, struct text text)
{
    if (text.data)
        text.data = *ARRAY_ADD(arena->blocks) = text_copy(text);
    return text;
}

struct text arena_format(struct arena *arena, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    *ARRAY_ADD(arena->blocks) = buffer_string(&text);
    return buffer_text(&text);
}

void arena_free(struct arena *arena)
{
    for (size_t i = 0; i < arena->blocks.count; i++)
        free(arena->blocks.items[i]);
    free(arena->blocks.items);
    *arena = (struct arena){0};
}
