/* The chosen functions whose calls are not all in the trace, for telling the user. */
#pragma once

#include "base/intern.h"
#include "native/patching/refusal.h"
#include "probes/abi/pool.h"

/* All zero is none. */
struct missing {
    struct intern patched, refused[REFUSAL_COUNT];
};

/* With REFUSAL_NONE, says that a function's entry is patched. */
void missing_add(struct missing *missing, enum refusal refusal, const char *name);
/* Gives the recording a notice for each cause. */
void missing_report(const struct missing *missing, struct pool *pool);
void missing_free(struct missing *missing);
