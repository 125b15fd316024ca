/* --vars. The fields and items of objects, read from their storage; see struct objects. */
#include "probes/runtimes/python/changes.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    BYTES_HASHED = 256,
    SLOT_KEY = 1, /* marks a key that is a struct py_member, and no str */
    /* Words of an object's body. */
    SEQUENCE_ITEMS = 1,
    LIST_ALLOCATED = 2,
    SET_USED = 1,
    DEQUE_STATE = 5,
};

static void release(script_value value)
{
    py.Py_DecRef((py_object *)value);
}

/* The finalizer of a field may run before its object is said to have died. */
static script_value hold(script_value object)
{
    bool is_dying = !py.is_free_threaded && !*(const uint32_t *)object;
    return is_dying ? ABSENT : (script_value)new_reference((py_object *)object);
}

static bool needs_path(void)
{
    return py.is_free_threaded;
}

static uint64_t print(script_value value)
{
    return print_object((const py_object *)value);
}

/* Of a module or a class, which is known by it; otherwise NULL. */
static py_object *namespace_of(py_object *object)
{
    return has_flag(object, TYPE_IS_TYPE)        ? type_body(object)->dict
           : type_of(object) == py.PyModule_Type ? py.PyModule_GetDict(object)
                                                 : NULL;
}

static enum shape shape_of(script_value value, uintptr_t *address)
{
    static const uint8_t shapes[] = {
        [STORAGE_FIELDS] = SHAPE_RECORD, [STORAGE_LIST] = SHAPE_LIST,
        [STORAGE_TUPLE] = SHAPE_FIXED,   [STORAGE_DICT] = SHAPE_MAP,
        [STORAGE_SET] = SHAPE_SUMMED,    [STORAGE_BYTES] = SHAPE_SUMMED,
        [STORAGE_DEQUE] = SHAPE_SUMMED};
    py_object *object = (py_object *)value, *type = type_of(object);
    if (has_flag(object, TYPE_IS_INT | TYPE_IS_STR) || type == py.PyFloat_Type ||
        object == py._Py_NoneStruct)
        return SHAPE_NONE;
    *address = (uintptr_t)namespace_of(object);
    if (*address)
        return SHAPE_CLOSED;
    *address = value;
    enum shape shape = shapes[storage_of(type)];
    if (shape == SHAPE_FIXED && !*(const ssize_t *)body_of(object))
        return SHAPE_NONE; /* all empty tuples are one */
    return shape == SHAPE_RECORD && !(python_class(type) & CLASS_IS_OPEN) ? SHAPE_CLOSED : shape;
}

static size_t sum_of(py_object *object)
{
    const size_t *body = body_of(object);
    enum storage storage = storage_of(type_of(object));
    if (storage != STORAGE_BYTES)
        return storage == STORAGE_SET ? body[SET_USED] : body[DEQUE_STATE];
    struct py_critical_section section;
    lock_object(&section, object);
    size_t sum = *body + name_hash(py.PyByteArray_AsString(object), MIN(*body, BYTES_HASHED)) / 2;
    unlock_object(&section);
    return sum;
}

static size_t count(script_value object, enum shape shape)
{
    const ssize_t *body = body_of((py_object *)object);
    /* A list looks empty while it is being sorted. */
    if (shape == SHAPE_LIST && body[LIST_ALLOCATED] < 0)
        return COUNT_UNKNOWN;
    return shape == SHAPE_SUMMED ? sum_of((py_object *)object) : (size_t)*body;
}

static script_value element(script_value sequence, size_t index)
{
    py_object *object = (py_object *)sequence;
    if (!has_flag(object, TYPE_IS_LIST | TYPE_IS_TUPLE) ||
        index >= *(const size_t *)body_of(object))
        return ABSENT;
    return value_or_absent(has_flag(object, TYPE_IS_LIST)
                               ? list_item(object, (ssize_t)index)
                               : new_reference(py.PyTuple_GetItem(object, (ssize_t)index)));
}

static void visit_list(py_object *list, size_t index, item_visitor *visitor, void *context)
{
    const script_value *items = ((script_value **)body_of(list))[SEQUENCE_ITEMS];
    for (bool goes_on = true; goes_on && index < *(const size_t *)body_of(list); index++) {
        script_value item = py.is_free_threaded ? element((script_value)list, index) : items[index];
        goes_on = item != ABSENT && visitor(NULL, item, context);
        if (py.is_free_threaded && item != ABSENT)
            release(item);
    }
}

static bool visit_slots(py_object *object, py_object *type, item_visitor *visitor, void *context)
{
    bool goes_on = !type || visit_slots(object, type_body(type)->base, visitor, context);
    struct py_member *member =
        type && type_body(type)->flags & TYPE_IS_HEAP ? type_body(type)->members : NULL;
    for (; goes_on && member && member->name; member++) {
        py_object *value = read_member(object, member);
        goes_on = !value || visitor(&(script_value){(script_value)member | SLOT_KEY},
                                    (script_value)value, context);
        py.Py_DecRef(value);
    }
    return goes_on;
}

static void visit_fields(py_object *object, item_visitor *visitor, void *context)
{
    py_object *type = type_of(object);
    if (python_class(type) & CLASS_HAS_SLOTS && !visit_slots(object, type, visitor, context))
        return;
    if (type_body(type)->dict_offset)
        visit_attributes(object, visitor, context);
}

static void visit(script_value value, enum shape shape, size_t first, item_visitor *visitor,
                  void *context)
{
    py_object *object = (py_object *)value;
    if (shape == SHAPE_LIST)
        visit_list(object, first, visitor, context);
    else if (shape == SHAPE_MAP)
        visit_dict_from(object, (ssize_t)first, visitor, context);
    else if (shape == SHAPE_RECORD)
        visit_fields(object, visitor, context);
    else
        python_language.visit(value, visitor, context);
}

static void field_name(script_value key, struct word *name)
{
    const struct py_member *member = (const void *)(key - SLOT_KEY);
    if (key & SLOT_KEY)
        word_set(name, member->name, strlen(member->name));
    else
        python_language.word_of(key, name);
}

struct field_search {
    const char *name;
    bool is_ascii;
    py_object *found;
};

static bool match_field(const script_value *key, script_value value, void *context)
{
    struct field_search *search = context;
    struct word name;
    if (*key & SLOT_KEY || !search->is_ascii) {
        field_name(*key, &name);
        if (strcmp(name.text, search->name))
            return true;
    } else if (!python_language.is_named(*key, search->name)) {
        return true;
    }
    search->found = new_reference((py_object *)value);
    return false;
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

static script_value field(script_value value, const char *name, bool stores, struct holder *holder)
{
    py_object *object = (py_object *)value, *namespace = namespace_of(object);
    struct field_search search = {name, is_ascii(name), NULL};
    bool is_class = has_flag(object, TYPE_IS_TYPE);
    holder->kind = namespace && !is_class ? VARIABLE_GLOBAL : VARIABLE_FIELD;
    if (namespace)
        search.found = named_entry(namespace, name);
    else if (!is_class)
        visit_fields(object, match_field, &search);
    if (search.found || stores)
        return value_or_absent(search.found);
    if (has_flag(object, TYPE_IS_TUPLE))
        return value_or_absent(stored_field(object, name));
    for (py_object *type = is_class ? object : type_of(object); type && !search.found;
         type = type_body(type)->base)
        search.found = named_entry(type_body(type)->dict, name);
    return value_or_absent(search.found);
}

static script_value literal(const struct term *term)
{
    py_object *value = term->kind == TERM_NUMBER ? py.PyLong_FromLongLong(term->number)
                                                 : py.PyUnicode_FromString(term->text.data);
    if (!value)
        py.PyErr_Clear();
    return value_or_absent(value);
}

static script_value tuple(const script_value *parts, int count)
{
    py_object *made = py.PyTuple_New(count);
    for (int i = 0; made && i < count; i++)
        py.PyTuple_SetItem(made, i, new_reference((py_object *)parts[i]));
    return value_or_absent(made);
}

static bool integer_of(script_value value, int64_t *number)
{
    int overflow = !has_flag((py_object *)value, TYPE_IS_INT);
    *number = overflow ? 0 : py.PyLong_AsLongLongAndOverflow((py_object *)value, &overflow);
    return !overflow;
}

const struct objects python_objects = {
    .language = &python_language,
    .release = release,
    .hold = hold,
    .needs_path = needs_path,
    .print = print,
    .shape_of = shape_of,
    .count = count,
    .visit = visit,
    .extent = dict_extent,
    .field = field,
    .field_name = field_name,
    .element = element,
    .entry = dict_entry,
    .literal = literal,
    .tuple = tuple,
    .integer_of = integer_of,
};
