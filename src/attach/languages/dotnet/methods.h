/* The method, file and line at each address of managed code, as a rundown lists them. */
#pragma once

#include "attach/languages/dotnet/nettrace.h"
#include "attach/snapshot.h"

/* One thread may take in a rundown while others describe addresses. */
struct methods *methods_new(void);
void methods_free(struct methods *methods);

void methods_note(struct methods *methods, const struct nettrace_event *event);
/* What was noted since the last call replaces all that was known, or is dropped. */
void methods_end_rundown(struct methods *methods, bool is_whole);

enum code_kind {
    CODE_NEW,     /* another rundown may name it */
    CODE_UNNAMED, /* one has not */
    CODE_STUB,    /* the runtime's own, which no stack trace shows */
    CODE_METHOD
};

/* For a file, where there is no process to look into. Never gives CODE_NEW. */
enum code_kind methods_name(struct methods *methods, uint64_t address, struct buffer *name);
/* The address is within an instruction. Fills `frame` for a method; for a stub, only its start. */
enum code_kind methods_describe(struct methods *methods, struct target *target, uint64_t address,
                                struct snapshot_frame *frame);
/* Adds the frame, without a name if none is known; or none for a stub. */
enum code_kind methods_add_frame(struct methods *methods, struct target *target, uint64_t address,
                                 struct snapshot_thread *thread);
/* Whether any address was new since the last rundown. */
bool methods_need_rundown(struct methods *methods);

/* Adds a method's name as its source has it. `type`, as in
 * "Shop.Cart`1+<Total>d__3[System.__Canon]", is overwritten. */
void add_method_name(struct buffer *out, char *type, const char *given);
