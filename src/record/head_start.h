/* A thread of the recorder's that begins the database while the program runs, with a core that
 * nothing else wants; see formats/recording/ahead.h. */
#pragma once

#include "formats/recording/reader.h"
#include "store/store.h"

/* NULL if there can be none. The rest take that too. */
struct head_start *head_start_begin(const struct recording *recording, const char *path,
                                    const struct store_options *options);
/* As soon as the program has ended. */
void head_start_stop(struct head_start *head);
/* Once the keeper has ended: reads the rest and writes the database. False if that has to be done
 * from the start. Either way it is used up. */
bool head_start_finish(struct head_start *head, const char *path, struct reading *reading,
                       int64_t room);
void head_start_free(struct head_start *head);
