/* Rules, from options and from rulesets (tracetui-rules(5)), on their way to the probes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json_tree.h"
#include "base/memory.h"
#include "probes/abi/raw.h"

struct rule {
    struct raw_rule raw; /* its offsets are into `text`, which never uses 0 */
    char *origin;        /* what to call it if it matches nothing; NULL if that is no matter */
};

/* All zero is none. */
/* What --vars stands for. */
enum {
    RULES_OF_VARIABLES = RULE_VARIABLES | RULE_ARGUMENTS | RULE_RESULT
};

struct rules {
    ARRAY(struct rule) list;
    struct buffer text;
    struct buffer lenses;   /* the names of those that gave rules, one to a line */
    struct buffer commands; /* the entries of the table of values/commands.h */
    bool narrows, keeps_default, wants_throws;
};

/* Keeps a pattern, and gives its offset. */
uint32_t rules_text(struct rules *rules, struct text text);
/* The one that best says which rule this is. */
const char *rules_pattern(const struct rules *rules, const struct raw_rule *rule);
/* Takes `origin`. */
void rules_add(struct rules *rules, const struct raw_rule *rule, char *origin);
/* A rule that `option` gave. With no pattern it is for whatever is traced. */
void rules_add_option(struct rules *rules, unsigned kinds, const char *option, const char *pattern);
/* The rule for an --only-runs. */
void rules_add_only_runs(struct rules *rules, const char *pattern);
/* The rule for a --log-file. */
void rules_add_log(struct rules *rules, const char *pattern);

/* ruleset.c. `name` is for messages; with none, rules that match nothing are not reported. */
bool rules_parse(struct rules *rules, struct text json, const char *name, struct error *error);
/* The same for one that is a part of another document. */
void rules_add_ruleset(struct rules *rules, struct json_tree *tree, const cJSON *ruleset,
                       bool is_built_in);
void rules_add_built_in(struct rules *rules);
void rules_add_built_in_logs(struct rules *rules);
/* names.c */
bool rules_parse_list(struct rules *rules, struct text list, const char *path, struct error *error);

/* The room that they take after a struct raw_control. */
size_t rules_size(const struct rules *rules);
void rules_install(const struct rules *rules, struct raw_control *control);
/* A control of no recording, with only these rules. Free it. */
struct raw_control *rules_control(const struct rules *rules);
void rules_free(struct rules *rules);
