#include "formats/chrome/reader.h"

#include "formats/prints.h"
#include "formats/scan.h"
#include "values/stored.h"

enum {
    LONGEST_AHEAD = 1 << 20 /* longer ones are not worth a copy */
};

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
static void add_spelled(struct args_converter *converter, struct buffer *json, struct text value)
{
    /* Only a number loses its quotes. */
    if (json_is(value, '"') && (is_digit(value.data[1]) || value.data[1] == '-'))
        value_add(json, json_unquote(value, &converter->scratch));
    else
        json_add_strict(json, value);
}

static void add_member(struct args_converter *converter, struct text key, struct text value)
{
    struct buffer *json = &converter->result;
    json->size = 0;
    add_spelled(converter, json, value);
    argument_add_json(&converter->arguments, json_unescape(key, &converter->scratch),
                      buffer_text(json));
}

/* Gives whether the call threw. */
static bool take_viztracer(struct args_converter *converter, struct text args)
{
    struct json json = json_over(args);
    struct text result = NO_TEXT;
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        if (text_equal(key, TEXT("return_value"))) {
            result = json_take(&json);
        } else if (text_equal(key, TEXT("func_args")) && json_peek(&json) == '{') {
            for (json_open(&json, '{'); json_next_key(&json, &key);)
                add_member(converter, key, json_take(&json));
        } else {
            add_member(converter, key, json_take(&json));
        }
    }
    converter->result.size = 0;
    bool threw = text_equal(result, TEXT("\"<NULL>\""));
    if (result.size && !threw)
        add_spelled(converter, &converter->result, result);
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

static bool looks_exported(struct text args)
{
    return text_starts(args, TEXT("{\"arguments\":{"));
}

bool chrome_exported_values(struct chrome *chrome, struct text args, struct details *details)
{
    if (!looks_exported(args))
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

/* What a call's `args` says, before masking. */
struct meaning {
    struct text arguments, result, spelled;
    bool is_call, threw; /* the first says that these are the values of a program's own function */
};

/* Packed, a meaning is this and then its texts. */
struct packed_meaning {
    uint32_t arguments_size, result_size;
    bool is_call, threw;
};

static struct meaning convert(struct args_converter *converter, struct text args)
{
    struct json json = json_over(args);
    struct text key = NO_TEXT;
    struct meaning meaning = {.is_call = true};
    json_open(&json, '{');
    json_next_key(&json, &key);
    bool may_be_spelled = text_equal(key, TEXT("retval")) || text_equal(key, TEXT("arguments"));
    struct text first = may_be_spelled ? json_take(&json) : NO_TEXT;
    bool is_one_string = json_is(first, '"') && json_peek(&json) == '}';
    converter->arguments.size = converter->result.size = 0;
    if (text_equal(key, TEXT("func_args")) || text_equal(key, TEXT("return_value")) ||
        text_equal(key, TEXT("exec_steps"))) {
        meaning.threw = take_viztracer(converter, args);
    } else if (is_one_string && text_equal(key, TEXT("retval"))) {
        add_spelled(converter, &converter->result, first);
    } else if (is_one_string && text_equal(key, TEXT("arguments")) &&
               text_starts(first, TEXT("\"(")) && text_ends(first, TEXT(")\""))) {
        struct text list = json_unquote(first, &converter->scratch);
        meaning.spelled = (struct text){list.data + 1, list.size - 2};
        add_spelled_arguments(&converter->arguments, meaning.spelled);
    } else {
        meaning.is_call = false;
        set_plain_arguments(&converter->arguments, args);
    }
    meaning.arguments = buffer_text(&converter->arguments);
    meaning.result = buffer_text(&converter->result);
    return meaning;
}

static void pack(struct buffer *out, struct meaning meaning)
{
    struct packed_meaning head = {(uint32_t)meaning.arguments.size, (uint32_t)meaning.result.size,
                                  meaning.is_call, meaning.threw};
    buffer_add(out, (struct text){(const char *)&head, sizeof head});
    buffer_add(out, meaning.arguments);
    buffer_add(out, meaning.result);
    buffer_add(out, meaning.spelled);
}

static struct meaning unpack(struct text packed)
{
    struct packed_meaning head;
    memcpy(&head, packed.data, sizeof head);
    take_bytes(&packed, sizeof head);
    struct text arguments = take_bytes(&packed, head.arguments_size);
    struct text result = take_bytes(&packed, head.result_size);
    return (struct meaning){arguments, result, packed, head.is_call, head.threw};
}

void chrome_convert_ahead(struct args_converter *converter, struct text args, struct buffer *out)
{
    if (args.size <= 2 || args.size > LONGEST_AHEAD || looks_exported(args))
        return;
    size_t start = out->size;
    struct text known = memo_find(&converter->known, args);
    if (known.data) {
        buffer_add(out, known);
    } else {
        pack(out, convert(converter, args));
        memo_add(&converter->known, args, text_after(buffer_text(out), start));
    }
}

void args_converter_free(struct args_converter *converter)
{
    memo_free(&converter->known);
    buffer_free(&converter->arguments);
    buffer_free(&converter->result);
    buffer_free(&converter->scratch);
}

struct text chrome_values(struct chrome *chrome, const struct chrome_event *event, uint32_t thread,
                          struct text function, struct details *details)
{
    struct text args = chrome_get(event, CHROME_ARGS);
    if (!chrome->converted.size &&
        (args.size <= 2 || chrome_exported_values(chrome, args, details)))
        return NO_TEXT;
    struct meaning meaning =
        chrome->converted.size ? unpack(chrome->converted) : convert(&chrome->converter, args);
    details->arguments = meaning.arguments;
    details->result = meaning.result;
    details->exception = meaning.threw ? TEXT("an exception") : NO_TEXT;
    if (meaning.is_call)
        mask_call(chrome->masks, thread, function, details);
    else
        details->arguments = mask_json(chrome->masks, details->arguments);
    return meaning.spelled;
}
