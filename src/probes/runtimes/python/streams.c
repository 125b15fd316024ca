/* sys.stdout, sys.stderr and open files hold text back, so each write claims its own. The methods
 * are replaced in C, which serves any wrapper that the program makes around a descriptor. */
#include "probes/console/console.h"
#include "probes/runtimes/python/python.h"
#include "probes/runtimes/shared/uncaught.h"

typedef py_object *method(py_object *self, py_object *argument);

static struct layer {
    const struct py_method *methods; /* each interpreter has a type of its own, with these */
    py_object *below;                /* the name of the attribute that holds the next layer */
    size_t below_offset;             /* of that in the object, or 0 if it has to be asked for */
    method *write, *flush;
} text, binary, random_access;
static const struct py_method *file_methods;

static struct channel {
    struct claims claims;
    _Atomic uint32_t claimed; /* ever, and so it wraps */
    _Atomic uint32_t users;
} channels[CONSOLE_HELD];

/* Gives 0 unless the stream is on a descriptor whose output is recorded. */
static int descriptor_of(py_object *stream)
{
    const struct py_method *methods = type_body(type_of(stream))->methods;
    if (!methods)
        return 0;
    if (methods == file_methods) {
        int descriptor = *(int *)body_of(stream);
        return descriptor > 0 && descriptor < CONSOLE_HELD && console_may_lead(descriptor)
                   ? descriptor
                   : 0;
    }
    if (methods != text.methods && methods != binary.methods && methods != random_access.methods)
        return 0;
    const struct layer *layer = methods == text.methods     ? &text
                                : methods == binary.methods ? &binary
                                                            : &random_access;
    py_object *below =
        layer->below_offset ? *(py_object **)((char *)stream + layer->below_offset) : NULL;
    if (below)
        return descriptor_of(below);
    below = py.PyObject_GetAttr(stream, layer->below);
    int descriptor = below ? descriptor_of(below) : 0;
    if (!below)
        py.PyErr_Clear();
    py.Py_DecRef(below);
    return descriptor;
}

static void claim(struct channel *channel, int descriptor, py_object *data)
{
    char *bytes;
    ssize_t size = 0;
    py_object *encoded = NULL;
    struct py_critical_section section;
    lock_object(&section, data);
    size_t length;
    const char *ascii = has_flag(data, TYPE_IS_STR) ? ascii_of(data, &length) : NULL;
    if (ascii)
        bytes = (char *)ascii, size = (ssize_t)length;
    else if (has_flag(data, TYPE_IS_STR) && py.PyUnicode_GetLength(data) < 1 << 20)
        encoded = encode_start(data, 1 << 20, &bytes, &size);
    else if (has_flag(data, TYPE_IS_BYTES))
        py.PyBytes_AsStringAndSize(data, &bytes, &size);
    else if (type_of(data) == py.PyByteArray_Type && (bytes = py.PyByteArray_AsString(data)))
        size = py.PyByteArray_Size(data);
    struct probe_thread *thread = size > 0 ? probe_begin() : NULL;
    if (thread) {
        console_claim_piece(thread, &channel->claims, descriptor, bytes, (size_t)size);
        probe_add(&channel->claimed, (uint32_t)size);
        probe_end(thread);
    }
    unlock_object(&section);
    if (encoded)
        py.Py_DecRef(encoded);
}

/* What was claimed before a full flush and is still unwritten came out as other bytes, or not. */
static void drop_stale(struct channel *channel, uint32_t claimed_before)
{
    struct probe_thread *thread = channel->claims.first && !channel->users ? probe_begin() : NULL;
    if (thread) {
        console_withdraw(thread, &channel->claims, channel->claimed - claimed_before);
        probe_end(thread);
    }
}

/* The text layer hands on whole pieces, and a claim that is written in two parts may lose its call.
 */
static void part_piece(void)
{
    struct probe_thread *thread = probe_begin();
    if (thread) {
        console_part_piece(thread, console_flushing);
        probe_end(thread);
    }
}

/* `data` is NULL for a flush. */
static py_object *pass(const struct layer *layer, py_object *self, py_object *data)
{
    method *original = data ? layer->write : layer->flush;
    /* The text layer is handing on what it has claimed already. */
    int descriptor = console_flushing && layer != &text ? 0 : descriptor_of(self);
    if (data && console_flushing && layer != &text)
        part_piece();
    if (!descriptor)
        return original(self, data);
    struct channel *channel = &channels[descriptor];
    struct claims *outer = console_flushing;
    uint32_t claimed_before = channel->claimed;
    bool is_seen = data && python_see();
    if (data)
        claim(channel, descriptor, data);
    console_flushing = &channel->claims;
    probe_add(&channel->users, 1);
    py_object *result = original(self, data);
    probe_add(&channel->users, -1U);
    console_flushing = outer;
    if (is_seen)
        standby_disown();
    if (result && !data && layer == &text)
        drop_stale(channel, claimed_before);
    return result;
}

static method *write_string;
static bool runs_tests;

static void capture(py_object *data)
{
    char *bytes;
    ssize_t size;
    struct python_shelter shelter = python_shelter();
    py_object *encoded =
        has_flag(data, TYPE_IS_STR) ? encode_start(data, 1 << 20, &bytes, &size) : NULL;
    if (encoded)
        console_captured(bytes, (size_t)size);
    py.Py_DecRef(encoded);
    python_unshelter(shelter);
}

/* For each test, pytest adds two handlers to the root logger. The last is for its report. */
static bool is_reported_log(py_object *stream)
{
    const char *module = text_of_str(item(py.PyEval_GetGlobals(), "__name__"));
    if (!module || strcmp(module, "logging"))
        return false;
    struct python_shelter shelter = python_shelter();
    py_object *root = module_item("logging", "root");
    py_object *handlers = root ? stored_field(root, "handlers") : NULL, *its_stream = NULL;
    for (ssize_t i = has_flag(handlers, TYPE_IS_LIST) ? py.PyList_Size(handlers) : 0;
         i-- && !its_stream;) {
        py_object *handler = list_item(handlers, i);
        if (handler && !strcmp(type_body(type_of(handler))->name, "LogCaptureHandler"))
            its_stream = stored_field(handler, "stream");
        py.Py_DecRef(handler);
    }
    py.Py_DecRef(its_stream);
    py.Py_DecRef(handlers);
    py.Py_DecRef(root);
    python_unshelter(shelter);
    return its_stream == stream;
}

static py_object *write_to_string(py_object *self, py_object *data)
{
    if (self == py.PySys_GetObject("stdout") || self == py.PySys_GetObject("stderr") ||
        is_reported_log(self))
        capture(data);
    return write_string(self, data);
}

static py_object *write_text(py_object *self, py_object *data)
{
    const char *type = runs_tests ? type_body(type_of(self))->name : "";
    if (*type && (!strcmp(type, "EncodedFile") || !strcmp(type, "CaptureIO")))
        capture(data);
    return pass(&text, self, data);
}

static py_object *flush_text(py_object *self, __attribute__((unused)) py_object *nothing)
{
    return pass(&text, self, NULL);
}

static py_object *write_binary(py_object *self, py_object *data)
{
    return pass(&binary, self, data);
}

static py_object *flush_binary(py_object *self, __attribute__((unused)) py_object *nothing)
{
    return pass(&binary, self, NULL);
}

static py_object *write_random_access(py_object *self, py_object *data)
{
    return pass(&random_access, self, data);
}

static py_object *flush_random_access(py_object *self, __attribute__((unused)) py_object *nothing)
{
    return pass(&random_access, self, NULL);
}

static method *replace(py_object *type, const char *name, int flags, method *function)
{
    py_object *descriptor = attribute(type, name);
    void *original = replace_builtin(descriptor, flags, (void *)function);
    py.Py_DecRef(descriptor);
    return (method *)original;
}

/* Without the interpreter's lock, another thread could take the layer away while it is read. */
static size_t offset_of_member(py_object *type, const char *name)
{
    const struct py_member *member = type && !py.is_free_threaded ? type_body(type)->members : NULL;
    while (member && member->name && strcmp(member->name, name) != 0)
        member++;
    return member && member->name ? (size_t)member->offset : 0;
}

static bool take_layer(struct layer *layer, py_object *type, const char *below, method *write_to,
                       method *flush)
{
    layer->methods = type ? type_body(type)->methods : NULL;
    layer->below = py.PyUnicode_InternFromString(below);
    layer->below_offset = offset_of_member(type, below);
    layer->write = replace(type, "write", METH_O, write_to);
    layer->flush = replace(type, "flush", METH_NOARGS, flush);
    return layer->write && layer->flush;
}

static py_object *(*print_uncaught)(py_object *self, py_object *const *arguments, ssize_t count);
static method *print_uncaught_in_thread;

static void mark_report(bool begins)
{
    struct probe_thread *thread = python_begin();
    if (thread) {
        mark_uncaught(thread, begins);
        probe_end(thread);
    }
}

static py_object *report(py_object *self, py_object *const *arguments, ssize_t count)
{
    mark_report(true);
    py_object *result = print_uncaught(self, arguments, count);
    mark_report(false);
    return result;
}

static py_object *report_in_thread(py_object *self, py_object *arguments)
{
    mark_report(true);
    py_object *result = print_uncaught_in_thread(self, arguments);
    mark_report(false);
    return result;
}

void streams_expect_tests(void)
{
    if (!runs_tests)
        write_string =
            replace(item(loaded_module_dict("_io"), "StringIO"), "write", METH_O, write_to_string);
    runs_tests = true;
}

void streams_start(void)
{
    *(void **)&print_uncaught =
        replace_builtin(py.PySys_GetObject("__excepthook__"), METH_FASTCALL, (void *)report);
    *(void **)&print_uncaught_in_thread = replace_builtin(
        item(loaded_module_dict("_thread"), "_excepthook"), METH_O, (void *)report_in_thread);
    py_object *io = loaded_module_dict("_io");
    file_methods = item(io, "FileIO") ? type_body(item(io, "FileIO"))->methods : NULL;
    if (!take_layer(&text, item(io, "TextIOWrapper"), "buffer", write_text, flush_text) ||
        !take_layer(&binary, item(io, "BufferedWriter"), "raw", write_binary, flush_binary) ||
        !take_layer(&random_access, item(io, "BufferedRandom"), "raw", write_random_access,
                    flush_random_access))
        probe_notice("Python programs whose buffered output falls to the call that flushed it",
                     NULL);
}
