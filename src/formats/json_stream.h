/* Walks a JSON document that is larger than memory, one value at a time. */
#pragma once

#include "base/json.h"
#include "formats/input.h"

/* Skips white space and gives the next byte without taking it; -1 at the end of the file. */
int stream_peek(struct input *input);
/* The same, skipping commas too. */
int stream_next_item(struct input *input);
/* Takes the byte if it is next. */
bool stream_accept(struct input *input, char byte);
/* Takes one whole value, valid until the next read. After a fault nothing is taken. */
enum json_status stream_take(struct input *input, struct text *value);
/* Takes a key and its colon. */
enum json_status stream_key(struct input *input, struct buffer *key);
/* Passes over a value of any size, checking only its brackets and quotes. */
enum json_status stream_skip(struct input *input);
