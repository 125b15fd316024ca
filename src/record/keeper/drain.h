/* Emptying the pool. */
#pragma once

#include "record/keeper/roll.h"
#include "record/recording.h"

/* It lasts as long as the process. */
struct drain *drain_new(struct recording *recording);
/* Stores and frees the chunks that are finished. The last pass takes all as finished. */
void drain_pass(struct drain *drain, bool is_last);
/* Stores the rest as they are now, so that the files hold all there is. */
void drain_save(struct drain *drain);
struct roll *drain_roll(struct drain *drain);
