/* What the files that record Ruby's variables share. */
#pragma once

#include "probes/runtimes/ruby/ruby.h"
#include "probes/runtimes/shared/variables/shadows.h"

/* Never 0, since no value is -4. */
static inline uint64_t print_value(rb_value value)
{
    return value + 4;
}

/* changes.c */

extern __attribute__((visibility("hidden"))) bool ruby_hears_deaths;

/* layouts.c */

const struct rb_iseq *parent_of(const struct rb_iseq *iseq);
/* NULL unless the variables of this code are recorded. A block's include those around it. */
const struct layout *layout_of(const struct rb_iseq *iseq);

enum {
    SLOT_OF_SELF = 0
};

/* members.c */

extern __attribute__((visibility("hidden"))) const struct objects ruby_objects;
