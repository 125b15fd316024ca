/* A nameless temporary file for what does not fit in memory. It is made when first needed.
 * After a failure the error is set, writes are lost and reads give zeros. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct scratch {
    char *directory;
    struct error *error;
    int fd;
    struct write_behind *writer; /* NULL in a view */
    int64_t flushed;
    struct buffer tail;
    struct scratch_block *cache;
    size_t spooled; /* bytes that spools hold in memory */
};

void scratch_open(struct scratch *scratch, const char *directory, struct error *error);
/* Lets another thread read what is there by now, and is not written over. */
void scratch_open_view(struct scratch *view, struct scratch *scratch, struct error *error);
void scratch_close(struct scratch *scratch);
/* Whether the file would have no name even as it is made. */
bool scratch_can_be_nameless(const char *directory);

static inline int64_t scratch_size(const struct scratch *scratch)
{
    return scratch->flushed + (int64_t)scratch->tail.size;
}

/* Gives the offset at which the bytes lie. */
int64_t scratch_append(struct scratch *scratch, const void *bytes, size_t size);
void scratch_overwrite(struct scratch *scratch, int64_t offset, const void *bytes, size_t size);
void scratch_read(struct scratch *scratch, int64_t offset, void *bytes, size_t size);
