/* Names for the functions that are written in C. */
#include "probes/runtimes/python/python.h"

#include <errno.h>
#include <stdio.h>

struct probe_table builtins;

/* The class, of `type` and its bases, that defines a method. */
static py_object *class_defining(py_object *type, const struct py_method *method)
{
    for (; type; type = type_body(type)->base)
        for (const struct py_method *own = type_body(type)->methods; own && own->name; own++)
            if (own == method)
                return type;
    return NULL;
}

/* These are left out, so that output belongs to the function that asked for it, and a class's body
 * to its module. */
static bool has_no_frame(const char *module, const char *name)
{
    return !strcmp(module, "builtins") ? !strcmp(name, "print") || !strcmp(name, "__build_class__")
                                       : (!strcmp(module, "_io") || !strcmp(module, "posix")) &&
                                             (!strncmp(name, "write", 5) || !strcmp(name, "flush"));
}

/* A class that names its module replaces `module`. */
static void name_builtin(const struct py_method *method, py_object *class, char name[NAME_SIZE],
                         char module[NAME_SIZE])
{
    const char *full = class ? type_body(class)->name : "";
    const char *own = class ? short_type_name(class) : full;
    if (own != full)
        snprintf(module, NAME_SIZE, "%.*s", (int)(own - 1 - full), full);
    snprintf(name, NAME_SIZE, "%s%s%s", own, class ? "." : "", method->name);
}

probe_function builtin_define_wrapped(const struct py_method *method, py_object *class,
                                      const char *its_module)
{
    char name[NAME_SIZE], module[NAME_SIZE], dotted[2 * NAME_SIZE];
    snprintf(module, sizeof module, "%s", its_module ? its_module : "builtins");
    name_builtin(method, class, name, module);
    snprintf(dotted, sizeof dotted, "%s.%s", module, name);
    struct function_facts facts = {.name = name, .alias = dotted, .module = module};
    if (has_no_frame(module, method->name) || !filter_names_values(probe.control, &facts))
        return 0;
    return python_define(facts);
}

probe_function builtin_define(struct probe_thread *thread, py_object *callable)
{
    int saved = errno;
    probe_charge(thread);
    const struct py_method *method = method_of(callable);
    py_object **fields = body_of(callable), *class = fields[0];
    char name[NAME_SIZE], module[NAME_SIZE] = "builtins";
    if (type_of(callable) != py.PyMethodDescr_Type) {
        py_object *self = fields[1];
        class = self ? class_defining(type_of(self), method) : NULL;
        if (!class && has_flag(self, TYPE_IS_TYPE))
            class = class_defining(self, method);
        if (!class && text_of_str(fields[2]))
            snprintf(module, sizeof module, "%s", text_of_str(fields[2]));
    }
    name_builtin(method, class, name, module);

    probe_function function = FUNCTION_KNOWN;
    if (!has_no_frame(module, method->name))
        function = python_define((struct function_facts){.name = name, .module = module});
    probe_table_put(&builtins, (uintptr_t)method, function);
    errno = saved;
    return function;
}
