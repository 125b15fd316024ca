/* Asking where a value came from, and what values a variable had. */
#pragma once

#include "analysis/origin/origin.h"
#include "ui/session.h"

#define NO_VARIABLES "This trace holds no variables. record --vars keeps them."

enum question_kind {
    QUESTION_TYPED,  /* a name or a value, at the standpoint */
    QUESTION_OUTPUT, /* a word of a line */
    QUESTION_CALL,   /* an argument of the standpoint's call, or "return" */
    QUESTION_CHANGE,
    QUESTION_READ
};

struct value_question {
    enum question_kind kind;
    struct text text;
    struct standpoint standpoint;
    int64_t id; /* of the line or the change */
    const struct origin_read *read;
    int64_t row; /* of the answer, from 1, where the cursor was left; 0 at first */
};

/* All that were asked are kept, so that Backspace can lead back to any. */
struct questions {
    struct sources sources;
    struct inquiry inquiry;
    ARRAY(struct value_question) asked;
};

extern const struct view_type origin_view, history_view;

struct questions *ui_questions(struct ui *ui);
void questions_free(struct questions *questions);
/* The one that the user's place is about. */
struct value_question *ui_question(struct ui *ui);

/* These are about the value that the view has picked, or else ask which one is meant. */
void show_origin(struct view *view, int step);
void show_history(struct view *view, int step);

/* For the views that answer. `loaded` is the question that the view has rows for. */

/* Loads the view again if the user has come back to another question. */
void heed_question(struct view *view, const size_t *loaded);
void go_to_step(struct view *view, int step);
