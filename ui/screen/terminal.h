/* Taking over the terminal, reading from it, and giving it back however the program ends. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

enum event_kind {
    EVENT_KEY,
    EVENT_RESIZE,
    EVENT_PRESS,
    EVENT_RELEASE,
    EVENT_WHEEL,
    EVENT_HANGUP, /* the terminal is gone */
};

struct event {
    enum event_kind kind;
    char key[16];       /* as the help spells it: "q", "Enter", "Ctrl-L", "Shift-Left" */
    uint32_t character; /* 0 unless the key types one */
    int x, y;
    int step; /* of the wheel: -1 up, 1 down */
};

bool terminal_start(bool mouse, struct error *error);
void terminal_stop(void);

/* Asks it to put the text on the clipboard, which it may refuse without a word. */
void terminal_copy(struct text text);
/* Runs a program on it, and takes it back. Gives an error number if that cannot be started. */
int terminal_lend(char *const *arguments);

struct event terminal_wait(void);
/* Whether terminal_wait has an event to give within that time. */
bool terminal_is_ready(int timeout_ms);
/* Whether the user has asked to stop since the last event. Other keys are kept for later. */
bool terminal_interrupted(void);

/* Whether it is one of these keys, named with spaces between. `keys` may be NULL. */
bool event_is(const struct event *event, const char *keys);
