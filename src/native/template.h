/* A template spells the bytes that a plan's steps gave. It is text, kept in the recording's notes,
 * with fields between TEMPLATE_OPEN and TEMPLATE_CLOSE. A field starts with a letter:
 *
 *   A NAME                   the next value, an argument of this name
 *   i u b c f x p SIZE SHIFT BITS   a signed or unsigned integer, bool, character, floating-point
 *                            or x87 number, or pointer; after i or u come any " VALUE=NAME"
 *   s                        a string
 *   ( and )                  around what is behind a pointer, or may be absent
 *   [ and )                  around what spells each item of a list */
#pragma once

#include "base/buffer.h"
#include "probes/abi/plan.h"

#define TEMPLATE_OPEN "\1"
#define TEMPLATE_CLOSE "\2"

/* Adds to the JSON of a call's arguments, or of its result. Values for which there are no bytes are
 * spelled as `lacking`. */
void template_fill(const char *template, struct text bytes, const char *lacking, bool is_result,
                   struct buffer *json, struct buffer *scratch);
