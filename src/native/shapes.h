/* Turns a type at a place into steps that capture it, and the template that spells it. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "native/passing.h"

struct shaper {
    struct raw_control *control;
    ARRAY(struct plan_step) steps;
    struct buffer *template;
    size_t most_bytes; /* that the steps of this part can give */
    unsigned flags;    /* for strings */
    size_t most_steps;

    /* What took a search, by the address of a type's entry. */
    struct map name_index, definition_index;
    ARRAY(char *) names;
    ARRAY(struct type) definitions;
};

/* For when the entries that it has seen are gone. */
void shaper_forget(struct shaper *shaper);
void shaper_free(struct shaper *shaper);

/* Readies a type that is passed by value, and says whether it is nontrivial. */
bool shape_prepare(struct shaper *shaper, struct type *type);
/* Adds one argument, or the result. */
void shape_value(struct shaper *shaper, const char *name, struct type type,
                 const struct place *place, bool is_secret);
