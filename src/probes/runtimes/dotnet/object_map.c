/* Finds a record by a managed object, although collections move objects about.
 *
 * An address is good until the next collection. When one starts, each object is given a weak
 * handle, which our own stubs' hooks may not ask for; when it ends, the handles say where they
 * went. */
#include "probes/runtimes/dotnet/dotnet.h"

#include <stdlib.h>

enum {
    LEAST_BUCKETS = 64
};

struct spent_handle {
    struct spent_handle *next;
    void *handle;
};

pthread_mutex_t object_map_lock = PTHREAD_MUTEX_INITIALIZER;
static struct object_entry *first_buckets[LEAST_BUCKETS], **buckets = first_buckets;
static size_t bucket_count = LEAST_BUCKETS, count;
static struct spent_handle *spent;

static struct object_entry **bucket_of(object address)
{
    return &buckets[probe_table_home((uintptr_t)address) & (bucket_count - 1)];
}

static void link_object_entry(struct object_entry *object_entry, struct object_entry **list)
{
    object_entry->next = *list;
    *list = object_entry;
}

/* Empties the buckets into one list. */
static struct object_entry *take_all(void)
{
    struct object_entry *all = NULL;
    for (size_t i = 0; count && i < bucket_count; i++) {
        for (struct object_entry *object_entry; (object_entry = buckets[i]);
             link_object_entry(object_entry, &all))
            buckets[i] = object_entry->next;
    }
    return all;
}

static void put_all(struct object_entry *all)
{
    for (struct object_entry *object_entry; (object_entry = all);
         link_object_entry(object_entry, bucket_of(object_entry->address)))
        all = object_entry->next;
}

static void resize(size_t size)
{
    struct object_entry **fresh = calloc(size, sizeof *fresh);
    if (!fresh)
        return;
    struct object_entry *all = take_all();
    if (buckets != first_buckets)
        free(buckets);
    buckets = fresh;
    bucket_count = size;
    put_all(all);
}

void object_entry_add(struct object_entry *object_entry, object address, loss_handler *on_lost)
{
    if (count > bucket_count)
        resize(4 * bucket_count);
    object_entry->address = address;
    object_entry->on_lost = on_lost;
    link_object_entry(object_entry, bucket_of(address));
    count++;
}

static void give_up(struct object_entry *object_entry)
{
    struct spent_handle *entry = object_entry->handle ? malloc(sizeof *entry) : NULL;
    if (entry) {
        *entry = (struct spent_handle){spent, object_entry->handle};
        spent = entry;
    }
    *object_entry = (struct object_entry){0};
    count--;
}

void object_entry_remove(struct object_entry *object_entry)
{
    struct object_entry **link = bucket_of(object_entry->address);
    while (*link != object_entry)
        link = &(*link)->next;
    *link = object_entry->next;
    give_up(object_entry);
}

struct object_entry *object_entry_find(object address, loss_handler *on_lost)
{
    struct object_entry *object_entry = *bucket_of(address);
    while (object_entry && (object_entry->address != address || object_entry->on_lost != on_lost))
        object_entry = object_entry->next;
    return object_entry;
}

void object_map_before_collection(void)
{
    pthread_mutex_lock(&object_map_lock);
    for (struct spent_handle *entry; (entry = spent); free(entry)) {
        (void)COM(clr, INFO_DESTROY_HANDLE, entry->handle);
        spent = entry->next;
    }
    if (bucket_count > LEAST_BUCKETS && count < bucket_count / 16)
        resize(bucket_count / 4);
    for (size_t i = 0; count && i < bucket_count; i++)
        for (struct object_entry *object_entry = buckets[i]; object_entry;
             object_entry = object_entry->next)
            if (!object_entry->handle && !COM(clr, INFO_CREATE_HANDLE, object_entry->address,
                                              HANDLE_IS_WEAK, &object_entry->handle))
                object_entry->is_lost = true;
    pthread_mutex_unlock(&object_map_lock);
}

void object_map_after_collection(void)
{
    pthread_mutex_lock(&object_map_lock);
    for (struct object_entry *object_entry = take_all(), *next; object_entry; object_entry = next) {
        next = object_entry->next;
        if (object_entry->handle &&
            !COM(clr, INFO_GET_OBJECT_FROM_HANDLE, object_entry->handle, &object_entry->address))
            object_entry->is_lost = true;
        if (object_entry->address && !object_entry->is_lost) {
            link_object_entry(object_entry, bucket_of(object_entry->address));
        } else {
            loss_handler *on_lost = object_entry->on_lost;
            give_up(object_entry);
            on_lost(object_entry);
        }
    }
    pthread_mutex_unlock(&object_map_lock);
}
