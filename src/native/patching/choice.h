/* Which functions the rules choose for patching. A pattern that was meant for a script, or for a
 * program built for calls, may match much else by chance. So each module has a least precision, and
 * a rule that is less precise does not apply to it. */
#pragma once

#include "base/memory.h"
#include "probes/abi/filter.h"

enum precision {
    PRECISION_ANY,     /* "*" */
    PRECISION_PATTERN, /* "parse_*" */
    PRECISION_NAME,    /* "parse_line" */
    PRECISION_NATIVE,  /* it can only mean native code: "libz.so*", "parse.c", "PyList_*" */
    PRECISION_OFFSET,  /* "git+0x235700", which alone chooses a function with no symbol */
};

struct choice {
    struct raw_control *control;
    ARRAY(struct raw_rule *) choosing, excluding;
    bool needs_files; /* some rule may look at a function's source file */
};

/* Takes the rules that are precise enough for the module with this name. */
void choice_make(struct choice *choice, struct raw_control *control, const char *module,
                 enum precision least);
void choice_free(struct choice *choice);

/* Whether a rule matches and none excludes. Those that match are marked so. */
bool choice_takes(const struct choice *choice, const struct function_facts *facts);
/* Whether a rule has this very name as its pattern. */
bool choice_names(const struct choice *choice, const char *name);
