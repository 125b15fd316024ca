/* Each value that a variable, a field or an item had, the earliest first. An object has a new value
 * whenever its contents change, through whatever name. */
#pragma once

#include "analysis/variables/execution.h"

struct history_row {
    struct change change; /* its `call` and its `position` say who made it */
    enum variable_kind kind;
    /* These last until the next row. */
    struct text name;
    struct text value; /* its spelling; NO_TEXT if it was deleted */
    struct text by;    /* what the line changed, if that was not the variable itself; else empty */
    const char *how;   /* see change_manner */
};

struct history;

/* `name` is such as total, cart.rate or prices['tea']. From a standpoint it is the one variable
 * that the name means there or in a caller; without one, all of that name. Rows begin at time
 * `from`. NULL if there is no such variable. */
struct history *history_open(struct inquiry *inquiry, struct text name,
                             const struct standpoint *standpoint, int64_t from);
/* Keeps to the changes that its threads and functions made, before its end. The scope must last. */
void history_narrow(struct history *history, const struct scope *scope);
bool history_next(struct history *history, struct history_row *row);
void history_close(struct history *history);
