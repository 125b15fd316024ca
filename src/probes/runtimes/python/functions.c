/* Names for code objects. */
#include "probes/runtimes/python/python.h"

#include <stdio.h>

enum {
    WRAPPERS_MOST = 8,
    BUCKETS = 4096,
};

struct probe_table codes;

static struct code *_Atomic buckets[BUCKETS];
static void (*destroy_original)(py_object *);

/* Another code object may come to have this address. */
static void destroy_code(py_object *object)
{
    if (code_of(object)) {
        probe_table_put(&codes, (uintptr_t)object, 0);
        tool_forget(object);
        python_code_age++;
    }
    destroy_original(object);
}

bool functions_prepare(void)
{
    if (!destroy_original)
        destroy_original = type_body(py.PyCode_Type)->destroy;
    return probe_patch((void **)&type_body(py.PyCode_Type)->destroy, (void *)destroy_code);
}

/* Whether a class's attribute is a method with this code, or wraps one. */
static bool runs_code(py_object *value, py_object *code, int wrappers)
{
    bool is_wrapper = is_of_c_type(value, "staticmethod") || is_of_c_type(value, "classmethod") ||
                      is_of_c_type(value, "property");
    /* All three keep their function first. */
    py_object *function = is_wrapper ? *(py_object **)body_of(value) : value;
    if (!function || type_of(function) != py.PyFunction_Type)
        return false;
    py_object *its_code = py.PyFunction_GetCode(function);
    py_object *inner = its_code != code && wrappers ? attribute(function, "__wrapped__") : NULL;
    bool runs = its_code == code || (inner && runs_code(inner, code, wrappers - 1));
    py.Py_DecRef(inner);
    return runs;
}

static bool has_method(py_object *class, py_object *name, py_object *code)
{
    py_object *dict = has_flag(class, TYPE_IS_TYPE) ? type_body(class)->dict : NULL;
    py_object *member = held_value(dict, name);
    bool has = member && runs_code(member, code, WRAPPERS_MOST);
    py.Py_DecRef(member);
    return has;
}

/* A code object does not know its class before 3.11, nor ever if a dataclass wrote it. It is looked
 * for among those of `self`, and then in the module. Gives a new reference. */
static py_object *class_with(py_object *code, py_object *name, py_object *globals, bool is_running)
{
    py_object *names = attribute(code, "co_varnames"), *class = NULL;
    if (is_running && names && integer_attribute(code, "co_argcount")) {
        struct variable first = variable_find(code, names, 0);
        py_object *self = strcmp(first.name, "self") ? NULL : variable_value(&first);
        class = self ? type_of(self) : NULL;
        py.Py_DecRef(self);
    }
    py.Py_DecRef(names);
    while (class && !has_method(class, name, code))
        class = type_body(class)->base;
    struct dict_cursor cursor = {0};
    while (!class && next_item(globals, &cursor))
        class = has_method(cursor.value, name, code) ? cursor.value : NULL;
    py.Py_IncRef(class);
    next_stop(&cursor);
    return class;
}

static void name_code(py_object *code, py_object *globals, bool is_running, char name[NAME_SIZE])
{
    py_object *known = attribute(code, py.minor_version >= 11 ? "co_qualname" : "co_name");
    snprintf(name, NAME_SIZE, "%s", text_of_str(known) ? text_of_str(known) : "?");
    py.Py_DecRef(known);
    if (py.minor_version >= 11 && strncmp(name, "__create_fn__.", 14))
        return;
    py_object *bare = attribute(code, "co_name");
    py_object *class = text_of_str(bare) ? class_with(code, bare, globals, is_running) : NULL;
    if (class)
        snprintf(name, NAME_SIZE, "%s.%s", short_type_name(class), text_of_str(bare));
    py.Py_DecRef(class);
    py.Py_DecRef(bare);
}

probe_function python_define(struct function_facts facts)
{
    char dotted[2 * NAME_SIZE];
    if (facts.module) {
        snprintf(dotted, sizeof dotted, "%s.%s", facts.module, facts.name);
        bool is_bare = !strcmp(facts.name, "<module>")
                           ? module_is_main(facts.module)
                           : facts.own || !strcmp(facts.module, "builtins");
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

/* The body of a module or class. Its result is the interpreter's business. */
static probe_function define_body(struct function_facts facts)
{
    char name[2 * NAME_SIZE];
    if (*facts.name == '<')
        return python_define(facts) & ~(probe_function)FUNCTION_RESULT;
    bool is_bare = facts.own || !facts.module;
    snprintf(name, sizeof name, "class %s%s%s", is_bare ? "" : facts.module, is_bare ? "" : ".",
             facts.name);
    facts.alias = facts.name;
    facts.name = name;
    return probe_define(&facts) & ~(probe_function)FUNCTION_RESULT;
}

/* In the order of the source: a code object has *args after those that are only keywords. The one
 * that a comprehension is given, ".0", is left out. */
static void keep_parameters(struct code *code, py_object *object, py_object *names, int count)
{
    int positional = (int)integer_attribute(object, "co_argcount");
    int rest = count - 1 - !!(code->flags & CO_VARKEYWORDS);
    for (int i = 0; i < count; i++) {
        bool is_moved = code->flags & CO_VARARGS && i >= positional && i <= rest;
        struct variable parameter = variable_find(object, names,
                                                  !is_moved         ? i
                                                  : i == positional ? rest
                                                                    : i - 1);
        size_t size = strlen(parameter.name) + 1;
        char *kept = size > 1 && *parameter.name != '.' ? probe_keep(size) : NULL;
        if (kept) {
            parameter.name = memcpy(kept, parameter.name, size);
            code->parameters[code->parameter_count++] = parameter;
        }
    }
}

/* Rules know a function by its bare name and by its dotted one. */
static bool wants_variables(struct function_facts facts)
{
    char dotted[2 * NAME_SIZE];
    if (!(probe.options & RAW_OPTION_VARIABLES))
        return false;
    snprintf(dotted, sizeof dotted, "%s.%s", facts.module ? facts.module : "", facts.name);
    facts.alias = dotted;
    return filter_variables(probe.control, &facts);
}

static void describe(struct code *code, py_object *object, struct function_facts facts,
                     py_object *names, int count)
{
    char list[NAME_SIZE];
    facts.parameters = python_parameter_list(names, count, list, sizeof list);
    code->import_role = import_role_of(&facts);
    code->environ_role = environ_role_of(&facts);
    facts.needs_rule = code->import_role == IMPORT_STEP;
    code->function = code->flags & CO_OPTIMIZED ? python_define(facts) : define_body(facts);
    coroutine_define(code, &facts);
    code->declared_count = count;
    code->wants_variables = code->function & FUNCTION_ARGUMENTS && wants_variables(facts);
    if (code->function & FUNCTION_RUNS && module_runs_tests(facts.module))
        streams_expect_tests();
    if (code->function & (FUNCTION_ARGUMENTS | FUNCTION_RUNS) || code->import_role == IMPORT_LOAD ||
        code->environ_role == ENVIRON_READ)
        keep_parameters(code, object, names, count);
    code->resumes_with_arguments =
        code->flags & CO_RESUMABLE && facts.own && !(code->function & FUNCTION_TEXT);
}

static struct code *find_or_add(py_object *object, const struct function_facts *facts,
                                py_object *names)
{
    int flags = (int)integer_attribute(object, "co_flags");
    int count = (int)(integer_attribute(object, "co_argcount") +
                      integer_attribute(object, "co_kwonlyargcount") + !!(flags & CO_VARARGS) +
                      !!(flags & CO_VARKEYWORDS));
    if (!(flags & CO_OPTIMIZED) || count > py.PyTuple_Size(names))
        count = 0;
    uint64_t hash = probe_hash((uint64_t)flags << 32 | facts->line, facts->name);
    hash = changes_hash(probe_hash(probe_hash(hash, facts->file), facts->module), object);
    for (int i = 0; i < count; i++) {
        struct variable parameter = variable_find(object, names, i);
        hash = probe_hash(hash + (uint64_t)parameter.slot * 2 + parameter.is_cell, parameter.name);
    }
    struct code *_Atomic *bucket = &buckets[(hash ^ hash >> 32) % BUCKETS], *code = *bucket;
    while (code && code->hash != hash)
        code = code->next;
    if (code || !(code = probe_keep(sizeof *code + (size_t)count * sizeof *code->parameters)))
        return code;
    code->flags = flags;
    code->hash = hash;
    describe(code, object, *facts, names, count);
    code->next = *bucket;
    *bucket = code;
    return code;
}

/* With no `open_globals`, it is the code that is running. */
struct code *code_define_open(struct probe_thread *thread, py_object *object,
                              py_object *open_globals)
{
    static struct code unknown = {.function = FUNCTION_KNOWN};
    struct python_shelter shelter = python_shelter();
    probe_charge(thread);
    char name[NAME_SIZE], frozen[NAME_SIZE];
    py_object *globals = open_globals ? open_globals : py.PyEval_GetGlobals();
    py_object *file = attribute(object, "co_filename"), *names = attribute(object, "co_varnames");
    py_object *module = held_item(globals, "__name__");
    name_code(object, globals, !open_globals, name);
    struct function_facts facts = {.name = name,
                                   .module = text_of_str(module),
                                   .file = text_of_str(file),
                                   .line = (uint32_t)integer_attribute(object, "co_firstlineno")};
    facts.file = ownership_file(facts.module, facts.file, frozen);
    if (facts.module && module_is_main(facts.module) && !strcmp(name, "<module>"))
        ownership_read_script(object, facts.file);
    /* Of the code that a library compiles into a module, the methods belong to the module. */
    if (facts.file && !strcmp(facts.file, "<string>") && item(globals, "__file__"))
        facts.own = strchr(facts.name, '.') && module_is_own(facts.module);
    else
        facts.own = code_is_own(facts.module, facts.file);
    struct code *code = names ? find_or_add(object, &facts, names) : NULL;
    code = code ? code : &unknown;
    code->lines = python_lines(object, &facts);
    changes_define(code, object, &facts);
    probe_table_put(&codes, (uintptr_t)object, (uintptr_t)code);
    py.Py_DecRef(file);
    py.Py_DecRef(names);
    py.Py_DecRef(module);
    python_unshelter(shelter);
    return code;
}

struct code *code_define(struct probe_thread *thread, py_object *object)
{
    return code_define_open(thread, object, NULL);
}
