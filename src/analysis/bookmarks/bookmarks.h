/* Places in a trace, with notes. They are kept apart from it, under a name made from its content,
 * so they follow it when it is moved, copied or loaded again. */
#pragma once

#include "query/db.h"

struct bookmark {
    int64_t time, call, line; /* the last two are 0 for none */
    char *note;
};

/* In order of time. All zero is an empty list. */
struct bookmark_list {
    struct bookmark *items;
    size_t count, capacity;
};

/* Replaces the list's contents. */
bool bookmarks_read(struct db *db, struct bookmark_list *list, struct error *error);
/* Takes the place of any bookmark at the same place; with a NULL note, only removes that. */
bool bookmark_set(struct db *db, const struct bookmark *bookmark, struct error *error);
/* The one at the same place, or NULL. */
const struct bookmark *bookmark_at(const struct bookmark_list *list, const struct bookmark *place);
void bookmarks_free(struct bookmark_list *list);
