/* A call's result is stored as a JSON value, and its arguments as an object of those. A spelling is
 * a JSON number if it reads as one, and otherwise a string. A tool's own JSON is kept as it is. */
#pragma once

#include "values/value.h"

/* Adds a value as its own language spells it: 'text', None, O_RDONLY, -3.5. */
void value_add(struct buffer *json, struct text spelling);

/* Adds a member to the object in `arguments`, which starts out empty and is whole after each call.
 * The first takes a spelling, as value_add does; the second takes JSON. */
void argument_add(struct buffer *arguments, struct text name, struct text spelling);
void argument_add_json(struct buffer *arguments, struct text name, struct text json);

/* The JSON of the argument at this position, from 0, not counting self or this; or empty. */
struct text argument_at(struct text arguments, int64_t position);
/* The JSON of the argument that a path starts with, which is taken off the path; or empty. Its name
 * may have dots, as order.total does if a rule captured it so. */
struct text argument_on_path(struct text arguments, struct value_path *path);

/* The spelling that a JSON value holds. It lasts as long as a node of the tree would. */
struct text stored_spelling(struct value_tree *tree, struct text json);

/* Whether anything was cut, masked or unreadable. */
bool spelling_has_gap(struct value_tree *tree, struct text spelling);
bool result_has_gap(struct value_tree *tree, struct text json);
bool arguments_have_gap(struct value_tree *tree, struct text arguments);
