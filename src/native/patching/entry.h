/* Whether a function's entry may be patched. */
#pragma once

#include "native/patching/refusal.h"
#include "native/patching/survey.h"
#include "probes/abi/patches.h"

/* Whether what the unwind table lists here is a function, and not a part of one. */
bool entry_is_function(const struct survey *survey, uint64_t start);
/* Fills in a PATCH_ENTRY, unless that would not be safe. */
enum refusal entry_plan(const struct survey *survey, uint64_t start, struct planned_patch *patch);
