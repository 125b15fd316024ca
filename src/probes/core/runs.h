/* Runs. A call of a function with FUNCTION_RUNS is the root of one, named after the function. To
 * let rules name it from its arguments, a runtime does this before it asks probe_wants_arguments:
 *
 *     if (function & FUNCTION_RUNS)
 *         function = probe_name_run(thread, function, &arguments);
 */
#pragma once

#include "probes/core/value_text.h"

struct run_arguments {
    void *context;
    int count; /* the receiver, such as self, is not among them */
    const char *const *names;
    /* Follows `fields`, each a key or field, from an argument (-1 is the receiver), and formats
     * what is there: a string as its plain text, with format_bytes. False if nothing is there. */
    bool (*look)(void *context, int argument, char *const *fields, int field_count,
                 struct value_text *text);
    size_t floor; /* the calls up to this depth are of another task, which woke this one */
};

/* Gives the function to enter, which lacks FUNCTION_RUNS if this call is no root after all. */
probe_function probe_name_run(struct probe_thread *thread, probe_function function,
                              const struct run_arguments *arguments);

/* As a call that was entered with FUNCTION_RUNS returns: reads the outcome, if its rule has one.
 * The result is one more argument, named "return". */
void probe_end_run(struct probe_thread *thread, const struct run_arguments *arguments);
/* Whether this process has come to a test. */
bool probe_runs_tests(void);

/* A number that no other run has; and its key, as a rule whose key is {x.__run__} has it. */
uint64_t probe_run_number(void);
uint64_t probe_run_key(uint64_t number);

/* Makes the innermost call a root with no rule, as for a later stretch of a run; see trace_run. */
void probe_run(struct probe_thread *thread, uint64_t key, const char *name);
/* Says how the run with this key went, or with 0 the innermost run that is open on this stack. The
 * words are those of "outcome" in tracetui-rules(5). */
void probe_outcome(struct probe_thread *thread, uint64_t key, const char *word);
