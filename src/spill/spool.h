/* A sequence of records of integers, written once and read in order. Each field is stored as its
 * change from the record before, so a typical event takes a dozen bytes. */
#pragma once

#include "base/memory.h"
#include "spill/scratch.h"

enum {
    SPOOL_FIELDS = 22
};

/* All zero is an empty spool. */
struct spool {
    int64_t count;
    int64_t *last; /* the record before; fields never written are -1 */
    struct buffer unwritten;
    ARRAY(struct spool_chunk) chunks;
};

/* `width` may grow from one record to the next; the fields past it read back as -1. */
void spool_add(struct spool *spool, struct scratch *scratch, const int64_t *record, int width);
/* Moves all of it out of memory. */
void spool_flush(struct spool *spool, struct scratch *scratch);
void spool_free(struct spool *spool, struct scratch *scratch);

struct spool_reader {
    const struct spool *spool;
    struct scratch *scratch;
    size_t next_chunk;
    int width;
    struct buffer chunk;
    const unsigned char *at, *end;
    int64_t record[SPOOL_FIELDS];
};

void spool_reader_open(struct spool_reader *reader, const struct spool *spool,
                       struct scratch *scratch);
/* The next record, valid until the one after; NULL at the end. */
const int64_t *spool_next(struct spool_reader *reader);
void spool_reader_close(struct spool_reader *reader);
