/* A value is stored as its own language spells it: 'text', [1, 2], {"key" => 3}, Order{id: 4},
 * #<Order @id=5>, @{Id=6}, {st_size=7, ...} or JSON. This reads any of those back as a tree. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

enum value_kind {
    VALUE_SCALAR, /* a number, a word, a message, or anything else that shows no parts */
    VALUE_STRING,
    VALUE_LIST, /* or a tuple or set */
    VALUE_MAP,
    VALUE_OBJECT, /* a type with fields */
    /* These are marks that stand in place of a value. */
    VALUE_CUT,
    VALUE_MASKED,
    VALUE_UNREADABLE
};

/* Its texts are parts of the spelling. Its items follow it in memory, each with its own. */
struct value_node {
    struct text text;
    struct text key;  /* as written, with any quotes; NO_TEXT for an item that has none */
    struct text type; /* what stands before the bracket, or first in angle brackets */
    uint32_t size;    /* in nodes, with itself */
    enum value_kind kind;
    bool is_open;  /* its end was cut off, or could not be read */
    bool is_whole; /* it is known to have no gap */
};

/* All zero to begin with, and good for many values. Nodes last until it is next used. */
struct value_tree {
    ARRAY(struct value_node) nodes;
    struct buffer spelling, scratch;
};

enum key_kind {
    KEY_NAME,    /* the first field or key of this name, whether it has quotes or not */
    KEY_STRING,  /* the same, but one in quotes comes first */
    KEY_LITERAL, /* the same, but one with no quotes comes first */
    KEY_INDEX,   /* of a list, from 0, or from -1 backwards; of a map, a literal */
    KEY_POSITION /* of any item, from 0 */
};

struct value_key {
    enum key_kind kind;
    struct text name;
    int64_t index;
};

struct value_path {
    const struct value_key *keys;
    size_t count;
};

#define WHOLE_VALUE ((struct value_path){NULL, 0})

/* Any text has a tree. With a path, what is off that path may be left unread. */
const struct value_node *value_parse(struct value_tree *tree, struct text spelling,
                                     struct value_path path);
/* The same for a spelling that has no gap, when its items are not wanted. */
const struct value_node *value_as_leaf(struct value_tree *tree, struct text spelling);
void value_tree_free(struct value_tree *tree);

#define FOR_EACH_ITEM(item, node)                                                  \
    for (const struct value_node *item = (node) + 1; item < (node) + (node)->size; \
         item += item->size)

static inline bool value_is_mark(const struct value_node *node)
{
    return node->kind >= VALUE_CUT;
}

/* The part at that path. NULL if there is none; a mark with no text if there may have been one.
 * Its items may have been left unread. */
const struct value_node *value_find(struct value_tree *tree, struct text spelling,
                                    struct value_path path);
/* The node that has a value's items: itself, or what is in deque([1]) and the like. NULL if it can
 * have none. */
const struct value_node *value_container(const struct value_node *node);
/* How many items a container has, with those that were left out; -1 if that is not known. */
int64_t value_length(const struct value_node *container);
/* Whether an item is the mark for those that were left out. */
bool value_is_rest(const struct value_node *item);
/* Whether a key, as written, is sure to be the one that is sought. */
bool value_key_is(struct value_tree *tree, struct text written, const struct value_key *key);

/* The first place in its text at which something was cut, masked or unreadable; or NULL. */
const char *value_first_gap(const struct value_node *node);
/* What is between a string's quotes, as written. Any other spelling is given as it is. */
struct text value_unquoted(struct text spelling);
/* The same for a node, which may be a string that is never closed. */
struct text value_inside(const struct value_node *node);
/* The bytes that the inside of a string stands for. Uses `scratch` if there are escapes. */
struct text value_unescape(struct text inside, struct buffer *scratch);
/* None, nil, null or $null. */
bool value_is_null(const struct value_node *node);

/* Says whether two keys, types or leaves count as equal. `key` is that of the leaves, or empty. */
typedef bool value_comparer(void *context, struct text key, struct text left, struct text right);
/* Whether two values agree in all that both show. */
bool values_agree(struct text name, const struct value_node *left, const struct value_node *right,
                  value_comparer *is_same, void *context);
