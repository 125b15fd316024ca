#include "record/keeper/extracts.h"

#include "record/keeper/cost.h"

enum {
    STACK_MOST = 2 * RAW_MOST_PAYLOAD, /* bytes; of a deeper one the innermost frames are kept */
    RECORDS_SLACK = 32                 /* for a time, the first words of records, and padding */
};

struct extract_page {
    struct page page;
    uint64_t until;
    uint32_t system_events;
};

static struct raw_chunk *open_chunk(const struct extracts *extracts)
{
    return (struct raw_chunk *)(extracts->open.data + extracts->chunk_at);
}

static size_t padded(size_t size)
{
    return size + -size % _Alignof(struct raw_chunk);
}

void extracts_save(struct extracts *extracts)
{
    struct buffer *open = &extracts->open;
    if (!open->size || !extracts->has_changed)
        return;
    extracts->has_changed = false;
    memset(buffer_room(open, RAW_CHUNK_SIZE - open->size), 0, RAW_CHUNK_SIZE - open->size);
    uint32_t cost = 0;
    for (size_t at = 0; at < open->size;) {
        const struct raw_chunk *chunk = (const struct raw_chunk *)(open->data + at);
        cost += chunk_cost(extracts->archive->recording->control, chunk, chunk->size).cost;
        at += chunk->size;
    }
    archive_write(extracts->archive, &(*ARRAY_LAST(extracts->pages))->page, open->data, cost);
}

static void make_room(struct extracts *extracts, struct raw_chunk *origin, size_t size)
{
    struct buffer *open = &extracts->open;
    if (open->size + sizeof *origin + size > RAW_CHUNK_SIZE) {
        extracts_save(extracts);
        open->size = 0;
    }
    if (!open->size)
        *ARRAY_ADD(extracts->pages) = xcalloc(1, sizeof(struct extract_page));
    else if (open_chunk(extracts)->thread == origin->thread)
        return;
    buffer_repeat(open, '\0', padded(open->size) - open->size);
    extracts->chunk_at = open->size;
    buffer_add(open, AS_PAYLOAD(*origin));
    origin->index++;
}

void extracts_add(struct extracts *extracts, struct raw_chunk *origin, uint64_t time,
                  struct text stack, struct record record, struct amendments *amendments)
{
    struct buffer *open = &extracts->open;
    if (record.payload.size > RAW_MOST_PAYLOAD)
        return;
    stack = text_after(stack, stack.size - MIN(stack.size, STACK_MOST));
    make_room(extracts, origin, stack.size + record.payload.size + RECORDS_SLACK);
    record_add(open, RAW_TIME, AS_PAYLOAD(time));
    if (stack.size)
        record_add(open, RAW_SEEN, stack);
    size_t offset = open->size + sizeof(uint32_t);
    record_add(open, record.type, record.payload);
    open_chunk(extracts)->size = (uint32_t)padded(open->size - extracts->chunk_at);
    struct extract_page *page = *ARRAY_LAST(extracts->pages);
    if (record.type == RAW_SYSTEM)
        page->system_events++;
    else
        page->until = MAX(page->until, time);
    extracts->has_changed = true;
    if (!amendments || record.type == RAW_SAMPLE)
        return;
    struct amendment *amendment = ARRAY_ADD(*amendments);
    *amendment = (struct amendment){
        record.payload.data, .page = extracts->first + extracts->pages.count - 1, .offset = offset};
    memcpy(&amendment->copy, open->data + offset, sizeof amendment->copy);
}

void extracts_amend(struct extracts *extracts, const struct amendments *amendments)
{
    for (size_t i = 0; i < amendments->count; i++) {
        struct amendment *amendment = &amendments->items[i];
        if (amendment->page < extracts->first + extracts->dropped ||
            !memcmp(&amendment->copy, amendment->source, sizeof amendment->copy))
            continue;
        memcpy(&amendment->copy, amendment->source, sizeof amendment->copy);
        size_t index = amendment->page - extracts->first;
        if (index + 1 < extracts->pages.count) {
            archive_amend(extracts->archive, &extracts->pages.items[index]->page, amendment->offset,
                          AS_PAYLOAD(amendment->copy));
        } else {
            memcpy(extracts->open.data + amendment->offset, &amendment->copy,
                   sizeof amendment->copy);
            extracts->has_changed = true;
        }
    }
}

bool extracts_drop_oldest(struct extracts *extracts)
{
    if (extracts->dropped + 1 >= extracts->pages.count)
        return false;
    struct extract_page *page = extracts->pages.items[extracts->dropped++];
    struct raw_dropped *dropped = &extracts->archive->recording->control->dropped;
    dropped->output_until = MAX(dropped->output_until, page->until);
    dropped->system_events += page->system_events;
    archive_give_back(extracts->archive, &page->page);
    free(page);
    if (extracts->dropped > extracts->pages.count / 2) {
        extracts->pages.count -= extracts->dropped;
        memmove(extracts->pages.items, extracts->pages.items + extracts->dropped,
                extracts->pages.count * sizeof *extracts->pages.items);
        extracts->first += extracts->dropped;
        extracts->dropped = 0;
    }
    return true;
}
