#include "probes/core/lines.h"

#include "probes/core/internal.h"
#include "probes/core/value_text.h"

#include <fcntl.h>
#include <stdio.h>

enum {
    MOST_LINES = 1 << 22,
    SOURCE_MOST = 16 << 20,
    PLACE_TEXT_SIZE = sizeof "4294967295:4294967295 ",
};

bool probe_wants_lines(const char *file, const char *module, bool own)
{
    return probe.options & RAW_OPTION_LINES &&
           filter_lines(probe.control,
                        &(struct function_facts){.module = module, .file = file, .own = own});
}

/* Only a plain file can be read without taking anything from the program. */
bool probe_read_source(const char *path, source_taker *take, void *context)
{
    struct stat status;
    if (!kernel_stat(path, &status) || !S_ISREG(status.st_mode))
        return true;
    size_t size = (size_t)status.st_size;
    char *text = size <= SOURCE_MOST ? probe_map(size + 1) : NULL;
    int file = text ? kernel_open(path, O_RDONLY) : -1;
    bool is_read = file >= 0 && KERNEL(pread64, file, text, size, 0) >= 0;
    if (file >= 0)
        KERNEL(close, file);
    if (is_read)
        take(path, (struct text){text, size}, context);
    probe_unmap(text, size + 1);
    return is_read;
}

static void keep_source(const char *path, struct text text, void *context)
{
    (void)context;
    probe_source(path, text.data);
}

void probe_source(const char *file, const char *text)
{
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    if (text)
        probe_note((struct raw_note){.kind = NOTE_SOURCE}, file, text);
    else if (!probe_read_source(file, keep_source, NULL))
        probe_notice("source files that were not stored", file);
    probe_unshelter(&shelter);
}

uint32_t probe_statements(const char *file, const struct raw_place *places, size_t count)
{
    uint32_t first = atomic_fetch_add(&probe.control->statements, (uint32_t)count) + 1;
    size_t room = count * PLACE_TEXT_SIZE + 1, size = 0;
    char *list = probe_map(room);
    for (size_t i = 0; list && i < count; i++)
        size +=
            (size_t)snprintf(list + size, room - size, "%u:%u ", places[i].line, places[i].column);
    probe_note((struct raw_note){.kind = NOTE_STATEMENTS, .id = first}, file, list);
    probe_unmap(list, room);
    return first;
}

static struct probe_table files; /* by the hashes of their paths */

bool file_lines_start(struct file_lines *lines)
{
    *lines = (struct file_lines){.can_run = probe_map(MOST_LINES)};
    return lines->can_run;
}

void file_lines_add(struct file_lines *lines, long line)
{
    if (line < 1 || line > MOST_LINES)
        return;
    lines->can_run[line - 1] = true;
    lines->count = line > lines->count ? (uint32_t)line : lines->count;
}

void file_lines_announce(struct file_lines *lines, const char *file)
{
    size_t room = lines->count * sizeof(struct raw_place) + 1;
    struct raw_place *places = probe_map(room);
    struct file_lines *kept = probe_keep(sizeof *kept + lines->count);
    if (places && kept) {
        for (uint32_t i = 0; i < lines->count; i++)
            places[i].line = lines->can_run[i] ? i + 1 : 0;
        probe_source(file, NULL);
        *kept = (struct file_lines){probe_statements(file, places, lines->count), lines->count,
                                    memcpy(kept + 1, lines->can_run, lines->count)};
        probe_table_put(&files, probe_hash(0, file), (uintptr_t)kept);
    }
    probe_unmap(places, room);
    probe_unmap(lines->can_run, MOST_LINES);
}

const struct file_lines *file_lines_of(const char *file)
{
    return (const struct file_lines *)probe_table_get(&files, probe_hash(0, file));
}

void probe_hit(struct probe_thread *thread, uint32_t statement)
{
    if (probe_state(thread) || !probe_keeps_details(thread))
        return;
    if (UNLIKELY(thread->detours & DETOUR_BEHIND))
        calls_catch_up(thread);
    uint64_t now = probe_time();
    if (thread->detours & DETOUR_TOTALS) {
        thread->counters[MEASURE_COMPENSATED] += (int64_t)unseen_costs.hit;
        line_counters_hit(thread, statement, now);
        return;
    }
    if (UNLIKELY(now - thread->time > UINT32_MAX))
        log_time(thread, now);
    struct raw_hit *hit = probe_reserve(thread, sizeof *hit);
    *hit = (struct raw_hit){statement, now > thread->time ? (uint32_t)(now - thread->time) : 0};
    thread->time += hit->delta;
    probe_commit(thread, RAW_HIT, sizeof *hit);
}
