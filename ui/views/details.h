/* What the Call pane can say. */
#pragma once

#include "ui/page.h"
#include "ui/session.h"

/* The selected call, and the selected instant if there is one. */
void describe_selection(struct ui *ui, struct page *page);
/* Adds "name amount" to the flow of the page, unless the amount is UNKNOWN. */
void describe_amount(struct page *page, const char *name, struct label label, int64_t amount);
/* A node's path and figures. `is_inverted` says that the tree is bottom-up. `before` is its total
 * in the other trace, or UNKNOWN. */
void describe_node(struct ui *ui, const struct tree *tree, uint32_t index, bool is_inverted,
                   int64_t before, struct page *page);
/* Adds a value: on rows of its own in a full page, else after the one before. Empties `text`. */
void describe_item(struct page *page, struct line *text);
void describe_location(const struct function *function, struct page *page);
