#include "formats/chrome/reader.h"

#include "formats/prints.h"
#include "values/stored.h"

struct text chrome_plain_arguments(struct chrome *chrome, const struct chrome_event *event)
{
    struct text args = chrome_get(event, CHROME_ARGS);
    if (!args.size || text_equal(args, TEXT("{}")))
        return NO_TEXT;
    struct buffer *arguments = &chrome->arguments;
    bool is_object = json_is(args, '{');
    buffer_set(arguments, is_object ? TEXT("") : TEXT("{\"args\":"));
    json_add_strict(arguments, args);
    buffer_add(arguments, is_object ? TEXT("") : TEXT("}"));
    return arguments->size > 2 ? mask_json(chrome->masks, buffer_text(arguments)) : NO_TEXT;
}

/* These producers write each value as a string that holds its spelling. */
static void add_spelled(struct chrome *chrome, struct buffer *json, struct text value)
{
    if (json_is(value, '"'))
        value_add(json, json_unquote(value, &chrome->scratch));
    else
        json_add_strict(json, value);
}

static void add_member(struct chrome *chrome, struct text key, struct text value)
{
    struct buffer *json = &chrome->result;
    json->size = 0;
    add_spelled(chrome, json, value);
    argument_add_json(&chrome->arguments, json_unescape(key, &chrome->scratch), buffer_text(json));
}

static void take_viztracer(struct chrome *chrome, struct text args, struct details *details)
{
    struct json json = json_over(args);
    struct text result = NO_TEXT;
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        if (text_equal(key, TEXT("return_value"))) {
            result = json_take(&json);
        } else if (text_equal(key, TEXT("func_args")) && json_peek(&json) == '{') {
            for (json_open(&json, '{'); json_next_key(&json, &key);)
                add_member(chrome, key, json_take(&json));
        } else {
            add_member(chrome, key, json_take(&json));
        }
    }
    chrome->result.size = 0;
    if (text_equal(result, TEXT("\"<NULL>\"")))
        details->exception = TEXT("an exception");
    else if (result.size)
        add_spelled(chrome, &chrome->result, result);
}

static unsigned exported_flag(struct text key)
{
    return text_equal(key, TEXT("unfinished"))  ? CALL_UNFINISHED
           : text_equal(key, TEXT("untimed"))   ? CALL_UNTIMED
           : text_equal(key, TEXT("threw"))     ? CALL_THREW
           : text_equal(key, TEXT("continued")) ? CALL_UNCOUNTED | CALL_CONTINUED
           : text_equal(key, TEXT("gap"))       ? CALL_GAP
                                                : 0;
}

bool chrome_exported_values(struct chrome *chrome, struct text args, struct details *details)
{
    struct json json = json_over(args);
    struct details found = {0};
    struct text key;
    if (!text_starts(args, TEXT("{\"arguments\":{")))
        return false;
    chrome->arguments.size = chrome->result.size = 0;
    for (json_open(&json, '{'); json_next_key(&json, &key);) {
        struct text value = json_take(&json);
        if (text_equal(key, TEXT("arguments")) && !chrome->arguments.size)
            json_add_strict(&chrome->arguments, value);
        else if (text_equal(key, TEXT("return")) && !chrome->result.size)
            json_add_strict(&chrome->result, value);
        else if (text_equal(key, TEXT("exception")))
            found.exception = json_unquote(value, &chrome->key);
        else if (json_is(value, 't') && exported_flag(key))
            found.flags |= exported_flag(key);
        else
            return false;
    }
    found.arguments = chrome->arguments.size > 2 ? buffer_text(&chrome->arguments) : NO_TEXT;
    found.result = buffer_text(&chrome->result);
    mask_details(chrome->masks, &found);
    *details = found;
    return true;
}

struct text chrome_values(struct chrome *chrome, const struct chrome_event *event, uint32_t thread,
                          struct text function, struct details *details)
{
    struct text args = chrome_get(event, CHROME_ARGS), key = NO_TEXT, spelled = NO_TEXT;
    if (args.size <= 2 || chrome_exported_values(chrome, args, details))
        return NO_TEXT;
    struct json json = json_over(args);
    json_open(&json, '{');
    json_next_key(&json, &key);
    bool may_be_spelled = text_equal(key, TEXT("retval")) || text_equal(key, TEXT("arguments"));
    struct text first = may_be_spelled ? json_take(&json) : NO_TEXT;
    bool is_one_string = json_is(first, '"') && json_peek(&json) == '}';
    chrome->arguments.size = chrome->result.size = 0;
    if (text_equal(key, TEXT("func_args")) || text_equal(key, TEXT("return_value")) ||
        text_equal(key, TEXT("exec_steps"))) {
        take_viztracer(chrome, args, details);
    } else if (is_one_string && text_equal(key, TEXT("retval"))) {
        add_spelled(chrome, &chrome->result, first);
    } else if (is_one_string && text_equal(key, TEXT("arguments")) &&
               text_starts(first, TEXT("\"(")) && text_ends(first, TEXT(")\""))) {
        spelled = json_unquote(first, &chrome->scratch);
        spelled = (struct text){spelled.data + 1, spelled.size - 2};
        add_spelled_arguments(&chrome->arguments, spelled);
    } else {
        details->arguments = chrome_plain_arguments(chrome, event);
        return NO_TEXT;
    }
    details->arguments = buffer_text(&chrome->arguments);
    details->result = buffer_text(&chrome->result);
    mask_call(chrome->masks, thread, function, details);
    return spelled;
}
