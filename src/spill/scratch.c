#include "spill/scratch.h"

#include "base/files.h"
#include "base/memory.h"
#include "spill/write_behind.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 4096,
    CACHED_BLOCKS = 1024,
    FLUSH_SIZE = 64 * BLOCK_SIZE
};

struct scratch_block {
    int64_t end; /* of the block that it holds, or 0 */
    char bytes[BLOCK_SIZE];
};

void scratch_open(struct scratch *scratch, const char *directory, struct error *error)
{
    *scratch = (struct scratch){.directory = xstrdup(directory), .error = error, .fd = -1};
}

void scratch_close(struct scratch *scratch)
{
    write_behind_free(scratch->writer);
    if (scratch->writer && scratch->fd >= 0)
        close(scratch->fd);
    free(scratch->directory);
    free(scratch->cache);
    buffer_free(&scratch->tail);
}

static void check(struct scratch *scratch, bool worked)
{
    if (!worked)
        error_set(scratch->error, "temporary file in %s: %s", scratch->directory, strerror(errno));
}

static int open_nameless(const char *directory)
{
    return open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

bool scratch_can_be_nameless(const char *directory)
{
    int file = open_nameless(directory);
    return file >= 0 && !close(file);
}

static void create(struct scratch *scratch)
{
    if ((scratch->fd = open_nameless(scratch->directory)) < 0) {
        char *path = xformat("%s/.tracetui-XXXXXX", scratch->directory);
        scratch->fd = mkostemp(path, O_CLOEXEC);
        check(scratch, scratch->fd >= 0 && !unlink(path));
        free(path);
    }
    scratch->cache = xcalloc(CACHED_BLOCKS, sizeof *scratch->cache);
    scratch->writer = write_behind_new(scratch->fd);
}

/* Whether all is well, and the file has caught up with the bytes before `end`. */
static bool is_written(struct scratch *scratch, int64_t end)
{
    if (scratch->writer)
        check(scratch, !(errno = write_behind_await(scratch->writer, end)));
    return !failed(scratch->error);
}

void scratch_open_view(struct scratch *view, struct scratch *scratch, struct error *error)
{
    scratch_open(view, scratch->directory, error);
    is_written(scratch, scratch->flushed);
    view->fd = scratch->fd;
    view->flushed = scratch->flushed;
    view->cache = view->flushed ? xcalloc(CACHED_BLOCKS, sizeof *view->cache) : NULL;
    buffer_add(&view->tail, buffer_text(&scratch->tail));
}

static void put(struct scratch *scratch, int64_t offset, const void *bytes, size_t size)
{
    if (is_written(scratch, offset + (int64_t)size))
        check(scratch, write_at(scratch->fd, bytes, size, offset));
}

static void get(struct scratch *scratch, int64_t offset, void *bytes, size_t size)
{
    if (size && is_written(scratch, offset + (int64_t)size))
        check(scratch, read_at(scratch->fd, bytes, size, offset));
}

int64_t scratch_append(struct scratch *scratch, const void *bytes, size_t size)
{
    int64_t offset = scratch_size(scratch);
    struct buffer *tail = &scratch->tail;
    buffer_add(tail, (struct text){bytes, size});
    if (tail->size >= FLUSH_SIZE) {
        if (!scratch->cache)
            create(scratch);
        size_t whole = tail->size - tail->size % BLOCK_SIZE;
        write_behind_add(scratch->writer, tail, whole, scratch->flushed);
        is_written(scratch, 0);
        scratch->flushed += (int64_t)whole;
    }
    return offset;
}

static struct scratch_block *slot_of(struct scratch *scratch, int64_t offset)
{
    return &scratch->cache[offset / BLOCK_SIZE % CACHED_BLOCKS];
}

static size_t part_on_disk(const struct scratch *scratch, int64_t offset, size_t size)
{
    return offset < scratch->flushed ? MIN(size, (size_t)(scratch->flushed - offset)) : 0;
}

void scratch_overwrite(struct scratch *scratch, int64_t offset, const void *bytes, size_t size)
{
    size_t on_disk = part_on_disk(scratch, offset, size);
    if (on_disk) {
        put(scratch, offset, bytes, on_disk);
        for (int64_t at = offset - offset % BLOCK_SIZE; at < offset + (int64_t)on_disk;
             at += BLOCK_SIZE)
            slot_of(scratch, at)->end = 0;
    }
    if (on_disk < size)
        memcpy(scratch->tail.data + (offset + (int64_t)on_disk - scratch->flushed),
               (const char *)bytes + on_disk, size - on_disk);
}

static void get_cached(struct scratch *scratch, int64_t offset, char *bytes, size_t size)
{
    while (size) {
        struct scratch_block *block = slot_of(scratch, offset);
        int64_t start = offset - offset % BLOCK_SIZE;
        if (block->end != start + BLOCK_SIZE)
            get(scratch, start, block->bytes, BLOCK_SIZE);
        block->end = start + BLOCK_SIZE;
        size_t part = MIN(size, (size_t)(block->end - offset));
        memcpy(bytes, block->bytes + (offset - start), part);
        bytes += part;
        offset += (int64_t)part;
        size -= part;
    }
}

void scratch_read(struct scratch *scratch, int64_t offset, void *bytes, size_t size)
{
    size_t on_disk = part_on_disk(scratch, offset, size);
    if (on_disk >= BLOCK_SIZE)
        get(scratch, offset, bytes, on_disk);
    else
        get_cached(scratch, offset, bytes, on_disk);
    if (on_disk < size && !failed(scratch->error))
        memcpy((char *)bytes + on_disk,
               scratch->tail.data + (offset + (int64_t)on_disk - scratch->flushed), size - on_disk);
    if (size && failed(scratch->error))
        memset(bytes, 0, size);
}
