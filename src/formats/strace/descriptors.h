/* Which of a process's file descriptors lead to the console. */
#pragma once

#include "base/text.h"
#include "trace/model.h"

struct descriptors;

/* Those of a process whose past is not known: 1 and 2. */
struct descriptors *descriptors_new(void);
/* For a child: the same table if `is_shared`, else a copy. */
struct descriptors *descriptors_inherit(struct descriptors *table, bool is_shared);
void descriptors_release(struct descriptors *table);

/* 0 for one that leads elsewhere. */
enum stream descriptors_stream(const struct descriptors *table, int64_t fd);

/* Applies a system call that gave `result`, which is negative for a failure. False if the table had
 * no room for one more way to the console. */
bool descriptors_follow(struct descriptors **table, struct text call, struct text arguments,
                        int64_t result);
