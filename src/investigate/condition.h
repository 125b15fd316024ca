/* A test of one call, such as `order.total < 0 and duration > 5ms`. tracetui-investigate(1) gives
 * the language. */
#pragma once

#include "query/scan.h"

struct condition;

/* NULL on failure; `fault` is then the offset in `typed` at which it went wrong. */
struct condition *condition_parse(const char *typed, struct error *error, int *fault);
bool condition_holds(struct condition *condition, struct db *db, enum measure timing,
                     const struct call *call, const struct stored_values *values);
/* The least wall time that a call must last to pass; INT64_MAX if none can. */
int64_t condition_shortest(struct condition *condition, struct db *db, enum measure timing);
/* An argument or field that it names and that no call tested so far had, or NULL. */
const char *condition_unseen_name(const struct condition *condition);
void condition_free(struct condition *condition);
