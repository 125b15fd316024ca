#include "formats/chrome/reader.h"

#include "formats/prints.h"
#include "formats/scan.h"
#include "values/stored.h"

static void set_plain_arguments(struct buffer *arguments, struct text args)
{
    bool is_object = json_is(args, '{');
    buffer_set(arguments, is_object ? TEXT("") : TEXT("{\"args\":"));
    json_add_strict(arguments, args);
    buffer_add(arguments, is_object ? TEXT("") : TEXT("}"));
    arguments->size = arguments->size > 2 ? arguments->size : 0;
}

struct text chrome_plain_arguments(struct chrome *chrome, const struct chrome_event *event)
{
    struct text args = chrome_get(event, CHROME_ARGS);
    if (!args.size || text_equal(args, TEXT("{}")))
        return NO_TEXT;
    set_plain_arguments(&chrome->arguments, args);
    return mask_json(chrome->masks, buffer_text(&chrome->arguments));
}

/* These producers write each value as a string that holds its spelling. */
static void add_spelled(struct chrome *chrome, struct buffer *json, struct text value)
{
    /* Only a number loses its quotes. */
    if (json_is(value, '"') && (is_digit(value.data[1]) || value.data[1] == '-'))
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

/* Gives whether the call threw. */
static bool take_viztracer(struct chrome *chrome, struct text args)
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
    bool threw = text_equal(result, TEXT("\"<NULL>\""));
    if (result.size && !threw)
        add_spelled(chrome, &chrome->result, result);
    return threw;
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
    if (!text_starts(args, TEXT("{\"arguments\":{")))
        return false;
    struct json json = json_over(args);
    struct details found = {0};
    struct text key;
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

/* What `args` means, before masking. It is remembered as these bytes, and then its texts. */
struct meaning {
    uint32_t arguments_size, result_size; /* uftrace's own spelling is the rest */
    bool is_call, threw; /* the first says that these are the values of a program's own function */
};

static struct text convert(struct chrome *chrome, struct text args)
{
    struct json json = json_over(args);
    struct text key = NO_TEXT, spelled = NO_TEXT;
    struct meaning meaning = {.is_call = true};
    json_open(&json, '{');
    json_next_key(&json, &key);
    bool may_be_spelled = text_equal(key, TEXT("retval")) || text_equal(key, TEXT("arguments"));
    struct text first = may_be_spelled ? json_take(&json) : NO_TEXT;
    bool is_one_string = json_is(first, '"') && json_peek(&json) == '}';
    chrome->arguments.size = chrome->result.size = 0;
    if (text_equal(key, TEXT("func_args")) || text_equal(key, TEXT("return_value")) ||
        text_equal(key, TEXT("exec_steps"))) {
        meaning.threw = take_viztracer(chrome, args);
    } else if (is_one_string && text_equal(key, TEXT("retval"))) {
        add_spelled(chrome, &chrome->result, first);
    } else if (is_one_string && text_equal(key, TEXT("arguments")) &&
               text_starts(first, TEXT("\"(")) && text_ends(first, TEXT(")\""))) {
        spelled = json_unquote(first, &chrome->scratch);
        spelled = (struct text){spelled.data + 1, spelled.size - 2};
        add_spelled_arguments(&chrome->arguments, spelled);
    } else {
        meaning.is_call = false;
        set_plain_arguments(&chrome->arguments, args);
    }
    meaning.arguments_size = (uint32_t)chrome->arguments.size;
    meaning.result_size = (uint32_t)chrome->result.size;
    buffer_set(&chrome->meaning, (struct text){(const char *)&meaning, sizeof meaning});
    buffer_add(&chrome->meaning, buffer_text(&chrome->arguments));
    buffer_add(&chrome->meaning, buffer_text(&chrome->result));
    buffer_add(&chrome->meaning, spelled);
    return buffer_text(&chrome->meaning);
}

struct text chrome_values(struct chrome *chrome, const struct chrome_event *event, uint32_t thread,
                          struct text function, struct details *details)
{
    struct text args = chrome_get(event, CHROME_ARGS);
    if (args.size <= 2 || chrome_exported_values(chrome, args, details))
        return NO_TEXT;
    struct text known = memo_find(&chrome->meanings, args);
    if (!known.data)
        memo_add(&chrome->meanings, args, known = convert(chrome, args));
    struct meaning meaning;
    memcpy(&meaning, known.data, sizeof meaning);
    take_bytes(&known, sizeof meaning);
    details->arguments = take_bytes(&known, meaning.arguments_size);
    details->result = take_bytes(&known, meaning.result_size);
    details->exception = meaning.threw ? TEXT("an exception") : NO_TEXT;
    if (meaning.is_call)
        mask_call(chrome->masks, thread, function, details);
    else
        details->arguments = mask_json(chrome->masks, details->arguments);
    return known;
}
