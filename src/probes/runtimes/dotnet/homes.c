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

pthread_mutex_t homes_lock = PTHREAD_MUTEX_INITIALIZER;
static struct home *first_buckets[LEAST_BUCKETS], **buckets = first_buckets;
static size_t bucket_count = LEAST_BUCKETS, count;
static struct spent_handle *spent;

static struct home **bucket_of(object address)
{
    return &buckets[probe_table_home((uintptr_t)address) & (bucket_count - 1)];
}

static void link_home(struct home *home, struct home **list)
{
    home->next = *list;
    *list = home;
}

/* Empties the buckets into one list. */
static struct home *take_all(void)
{
    struct home *all = NULL;
    for (size_t i = 0; count && i < bucket_count; i++) {
        for (struct home *home; (home = buckets[i]); link_home(home, &all))
            buckets[i] = home->next;
    }
    return all;
}

static void put_all(struct home *all)
{
    for (struct home *home; (home = all); link_home(home, bucket_of(home->address)))
        all = home->next;
}

static void resize(size_t size)
{
    struct home **fresh = calloc(size, sizeof *fresh);
    if (!fresh)
        return;
    struct home *all = take_all();
    if (buckets != first_buckets)
        free(buckets);
    buckets = fresh;
    bucket_count = size;
    put_all(all);
}

void home_add(struct home *home, object address, void (*on_lost)(struct home *home))
{
    if (count > bucket_count)
        resize(4 * bucket_count);
    home->address = address;
    home->on_lost = on_lost;
    link_home(home, bucket_of(address));
    count++;
}

static void give_up(struct home *home)
{
    struct spent_handle *entry = home->handle ? malloc(sizeof *entry) : NULL;
    if (entry) {
        *entry = (struct spent_handle){spent, home->handle};
        spent = entry;
    }
    *home = (struct home){0};
    count--;
}

void home_remove(struct home *home)
{
    struct home **link = bucket_of(home->address);
    while (*link != home)
        link = &(*link)->next;
    *link = home->next;
    give_up(home);
}

struct home *home_find(object address)
{
    struct home *home = *bucket_of(address);
    while (home && home->address != address)
        home = home->next;
    return home;
}

void homes_before_collection(void)
{
    pthread_mutex_lock(&homes_lock);
    for (struct spent_handle *entry; (entry = spent); free(entry)) {
        (void)COM(clr, INFO_DESTROY_HANDLE, entry->handle);
        spent = entry->next;
    }
    if (bucket_count > LEAST_BUCKETS && count < bucket_count / 16)
        resize(bucket_count / 4);
    for (size_t i = 0; count && i < bucket_count; i++)
        for (struct home *home = buckets[i]; home; home = home->next)
            if (!home->handle &&
                !COM(clr, INFO_CREATE_HANDLE, home->address, HANDLE_IS_WEAK, &home->handle))
                home->is_lost = true;
    pthread_mutex_unlock(&homes_lock);
}

void homes_after_collection(void)
{
    pthread_mutex_lock(&homes_lock);
    for (struct home *home = take_all(), *next; home; home = next) {
        next = home->next;
        if (home->handle && !COM(clr, INFO_GET_OBJECT_FROM_HANDLE, home->handle, &home->address))
            home->is_lost = true;
        if (home->address && !home->is_lost) {
            link_home(home, bucket_of(home->address));
        } else {
            void (*on_lost)(struct home *) = home->on_lost;
            give_up(home);
            on_lost(home);
        }
    }
    pthread_mutex_unlock(&homes_lock);
}
