/* What a trace holds, read from first to last. What a visitor is given lasts until it returns. */
#pragma once

#include "query/moments.h"
#include "query/replay.h"

/* Whether any row is a call that was traced, and not a gap or a frame that was only seen. */
bool query_has_traced_rows(struct db *db);

struct reading {
    const struct counter *counter;
    const struct thread *thread; /* the scope's first of the counter's process */
    int64_t time;
    double value;
};

/* The readings in the range, series by series, each starting with the value that it had then. */
void query_readings(struct db *db, const struct scope *scope,
                    void (*visit)(void *context, const struct reading *reading), void *context);

/* The scope's output in the console's order, in which times may go back. */
void query_writes(struct db *db, const struct scope *scope,
                  void (*visit)(void *context, const struct moment *write), void *context);

void query_stored_sources(struct db *db,
                          void (*visit)(void *context, struct text path, struct text content),
                          void *context);

struct statement {
    int64_t id;
    uint32_t source_line; /* see query/lines.h */
    struct text file;
    int64_t line, column;
};

void query_statements(struct db *db,
                      void (*visit)(void *context, const struct statement *statement),
                      void *context);
