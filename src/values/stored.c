#include "values/stored.h"

#include "base/json.h"
#include "values/marks.h"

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

static bool is_receiver(struct text name)
{
    return text_equal(name, TEXT("self")) || text_equal(name, TEXT("this")) ||
           text_equal(name, TEXT("cls"));
}

struct text argument_at(struct text arguments, int64_t position)
{
    struct json json = json_over(arguments);
    struct text name;
    for (json_open(&json, '{'); position >= 0 && json_next_key(&json, &name);) {
        struct text value = json_take(&json);
        if (!is_receiver(name) && !position--)
            return value;
    }
    return NO_TEXT;
}

/* How many of the path's keys, with dots between, make up the name; 0 if they do not. */
static size_t keys_in_name(struct text name, struct value_path path)
{
    for (size_t i = 0; i < path.count && text_starts(name, path.keys[i].name); i++) {
        size_t size = path.keys[i].name.size;
        if (size == name.size)
            return i + 1;
        if (name.data[size] != '.')
            break;
        name = text_after(name, size + 1);
    }
    return 0;
}

struct text argument_on_path(struct text arguments, struct value_path *path)
{
    struct json json = json_over(arguments);
    struct text name, found = NO_TEXT;
    size_t most = 0;
    for (json_open(&json, '{'); most < path->count && json_next_key(&json, &name);) {
        struct text value = json_take(&json);
        size_t count = keys_in_name(name, *path);
        found = count > most ? value : found;
        most = MAX(most, count);
    }
    *path = (struct value_path){path->keys + most, path->count - most};
    return found;
}

struct text stored_spelling(struct value_tree *tree, struct text json)
{
    return json_unquote(json, &tree->spelling);
}

bool spelling_has_gap(struct value_tree *tree, struct text spelling)
{
    return may_have_gap(spelling) && value_first_gap(value_parse(tree, spelling, WHOLE_VALUE));
}

bool result_has_gap(struct value_tree *tree, struct text json)
{
    return spelling_has_gap(tree, stored_spelling(tree, json));
}

bool arguments_have_gap(struct value_tree *tree, struct text arguments)
{
    if (!may_have_gap(arguments))
        return false;
    struct json json = json_over(arguments);
    struct text name;
    for (json_open(&json, '{'); json_next_key(&json, &name);)
        if (result_has_gap(tree, json_take(&json)))
            return true;
    return false;
}
