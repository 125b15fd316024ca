/* A failure's cause, handed up to whoever can tell the user. */
#pragma once

#include <stdbool.h>

struct error {
    char message[1024]; /* empty while nothing has failed */
};

/* Keeps the first cause, since later ones follow from it. */
__attribute__((format(printf, 2, 3))) void error_set(struct error *error, const char *format, ...);

/* For `return FAIL(error, "...")` in a function that gives a bool. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

static inline bool failed(const struct error *error)
{
    return error->message[0] != '\0';
}

/* Prints "tracetui: " and one line to stderr, with control codes made harmless. */
__attribute__((format(printf, 1, 2))) void tell(const char *format, ...);
/* The same for each line of a text, which may be NULL. */
void tell_lines(const char *text);
