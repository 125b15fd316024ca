/* --lines. The lines that can run are those that a file's code objects have instructions for. */
#include "probes/runtimes/python/python.h"
#include "probes/runtimes/shared/variables/mentions.h"

/* From 3.14 annotations are compiled into a function, which runs only if something asks for them.
 */
static bool is_annotation(py_object *code)
{
    py_object *name = attribute(code, "co_name");
    bool is = text_of_str(name) && !strcmp(text_of_str(name), "__annotate__");
    py.Py_DecRef(name);
    return is;
}

/* 3.9 has pairs of steps, in bytes and in lines. */
static void add_steps(struct file_lines *lines, py_object *code)
{
    py_object *table = attribute(code, "co_lnotab"), *instructions = attribute(code, "co_code");
    char *steps, *unused;
    ssize_t size = 0, left = 0;
    long line = integer_attribute(code, "co_firstlineno");
    if (table && instructions) {
        py.PyBytes_AsStringAndSize(table, &steps, &size);
        py.PyBytes_AsStringAndSize(instructions, &unused, &left);
    }
    for (ssize_t i = 0; i + 1 < size && left > 0; line += (signed char)steps[i + 1], i += 2) {
        if (steps[i])
            file_lines_add(lines, line);
        left -= (unsigned char)steps[i];
    }
    if (left > 0)
        file_lines_add(lines, line);
    py.Py_DecRef(table);
    py.Py_DecRef(instructions);
}

static void add_ranges(struct file_lines *lines, py_object *code)
{
    py_object *ranges = py.PyObject_CallMethod(code, "co_lines", NULL), *range;
    for (int overflow; ranges && (range = py.PyIter_Next(ranges)); py.Py_DecRef(range))
        if (has_flag(py.PyTuple_GetItem(range, 2), TYPE_IS_INT))
            file_lines_add(
                lines, py.PyLong_AsLongLongAndOverflow(py.PyTuple_GetItem(range, 2), &overflow));
    py.Py_DecRef(ranges);
}

static void add_code(struct file_lines *lines, py_object *code)
{
    (py.minor_version < 10 ? add_steps : add_ranges)(lines, code);
    py_object *constants = attribute(code, "co_consts");
    for (ssize_t i = 0; constants && i < py.PyTuple_Size(constants); i++) {
        py_object *inner = py.PyTuple_GetItem(constants, i);
        if (type_of(inner) == py.PyCode_Type && !is_annotation(inner))
            add_code(lines, inner);
    }
    py.Py_DecRef(constants);
}

/* An empty file has an instruction too, at a line that it lacks. */
static bool has_text(const char *path)
{
    struct stat status;
    return !kernel_stat(path, &status) || status.st_size;
}

const struct file_lines *python_lines(py_object *code, const struct function_facts *facts)
{
    struct file_lines lines;
    if (!(probe.options & RAW_OPTION_LINES) || !facts->file || *facts->file == '<' ||
        is_annotation(code))
        return NULL;
    /* A template engine compiles its own code under the template's name. */
    bool is_source =
        glob_matches("*.py", facts->file) || (facts->module && !strcmp(facts->module, "__main__"));
    if (!strcmp(facts->name, "<module>") && is_source &&
        probe_wants_lines(facts->file, facts->module, facts->own) && has_text(facts->file) &&
        file_lines_start(&lines)) {
        add_code(&lines, code);
        file_lines_announce(&lines, facts->file);
        statements_read(facts->file, GRAMMAR_PYTHON);
    }
    return file_lines_of(facts->file);
}

void python_hit(py_object *object, long line)
{
    const struct code *code = code_of(object);
    uint32_t statement = code ? file_statement(code->lines, line) : 0;
    struct probe_thread *thread = statement ? python_begin() : NULL;
    if (thread) {
        if (code->layout)
            changes_at(thread, FRAME_AT_LINE, object, line);
        probe_hit(thread, statement);
        probe_end(thread);
    }
}
