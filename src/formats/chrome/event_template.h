/* Most of a large trace is plain calls that differ only in their phase, their digits and their
 * name. A template cut from one of them checks the next in a few vector instructions, and says
 * where its members lie. */
#pragma once

#include "formats/chrome/reader.h"

enum {
    EVENT_TEMPLATES = 8,
    LONGEST_STRETCH = 96
};

/* Each byte may be from `low` up to `low + span`. */
struct stretch {
    unsigned char low[LONGEST_STRETCH], span[LONGEST_STRETCH];
    size_t size;
};

/* Where a member's value lies. Of a time, `size` counts the digits before the point. */
struct hole {
    uint8_t stretch, offset, size, decimals;
};

struct event_template {
    struct stretch stretches[2]; /* up to the name's text; from there to the next event */
    struct hole holes[CHROME_NAME];
};

/* All zero is none. */
struct event_templates {
    struct event_template all[EVENT_TEMPLATES];
    uint8_t order[EVENT_TEMPLATES]; /* the last used first */
    size_t count, misses;
};

struct plain_call {
    int64_t time, duration;
    struct text pid, tid, name; /* as they are written */
    char phase;
};

static inline bool is_call_phase(char phase)
{
    return (phase == 'B') | (phase == 'E') | (phase == 'X');
}

/* False if the event has more to it than that. */
bool is_plain_call(const struct chrome_event *event);
/* For a plain call that no template fitted, and the start of the event after it. */
void event_template_learn(struct event_templates *event_templates, const struct chrome_event *event,
                          const char *next);
/* Takes the event at `at` if it fits one, and gives the start of the next; or NULL. */
const char *event_template_take(struct event_templates *event_templates, const char *at,
                                const char *end, struct plain_call *call);
