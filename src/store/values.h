/* Keeps each distinct value once, in the table `value`. */
#pragma once

#include "base/intern.h"
#include "store/pages.h"

struct value_table {
    struct bulk_table table;
    struct intern known; /* the values after the row `forgotten` */
    int64_t forgotten;
    uint32_t *seen;  /* the hashes of recent values */
    int64_t put_off; /* how often a value stayed in place that may get a row next time */
};

/* Whatever the table holds. */
bool value_stays_in_place(struct text json);
/* These give the text to store in place of the JSON, which may lie in `stored`. */
struct text store_value(struct value_table *values, struct text json, struct buffer *stored);
struct text store_arguments(struct value_table *values, struct text object, struct buffer *stored);
/* Frees its memory. The rows stay. */
void value_table_forget(struct value_table *values);
