#include "attach/languages/dotnet/methods.h"

#include "attach/languages/dotnet/assembly.h"
#include "base/intern.h"
#include "base/map.h"
#include "probes/abi/dotnet_names.h"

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

struct methods {
    struct target *target;
    ARRAY(struct method) list; /* by address */
    struct intern texts;
    ARRAY(struct assembly) assemblies;
    struct map assembly_numbers; /* by the module's id, from 1 */
    uint64_t offsets_owner;      /* a method's offsets come just before it */
    uint32_t offsets;
    struct buffer name, scratch;
};

struct methods *methods_new(struct target *target)
{
    struct methods *methods = xcalloc(1, sizeof *methods);
    methods->target = target;
    return methods;
}

void methods_free(struct methods *methods)
{
    for (size_t i = 0; i < methods->assemblies.count; i++)
        assembly_close(&methods->assemblies.items[i]);
    free(methods->assemblies.items);
    map_free(&methods->assembly_numbers);
    free(methods->list.items);
    intern_free(&methods->texts);
    buffer_free(&methods->name);
    buffer_free(&methods->scratch);
    free(methods);
}

void methods_begin_rundown(struct methods *methods)
{
    methods->list.count = methods->offsets_owner = 0;
    intern_free(&methods->texts);
    methods->texts = (struct intern){0};
}

static void note_method(struct methods *methods, struct text payload)
{
    struct method *method = ARRAY_ADD(methods->list);
    method->offsets = nettrace_number(&payload, 8) == methods->offsets_owner ? methods->offsets : 0;
    method->module = nettrace_number(&payload, 8);
    method->start = nettrace_number(&payload, 8);
    method->size = (uint32_t)nettrace_number(&payload, 4);
    method->token = (uint32_t)nettrace_number(&payload, 4);
    method->is_helper = nettrace_number(&payload, 4) & IS_HELPER;
    method->names = intern_add(&methods->texts, payload);
    methods->offsets_owner = methods->offsets = 0;
}

static void note_offsets(struct methods *methods, struct text payload)
{
    methods->offsets_owner = nettrace_number(&payload, 8);
    nettrace_bytes(&payload, 9); /* its version, and whether it is the cold part */
    methods->offsets = intern_add(&methods->texts, nettrace_bytes(&payload, 8 * nettrace_number(&payload, 2)));
}

static void note_module(struct methods *methods, struct text payload)
{
    int64_t *number = map_at(&methods->assembly_numbers, nettrace_number(&payload, 8));
    struct assembly assembly = {0};
    nettrace_bytes(&payload, 16);
    assembly.path = observer_keep(methods->target->observer, text_of(nettrace_string(&payload, &methods->scratch)));
    nettrace_string(&payload, &methods->scratch);
    nettrace_bytes(&payload, 2);
    struct text id = nettrace_bytes(&payload, sizeof assembly.pdb_id);
    memcpy(assembly.pdb_id, id.data, id.size);
    const struct assembly *known = *number ? &methods->assemblies.items[*number - 1] : NULL;
    if (known && known->path == assembly.path && !memcmp(known->pdb_id, assembly.pdb_id, sizeof assembly.pdb_id))
        return;
    *ARRAY_ADD(methods->assemblies) = assembly;
    *number = (int64_t)methods->assemblies.count;
}

void methods_note(struct methods *methods, const struct nettrace_event *event)
{
    if (event->id == EVENT_METHOD)
        note_method(methods, event->payload);
    else if (event->id == EVENT_OFFSETS)
        note_offsets(methods, event->payload);
    else if (event->id == EVENT_MODULE)
        note_module(methods, event->payload);
}

static int compare_methods(const void *a, const void *b)
{
    return COMPARE(((const struct method *)a)->start, ((const struct method *)b)->start);
}

void methods_end_rundown(struct methods *methods)
{
    sort_items(methods->list.items, methods->list.count, sizeof *methods->list.items, compare_methods);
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

/* A type is as in "Shop.Cart`1+<Total>d__3[System.__Canon]". The body of an async method or an
 * iterator is the MoveNext of such a type, which is named for it. */
static void add_name(struct buffer *out, char *type, const char *given)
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

enum code_kind methods_describe(struct methods *methods, uint64_t address, struct snapshot_frame *frame)
{
    const struct method *method = !methods->list.count ? NULL :
        bsearch(&address, methods->list.items, methods->list.count, sizeof *method, compare_with_method);
    if (!method || method->is_helper)
        return method ? CODE_STUB : CODE_UNKNOWN;
    if (!frame)
        return CODE_METHOD;
    struct text names = intern_text(&methods->texts, method->names);
    struct buffer type = {0};
    nettrace_string(&names, &type);
    const char *given = nettrace_string(&names, &methods->scratch);
    bool is_dynamic = !strcmp(type.data, "dynamicClass");
    methods->name.size = 0;
    if (is_dynamic)
        buffer_add(&methods->name, text_of(given));
    else
        add_name(&methods->name, type.data, given);
    buffer_free(&type);
    if (!strncmp(given, "IL_STUB_", strlen("IL_STUB_")))
        return CODE_STUB;
    *frame = (struct snapshot_frame){.function = observer_keep(methods->target->observer, buffer_text(&methods->name))};
    int64_t number = is_dynamic ? 0 : map_get(&methods->assembly_numbers, method->module);
    struct text offsets = method->offsets ? intern_text(&methods->texts, method->offsets) : NO_TEXT;
    if (number)
        assembly_locate(&methods->assemblies.items[number - 1], methods->target, method->token,
                        il_offset_at(offsets, address - method->start), frame);
    return CODE_METHOD;
}
