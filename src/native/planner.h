/* Answers the probe's question of how to capture a function's values; see probes/abi/plan.h. */
#pragma once

#include "native/symbols.h"
#include "probes/abi/pool.h"

struct planner *planner_new(struct pool *pool, struct symbols *symbols);
void planner_free(struct planner *planner);

/* A struct plan, valid until the next call. Its template goes to the recording's notes. `import` is
 * the symbol if the place is an import's slot, or else NULL. */
struct text planner_plan(struct planner *planner, const struct raw_address *place,
                         const char *import, probe_function function);
