/* Ruby's blocks are not recorded as calls. Their lines and variables are those of the innermost
 * call, which is the method that yields, if that is traced. Each turn begins by setting the
 * parameters. */
#pragma once

#include "analysis/variables/execution.h"

/* Whether the place is in that function's own text. Always true outside Ruby. */
bool is_in_function(struct inquiry *inquiry, uint32_t function, struct position at);
/* The block under the node that has a parameter of this name; or NULL. */
const struct node *block_with(const struct node *node, struct text name);
/* The block of the statement whose turn begins with this hit; NULL if it is not such a hit. */
const struct node *block_begun_by(const struct execution *execution, const struct hit *hit);
/* Where a method's last statement is, if its last line was only one of a block; else no place. */
struct position last_own_position(const struct execution *last);
/* Whether it goes on in the lines below, as `xs.each do |x|` does. */
bool opens_block(const struct node *node);
