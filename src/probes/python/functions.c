/* Names for code objects and built-ins, and whose code they are. */
#include "probes/python/python.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

enum {
    CO_OPTIMIZED = 1,
    CO_VARARGS = 4,
    CO_VARKEYWORDS = 8,
    CO_RESUMABLE = 0x20 | 0x80 | 0x200,
    NAME_SIZE = 512,
    BUCKETS = 4096,
};

struct probe_table codes, builtins;

static char library[4096], main_package[NAME_SIZE];
static struct code *_Atomic buckets[BUCKETS];
static void (*destroy_original)(py_object *);

/* Another code object may come to have this address. */
static void destroy_code(py_object *object)
{
    if (code_of(object))
        probe_table_put(&codes, (uintptr_t)object, 0);
    destroy_original(object);
}

bool functions_start(void)
{
    const char *file = text_of_str(item(loaded_module_dict("encodings"), "__file__"));
    const char *end = file ? strstr(file, "/encodings/") : NULL;
    if (!end && (file = text_of_str(py.PySys_GetObject("_stdlib_dir"))))
        end = file + strlen(file);
    if (end)
        snprintf(library, sizeof library, "%.*s/", (int)(end - file), file);
    destroy_original = type_body(py.PyCode_Type)->destroy;
    return probe_patch((void **)&type_body(py.PyCode_Type)->destroy, (void *)destroy_code);
}

void functions_run_module(const char *name)
{
    if (name)
        snprintf(main_package, sizeof main_package, "%.*s", (int)strcspn(name, "."), name);
}

static bool is_within(const char *module, const char *package)
{
    size_t size = strlen(package);
    return size && !strncmp(module, package, size) && (!module[size] || module[size] == '.');
}

static bool is_own(const char *module, const char *file)
{
    if (module && (!strcmp(module, "__main__") || is_within(module, main_package)))
        return true;
    return file && *file != '<' && !(*library && !strncmp(file, library, strlen(library))) &&
           !strstr(file, "/site-packages/") && !strstr(file, "/dist-packages/");
}

bool module_is_own(const char *name)
{
    return name && is_own(name, text_of_str(item(loaded_module_dict(name), "__file__")));
}

/* Whether a class's attribute is a method with this code. */
static bool runs_code(py_object *value, py_object *code)
{
    const char *type = type_body(type_of(value))->name;
    bool is_wrapper =
        !strcmp(type, "staticmethod") || !strcmp(type, "classmethod") || !strcmp(type, "property");
    /* All three keep their function first. */
    py_object *function = is_wrapper ? *(py_object **)body_of(value) : value;
    if (!function || type_of(function) != py.PyFunction_Type)
        return false;
    py_object *its_code = attribute(function, "__code__");
    py.Py_DecRef(its_code);
    return its_code == code;
}

/* A code object does not know its class before 3.11, nor ever if a dataclass wrote it. */
static py_object *find_qualified_name(py_object *code, py_object *name, py_object *globals)
{
    py_object *key, *value;
    for (ssize_t at = 0; globals && py.PyDict_Next(globals, &at, &key, &value);) {
        py_object *dict = has_flag(value, TYPE_IS_TYPE) ? type_body(value)->dict : NULL;
        py_object *member = dict ? py.PyDict_GetItem(dict, name) : NULL;
        if (member && runs_code(member, code))
            return py.PyUnicode_FromFormat("%s.%U", short_type_name(value), name);
    }
    return NULL;
}

static py_object *name_of(py_object *code, py_object *globals)
{
    py_object *name = attribute(code, py.minor_version >= 11 ? "co_qualname" : "co_name");
    const char *text = text_of_str(name);
    if (!text || (py.minor_version >= 11 && strncmp(text, "__create_fn__.", 14)))
        return name;
    py_object *bare = attribute(code, "co_name");
    py_object *qualified = bare ? find_qualified_name(code, bare, globals) : NULL;
    py.Py_DecRef(bare);
    py.Py_DecRef(qualified ? name : NULL);
    return qualified ? qualified : name;
}

/* The program's own functions go by their bare names, and a library's have their module too. */
static probe_function define(struct function_facts facts)
{
    char dotted[NAME_SIZE];
    if (facts.module) {
        snprintf(dotted, sizeof dotted, "%s.%s", facts.module, facts.name);
        bool is_bare = facts.own || !strcmp(facts.module, "builtins");
        facts.alias = is_bare ? dotted : facts.name;
        facts.name = is_bare ? facts.name : dotted;
    }
    probe_function function = probe_define(&facts);
    bool reads_environment =
        facts.module && !strcmp(facts.module, "os") &&
        (strstr(facts.name, "env") || strstr(facts.name, "Environ") || strstr(facts.name, "code"));
    reads_environment |= !strcmp(facts.name, "posixpath.expandvars");
    return reads_environment ? function & ~(probe_function)(FUNCTION_ARGUMENTS | FUNCTION_RESULT)
                             : function;
}

static struct code *find_or_add(const struct function_facts *facts, py_object *names, int count)
{
    uint64_t hash = probe_hash(probe_hash(facts->line, facts->name), facts->file);
    hash = probe_hash(hash, facts->module);
    for (int i = 0; i < count; i++)
        hash = probe_hash(hash, text_of_str(py.PyTuple_GetItem(names, i)));
    struct code *_Atomic *bucket = &buckets[(hash ^ hash >> 32) % BUCKETS], *code = *bucket;
    while (code && code->hash != hash)
        code = code->next;
    if (code || !(code = probe_keep(sizeof *code + (size_t)count * sizeof *code->parameters)))
        return code;
    char list[NAME_SIZE];
    struct function_facts all = *facts;
    all.parameters = python_parameter_list(names, count, list, sizeof list);
    code->function = define(all);
    code->hash = hash;
    code->first_instruction = INT_MAX;
    code->parameter_count = code->function & (FUNCTION_ARGUMENTS | FUNCTION_RUNS) ? count : 0;
    for (int i = 0; i < code->parameter_count; i++)
        py.Py_IncRef(code->parameters[i] = py.PyTuple_GetItem(names, i));
    code->next = *bucket;
    *bucket = code;
    return code;
}

struct code *code_define(struct probe_thread *thread, py_object *object)
{
    static struct code unknown = {.function = FUNCTION_KNOWN};
    int saved = errno;
    probe_charge(thread);
    py_object *globals = py.PyEval_GetGlobals(), *name = name_of(object, globals);
    py_object *file = attribute(object, "co_filename"), *names = attribute(object, "co_varnames");
    int64_t flags = integer_attribute(object, "co_flags");
    int count = (int)(integer_attribute(object, "co_argcount") +
                      integer_attribute(object, "co_kwonlyargcount") + !!(flags & CO_VARARGS) +
                      !!(flags & CO_VARKEYWORDS));
    struct function_facts facts = {.name = text_of_str(name),
                                   .module = text_of_str(item(globals, "__name__")),
                                   .file = text_of_str(file),
                                   .line = (uint32_t)integer_attribute(object, "co_firstlineno")};
    /* Of the code that a library compiles into a module, the methods belong to the module. */
    if (facts.name && facts.file && !strcmp(facts.file, "<string>") && item(globals, "__file__"))
        facts.own = strchr(facts.name, '.') && module_is_own(facts.module);
    else
        facts.own = is_own(facts.module, facts.file);
    struct code *code = NULL;
    if (facts.name && names && count <= py.PyTuple_Size(names))
        code = find_or_add(&facts, names, flags & CO_OPTIMIZED ? count : 0);
    code = code ? code : &unknown;
    code->is_generator = flags & CO_RESUMABLE;
    code->lines = python_lines(object, &facts);
    probe_table_put(&codes, (uintptr_t)object, (uintptr_t)code);
    py.Py_DecRef(name);
    py.Py_DecRef(file);
    py.Py_DecRef(names);
    py.PyErr_Clear();
    errno = saved;
    return code;
}

/* The class, of `type` and its bases, that defines a method. */
static py_object *class_defining(py_object *type, const struct py_method *method)
{
    for (; type; type = type_body(type)->base)
        for (const struct py_method *own = type_body(type)->methods; own && own->name; own++)
            if (own == method)
                return type;
    return NULL;
}

/* These are left out, so that output belongs to the function that asked for it. */
static bool only_prints(const char *module, const char *name)
{
    return !strcmp(module, "builtins") ? !strcmp(name, "print")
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
    if (only_prints(module, method->name) || !filter_names_values(probe.control, &facts))
        return 0;
    return define(facts);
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
    if (!only_prints(module, method->name))
        function = define((struct function_facts){.name = name, .module = module});
    probe_table_put(&builtins, (uintptr_t)method, function);
    errno = saved;
    return function;
}
