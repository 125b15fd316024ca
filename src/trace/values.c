#include "trace/values.h"

#include "base/json.h"

void value_add(struct buffer *json, struct text spelling)
{
    if (json_is_number(spelling))
        buffer_add(json, spelling);
    else
        json_add_string(json, spelling);
}

static void open_member(struct buffer *arguments, struct text name)
{
    if (arguments->size)
        arguments->data[arguments->size - 1] = ',';
    else
        buffer_add_char(arguments, '{');
    json_add_string(arguments, name);
    buffer_add_char(arguments, ':');
}

void argument_add(struct buffer *arguments, struct text name, struct text spelling)
{
    open_member(arguments, name);
    value_add(arguments, spelling);
    buffer_add_char(arguments, '}');
}

void argument_add_json(struct buffer *arguments, struct text name, struct text json)
{
    open_member(arguments, name);
    buffer_add(arguments, json);
    buffer_add_char(arguments, '}');
}
