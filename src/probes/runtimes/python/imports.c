/* An import is one call, named like its statement; and an extension module is looked at as soon as
 * it has loaded. */
#include "probes/runtimes/python/python.h"

#include <errno.h>
#include <stdio.h>

enum import_role import_role_of(const struct function_facts *facts)
{
    static const char *const steps[] = {"_handle_fromlist", "_call_with_frames_removed",
                                        "_lock_unlock_module", "*parent", "*cb"};
    if (!facts->file || strcmp(facts->file, "<frozen importlib._bootstrap>"))
        return IMPORT_NONE;
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (glob_matches(steps[i], facts->name))
            return IMPORT_STEP;
    return !strcmp(facts->name, "_find_and_load") ? IMPORT_LOAD : IMPORT_NONE;
}

/* `from package import module` gets here through importlib's steps and __import__. */
static bool is_programs_import(const struct probe_thread *thread)
{
    const struct probe_frame *frame = thread->stack.top;
    for (; frame > thread->stack.frames && !frame->state; frame--) {
        const struct code *code = code_of((py_object *)frame->key);
        if (code && code->import_role != IMPORT_STEP)
            break;
    }
    return frame->function & FUNCTION_LEADS;
}

probe_function python_import(struct probe_thread *thread, const struct code *code)
{
    static struct probe_table named; /* by the hash of the name */
    probe_function model = code->function;
    if (model & FUNCTION_LIBRARY && is_programs_import(thread))
        model |= FUNCTION_TRACED;
    if (!(model & FUNCTION_TRACED) || !code->parameter_count)
        return model;
    struct python_shelter shelter = python_shelter();
    char name[NAME_SIZE];
    probe_charge(thread);
    py_object *module = variable_value(&code->parameters[0]);
    snprintf(name, sizeof name, "import %s", text_of_str(module) ? text_of_str(module) : "?");
    py.Py_DecRef(module);
    python_unshelter(shelter);
    /* The name says all that its values would. */
    if (!(model & FUNCTION_TEXT))
        model &= ~(probe_function)(FUNCTION_ARGUMENTS | FUNCTION_RESULT);
    probe_function function = probe_table_get(&named, probe_hash(0, name));
    if (!function) {
        function = probe_define_like(model, &(struct function_facts){.name = name});
        probe_table_put(&named, probe_hash(0, name), function);
    }
    return function;
}

static py_object *(*exec_builtin)(py_object *self, py_object *module);
static py_object *(*exec_dynamic)(py_object *self, py_object *module);

static void look_at(py_object *module)
{
    if (!module || type_of(module) != py.PyModule_Type)
        return;
    int saved = errno;
    pools_follow(false);
    greenlets_follow(py.PyModule_GetDict(module));
    wrap_builtins_of(py.PyModule_GetDict(module));
    errno = saved;
}

static py_object *on_exec_builtin(py_object *self, py_object *module)
{
    python_start_again();
    py_object *result = exec_builtin(self, module);
    look_at(result ? module : NULL);
    return result;
}

static py_object *on_exec_dynamic(py_object *self, py_object *module)
{
    py_object *result = exec_dynamic(self, module);
    look_at(result ? module : NULL);
    return result;
}

void imports_start(void)
{
    py_object *importer = loaded_module_dict("_imp"), *modules = py.PySys_GetObject("modules");
    py_object *name, *module;
    *(void **)&exec_builtin =
        replace_builtin(item(importer, "exec_builtin"), METH_O, (void *)on_exec_builtin);
    *(void **)&exec_dynamic =
        replace_builtin(item(importer, "exec_dynamic"), METH_O, (void *)on_exec_dynamic);
    for (ssize_t at = 0;
         has_flag(modules, TYPE_IS_DICT) && py.PyDict_Next(modules, &at, &name, &module);)
        look_at(module);
}
