/* A small JSON document that a person may have written, such as a ruleset, as cJSON's tree. Each
 * item can say where it came from, so that a mistake is reported with its line and key path.
 *
 *     JSON_EACH (member, json_members(tree, object, "a thing"))
 *         if (json_has_key(member, "name"))
 *             use(cJSON_GetStringValue(member));
 *
 * Such a loop meets both of two members with one key. A string that holds a NUL is not
 * cJSON_IsString, and a key that holds one keeps its escapes, so neither passes for a shorter one.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"

#include <cJSON.h>

struct json_origin {
    const cJSON *parent;
    struct text written; /* a number's has all its digits, where cJSON keeps 53 bits */
    int line;
};

/* Start with the first two set. */
struct json_tree {
    const char *name; /* for messages */
    struct error *error;
    cJSON *root; /* NULL after a mistake of syntax */
    ARRAY(struct json_origin) origins;
    int lines_read;
};

/* The text must outlast the tree. `what` is what it should hold, such as "lens". */
bool json_tree_read(struct json_tree *tree, struct text text, const char *what);
/* For a text of several: takes the next off it, in place of the last. False at the end too. */
bool json_tree_next(struct json_tree *tree, struct text *text, const char *what);
/* Gives whether there was no mistake. */
bool json_tree_close(struct json_tree *tree);

const struct json_origin *json_origin(const struct json_tree *tree, const cJSON *item);
/* Such as tables[2].sql. Free it. */
char *json_key_path(const struct json_tree *tree, const cJSON *item);
/* Gives false. */
__attribute__((format(printf, 3, 4))) bool json_mistake(struct json_tree *tree, const cJSON *item,
                                                        const char *format, ...);

/* The first of an object's, or of a list's. Anything else is a mistake. */
const cJSON *json_members(struct json_tree *tree, const cJSON *object, const char *what);
const cJSON *json_elements(struct json_tree *tree, const cJSON *list);
/* Its own key, or that of the list that it is in. */
const char *json_key_of(const struct json_tree *tree, const cJSON *item);
/* It is a mistake if an earlier member has the same key. */
bool json_is_first(struct json_tree *tree, const cJSON *member);

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `item`
#define JSON_EACH(item, first) for (const cJSON *item = (first); item; item = item->next)

static inline bool json_has_key(const cJSON *member, const char *key)
{
    return !strcmp(member->string, key);
}

/* For writing. Adding to an object from here cannot fail. */
cJSON *json_new_object(void);
void json_add_integer(cJSON *object, const char *key, int64_t value);
/* Adds the object as one line, and deletes it. */
void json_add_line(struct buffer *out, cJSON *object);
