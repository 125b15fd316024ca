/* What a pass over all of a module's instructions tells: which addresses they name. */
#pragma once

#include "base/map.h"
#include "native/patching/object.h"

#include <elfutils/libdw.h>

/* An instruction that names a function, or the slot of an import. */
struct use {
    uint64_t address;
    size_t used; /* the number of that */
    uint8_t size;
    bool is_a_call; /* which a patch can lead elsewhere; the address is neither kept nor compared */
};

struct uses {
    ARRAY(struct use) list; /* in order of `used` */
    size_t *firsts;         /* for each number, and one more */
};

struct survey {
    const struct object *object;
    Dwarf_CFI *frames;
    struct extent code;
    uint8_t *reached, *called; /* a bit for each byte of that */
    struct uses imports;
};

void survey_take(struct survey *survey, const struct object *object);
void survey_free(struct survey *survey);

/* Whether any instruction names an address in the code; and whether one that is no jump does. */
bool survey_is_reached(const struct survey *survey, uint64_t address);
bool survey_is_called(const struct survey *survey, uint64_t address);

/* Makes another pass. The map is from addresses to one more than their numbers, which are below
 * `count`. */
void survey_uses(struct survey *survey, const struct map *sought, size_t count, struct uses *uses);
void uses_free(struct uses *uses);
