#include "attach/languages/dotnet/methods.h"

#include "attach/languages/dotnet/assembly.h"
#include "base/intern.h"
#include "base/map.h"
#include "probes/abi/dotnet_names.h"

#include <pthread.h>
#include <stdio.h>

enum {
    EVENT_METHOD = 144,
    EVENT_OFFSETS = 150,
    EVENT_MODULE = 154,
    IS_HELPER = 0x10,
    /* IL offsets from here up stand for the prologue, an epilogue and no place. */
    FIRST_SPECIAL_OFFSET = INT32_MAX
};

struct method {
    uint64_t start, module;
    uint32_t size, token;
    bool is_helper;
    uint32_t names;   /* in `texts`: its type's and its own, as the event has them */
    uint32_t offsets; /* likewise: those in its IL, then those in its code; or 0 */
};

struct rundown {
    ARRAY(struct method) methods; /* by address, once it has ended */
    struct intern texts;
    ARRAY(struct assembly) assemblies;
    struct map assembly_numbers; /* by the module's id, from 1 */
    uint64_t offsets_owner;      /* a method's offsets come just before it */
    uint32_t offsets;
};

struct methods {
    struct rundown coming;
    struct buffer path;

    pthread_mutex_t lock; /* for the rest */
    struct rundown known;
    uint64_t rundowns; /* that have ended */
    struct map missed; /* by address: one more than `rundowns` was when it was first missed */
    bool has_new;
    struct buffer name, scratch;
};

struct methods *methods_new(void)
{
    struct methods *methods = xcalloc(1, sizeof *methods);
    pthread_mutex_init(&methods->lock, NULL);
    methods->has_new = true;
    return methods;
}

static void clear(struct rundown *rundown)
{
    for (size_t i = 0; i < rundown->assemblies.count; i++)
        assembly_close(&rundown->assemblies.items[i]);
    free(rundown->assemblies.items);
    map_free(&rundown->assembly_numbers);
    free(rundown->methods.items);
    intern_free(&rundown->texts);
    *rundown = (struct rundown){0};
}

void methods_free(struct methods *methods)
{
    clear(&methods->coming);
    clear(&methods->known);
    map_free(&methods->missed);
    buffer_free(&methods->path);
    buffer_free(&methods->name);
    buffer_free(&methods->scratch);
    pthread_mutex_destroy(&methods->lock);
    free(methods);
}

static void note_method(struct rundown *rundown, struct text payload)
{
    struct method *method = ARRAY_ADD(rundown->methods);
    method->offsets = nettrace_number(&payload, 8) == rundown->offsets_owner ? rundown->offsets : 0;
    method->module = nettrace_number(&payload, 8);
    method->start = nettrace_number(&payload, 8);
    method->size = (uint32_t)nettrace_number(&payload, 4);
    method->token = (uint32_t)nettrace_number(&payload, 4);
    method->is_helper = nettrace_number(&payload, 4) & IS_HELPER;
    method->names = intern_add(&rundown->texts, payload);
    rundown->offsets_owner = rundown->offsets = 0;
}

static void note_offsets(struct rundown *rundown, struct text payload)
{
    rundown->offsets_owner = nettrace_number(&payload, 8);
    nettrace_bytes(&payload, 9); /* its version, and whether it is the cold part */
    rundown->offsets =
        intern_add(&rundown->texts, nettrace_bytes(&payload, 8 * nettrace_number(&payload, 2)));
}

static void note_module(struct rundown *rundown, struct text payload, struct buffer *path)
{
    struct assembly *assembly = ARRAY_ADD(rundown->assemblies);
    *map_at(&rundown->assembly_numbers, nettrace_number(&payload, 8)) =
        (int64_t)rundown->assemblies.count;
    nettrace_bytes(&payload, 16);
    assembly->path = xstrdup(nettrace_string(&payload, path));
    nettrace_string(&payload, path);
    nettrace_bytes(&payload, 2);
    struct text id = nettrace_bytes(&payload, sizeof assembly->pdb_id);
    memcpy(assembly->pdb_id, id.data, id.size);
}

void methods_note(struct methods *methods, const struct nettrace_event *event)
{
    if (event->id == EVENT_METHOD)
        note_method(&methods->coming, event->payload);
    else if (event->id == EVENT_OFFSETS)
        note_offsets(&methods->coming, event->payload);
    else if (event->id == EVENT_MODULE)
        note_module(&methods->coming, event->payload, &methods->path);
}

static int compare_methods(const void *a, const void *b)
{
    return COMPARE(((const struct method *)a)->start, ((const struct method *)b)->start);
}

void methods_end_rundown(struct methods *methods, bool is_whole)
{
    struct rundown fresh = methods->coming;
    if (is_whole) {
        sort_items(fresh.methods.items, fresh.methods.count, sizeof *fresh.methods.items,
                   compare_methods);
        pthread_mutex_lock(&methods->lock);
        methods->coming = methods->known;
        methods->known = fresh;
        methods->has_new = false;
        methods->rundowns++;
        pthread_mutex_unlock(&methods->lock);
    }
    clear(&methods->coming);
}

bool methods_need_rundown(struct methods *methods)
{
    pthread_mutex_lock(&methods->lock);
    bool has_new = methods->has_new;
    pthread_mutex_unlock(&methods->lock);
    return has_new;
}

static int compare_with_method(const void *key, const void *item)
{
    const struct method *method = item;
    uint64_t address = *(const uint64_t *)key;
    return address < method->start ? -1 : address - method->start >= method->size;
}

/* The IL offset of the last statement that begins at or before a place in the code; or -1. */
static int64_t il_offset_at(struct text offsets, uint64_t place)
{
    struct text in_code = text_after(offsets, offsets.size / 2);
    int64_t found = in_code.size ? 0 : -1;
    for (uint64_t nearest = 0; in_code.size;) {
        uint64_t il = nettrace_number(&offsets, 4), start = nettrace_number(&in_code, 4);
        if (il < FIRST_SPECIAL_OFFSET && start >= nearest && start <= place) {
            nearest = start;
            found = (int64_t)il;
        }
    }
    return found;
}

/* The body of an async method or an iterator is the MoveNext of a type that is named for it. */
void add_method_name(struct buffer *out, char *type, const char *given)
{
    char method[NAME_SIZE];
    const char *own = "";
    snprintf(method, sizeof method, "%s", given);
    type[strcspn(type, "[")] = '\0';
    for (char *part; (part = strsep(&type, "+"));) {
        cut_arity(part);
        if (!out->size || *part != '<') {
            buffer_printf(out, "%s.", restore_type_name(part, true));
            own = strrchr(part, '.') ? strrchr(part, '.') + 1 : part;
        } else if (part[1] != '>' && !strcmp(given, "MoveNext")) {
            snprintf(method, sizeof method, "%s", part);
        }
    }
    if (!strcmp(given, ".ctor") || !strcmp(given, ".cctor"))
        buffer_printf(out, "%s%s", own, given[2] == 'c' ? " (static)" : "");
    else
        buffer_add(out, text_of(restore_method_name(method)));
}

static enum code_kind name_method(struct methods *methods, const struct method *method,
                                  struct buffer *name, bool *is_dynamic)
{
    struct text names = intern_text(&methods->known.texts, method->names);
    struct buffer type = {0};
    nettrace_string(&names, &type);
    const char *given = nettrace_string(&names, &methods->scratch);
    *is_dynamic = !strcmp(type.data, "dynamicClass");
    name->size = 0;
    if (*is_dynamic)
        buffer_add(name, text_of(given));
    else
        add_method_name(name, type.data, given);
    buffer_free(&type);
    return method->is_helper || !strncmp(given, "IL_STUB_", strlen("IL_STUB_")) ? CODE_STUB
                                                                                : CODE_METHOD;
}

static const struct method *method_at(const struct rundown *known, uint64_t address)
{
    const struct method *all = known->methods.items;
    return all ? bsearch(&address, all, known->methods.count, sizeof *all, compare_with_method)
               : NULL;
}

enum code_kind methods_name(struct methods *methods, uint64_t address, struct buffer *name)
{
    const struct method *method = method_at(&methods->known, address);
    return method ? name_method(methods, method, name, &(bool){false}) : CODE_UNNAMED;
}

static enum code_kind describe(struct methods *methods, struct target *target,
                               const struct method *method, uint64_t place,
                               struct snapshot_frame *frame)
{
    struct rundown *known = &methods->known;
    bool is_dynamic;
    if (name_method(methods, method, &methods->name, &is_dynamic) == CODE_STUB)
        return CODE_STUB;
    *frame = (struct snapshot_frame){
        .function = observer_keep(target->observer, buffer_text(&methods->name))};
    int64_t number = is_dynamic ? 0 : map_get(&known->assembly_numbers, method->module);
    struct text offsets = method->offsets ? intern_text(&known->texts, method->offsets) : NO_TEXT;
    if (number)
        assembly_locate(&known->assemblies.items[number - 1], target, method->token,
                        il_offset_at(offsets, place), frame);
    return CODE_METHOD;
}

/* The rundown that is under way may have begun before the code was compiled, so it takes two that
 * lack an address to give it up. */
static enum code_kind miss(struct methods *methods, uint64_t address)
{
    int64_t *first = map_at(&methods->missed, address);
    *first = *first ? *first : (int64_t)methods->rundowns + 1;
    bool is_new = (int64_t)methods->rundowns <= *first;
    methods->has_new |= is_new;
    return is_new ? CODE_NEW : CODE_UNNAMED;
}

enum code_kind methods_describe(struct methods *methods, struct target *target, uint64_t address,
                                struct snapshot_frame *frame)
{
    pthread_mutex_lock(&methods->lock);
    const struct method *method = method_at(&methods->known, address);
    enum code_kind kind = method ? describe(methods, target, method, address - method->start, frame)
                                 : miss(methods, address);
    frame->start = method ? method->start : 0;
    pthread_mutex_unlock(&methods->lock);
    return kind;
}

enum code_kind methods_add_frame(struct methods *methods, struct target *target, uint64_t address,
                                 struct snapshot_thread *thread)
{
    struct snapshot_frame frame = {.address = address};
    enum code_kind kind = methods_describe(methods, target, address, &frame);
    if (kind != CODE_STUB)
        *ARRAY_ADD(thread->frames) = frame;
    return kind;
}
