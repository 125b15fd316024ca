/* What is used of Node-API, whose functions give 0 for success, and of V8. A value of the one is a
 * local handle of the other. */
#pragma once

#include "probes/runtimes/shared/symbols.h"

#include <stddef.h>
#include <stdint.h>

typedef struct js_env *js_env;
typedef struct js_value *js_value;
typedef struct js_call *js_call;
typedef struct js_reference *js_reference;
typedef js_value js_function(js_env env, js_call call);

#define JS_WHOLE_STRING SIZE_MAX

#define NODE_API(X)                                                                          \
    X(int, napi_create_function,                                                             \
      (js_env, const char *, size_t, js_function *, void *, js_value *))                     \
    X(int, napi_create_reference, (js_env, js_value, uint32_t, js_reference *))              \
    X(int, napi_create_string_utf8, (js_env, const char *, size_t, js_value *))              \
    X(int, napi_create_uint32, (js_env, uint32_t, js_value *))                               \
    X(int, napi_call_function, (js_env, js_value, js_value, size_t, js_value *, js_value *)) \
    X(int, napi_get_and_clear_last_exception, (js_env, js_value *))                          \
    X(int, napi_get_boolean, (js_env, bool, js_value *))                                     \
    X(int, napi_get_buffer_info, (js_env, js_value, void **, size_t *))                      \
    X(int, napi_get_cb_info, (js_env, js_call, size_t *, js_value *, js_value *, void **))   \
    X(int, napi_get_element, (js_env, js_value, uint32_t, js_value *))                       \
    X(int, napi_get_global, (js_env, js_value *))                                            \
    X(int, napi_get_reference_value, (js_env, js_reference, js_value *))                     \
    X(int, napi_get_undefined, (js_env, js_value *))                                         \
    X(int, napi_get_value_bool, (js_env, js_value, bool *))                                  \
    X(int, napi_get_value_string_utf8, (js_env, js_value, char *, size_t, size_t *))         \
    X(int, napi_get_value_uint32, (js_env, js_value, uint32_t *))                            \
    X(int, napi_is_buffer, (js_env, js_value, bool *))                                       \
    X(int, napi_run_script, (js_env, js_value, js_value *))                                  \
    X(int, napi_set_named_property, (js_env, js_value, const char *, js_value))              \
    X(int, napi_strict_equals, (js_env, js_value, js_value, bool *))

struct node_api {
    NODE_API(API_FUNCTION)
    void *(*current_isolate)(void);
    js_value (*current_context)(void *isolate);
    js_value (*new_object)(void *isolate);
    /* NULL if it throws. Node-API would catch that and throw it again, from another place. */
    js_value (*call)(js_value function, js_value context, js_value self, int count, js_value *);
    void (*load_module)(js_value exports, js_value module, js_value context,
                        js_value (*start)(js_env, js_value exports), int32_t version);
};

extern __attribute__((visibility("hidden"))) struct node_api node;

/* Runs hooks.js, for the main thread or a worker. */
js_value node_install(js_env env, js_value exports);
