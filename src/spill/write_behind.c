#include "spill/write_behind.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/worker.h"

#include <errno.h>
#include <stdatomic.h>

enum {
    SLOTS = 4,
    STACK_SIZE = 256 << 10 /* all of it counts against a limit on memory */
};

struct write_behind {
    struct worker worker;
    int fd;
    _Atomic int failure;
    _Atomic int64_t written_end;
    struct pending_write {
        struct buffer bytes;
        int64_t offset;
    } writes[SLOTS];
};

static void write_slot(void *context, size_t slot)
{
    struct write_behind *writer = context;
    const struct pending_write *write = &writer->writes[slot];
    if (!writer->failure &&
        !write_at(writer->fd, write->bytes.data, write->bytes.size, write->offset))
        writer->failure = errno;
    writer->written_end = write->offset + (int64_t)write->bytes.size;
}

struct write_behind *write_behind_new(int fd)
{
    struct write_behind *writer = xcalloc(1, sizeof *writer);
    writer->fd = fd;
    worker_open(&writer->worker, write_slot, writer, SLOTS);
    writer->worker.stack_size = STACK_SIZE;
    return writer;
}

void write_behind_add(struct write_behind *writer, struct buffer *bytes, size_t size,
                      int64_t offset)
{
    struct pending_write *write = &writer->writes[worker_slot(&writer->worker)];
    struct buffer rest = write->bytes;
    buffer_set(&rest, text_after(buffer_text(bytes), size));
    *write = (struct pending_write){*bytes, offset};
    write->bytes.size = size;
    *bytes = rest;
    worker_give(&writer->worker);
}

int write_behind_await(struct write_behind *writer, int64_t end)
{
    if (writer->written_end < end)
        worker_wait(&writer->worker);
    return writer->failure;
}

void write_behind_free(struct write_behind *writer)
{
    if (!writer)
        return;
    worker_close(&writer->worker);
    for (size_t i = 0; i < SLOTS; i++)
        buffer_free(&writer->writes[i].bytes);
    free(writer);
}
