/* What the files of why-not share. */
#pragma once

#include "analysis/sources.h"
#include "analysis/why_not/why_not.h"
#include "query/totals.h"

enum {
    MOST_CALLERS = 8
};

struct explainer {
    struct db *db;
    struct scope scope; /* with no function */
    const char *sought;
    struct totals_list ran;
    struct sources sources;
    struct reason_list *reasons;
    int callers;
    struct text near_name; /* what may have been meant, if the source lacks the name */
    bool is_in_doubt;      /* the recording may have missed it */
};

bool is_sought(const char *sought, const char *name);
/* `call` may be NULL. The result is valid until the next is added. */
__attribute__((format(printf, 4, 5))) struct reason *add_reason(struct explainer *explainer,
                                                                enum reason_kind kind,
                                                                const struct call *call,
                                                                const char *format, ...);
/* The scope's call of that function which follows call `id`. */
bool next_call_of(struct explainer *explainer, uint32_t function, int64_t id, struct call *call);
/* The words between a caller and the function, which claim no more than is known. */
const char *never_called(const struct explainer *explainer);
/* "ran once", "ran 1,200 times" */
struct label times_label(int64_t calls);
/* Says what the function's calls called, and how that one ended. */
void tell_behaviour(struct explainer *explainer, const struct call *call);

/* why_not_source.c. Gives whether the source names the function at all. */
bool ask_source(struct explainer *explainer);
/* Says where, in the source of the function of `call`, it turned away from `callee`. */
void tell_branches(struct explainer *explainer, const struct call *call, struct text callee);

/* why_not_reference.c. Gives whether the function ran there. */
bool ask_reference(struct explainer *explainer, struct db *reference);
