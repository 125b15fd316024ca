#include "formats/json_walk.h"

#include "base/memory.h"
#include "base/word.h"
#include "formats/reading.h"

enum {
    BYTES_JUDGED = 32
};

int json_walk_peek(struct json_walk *walk)
{
    struct input *input = walk->input;
    do {
        struct json json = json_over(input_window(input));
        json_peek(&json);
        input->at = json.at;
    } while (input->at == input->end && input_more(input));
    return input->at < input->end ? (unsigned char)*input->at : -1;
}

int json_walk_peek_item(struct json_walk *walk)
{
    int next;
    while ((next = json_walk_peek(walk)) == ',')
        walk->input->at++;
    return next;
}

bool json_walk_accept(struct json_walk *walk, char byte)
{
    bool is_next = json_walk_peek(walk) == byte;
    walk->input->at += is_next;
    return is_next;
}

/* The first byte of the next value; 0 after a fault. */
static int peek_value(struct json_walk *walk)
{
    int next = walk->status ? 0 : json_walk_peek(walk);
    if (next == '{' && walk->depth && walk->starts_document) {
        input_need(walk->input, BYTES_JUDGED);
        next = walk->starts_document(input_window(walk->input)) ? -1 : next;
    }
    if (next < 0)
        walk->status = JSON_CUT;
    return MAX(next, 0);
}

bool json_walk_open(struct json_walk *walk, char bracket)
{
    if (peek_value(walk) != bracket) {
        json_walk_skip(walk);
        return false;
    }
    if (walk->depth == JSON_MAX_NESTING) {
        walk->status = JSON_TOO_DEEP;
        return false;
    }
    walk->input->at++;
    walk->depth++;
    return true;
}

static bool has_item(struct json_walk *walk, char closing)
{
    if (walk->status)
        return false;
    if (json_walk_peek_item(walk) != closing) {
        peek_value(walk);
        return !walk->status;
    }
    walk->input->at++;
    walk->depth--;
    return false;
}

bool json_walk_key(struct json_walk *walk)
{
    if (!has_item(walk, '}'))
        return false;
    if (json_walk_peek(walk) != '"')
        walk->status = JSON_BAD;
    struct text key = json_string(json_walk_take(walk), &walk->key);
    if (key.data != walk->key.data)
        buffer_set(&walk->key, key);
    if (!walk->status && !json_walk_accept(walk, ':'))
        walk->status = json_walk_peek(walk) < 0 ? JSON_CUT : JSON_BAD;
    return !walk->status;
}

bool json_walk_is(const struct json_walk *walk, const char *name)
{
    return json_is_named(buffer_text(&walk->key), name);
}

bool json_walk_element(struct json_walk *walk)
{
    return has_item(walk, ']');
}

struct text json_walk_take(struct json_walk *walk)
{
    struct input *input = walk->input;
    int first = peek_value(walk);
    if (walk->status)
        return NO_TEXT;
    struct json json;
    struct text value;
    /* A number that reaches the end of the window may go on. */
    for (bool more = true;; more = input_more(input)) {
        json = json_over(input_window(input));
        value = json_take(&json);
        if (!more || (json.status != JSON_CUT && json.at != json.end))
            break;
    }
    walk->status = json.status;
    if (!walk->status)
        input->at = json.at;
    if (!walk->status && input->at == input->end && (is_digit((char)first) || first == '-'))
        walk->status = JSON_CUT;
    /* A string that was cut ends at the first quote of the next document. */
    if (!walk->status && walk->starts_document && text_ends(value, TEXT("\n{\""))) {
        walk->input->at -= strlen("{\"");
        walk->status = JSON_CUT;
    }
    return walk->status ? NO_TEXT : value;
}

void json_walk_skip(struct json_walk *walk)
{
    int first = peek_value(walk);
    if (first != '{' && first != '[')
        json_walk_take(walk);
    else if (json_walk_open(walk, (char)first))
        while (first == '{' ? json_walk_key(walk) : json_walk_element(walk))
            json_walk_skip(walk);
}

void json_walk_pass_over(struct json_walk *walk)
{
    struct input *input = walk->input;
    int first = peek_value(walk);
    if (first != '{' && first != '[' && first != '"') {
        json_walk_take(walk);
        return;
    }
    int64_t depth = 0;
    bool in_string = false, escaped = false;
    do {
        if (input->at == input->end && !input_more(input)) {
            walk->status = JSON_CUT;
            return;
        }
        const char *at = input->at, *last = input->end - 1;
        if (in_string && !escaped)
            SKIP_UNTIL(at, last, c, (c == '"') | (c == '\\'));
        char byte = *at;
        input->at = at + 1;
        if (byte == '"' && !escaped)
            in_string = !in_string;
        else if (!in_string)
            depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        escaped = in_string && !escaped && byte == '\\';
    } while (depth || in_string);
}

void json_walk_each(struct json_walk *walk, void (*read)(void *context, struct text element),
                    void *context)
{
    for (bool is_open = json_walk_open(walk, '['); is_open && json_walk_element(walk);) {
        struct text element = json_walk_take(walk);
        if (element.size)
            read(context, element);
    }
}

void json_walk_report(const struct json_walk *walk, struct trace *trace)
{
    json_walk_report_at(walk, trace, input_offset(walk->input, walk->input->at));
}

void json_walk_report_at(const struct json_walk *walk, struct trace *trace, int64_t offset)
{
    if (walk->status == JSON_TOO_DEEP)
        error_set(walk->input->error, "byte %lld: " JSON_TOO_DEEP_MESSAGE, (long long)offset,
                  JSON_MAX_NESTING);
    else if (walk->status)
        notice_byte(trace, offset,
                    walk->status == JSON_CUT ? "files cut short" : "damaged stretches skipped");
}

void json_walk_free(struct json_walk *walk)
{
    buffer_free(&walk->key);
}
