#include "probes/core/changes.h"

#include "base/memory.h"
#include "probes/core/internal.h"

enum {
    THROUGH_MOST = 200,
    NAME_MOST = 2 * VALUE_TEXT_MOST,
};

bool probe_wants_changes(struct probe_thread *thread)
{
    if (!timeline_is_on(thread) || !probe_keeps_details(thread))
        return false;
    if (UNLIKELY(thread->detours & DETOUR_BEHIND))
        calls_catch_up(thread);
    probe_charge(thread);
    texts_begin(thread, 0);
    return true;
}

/* Writes all but the value, and gives the record's start. */
static char *begin_record(struct probe_thread *thread, const struct change *change,
                          size_t value_size, size_t *size)
{
    /* The look at the variables began just after the statement ended. */
    uint64_t now = probe.options & RAW_OPTION_COARSE || !thread->charged_since
                       ? probe_time()
                       : thread->charged_since;
    if (UNLIKELY(now - thread->time > UINT32_MAX))
        log_time(thread, now);
    struct raw_change head = {.delta = now > thread->time ? (uint32_t)(now - thread->time) : 0,
                              .statement = change->statement,
                              .owner = change->owner,
                              .identity = change->identity,
                              .kind = (uint16_t)change->kind,
                              .flags = (uint16_t)change->flags,
                              .through_size = (uint16_t)MIN(change->through.size, THROUGH_MOST),
                              .name_size = (uint16_t)MIN(change->name.size, NAME_MOST)};
    *size = sizeof head + head.through_size + head.name_size + 1;
    char *record = probe_reserve(thread, *size + value_size), *at = record + sizeof head;
    memcpy(record, &head, sizeof head);
    if (head.through_size)
        at = mempcpy(at, change->through.data, head.through_size);
    if (head.name_size)
        at = mempcpy(at, change->name.data, head.name_size);
    *at = '\0';
    thread->time += head.delta;
    return record;
}

/* `name` is the record's, and so ends with a NUL. */
static bool is_masked(enum variable_kind kind, struct text name, const struct value_text *value)
{
    bool is_quoted = name.size > 2 && (*name.data == '\'' || *name.data == '"');
    if (kind == VARIABLE_ITEM && !is_quoted)
        return false;
    return probe_is_secret(name.data + is_quoted, name.size - 2 * (size_t)is_quoted) &&
           !(strcasestr(name.data, "token") && spells_lexeme(value));
}

void probe_change(struct probe_thread *thread, const struct change *change,
                  const struct value_text *value)
{
    size_t size, name_size = MIN(change->name.size, NAME_MOST);
    char *record = begin_record(thread, change, value ? value->size + sizeof MASKED : 0, &size);
    char *name = record + size - 1 - name_size;
    if (value)
        probe_commit_value(thread, RAW_CHANGE, record, size, value,
                           is_masked(change->kind, (struct text){name, name_size}, value));
    else
        probe_commit(thread, RAW_CHANGE, size);
    /* A key may turn out to be a secret too. */
    if (change->kind == VARIABLE_ITEM)
        recent_add(thread, name, name_size);
}

void probe_change_to_argument(struct probe_thread *thread, const struct change *change)
{
    struct change marked = *change;
    marked.flags |= RAW_CHANGE_TO_ARGUMENT;
    probe_change(thread, &marked, NULL);
}

void *probe_shadow_room(struct probe_thread *thread, size_t size)
{
    struct probe_shadows *room = &thread->stack.shadows;
    if (LIKELY(size <= room->size - room->used))
        return room->bytes + room->used;
    size_t larger = 2 * (room->used + size + RAW_PAGE) & -(size_t)RAW_PAGE;
    char *bytes = probe_map(larger);
    if (!bytes)
        return NULL;
    if (room->used)
        memcpy(bytes, room->bytes, room->used);
    probe_unmap(room->bytes, room->size);
    *room = (struct probe_shadows){bytes, larger, room->used, room->top};
    return bytes + room->used;
}
