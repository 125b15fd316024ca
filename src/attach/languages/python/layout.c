/* Finds the interpreter in a process, and the layout of its structures. */
#include "attach/languages/python/python.h"

enum {
    OLDEST_MINOR = 9,
    SELF_DESCRIBING_MINOR = 13,
    DEBUG_WORDS = 160,
    LARGEST_STRUCTURE = 1 << 24,
    GLIBC_TID = 0x2d0,
    MUSL_TID = 0x30
};

/* From each version's headers, for 64 bits. */
static const struct python_layout old_layouts[] = {
    {.minor = 9,
     .runtime = {.interpreters = 32, .gil = 352},
     .interpreter = {.threads = 8},
     .thread = {.frame = 24, .ident = 176},
     .frame = {.previous = 24, .code = 32, .globals = 48, .instruction = 104, .locals = 360},
     .code = {.file = 104, .name = 112, .lines = 120, .first_line = 40, .local_names = 72}},
    {.minor = 10,
     .runtime = {.interpreters = 32, .gil = 352},
     .interpreter = {.threads = 8},
     .thread = {.frame = 24, .ident = 176},
     .frame = {.previous = 24, .code = 32, .globals = 48, .instruction = 96, .locals = 352},
     .code = {.file = 104, .name = 112, .lines = 120, .first_line = 40, .local_names = 72}},
    /* Its first releases leave the parent's native id in a forked child, so that is not used. */
    {.minor = 11,
     .runtime = {.interpreters = 40, .gil = 360},
     .interpreter = {.threads = 16},
     .thread = {.frame = 56, .c_frame = 8, .ident = 152},
     .frame =
         {.previous = 48, .code = 32, .globals = 8, .instruction = 56, .owner = 69, .locals = 72},
     .code = {.file = 112,
              .name = 128,
              .lines = 136,
              .first_line = 72,
              .local_names = 96,
              .instructions = 184}},
    {.minor = 12,
     .runtime = {.interpreters = 40},
     .interpreter = {.threads = 72, .gil = 384},
     .thread = {.frame = 56, .ident = 136, .native_id = 144},
     .frame = {.previous = 8, .globals = 24, .instruction = 56, .owner = 70, .locals = 72},
     .code = {.file = 112,
              .name = 128,
              .lines = 136,
              .first_line = 68,
              .local_names = 96,
              .instructions = 192}},
};

/*
 * From 3.13 _PyRuntime begins with _Py_DebugOffsets: for each structure a group of words, its size
 * and then the offsets of some fields. Releases add words and groups anywhere, and no word has a
 * label. So each group is found by the shape of its first words, which come from fields that have
 * never moved. If a release changes a shape, its group is not found and nothing is read.
 */

static bool is_gil(const uint64_t *w) /* the pointer; the state, enabled, locked, holder */
{
    return w[0] < 64 && w[1] > 64 && w[4] > w[1] && w[3] == w[4] + 8;
}

static bool is_thread(const uint64_t *w) /* size, prev, next, interp, current_frame */
{
    return w[1] == 0 && w[2] == 8 && w[3] == 16 && w[4] > 16 && w[4] < w[0];
}

static bool is_thread_ids(const uint64_t *w) /* ident, native id, datastack_chunk, status */
{
    return w[1] == w[0] + 8 && w[2] > w[1] && w[3] < w[0];
}

static bool is_frame(const uint64_t *w) /* size, previous, executable, instr_ptr, locals, owner */
{
    return w[1] == 8 && w[2] == 0 && w[3] > 8 && w[5] > w[3] && w[4] > w[5] && w[0] == w[4] + 8;
}

static bool is_code(const uint64_t *w) /* size, filename, name, qualname, linetable, firstlineno */
{
    return w[2] == w[1] + 8 && w[3] == w[2] + 8 && w[4] == w[3] + 8 && w[5] < w[1] &&
           w[0] == w[9] + 8;
}

static bool is_object(const uint64_t *w) /* size, ob_type; then a type's size and tp_name */
{
    return w[0] == w[1] + 8 && w[2] > w[3] && w[3] == w[0] + 8;
}

static const uint64_t *find_group(const uint64_t *from, bool (*is_wanted)(const uint64_t *))
{
    enum {
        FARTHEST = 20
    };
    for (int i = 0; from && i < FARTHEST; i++)
        if (is_wanted(from + i))
            return from + i;
    return NULL;
}

static bool read_debug_offsets(struct python *python)
{
    uint64_t words[DEBUG_WORDS];
    if (target_read(python->memory.target, python->runtime, words, sizeof words) != sizeof words ||
        memcmp(words, "xdebugpy", 8))
        return false;
    const uint64_t *runtime = words + 3, *interpreter = runtime + 3;
    const uint64_t *gil = find_group(interpreter + 4, is_gil), *thread = find_group(gil, is_thread);
    const uint64_t *ids = find_group(thread ? thread + 5 : NULL, is_thread_ids);
    const uint64_t *frame = find_group(ids, is_frame), *code = find_group(frame, is_code);
    const uint64_t *object = find_group(code, is_object);
    if (!thread || !object || runtime[2] >= runtime[0] || interpreter[0] > LARGEST_STRUCTURE ||
        interpreter[2] >= interpreter[0] || interpreter[3] >= interpreter[0])
        return false;
    struct python_layout *layout = &python->layout;
    bool has_copies = words[2] && layout->minor >= 14;
    *layout = (struct python_layout){
        .minor = layout->minor,
        .is_free_threaded = words[2],
        .head = object[0],
        .runtime = {.interpreters = runtime[2]},
        .interpreter = {.next = interpreter[2], .threads = interpreter[3], .gil = gil[0]},
        .gil = {.holder = gil[4] - gil[1], .locked = gil[3] - gil[1]},
        .thread = {.frame = thread[4], .ident = ids[0], .native_id = ids[1]},
        .frame = {.previous = frame[1],
                  .code = frame[2],
                  .globals = frame[1] + 16,
                  .instruction = frame[3],
                  .locals = frame[4],
                  .owner = frame[5],
                  .copy = has_copies ? frame[7] : 0},
        .code = {.file = code[1],
                 .name = code[3],
                 .lines = code[4],
                 .first_line = code[5],
                 .local_names = code[7],
                 .instructions = code[9],
                 .copies = has_copies ? code[10] : 0},
    };
    return true;
}

struct target_module *python_module(struct target *target)
{
    struct target_module *program = target_module_named(target, NULL);
    if (program && target_symbol(target, program, "Py_GetVersion"))
        return program;
    return target_module_named(target, "libpython?.*.so*");
}

/* The loader moves a library's variable into a program that uses it. */
static uint64_t find_symbol(struct target *target, const char *name)
{
    struct target_module *program = target_module_named(target, NULL);
    uint64_t address = program ? target_symbol(target, program, name) : 0;
    struct target_module *library = address ? NULL : python_module(target);
    return library ? target_symbol(target, library, name) : address;
}

/* Before 3.11 only a function tells the version, so go by what each release first exported. */
static int find_minor(struct python *python)
{
    uint64_t version = find_symbol(python->memory.target, "Py_Version");
    if (version)
        return python_byte(python, version + 3) == 3 ? python_byte(python, version + 2) : -1;
    return find_symbol(python->memory.target, "PyIter_Send")     ? 10
           : find_symbol(python->memory.target, "PyCMethod_New") ? 9
                                                                 : 0;
}

/* glibc tells debuggers, in the last of three numbers. */
static uint32_t find_pthread_tid(struct python *python)
{
    struct target_module *libc = target_module_named(python->memory.target, "libc.so*");
    uint64_t told = libc ? target_symbol(python->memory.target, libc, "_thread_db_pthread_tid") : 0;
    return told ? python_int32(python, told + 8)
           : target_module_named(python->memory.target, "ld-musl-*") ? MUSL_TID
                                                                     : GLIBC_TID;
}

bool python_find_layout(struct python *python, struct error *error)
{
    struct python_layout *layout = &python->layout;
    struct target_module *module = python_module(python->memory.target);
    int minor = layout->minor = find_minor(python);
    python->runtime = find_symbol(python->memory.target, "_PyRuntime");
    if (python->memory.target->refusal)
        return FAIL(error, "Python's frames are in its memory, which may not be read");
    if (!module || minor < OLDEST_MINOR || !python->runtime)
        return FAIL(error, "this version of Python is not known; 3.9 and later are");
    python->image = module->image;
    if (minor < SELF_DESCRIBING_MINOR) {
        *layout = old_layouts[minor - OLDEST_MINOR];
        layout->head = 16;
        layout->gil.holder = 8;
        layout->gil.locked = 16;
    } else if (!read_debug_offsets(python)) {
        return FAIL(error, "the layout of Python 3.%d is not known", minor);
    }
    layout->thread.next = 8;
    layout->gil.size = layout->gil.holder + 200;
    python->pthread_tid = layout->thread.native_id ? 0 : find_pthread_tid(python);
    /* A build for 32 bits, or one that traces references, has objects of another shape. */
    uint64_t type = find_symbol(python->memory.target, "PyCode_Type");
    uint64_t name = python_word(python, type + layout->head + 8);
    return text_equal(peek_string(&python->memory, name), TEXT("code")) ||
           FAIL(error, "the layout of this build of Python 3.%d is not known", minor);
}
