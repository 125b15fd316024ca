/* No event carries a built-in's arguments or result, and some calls, such as that of `with lock`,
 * raise none. So a built-in that a rule asks the values of is replaced by one that records it. */
#include "probes/runtimes/python/python.h"

#include <errno.h>
#include <stdio.h>

enum {
    METH_METHOD = 0x200,
};

/* Every way of calling a built-in passes at most five words. */
typedef py_object *builtin(void *self, void *a, void *b, void *c, void *d);

struct wrapped {
    const struct py_method *method;
    builtin *original;
    probe_function function;
};

/* From a signature such as "execute($self, sql, parameters=(), /)", which heads its documentation.
 */
static void name_parameter(const struct py_method *method, ssize_t index, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "arg%zd", index + 1);
    const char *end = method->doc ? strstr(method->doc, ")\n--\n") : NULL;
    for (const char *at = end ? strchr(method->doc, '(') : NULL; at && at < end;
         at = strchr(at, ',')) {
        at += 1 + strspn(at + 1, " \n");
        if (*at == '*' || *at == ')')
            return;
        if (*at != '$' && *at != '/' && !index--) {
            snprintf(name, NAME_SIZE, "%.*s", (int)strcspn(at, "=,)"), at);
            return;
        }
    }
}

static void add_positional(struct probe_thread *thread, const struct py_method *method,
                           ssize_t index, py_object *value)
{
    char name[NAME_SIZE];
    name_parameter(method, index, name);
    python_argument(thread, name, value);
}

static void add_vector(struct probe_thread *thread, const struct py_method *method,
                       py_object *const *values, ssize_t count, py_object *keywords)
{
    for (ssize_t i = 0; i < count && i < ITEMS_MOST; i++)
        add_positional(thread, method, i, values[i]);
    for (ssize_t i = 0; keywords && i < py.PyTuple_Size(keywords) && i < ITEMS_MOST; i++)
        python_argument(thread, text_of_str(py.PyTuple_GetItem(keywords, i)), values[count + i]);
}

static void add_arguments(struct probe_thread *thread, const struct py_method *method, void **words)
{
    struct python_shelter shelter = python_shelter();
    int flags = method->flags;
    words += !!(flags & METH_METHOD);
    if (flags & METH_FASTCALL) {
        add_vector(thread, method, words[0], (ssize_t)words[1],
                   flags & METH_KEYWORDS ? words[2] : NULL);
    } else if (flags & METH_O) {
        add_positional(thread, method, 0, words[0]);
    } else if (flags & METH_VARARGS) {
        py_object *keywords = flags & METH_KEYWORDS ? words[1] : NULL, *name, *value;
        for (ssize_t i = 0; i < py.PyTuple_Size(words[0]) && i < ITEMS_MOST; i++)
            add_positional(thread, method, i, py.PyTuple_GetItem(words[0], i));
        for (ssize_t at = 0; keywords && py.PyDict_Next(keywords, &at, &name, &value);)
            python_argument(thread, text_of_str(name), value);
    }
    python_unshelter(shelter);
}

void wrapper_leave(const void *key, py_object *result)
{
    int saved = errno;
    py_object *type = NULL, *exception = NULL, *traceback = NULL;
    if (!result) {
        py.PyErr_Fetch(&type, &exception, &traceback);
        py.PyErr_NormalizeException(&type, &exception, &traceback);
    }
    struct probe_thread *thread = python_begin();
    if (thread && result)
        python_leave(thread, key, result);
    else if (thread && probe_unwind(thread, (uintptr_t)key))
        python_unwind(thread, exception);
    if (thread)
        probe_end(thread);
    if (!result)
        py.PyErr_Restore(type, exception, traceback);
    errno = saved;
}

static __attribute__((noinline)) py_object *call(const struct wrapped *wrapped, void *self,
                                                 void **words)
{
    int saved = errno;
    /* What the interpreter does with an exception under way must not lose it. */
    struct probe_thread *thread = py.PyErr_Occurred() ? NULL : python_begin();
    if (thread) {
        if (probe_wants_arguments(thread, wrapped->function))
            add_arguments(thread, wrapped->method, words);
        python_enter(thread, wrapped->function, wrapped, false);
        probe_end(thread);
    }
    errno = saved;
    py_object *result = wrapped->original(self, words[0], words[1], words[2], words[3]);
    if (thread)
        wrapper_leave(wrapped, result);
    return result;
}

/* A built-in is not told which it is, so each needs a function of its own. */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SLOTS(X) \
    EIGHT(X, 00) \
    EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)

static struct wrapped slots[64];
static _Atomic size_t slots_used;

#define DEFINE(n)                                                              \
    static py_object *slot_##n(void *self, void *a, void *b, void *c, void *d) \
    {                                                                          \
        return call(&slots[n], self, (void *[]){a, b, c, d});                  \
    }
SLOTS(DEFINE)

#define LIST(n) slot_##n,
static builtin *const entries[] = {SLOTS(LIST)};

static void wrap(struct py_method *method, py_object *class, const char *module)
{
    for (size_t i = 0; i < slots_used && i < sizeof slots / sizeof *slots; i++)
        if (slots[i].method == method)
            return;
    probe_function function = builtin_define_wrapped(method, class, module);
    if (!(function & FUNCTION_TRACED))
        return;
    size_t slot = slots_used++;
    if (slot < sizeof slots / sizeof *slots) {
        slots[slot] = (struct wrapped){method, (builtin *)method->function, function};
        if (probe_patch(&method->function, (void *)entries[slot])) {
            probe_table_put(&builtins, (uintptr_t)method, FUNCTION_KNOWN);
            return;
        }
    }
    probe_notice("Python built-ins whose values were not captured; rules may name 64",
                 method->name);
}

void wrap_builtins_of(py_object *module_dict)
{
    if (!filter_names_values(probe.control, NULL))
        return;
    for (struct dict_cursor cursor = {0}; next_item(module_dict, &cursor);) {
        py_object *value = cursor.value;
        /* A function holds its method, its `self` and its module's name. */
        py_object **fields = body_of(value);
        if (type_of(value) == py.PyCFunction_Type && text_of_str(fields[2]))
            wrap(method_of(value), NULL, text_of_str(fields[2]));
        else if (has_flag(value, TYPE_IS_TYPE))
            for (struct py_method *own = type_body(value)->methods; own && own->name; own++)
                wrap(own, value, NULL);
    }
}
