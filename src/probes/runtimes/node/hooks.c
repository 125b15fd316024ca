/* The native functions that hooks.js uses. */
#include "probes/console/console.h"
#include "probes/runtimes/node/api.h"
#include "probes/runtimes/shared/places.h"
#include "probes/unwind/unwind.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARGUMENTS_MOST = 16
};

/* A call of a wrapper, with the stack that was seen as it began. */
struct visit {
    struct visit *outer;
    size_t count;
    uint32_t places[PLACES_MOST];
};

extern const unsigned char node_hooks[];
static PROBE_LOCAL struct visit *visiting;

static const struct visit *seen_visit(void)
{
    const struct visit *visit = visiting;
    while (visit && !visit->count)
        visit = visit->outer;
    return visit;
}

/* This never calls V8, so it is safe wherever the thread is. */
static bool give_stack(struct probe_thread *thread)
{
    const struct visit *visit = seen_visit();
    return visit && places_record(thread, visit->places, visit->count, visit->count == PLACES_MOST);
}

/* Those that were not given are undefined. */
static void get_arguments(js_env env, js_call call, size_t count, js_value *values)
{
    node.napi_get_cb_info(env, call, &count, values, NULL, NULL);
}

/* For the caller to free; NULL if the value is no string. */
static char *string_of(js_env env, js_value value, size_t *size)
{
    char *text =
        node.napi_get_value_string_utf8(env, value, NULL, 0, size) ? NULL : malloc(*size + 1);
    if (text)
        node.napi_get_value_string_utf8(env, value, text, *size + 1, size);
    return text;
}

static uint32_t number_of(js_env env, js_value value, uint32_t otherwise)
{
    node.napi_get_value_uint32(env, value, &otherwise);
    return otherwise;
}

static js_value call_function(js_value function, js_value self, size_t count, js_value *values)
{
    return node.call(function, node.current_context(node.current_isolate()), self, (int)count,
                     values);
}

/* A native function is given the global object for a `this` that is undefined. */
static js_value strict_self(js_env env, js_value self)
{
    js_value global;
    bool is_global = false;
    node.napi_get_global(env, &global);
    node.napi_strict_equals(env, self, global, &is_global);
    if (is_global)
        node.napi_get_undefined(env, &self);
    return self;
}

/* V8 leaves native functions out of stack traces, so the program does not see this one. */
static js_value wrapper(js_env env, js_call call)
{
    js_value values[1 + ARGUMENTS_MOST], self, hooks, before, after;
    size_t count = ARGUMENTS_MOST;
    void *reference;
    node.napi_get_cb_info(env, call, &count, values + 1, &self, &reference);
    count = count < ARGUMENTS_MOST ? count : ARGUMENTS_MOST;
    self = strict_self(env, self);
    node.napi_get_boolean(env, seen_visit(), values);
    if (node.napi_get_reference_value(env, reference, &hooks) ||
        node.napi_get_element(env, hooks, 0, &before))
        return NULL;
    struct visit visit;
    visit.outer = visiting;
    visit.count = 0;
    visiting = &visit;
    js_value original = call_function(before, self, 1 + count, values);
    js_value result = original ? call_function(original, self, count, values + 1) : NULL;
    visiting = visit.outer;
    if (!result || node.napi_get_element(env, hooks, 1, &after))
        return result;
    return call_function(after, self, 1, &result);
}

/* wrap([before, after]) gives a function. That calls before(isNested, ...arguments), then the
 * function which that gives, and gives after(result). */
static js_value wrap(js_env env, js_call call)
{
    js_value hooks, function = NULL;
    js_reference reference;
    get_arguments(env, call, 1, &hooks);
    if (!node.napi_create_reference(env, hooks, 1, &reference))
        node.napi_create_function(env, NULL, 0, wrapper, reference, &function);
    return function;
}

static char *next_field(char **at, const char *end)
{
    char *field = *at;
    *at += *at < end ? strlen(field) + 1 : 0;
    return field;
}

/* see(text) gives the wrapper's call a stack. Each frame, from the innermost, is the four fields of
 * a place, each with a NUL after it. */
static js_value see(js_env env, js_call call)
{
    js_value value;
    size_t size;
    get_arguments(env, call, 1, &value);
    char *text = string_of(env, value, &size);
    for (char *at = text; text && at < text + size && visiting->count < PLACES_MOST;) {
        struct place place = {.function = next_field(&at, text + size)};
        place.file = next_field(&at, text + size);
        place.first_line = (uint32_t)strtoul(next_field(&at, text + size), NULL, 10);
        place.line = (uint32_t)strtoul(next_field(&at, text + size), NULL, 10);
        if ((visiting->places[visiting->count] = place_number(&place)))
            visiting->count++;
    }
    free(text);
    return NULL;
}

/* streamOf(descriptor or path) gives the number of the stream that it leads to, or 0. */
static js_value stream_of(js_env env, js_call call)
{
    js_value value;
    size_t size;
    get_arguments(env, call, 1, &value);
    uint32_t descriptor = number_of(env, value, UINT32_MAX);
    char *path = string_of(env, value, &size);
    enum stream stream = path ? console_stream_of_path(path) : console_stream((int)descriptor);
    free(path);
    node.napi_create_uint32(env, stream, &value);
    return value;
}

/* claim(stream, isCertain, string or buffer, offset, length) */
static js_value claim(js_env env, js_call call)
{
    js_value values[5];
    get_arguments(env, call, 5, values);
    enum stream stream = number_of(env, values[0], 0);
    bool is_certain = false, is_buffer = false;
    size_t size = 0;
    char *text = string_of(env, values[2], &size);
    void *bytes = text;
    node.napi_get_value_bool(env, values[1], &is_certain);
    if (!node.napi_is_buffer(env, values[2], &is_buffer) && is_buffer)
        node.napi_get_buffer_info(env, values[2], &bytes, &size);
    size_t offset = number_of(env, values[3], 0), length = number_of(env, values[4], UINT32_MAX);
    struct probe_thread *thread = bytes && offset < size ? probe_begin() : NULL;
    if (thread) {
        console_claim_for(thread, stream, is_certain, (char *)bytes + offset,
                          length < size - offset ? length : size - offset);
        probe_end(thread);
    }
    free(text);
    return NULL;
}

js_value node_install(js_env env, js_value exports)
{
    static js_function *const functions[] = {wrap, see, stream_of, claim};
    enum {
        COUNT = sizeof functions / sizeof *functions
    };
    js_value values[COUNT + 1], script;
    for (size_t i = 0; i < COUNT; i++)
        node.napi_create_function(env, NULL, 0, functions[i], NULL, &values[i]);
    node.napi_get_boolean(env, !(probe.options & RAW_OPTION_NO_SYSTEM), &values[COUNT]);
    if (node.napi_create_string_utf8(env, (const char *)node_hooks, JS_WHOLE_STRING, &script) ||
        node.napi_run_script(env, script, &script) ||
        node.napi_call_function(env, exports, script, COUNT + 1, values, NULL)) {
        node.napi_get_and_clear_last_exception(env, &script);
        probe_notice("programs that lack some JavaScript stacks, since their Node.js is unfamiliar",
                     program_invocation_short_name);
    }
    unwind_language = give_stack;
    return exports;
}
