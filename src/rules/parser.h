/* Reading JSON that a person wrote: a ruleset or a lens. It is scanned rather than built, since
 * each mistake needs its line. */
#pragma once

#include "base/error.h"
#include "base/json.h"

struct parser {
    struct rules *rules; /* where rules go */
    const char *name;
    struct json json;
    const char *counted; /* lines are counted up to here */
    int line;
    struct buffer key, value;
    struct error *error;
};

struct parser parser_over(struct text json, const char *name, struct error *error);
/* Frees it, and gives whether all was well. `what` is what the file should hold. */
bool parser_end(struct parser *parser, const char *what);

int parser_line_at(struct parser *parser, const char *place);
/* Gives false. */
__attribute__((format(printf, 3, 4))) bool parser_mistake(struct parser *parser, const char *place,
                                                          const char *format, ...);
bool parser_going(const struct parser *parser);
/* Where the next value begins. */
const char *parser_here(struct parser *parser);
bool parser_open_as(struct parser *parser, char bracket, const char *what);
/* Leaves the key in `parser->key`, and gives its place; NULL after the last. */
const char *parser_next_key(struct parser *parser);
bool parser_key_is(struct parser *parser, const char *name);
bool parser_next_element(struct parser *parser);

/* ruleset.c: reads the next value as a ruleset. */
void rules_take(struct parser *parser);
