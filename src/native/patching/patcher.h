/* Answers the probe's question of where to patch a module; see probes/abi/patches.h. */
#pragma once

#include "native/symbols.h"
#include "probes/abi/patches.h"
#include "probes/abi/pool.h"

enum program_role {
    ROLE_NATIVE = 1,
    ROLE_BUILT_FOR_CALLS, /* only the patcher finds this out */
    ROLE_SHELL,
    ROLE_INTERPRETER, /* of a language whose own calls are traced */
};

/* `command` is the program that the recording starts. */
struct patcher *patcher_new(struct pool *pool, struct symbols *symbols,
                            enum program_role (*role_of)(const char *path), const char *command);
/* Tells the recording which of the chosen functions are missing, and frees the patcher. */
void patcher_finish(struct patcher *patcher);

void patcher_answer(struct patcher *patcher, const struct patches_question *question,
                    struct patches_answer *answer);

/* As symbols_describe, but under the name that the rules chose. The place may be an import's slot.
 */
void patcher_describe(struct patcher *patcher, const struct raw_address *place,
                      struct function_facts *facts);
/* If it is, the import's symbol; otherwise NULL. */
const char *patcher_import(struct patcher *patcher, const struct raw_address *place);
