/* A test of one call, such as `order.total < 0 and duration > 5ms`. tracetui-investigate(1) gives
 * the language. */
#pragma once

#include "query/scan.h"

struct condition;

/* NULL on failure; `fault` is then the offset in `typed` at which it went wrong. */
struct condition *condition_parse(const char *typed, struct error *error, int *fault);
/* `db` may be NULL if it asks only about the values given. */
bool condition_holds(struct condition *condition, struct db *db, enum measure timing,
                     const struct call *call, const struct stored_values *values);
/* The least wall time that a call must last to pass; INT64_MAX if none can. */
int64_t condition_shortest(struct condition *condition, struct db *db, enum measure timing);
/* Whether it asks about arguments or results, or what an exception said. */
bool condition_needs_values(const struct condition *condition);
/* Whether a call has failed that might have passed, but for what was masked or cut. */
bool condition_met_partial(const struct condition *condition);
/* An argument or field that it names, or "return", that no call tested so far had; or NULL. */
const char *condition_unseen_name(const struct condition *condition);
void condition_free(struct condition *condition);
