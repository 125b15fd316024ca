/* A goroutine that waits is on no thread, so a Go program that hangs shows only idle threads. The
 * runtime lists all of them, and its DWARF says where their fields are. */
#include "attach/image.h"
#include "attach/walk.h"
#include "native/go_table.h"
#include "native/types.h"

#include <stdio.h>

enum {
    GOROUTINES_MOST = 1 << 20,
    HEAD_SIZE = 512, /* of a struct g, within which those fields are */
    STATUS_RUNNABLE = 1,
    STATUS_WAITING = 4,
    STATUS_PREEMPTED = 9,
    STATUS_SCANNED = 0x1000,
};

enum field {
    FIELD_SAVED, /* the stack pointer, and then the instruction */
    FIELD_STATUS,
    FIELD_ID,
    FIELD_REASON,
    FIELD_COUNT
};

struct layout {
    size_t at[FIELD_COUNT];
    uint64_t reasons;
};

struct slice {
    uint64_t address, count;
};

static bool read_fields(Dwarf_Die *record, struct layout *layout)
{
    static const char *const names[] = {"sched", "atomicstatus", "goid", "waitreason"};
    size_t found = 0;
    Dwarf_Die child;
    for (EACH_CHILD(child, record)) {
        uint64_t offset = die_number(&child, DW_AT_data_member_location);
        for (size_t i = 0; i < FIELD_COUNT; i++) {
            if (!strcmp(die_name(&child), names[i]) && offset < HEAD_SIZE - sizeof(struct slice)) {
                layout->at[i] = offset;
                found++;
            }
        }
    }
    return found == FIELD_COUNT;
}

static bool find_layout(struct image *image, struct layout *layout)
{
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(image->module, &bias);
    Dwarf_Die unit, child;
    for (Dwarf_CU *at = NULL; dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);) {
        if (strcmp(die_name(&unit), "runtime") != 0)
            continue;
        for (EACH_CHILD(child, &unit))
            if (dwarf_tag(&child) == DW_TAG_structure_type &&
                !strcmp(die_name(&child), "runtime.g"))
                return read_fields(&child, layout);
    }
    return false;
}

static const char *reason_for(struct target *target, const struct layout *layout, uint8_t number)
{
    struct slice string = {0};
    char text[64];
    if (layout->reasons)
        target_read(target, layout->reasons + number * sizeof string, &string, sizeof string);
    size_t size = target_read(target, string.address, text, MIN(string.count, sizeof text));
    return size ? observer_keep(target->observer, (struct text){text, size}) : NULL;
}

/* Such as the garbage collector's. */
static bool is_runtimes_own(const struct snapshot_thread *thread)
{
    for (size_t i = 0; i < thread->frames.count; i++) {
        const struct snapshot_frame *frame = &thread->frames.items[i];
        struct go_frame found[GO_INLINING_MOST];
        if (frame->image && go_frames(frame->image->go, frame->address, found) &&
            !text_starts(text_of(found->name), TEXT("runtime.")))
            return false;
    }
    return true;
}

/* It counts only if it is still parked at the same place afterwards. */
static bool read_goroutine(struct target *target, const struct layout *layout, uint64_t address,
                           struct snapshot_thread *thread)
{
    char head[HEAD_SIZE] = "", after[HEAD_SIZE] = "", name[32];
    uint64_t saved[2], id;
    uint32_t status;
    target_read(target, address, head, sizeof head);
    memcpy(saved, head + layout->at[FIELD_SAVED], sizeof saved);
    memcpy(&status, head + layout->at[FIELD_STATUS], sizeof status);
    memcpy(&id, head + layout->at[FIELD_ID], sizeof id);
    status &= ~(uint32_t)STATUS_SCANNED;
    if (status != STATUS_RUNNABLE && status != STATUS_WAITING && status != STATUS_PREEMPTED)
        return false;
    struct registers registers =
        registers_in_call(&(struct system_call){.number = -1}, saved[0], saved[1]);
    walk_stack(target, &registers, thread);
    snprintf(name, sizeof name, "goroutine %llu", (unsigned long long)id);
    thread->name = observer_keep(target->observer, text_of(name));
    thread->state = status == STATUS_WAITING ? 'S' : 'R';
    if (status == STATUS_WAITING)
        thread->wait.call = reason_for(target, layout, (uint8_t)head[layout->at[FIELD_REASON]]);
    target_read(target, address, after, sizeof after);
    return !memcmp(after + layout->at[FIELD_SAVED], saved, sizeof saved) &&
           after[layout->at[FIELD_STATUS]] == head[layout->at[FIELD_STATUS]] &&
           !is_runtimes_own(thread);
}

void snapshot_add_goroutines(struct target *target, struct snapshot *snapshot)
{
    struct target_module *program = target_module_named(target, NULL);
    struct image *image = program ? image_of(target, program) : NULL;
    if (!image || !image->go || target->refusal)
        return;
    struct layout layout = {.reasons = target_symbol(target, program, "runtime.waitReasonStrings")};
    struct slice all = {0};
    if (!target_read(target, target_symbol(target, program, "runtime.allgs"), &all, sizeof all) ||
        !find_layout(image, &layout)) {
        error_set(&target->remark,
                  "the program is stripped, so goroutines that are on no thread cannot be found");
        return;
    }
    for (uint64_t i = 0, address;
         i < MIN(all.count, GOROUTINES_MOST) &&
         target_read(target, all.address + i * sizeof address, &address, sizeof address);
         i++) {
        struct snapshot_thread thread = {0};
        if (read_goroutine(target, &layout, address, &thread))
            *ARRAY_ADD(snapshot->threads) = thread;
        else
            free(thread.frames.items);
    }
}
