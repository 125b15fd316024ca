#include "probes/runtimes/shared/places.h"

uint32_t place_number(const struct place *place)
{
    static struct probe_table known;
    uint64_t lines = (uint64_t)place->first_line << 32 | place->line;
    uintptr_t key =
        probe_hash(probe_hash(lines * 0x9e3779b97f4a7c15U, place->function), place->file);
    uint32_t number = (uint32_t)probe_table_get(&known, key);
    if (number)
        return number;
    if ((number = ++probe.control->functions) >= FUNCTION_LIMIT)
        return 0;
    probe_note(
        (struct raw_note){
            .kind = NOTE_PLACE, .id = number, .a = place->first_line, .b = place->line},
        place->function, place->file);
    probe_table_put(&known, key, number);
    return number;
}

bool places_record(struct probe_thread *thread, const uint32_t *numbers, size_t count, bool is_cut)
{
    if (!count)
        return false;
    uint32_t cut = is_cut ? place_number(&(struct place){"[unknown callers]", .file = ""}) : 0;
    size_t size = (count + !!cut) * sizeof *numbers;
    uint32_t *next = probe_reserve(thread, size);
    if (cut)
        *next++ = cut;
    while (count)
        *next++ = numbers[--count];
    probe_commit(thread, RAW_SEEN, size);
    return true;
}
