/* --vars. Variables are read from the interpreter's own frames, whose layout is in frameobject.h
 * and, from 3.11, in the internal header that has _PyInterpreterFrame. */
#include "probes/runtimes/python/changes.h"

enum {
    REFERENCE_TAGS = 3 /* from 3.14. With both set, the word is an integer and no object */
};

/* In words from the start of a frame. */
static struct {
    int globals, namespace, slots;
} offsets;

static bool start(void)
{
    static _Atomic int outcome;
    if (outcome)
        return outcome > 0;
    offsets.globals = py.minor_version < 11 ? 6 : py.minor_version == 11 ? 1 : 3;
    offsets.namespace = offsets.globals + (py.minor_version < 11 ? 1 : 2);
    offsets.slots = frame_slots_offset();
    outcome = py.minor_version <= LAYOUTS_LAST && lifetimes_start() ? 1 : -1;
    if (outcome < 0)
        probe_notice(
            "Python programs whose variables were not recorded, since that version is too new",
            NULL);
    return outcome > 0;
}

static bool lists(py_object *names, py_object *name)
{
    return py.PySequence_Contains(names, name) > 0;
}

static struct slot *add_slot(struct layout *layout, py_object *name)
{
    const char *text = text_of_str(name);
    struct slot *slot = &layout->slots[layout->count++];
    /* As .0, __class__ and pytest's @py_assert1 are. */
    bool is_hidden = !text || *text == '.' || *text == '@' || !strncmp(text, "__class", 7) ||
                     !strcmp(text, "__conditional_annotations__");
    slot->name = is_hidden ? NULL : name_interned(text_of(text));
    return slot;
}

/* Before 3.11 a parameter that is a cell has two slots, of which the first stays empty. */
static void add_slots(struct layout *layout, py_object *const lists_of_names[3],
                      int parameter_count)
{
    py_object *locals = lists_of_names[0], *cells = lists_of_names[1], *outers = lists_of_names[2];
    for (ssize_t i = 0; i < py.PyTuple_Size(locals); i++) {
        struct slot *slot = add_slot(layout, py.PyTuple_GetItem(locals, i));
        slot->is_parameter = i < parameter_count;
        slot->is_shared = lists(cells, py.PyTuple_GetItem(locals, i));
        if (slot->is_shared && py.minor_version < 11)
            slot->name = NULL;
    }
    for (ssize_t i = 0; i < py.PyTuple_Size(cells); i++) {
        bool is_local = lists(locals, py.PyTuple_GetItem(cells, i));
        if (is_local && py.minor_version >= 11)
            continue;
        struct slot *slot = add_slot(layout, py.PyTuple_GetItem(cells, i));
        slot->is_parameter = is_local;
        slot->is_shared = true;
    }
    for (ssize_t i = 0; i < py.PyTuple_Size(outers); i++) {
        struct slot *slot = add_slot(layout, py.PyTuple_GetItem(outers, i));
        slot->is_shared = slot->is_outer = true;
    }
}

static const char *const lists_of_variables[] = {"co_varnames", "co_cellvars", "co_freevars"};

uint64_t changes_hash(uint64_t hash, py_object *object)
{
    for (int i = 0; probe.options & RAW_OPTION_VARIABLES && i < 3; i++) {
        py_object *names = attribute(object, lists_of_variables[i]);
        for (ssize_t at = 0; names && at < py.PyTuple_Size(names); at++)
            hash = probe_hash(hash + (uint64_t)i, text_of_str(py.PyTuple_GetItem(names, at)));
        py.Py_DecRef(names);
    }
    return hash;
}

static struct layout *new_layout(py_object *object, int parameter_count)
{
    py_object *names[3];
    ssize_t count = 0;
    for (int i = 0; i < 3; i++)
        count +=
            (names[i] = attribute(object, lists_of_variables[i])) ? py.PyTuple_Size(names[i]) : 0;
    struct layout *layout = names[0] && names[1] && names[2]
                                ? probe_keep(sizeof *layout + (size_t)count * sizeof *layout->slots)
                                : NULL;
    if (layout)
        add_slots(layout, names, parameter_count);
    for (int i = 0; i < 3; i++)
        py.Py_DecRef(names[i]);
    return layout;
}

void changes_define(struct code *code, py_object *object, const struct function_facts *facts)
{
    const struct statements *statements = code->lines ? statements_of(facts->file) : NULL;
    if (!statements || !code->wants_variables || !start() ||
        (code->layout && code->layout->statements == statements))
        return;
    struct layout *layout =
        new_layout(object, code->flags & CO_OPTIMIZED ? code->declared_count : 0);
    if (!layout)
        return;
    layout->statements = statements;
    layout->lines = code->lines;
    layout->first_line = facts->line;
    layout->has_namespace = !(code->flags & CO_OPTIMIZED);
    layout->is_resumable = code->flags & CO_RESUMABLE;
    code->layout = layout;
}

static py_object *slot_object(const struct scope *scope, int slot)
{
    uintptr_t word = ((const uintptr_t *)scope->frame)[offsets.slots + slot];
    return ~word & REFERENCE_TAGS ? (py_object *)(word & ~(uintptr_t)REFERENCE_TAGS) : NULL;
}

static bool is_cell(const struct scope *scope, int slot, const py_object *object)
{
    return object && scope->layout->slots[slot].is_shared && type_of(object) == py.PyCell_Type;
}

static script_value slot_value(const struct scope *scope, int slot)
{
    py_object *object = slot_object(scope, slot);
    return value_or_absent(is_cell(scope, slot, object) ? py.PyCell_Get(object)
                                                        : new_reference(object));
}

static struct sharing sharing_of(const struct scope *scope, int slot)
{
    py_object *object = slot_object(scope, slot);
    return is_cell(scope, slot, object)
               ? (struct sharing){identity_of((uintptr_t)object).number, (uintptr_t)object}
               : (struct sharing){0};
}

static void print_slots(const struct scope *scope, uint64_t *prints)
{
    for (int i = 0; i < scope->layout->count; i++) {
        py_object *object = slot_object(scope, i);
        bool is_held = is_cell(scope, i, object);
        object = is_held ? py.PyCell_Get(object) : object;
        prints[i] = object ? print_object(object) : 0;
        if (is_held)
            py.Py_DecRef(object);
    }
}

static script_value named_value(const struct scope *scope, const char *name, bool stores,
                                struct holder *holder)
{
    py_object *const *frame = scope->frame;
    py_object *globals = frame[offsets.globals];
    py_object *dict = scope->layout->has_namespace ? frame[offsets.namespace] : globals;
    py_object *value = named_entry(dict, name);
    if (!value && !stores && dict != globals)
        value = named_entry(dict = globals, name);
    holder->kind = dict == globals ? VARIABLE_GLOBAL : VARIABLE_LOCAL;
    holder->object = has_flag(dict, TYPE_IS_DICT) ? (script_value)dict : ABSENT;
    return value_or_absent(value);
}

static const struct frames frames = {print_slots, slot_value, sharing_of, named_value};

/* Of the innermost call, if that is shown and its variables are recorded. */
static bool find_scope(const struct probe_thread *thread, bool has_callee, struct scope *scope)
{
    py_object *object = running_code(thread);
    const struct code *code = object ? code_of(object) : NULL;
    if (!code || !code->layout)
        return false;
    *scope = (struct scope){&python_objects, &frames, code->layout,
                            python_frame_of(object, has_callee), .level = probe_depth(thread)};
    return scope->frame;
}

void changes_at(struct probe_thread *thread, enum frame_event event, const py_object *object,
                long line)
{
    struct scope scope;
    bool has_callee = event == FRAME_CALLS || event == FRAME_HAS_CALLED;
    thread->has_arguments &= event != FRAME_CALLS;
    if ((!has_callee && running_code(thread) != object) || !find_scope(thread, has_callee, &scope))
        return;
    struct python_shelter shelter = python_shelter();
    unsigned arguments = thread->has_arguments ? ENTRANCE_ARGUMENTS : 0;
    if (event == FRAME_AT_LINE)
        shadow_line(thread, &scope, line);
    else if (event == FRAME_STARTS)
        shadow_enter(thread, &scope, scope.layout->first_line, ENTRANCE_STARTS | arguments);
    else if (event == FRAME_RESUMES)
        shadow_enter(thread, &scope, python_position(thread, false), arguments);
    else if (has_callee)
        (event == FRAME_CALLS ? shadow_calling : shadow_called)(thread, &scope);
    else
        shadow_raised(thread, &scope);
    if (event == FRAME_UNWINDS)
        shadow_leave(thread, &scope, ABSENT);
    python_unshelter(shelter);
}

bool changes_leave(struct probe_thread *thread, py_object *result)
{
    struct scope scope;
    if (!find_scope(thread, false, &scope))
        return false;
    struct python_shelter shelter = python_shelter();
    shadow_leave(thread, &scope, value_or_absent(result));
    python_unshelter(shelter);
    return true;
}

void changes_elsewhere(enum frame_event event, py_object *object, long line)
{
    const struct code *code = code_of(object);
    struct probe_thread *thread = code && code->layout ? python_begin() : NULL;
    if (thread) {
        changes_at(thread, event, object, line);
        probe_end(thread);
    }
}
