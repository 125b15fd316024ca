/* Goes down into a JSON document of any size, holding one small value at a time:
 *
 *     for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);)
 *         if (json_walk_is(walk, "name"))
 *             use(json_walk_take(walk));
 *         else
 *             json_walk_skip(walk);
 *
 * After a fault nothing more is read, so every loop ends. */
#pragma once

#include "base/json.h"
#include "formats/input.h"
#include "trace/trace.h"

struct json_walk {
    struct input *input;
    /* If set, tells the start of the next document, so that one that was cut does not run on. */
    bool (*starts_document)(struct text text);
    enum json_status status;
    int depth;
    struct buffer key;
};

/* Enters the object or array that is next. A value of another kind is skipped. */
bool json_walk_open(struct json_walk *walk, char bracket);
/* Takes the next key, or leaves the object. */
bool json_walk_key(struct json_walk *walk);
/* Whether that key is `name`, in camelCase or snake_case. */
bool json_walk_is(const struct json_walk *walk, const char *name);
/* Whether the array has another element. Leaves the array if not. */
bool json_walk_element(struct json_walk *walk);
/* The next value as written, valid until the next step; empty after a fault. */
struct text json_walk_take(struct json_walk *walk);
void json_walk_skip(struct json_walk *walk);
/* The same for a value that may hold a string of any size. It checks only brackets and quotes. */
void json_walk_pass_over(struct json_walk *walk);
/* Hands over each whole element of the array that is next. */
void json_walk_each(struct json_walk *walk, void (*read)(void *context, struct text element),
                    void *context);

/* For what is between documents, or is not well formed. These ignore faults and depth. */

/* Skips white space and gives the next byte without taking it; -1 at the end of the file. */
int json_walk_peek(struct json_walk *walk);
/* The same, skipping commas too. */
int json_walk_peek_item(struct json_walk *walk);
/* Takes the byte if it is next. */
bool json_walk_accept(struct json_walk *walk, char byte);

/* Counts the fault, if there was one, or refuses the file if it was a limit. */
void json_walk_report(const struct json_walk *walk, struct trace *trace);
void json_walk_report_at(const struct json_walk *walk, struct trace *trace, int64_t offset);
void json_walk_free(struct json_walk *walk);
