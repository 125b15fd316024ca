/* What a pass over all of a module's instructions tells: where it may be patched. */
#pragma once

#include "native/patching/object.h"
#include "native/patching/refusal.h"
#include "probes/abi/patches.h"

#include <elfutils/libdw.h>

/* An instruction that reads an import's slot. */
struct import_use {
    uint64_t address;
    size_t import; /* its index */
    uint8_t size;
    bool is_a_call; /* what it reads is called, and is neither kept nor compared */
};

struct survey {
    const struct object *object;
    Dwarf_CFI *frames;
    struct extent code;
    /* A bit for each byte of that: some instruction names it; and one that is no jump does. */
    uint8_t *reached, *called;
    ARRAY(struct import_use) uses; /* by import */
    size_t *first_uses;            /* of each import, and one more */
};

void survey_take(struct survey *survey, const struct object *object);
void survey_free(struct survey *survey);

/* Whether what the unwind table lists here is a function, and not a part of one. */
bool survey_is_function(const struct survey *survey, uint64_t start);
/* Fills in a PATCH_ENTRY, unless that would not be safe. */
enum refusal survey_entry(const struct survey *survey, uint64_t start, struct planned_patch *patch);
