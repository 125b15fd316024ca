/* Many calls at once. */
#pragma once

#include "query/call.h"

/* Gives false to stop. It may run other queries. */
typedef bool call_visitor(void *context, const struct call *call);

/* The scope's calls, uncut, in order of start across all lanes. Gaps are left out. */
void query_calls(struct db *db, const struct scope *scope, call_visitor *visit, void *context);

struct call_ids {
    int64_t *items;
    size_t count, capacity;
};

/* Adds those of the scope's calls whose function is set in `wanted`, which may be NULL for all, in
 * order of id. */
void query_call_ids(struct db *db, const struct scope *scope, const bool *wanted, bool only_thrown,
                    struct call_ids *ids);

/* The `limit` calls with the most of the scope's measure, the most first, among those of `function`
 * (0: any that the scope names). It reads only the parts of the trace that can hold them. Replaces
 * the list's contents. */
void query_slowest(struct db *db, const struct scope *scope, uint32_t function, size_t limit,
                   struct call_list *calls);

/* The same order for all of the scope's calls, in bounded memory. `expected` says how many the
 * visitor is likely to take. */
void query_each_slowest(struct db *db, const struct scope *scope, size_t expected,
                        call_visitor *visit, void *context);

/* The scope's call with the nearest id after (or before) `id`, among those whose function has
 * `wanted[function id]` set. Start from 0 (or INT64_MAX) to search all. */
bool query_find_call(struct db *db, const struct scope *scope, const bool *wanted, int64_t id,
                     bool backwards, struct call *call);
