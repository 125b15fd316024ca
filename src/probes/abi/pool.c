#include "probes/abi/pool.h"

#include "probes/abi/kernel.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PATIENCE_NAPS = 300,
    NAP_MS = 10,
    STOCKING_NAPS = 500,
    WAKES_PER_LAP = 4,
};

bool pool_map(struct pool *pool, int file)
{
    struct stat status;
    if (!kernel_fstat(file, &status) || (size_t)status.st_size < sizeof *pool->control)
        return false;
    size_t size = (size_t)status.st_size;
    struct raw_control *control = kernel_map(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file);
    if (!control)
        return false;
    if (strcmp(control->magic, RAW_MAGIC)) {
        KERNEL(munmap, control, size);
        return false;
    }
    for (size_t i = 0, at = control->pool.offset;
         at + POOL_SEGMENT_SIZE <= size && i < POOL_MOST_SEGMENTS; at += POOL_SEGMENT_SIZE)
        pool->segments[i++] = (char *)control + at;
    pool->first_size = size;
    pool->control = control;
    return true;
}

/* A program that changes its user or root, or runs out of descriptors, can open no file. But a page
 * of a shared mapping can be mapped again with as much as is wanted after it. */
static __attribute__((noinline, cold)) char *map_segment(struct pool *pool, uint32_t number)
{
    size_t page = (size_t)getpagesize();
    char *before = pool->segments[number - 1] + POOL_SEGMENT_SIZE - page;
    long mapped = KERNEL(mremap, before, 0, page + POOL_SEGMENT_SIZE, MREMAP_MAYMOVE);
    if (mapped != -1) {
        KERNEL(munmap, mapped, page);
        return (char *)mapped + page;
    }
    /* Emulators do not know that way. */
    int file = kernel_open(pool->control->pool_path, O_RDWR);
    if (file < 0)
        return NULL;
    mapped = KERNEL(mmap, NULL, POOL_SEGMENT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                    pool->control->pool.offset + (uint64_t)number * POOL_SEGMENT_SIZE);
    KERNEL(close, file);
    return mapped == -1 ? NULL : (char *)mapped;
}

struct raw_chunk *pool_chunk(struct pool *pool, uint32_t slot)
{
    uint32_t number = slot / POOL_SEGMENT_CHUNKS % POOL_MOST_SEGMENTS, next = number;
    while (!pool->segments[next])
        next--;
    while (next++ < number) {
        char *none = NULL, *segment = map_segment(pool, next);
        pool->cannot_map = !segment;
        if (!segment)
            return NULL;
        if (!atomic_compare_exchange_strong(&pool->segments[next], &none, segment))
            KERNEL(munmap, segment, POOL_SEGMENT_SIZE);
    }
    return (struct raw_chunk *)(pool->segments[number] +
                                (size_t)(slot % POOL_SEGMENT_CHUNKS) * RAW_CHUNK_SIZE);
}

void pool_wake_keeper(struct raw_control *control)
{
    control->pool.wakes++;
    kernel_wake(&control->pool.wakes);
}

void pool_stock_up(struct pool *pool)
{
    struct raw_pool *shared = &pool->control->pool;
    shared->wants_backlog = true;
    for (int naps = 0; naps < STOCKING_NAPS && shared->segments < POOL_BACKLOG_SEGMENTS &&
                       !shared->is_full && !pool->control->keeper.has_ended;
         naps++) {
        pool_wake_keeper(pool->control);
        kernel_nap(1);
    }
    pool_chunk(pool, shared->segments * POOL_SEGMENT_CHUNKS - 1);
}

uint32_t pool_limit(const struct pool *pool)
{
    uint32_t mapped = 0;
    if (pool->cannot_map || pool->control->pool.is_full)
        while (mapped < POOL_MOST_SEGMENTS && pool->segments[mapped])
            mapped++;
    return mapped * POOL_SEGMENT_CHUNKS;
}

static struct raw_chunk *take_free(struct pool *pool, uint32_t owner)
{
    struct raw_pool *shared = &pool->control->pool;
    uint32_t count = shared->segments * POOL_SEGMENT_CHUNKS, first = shared->cursor;
    for (uint32_t tries = 0; tries < count; tries++) {
        uint32_t slot = (first + tries) % count;
        struct raw_chunk *chunk = pool_chunk(pool, slot);
        if (!chunk) {
            /* Nor can any later one be mapped. */
            tries += count - 1 - slot;
        } else if (!chunk->owner &&
                   atomic_compare_exchange_strong(&chunk->owner, &(uint32_t){0}, owner)) {
            shared->cursor = slot + 1;
            if ((slot + 1) % (count / WAKES_PER_LAP) == 0)
                pool_wake_keeper(pool->control);
            return chunk;
        }
    }
    return NULL;
}

struct raw_chunk *pool_take(struct pool *pool, uint32_t owner, const struct raw_chunk *model)
{
    struct raw_control *control = pool->control;
    for (int naps = 0; !control->keeper.has_ended;) {
        uint32_t passes = control->pool.passes;
        struct raw_chunk *chunk = take_free(pool, owner);
        if (chunk) {
            pool->has_given_up = false;
            chunk->pins = 1;
            chunk->size = RAW_CHUNK_SIZE;
            memcpy(&chunk->kind, &model->kind,
                   offsetof(struct raw_chunk, owner) - offsetof(struct raw_chunk, kind));
            chunk->time = model->time;
            chunk->magic = RAW_CHUNK_MAGIC;
            return chunk;
        }
        pool_wake_keeper(control);
        if (pool->has_given_up || ++naps > PATIENCE_NAPS) {
            pool->has_given_up = true;
            control->loss_errno = ENOBUFS;
            break;
        }
        kernel_wait(&control->pool.passes, passes, NAP_MS);
    }
    return NULL;
}

static uint32_t next_closing(struct pool *pool)
{
    uint32_t closing = ++pool->control->pool.closings;
    return closing ? closing : ++pool->control->pool.closings;
}

void pool_close(struct pool *pool, struct raw_chunk *chunk)
{
    chunk->pins--;
    chunk->closing = next_closing(pool);
}

/* A note takes as many chunks as it needs. */
struct note_writer {
    struct pool *pool;
    struct raw_chunk *chunk;
    uint32_t owner, number, parts;
};

static bool write_part(struct note_writer *writer, const void *bytes, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        struct raw_chunk *chunk = writer->chunk;
        if (!chunk || chunk->time == POOL_CHUNK_ROOM) {
            if (chunk)
                pool_close(writer->pool, chunk);
            struct raw_chunk model = {
                .kind = CHUNK_NOTE, .thread = writer->number, .index = writer->parts++};
            if (!(chunk = writer->chunk = pool_take(writer->pool, writer->owner, &model)))
                return false;
        }
        step = POOL_CHUNK_ROOM - chunk->time;
        step = step < size - done ? step : size - done;
        memcpy((char *)(chunk + 1) + chunk->time, (const char *)bytes + done, step);
        chunk->time += step;
    }
    return true;
}

bool pool_note(struct pool *pool, uint32_t owner, struct raw_note note, const char *first,
               const char *second)
{
    size_t first_size = first ? strlen(first) + 1 : 0,
           second_size = second ? strlen(second) + 1 : 0;
    struct note_writer writer = {pool, .owner = owner, .number = next_closing(pool)};
    note.size = (uint32_t)(first_size + second_size);
    if (!write_part(&writer, &note, sizeof note) || !write_part(&writer, first, first_size) ||
        !write_part(&writer, second, second_size))
        return false;
    pool_close(pool, writer.chunk);
    return true;
}
