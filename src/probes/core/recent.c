/* A secret often passes under an innocent name first, as in a decorator's *args. So a thread's
 * latest values stay within reach, and are erased if they turn out to hold one. */
#include "probes/core/internal.h"
#include "probes/core/value_text.h"

#include <string.h>

void recent_drop(struct probe_thread *thread, const void *start, size_t size)
{
    struct recent_values *recent = &thread->recent;
    for (size_t i = 0; size && i < RECENT_VALUES; i++)
        if ((uintptr_t)recent->values[i].text - (uintptr_t)start < size)
            recent->values[i].size = 0;
}

static void release(struct probe_thread *thread, struct raw_chunk *chunk)
{
    if (!chunk)
        return;
    recent_drop(thread, chunk, RAW_CHUNK_SIZE);
    chunk_release(chunk);
}

void recent_add(struct probe_thread *thread, char *text, size_t size)
{
    struct recent_values *recent = &thread->recent;
    if (size < SECRET_LEAST || thread->chunk == thread->scratch)
        return;
    if (recent->chunks[0] != thread->chunk) {
        release(thread, recent->chunks[1]);
        recent->chunks[1] = recent->chunks[0];
        recent->chunks[0] = thread->chunk;
        thread->chunk->pins++;
    }
    size_t slot = recent->count++ % RECENT_VALUES;
    recent->values[slot].text = text;
    recent->values[slot].size = size;
}

char *recent_find(const struct probe_thread *thread, const char *text, size_t size)
{
    const struct recent_values *recent = &thread->recent;
    for (size_t back = 1; back <= RECENT_VALUES; back++) {
        size_t slot = (recent->count - back) % RECENT_VALUES;
        char *other = recent->values[slot].text;
        if (recent->values[slot].size == size &&
            (uintptr_t)other - (uintptr_t)thread->chunk < RAW_CHUNK_SIZE &&
            !memcmp(other, text, size))
            return other;
    }
    return NULL;
}

/* The longest part that is spelled as it is, with no escape. */
static size_t plain_part(const char **text, size_t size)
{
    const char *start = *text, *end = start + size;
    size_t longest = 0;
    for (const char *at = start; at <= end; at++) {
        if (at < end && (unsigned char)*at >= ' ' && !strchr("\\'\"", *at))
            continue;
        if ((size_t)(at - start) > longest) {
            longest = (size_t)(at - start);
            *text = start;
        }
        start = at + 1;
    }
    return longest;
}

void recent_erase(struct probe_thread *thread, const char *secret, size_t size)
{
    struct recent_values *recent = &thread->recent;
    size = plain_part(&secret, size);
    for (size_t i = 0; size >= SECRET_LEAST && i < RECENT_VALUES; i++)
        if (recent->values[i].size &&
            memmem(recent->values[i].text, recent->values[i].size, secret, size))
            memset(recent->values[i].text, 0, recent->values[i].size);
}

void recent_close(struct probe_thread *thread)
{
    release(thread, thread->recent.chunks[0]);
    release(thread, thread->recent.chunks[1]);
}
