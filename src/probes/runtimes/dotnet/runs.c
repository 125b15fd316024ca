/* Naming a run from a call's arguments.
 *
 * A server may serve one request in several calls, with none around them all. They find their run
 * by the object that was the first argument of the first: rules have its key as the field __run__.
 */
#include "probes/core/runs.h"

#include "probes/runtimes/dotnet/dotnet.h"

#include <ctype.h>
#include <stdlib.h>

struct subject {
    struct object_entry object_entry;
    uint64_t request; /* its latest */
};

static void forget_subject(struct object_entry *object_entry)
{
    free(object_entry);
}

static bool format_request(struct value_text *text, struct value value)
{
    pthread_mutex_lock(&object_map_lock);
    const struct subject *subject =
        (struct subject *)object_entry_find(value_followed(value).at, forget_subject);
    if (subject)
        format_unsigned(text, subject->request);
    pthread_mutex_unlock(&object_map_lock);
    return subject;
}

/* Gives the key that a rule arrives at by {__run__}. */
static uint64_t open_request(struct value value)
{
    struct value_text digits;
    uint64_t request = dotnet_new_key();
    if (value.is_doubtful || !(value = value_followed(value)).type ||
        value.type->kind != KIND_CLASS)
        return request;
    pthread_mutex_lock(&object_map_lock);
    struct subject *subject = (struct subject *)object_entry_find(value.at, forget_subject);
    if (!subject && (subject = calloc(1, sizeof *subject)))
        object_entry_add(&subject->object_entry, value.at, forget_subject);
    if (subject)
        subject->request = request;
    pthread_mutex_unlock(&object_map_lock);
    value_text_start(&digits);
    format_unsigned(&digits, request);
    return probe_hash(0, spelled(&digits));
}

/* Kestrel keeps a usual method as an enum, and makes text of it only when it is asked. */
static bool format_http_method(struct value_text *text, struct value owner, struct value value)
{
    char name[NAME_SIZE];
    if (value.type->kind != KIND_ENUM ||
        !glob_matches("*.Kestrel.*.HttpMethod", value.type->full_name))
        return false;
    if (!value_text(value_field(owner, "_methodText"), name, sizeof name)) {
        format_managed(text, value, 0);
        char *end = name;
        for (const char *at = spelled(text) + sizeof "HttpMethod"; at < text->text + text->size;
             at++)
            *end++ = (char)toupper(*at);
        *end = '\0';
        value_text_start(text);
    }
    format_text(text, name);
    return true;
}

static bool look(void *context, int argument, char *const *fields, int field_count,
                 struct value_text *text)
{
    struct value value = ((const struct value *)context)[1 + argument], owner = {0};
    char plain[VALUE_TEXT_MOST];
    if (value.is_doubtful && !is_on_stack(value.at))
        return false;
    for (int i = 0; i < field_count; i++) {
        if (!strcmp(fields[i], "__run__"))
            return format_request(text, value);
        value = value_field(owner = value, fields[i]);
    }
    value = value_followed(value);
    if (value.type && value.type->kind == KIND_STRING)
        format_bytes(text, plain, value_text(value, plain, sizeof plain));
    else if (value.type && !format_http_method(text, owner, value))
        format_managed(text, value, 0);
    return value.type;
}

/* A task that is resumed runs inside whatever completed the one that it waited for. */
static size_t floor_of(const struct activation *activation)
{
    while (activation && activation->step < 2)
        activation = activation->outer;
    return activation ? activation->depth : 0;
}

/* Every run gets a key, since it may go on in another thread. */
probe_function run_begin(struct probe_thread *thread, struct activation *activation,
                         const struct value *values)
{
    struct method *method = activation->method;
    struct next_run *next = &thread->next_run;
    struct run_arguments arguments = {
        .context = (void *)values, .look = look, .floor = floor_of(activation)};
    arguments.names = parameter_names(method, &arguments.count);
    probe_function function = probe_name_run(thread, method->function, &arguments);
    if (!(function & FUNCTION_RUNS))
        return function;
    if ((activation->opens_run = !next->key))
        next->key =
            next->is_request && arguments.count ? open_request(values[1]) : dotnet_new_key();
    if (method->role == ROLE_START)
        next->named_after = method->function;
    activation->run = (struct run){next->key, method->resumed};
    return function;
}
