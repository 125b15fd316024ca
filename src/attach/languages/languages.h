/* The languages that can be read, and what they share. */
#pragma once

#include "attach/language.h"

extern const struct language python_language, hotspot_language, java_language, dotnet_language,
    powershell_language;

/* Leaves a thread only the native frames that are worth showing above its language's: those above
 * the first of `runtime`, or of code that is in no file if that is NULL; and only if some are
 * neither the C library's nor in a file that matches `standard`, a glob. */
void keep_foreign_frames(struct snapshot_thread *thread, const struct image *runtime,
                         const char *standard);

/* The thread that a runtime has named, with no frames. It is added if the snapshot lacks it. */
struct snapshot_thread *answered_thread(struct target *target, struct snapshot *snapshot,
                                        pid_t inner_tid);

/* These say what a thread waits for. Ids are in the process's namespace, or 0. `what` is freed. */
void wait_for_lock(struct target *target, struct snapshot_thread *thread, struct buffer *what,
                   pid_t holder);
void wait_for_thread(struct target *target, struct snapshot_thread *thread, pid_t awaited,
                     struct text name);

/* java/hotspot.c */

extern const char *const java_modules[];

/* dotnet/dotnet.c */

extern const char *const dotnet_modules[];
bool runs_dotnet(struct target *target);
/* Says why channel_find has failed, for a socket that `setting` turns off. Gives false. */
bool dotnet_lacks_socket(const char *runtime, const char *setting, struct error *error);
