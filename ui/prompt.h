/* Asking for a line of text on the last row. */
#pragma once

#include "ui/session.h"

/* NULL if the user backs out. The answer lives as long as the UI, and Up brings it back. */
const char *prompt_ask(struct ui *ui, const char *label, const char *initial);

/* A prompt whose answer can be refused. Set the complaint and run it again to have it mended. */
struct prompt {
    const char *label;
    const char *help;    /* shown above it; may be NULL */
    const char *history; /* the state file that keeps its answers; NULL for the session's own */
    const char *text;    /* what it starts with, and then the answer */
    struct error complaint;
    int fault; /* the offset in `text` that the complaint is about, or -1 */
    /* Optional: adds what may be meant by the text so far. Up and Down then pick among them, and
     * the help shows only if there is none. */
    void (*list_choices)(void *context, const char *typed, line_list *choices);
    void *context;
    size_t choice;
};

/* False if the user backs out. */
bool prompt_run(struct ui *ui, struct prompt *prompt);
