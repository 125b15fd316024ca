#include "formats/json_stream.h"

int stream_peek(struct input *input)
{
    do {
        struct json json = json_over(input_window(input));
        json_peek(&json);
        input->at = json.at;
    } while (input->at == input->end && input_more(input));
    return input->at < input->end ? (unsigned char)*input->at : -1;
}

int stream_next_item(struct input *input)
{
    int next;
    while ((next = stream_peek(input)) == ',')
        input->at++;
    return next;
}

bool stream_accept(struct input *input, char byte)
{
    bool is_next = stream_peek(input) == byte;
    input->at += is_next;
    return is_next;
}

enum json_status stream_take(struct input *input, struct text *value)
{
    for (bool more = true;; more = input_more(input)) {
        struct json json = json_over(input_window(input));
        *value = json_take(&json);
        /* A number that reaches the end of the window may go on. */
        if (more && (json.status == JSON_CUT || json.at == json.end))
            continue;
        if (!json.status)
            input->at = json.at;
        return json.status;
    }
}

enum json_status stream_key(struct input *input, struct buffer *key)
{
    struct text quoted;
    int first = stream_peek(input);
    enum json_status status = first == '"' ? stream_take(input, &quoted)
                              : first < 0  ? JSON_CUT
                                           : JSON_BAD;
    if (status)
        return status;
    struct text plain = json_unquote(quoted, key);
    if (plain.data != key->data)
        buffer_set(key, plain);
    return stream_accept(input, ':') ? JSON_OK : stream_peek(input) < 0 ? JSON_CUT : JSON_BAD;
}

enum json_status stream_skip(struct input *input)
{
    int first = stream_peek(input);
    if (first != '{' && first != '[' && first != '"')
        return stream_take(input, &(struct text){0});
    int64_t depth = 0;
    bool in_string = false, escaped = false;
    do {
        if (input->at == input->end && !input_more(input))
            return JSON_CUT;
        char byte = *input->at++;
        if (byte == '"' && !escaped)
            in_string = !in_string;
        else if (!in_string)
            depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        escaped = in_string && !escaped && byte == '\\';
    } while (depth || in_string);
    return JSON_OK;
}
