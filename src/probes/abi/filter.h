/* What the rules say of a function, a type or a name. Probes and the recorder share this. */
#pragma once

#include "probes/abi/raw.h"
#include "values/names.h"

#include <stddef.h>

/* A function's number, above the bits that say how to treat it. Never 0. */
typedef uint32_t probe_function;

enum {
    FUNCTION_TRACED = 1,
    FUNCTION_LIBRARY = 2, /* traced only when its caller has FUNCTION_LEADS */
    FUNCTION_LEADS = 4,
    FUNCTION_ARGUMENTS = 8,
    FUNCTION_RESULT = 16,
    FUNCTION_STARTS = 32,
    FUNCTION_SECRET = 64, /* named like a secret, so its result is one */
    FUNCTION_KNOWN = 128,
    FUNCTION_RUNS = 256,   /* may be the root of a run; see runs.h */
    FUNCTION_TEXT = 512,   /* see texts.h */
    FUNCTION_BRIEF = 1024, /* of its arguments, only the first is captured */
    FUNCTION_SHIFT = 11,
    FUNCTION_FLAGS = (1 << FUNCTION_SHIFT) - 1,
    FUNCTION_LIMIT = 1 << (32 - FUNCTION_SHIFT),
};

struct function_facts {
    const char *name;   /* as it is shown */
    const char *alias;  /* another name that rules may use, or NULL */
    const char *module; /* or NULL */
    const char *file;   /* or NULL */
    uint32_t line;
    bool own;               /* the program's code, not a library's */
    const char *parameters; /* their names, as "a, b", without the receiver; or NULL */
    bool needs_rule;        /* a library's that is not traced even when the program calls it */
};

/* `*` stands for any text and `?` for any one byte. */
bool glob_matches(const char *pattern, const char *text);
/* A path matches whole, or from any slash on. */
bool path_matches(const char *pattern, const char *path);

/* Where the name of the gem that holds a file begins in its path, or NULL. It ends at `*end`. */
const char *gem_of_path(const char *path, const char **end);
/* Whether a Ruby file belongs to the gem that is known by this name, wherever it is installed. */
bool gem_matches(const char *name, const char *path);

/* The flags for a function, with a new number unless it can never be shown. */
probe_function filter_function(struct raw_control *control, const struct function_facts *facts);

/* Whether the changes of its variables are recorded, if its lines are. */
bool filter_variables(struct raw_control *control, const struct function_facts *facts);

/* Whether a rule matches, which it is then known to have done. */
bool filter_rule_takes(struct raw_control *control, struct raw_rule *rule,
                       const struct function_facts *facts);
/* Whether a rule includes a whole package or gem by its name, and these facts are of that. */
bool filter_includes_package(struct raw_control *control, const struct function_facts *facts);
/* Whether any rule is of one of these kinds. */
bool filter_has_kind(struct raw_control *control, unsigned kinds);
/* Whether a rule names the function and asks for its values; with no facts, any function. */
bool filter_names_values(struct raw_control *control, const struct function_facts *facts);

/* One more than the index of the last rule that makes the function a root; 0 if none does. */
uint32_t filter_run_rule(struct raw_control *control, const struct function_facts *facts);
/* Whether any rule may look at the function's parameters, where it costs something to name them. */
bool filter_needs_parameters(struct raw_control *control, const struct function_facts *facts);
/* Whether --lines takes in a file. The facts have no name. */
bool filter_lines(struct raw_control *control, const struct function_facts *facts);

/* Whether any rule names fields of this type, and whether one names this field. */
bool filter_has_fields(struct raw_control *control, const char *type, const char *alias);
bool filter_field(struct raw_control *control, const char *type, const char *alias,
                  const char *field);

enum {
    FILTER_NAME_SIZE = PLAIN_NAME_SIZE /* as much of a name as is judged */
};

/* Whether a parameter, field or key of this name holds a secret. */
bool filter_is_secret(struct raw_control *control, const char *name, size_t size);
/* Gives these rules to a masker that is all zero. */
void filter_masker(struct raw_control *control, struct masker *masker);

/* As a pattern, this stands for all that is traced by default. */
#define PATTERN_DEFAULT "@default"

/* A rule with a condition or an outcome, as the built-in ones have, asks for no function's calls.
 * So it must not cause patching, slower hooks, or the loss of .NET's precompiled code. */
static inline bool filter_rule_is_passive(const struct raw_rule *rule)
{
    return rule->when || rule->outcome;
}
