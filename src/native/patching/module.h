/* The patches for one program or library. */
#pragma once

#include "base/map.h"
#include "native/patching/choice.h"
#include "native/patching/entry.h"
#include "native/patching/missing.h"
#include "native/patching/patcher.h"

/* What a rule matched. */
struct chosen {
    const char *name, *alias, *module;
    const char *import; /* its symbol, if it is one */
};

struct kept_chosen {
    uint32_t name, alias, module, import; /* in the plan's `texts`, or 0 */
};

struct module_plan {
    char *path;
    uint64_t mtime;
    enum program_role role; /* of the process's program; 0 if no rule applies to the process */
    bool is_program, is_interpreter, may_lack_inlined;
    enum precision least; /* of the rules that choose its own functions */
    ARRAY(struct planned_patch) patches;
    size_t entry_count;    /* of those, which come first */
    struct map by_address; /* of a function or a slot: one more than its index in `chosen` */
    ARRAY(struct kept_chosen) chosen;
    struct intern texts;
};

/* What is needed only while the plan is made. */
struct module_reading {
    struct module_plan *plan;
    struct symbols *symbols;
    struct missing *missing;
    struct object object;
    struct survey survey; /* taken when first needed */
    ARRAY(struct symbol) functions;
    /* Those whose entries cannot be patched, for a search for their calls. */
    ARRAY(struct awkward {
        uint64_t start;
        enum refusal refusal;
    })
    awkward;
    bool runs_scripts; /* it is an interpreter's command, whatever its name */
    bool is_stripped, is_built_for_calls, allows_no_patches;
    struct buffer name, alias, scratch;
};

void module_open(struct module_reading *reading, struct module_plan *plan, struct symbols *symbols,
                 struct missing *missing);
void module_plan_entries(struct module_reading *reading, struct raw_control *control);
void module_plan_imports(struct module_reading *reading, struct raw_control *control,
                         enum precision least);
/* For a process in which anything is patched. */
void module_plan_stand_ins(struct module_reading *reading);
void module_close(struct module_reading *reading);

/* With no name if nothing is chosen at the address. */
struct chosen module_chosen(const struct module_plan *plan, uint64_t address);
void module_plan_free(struct module_plan *plan);
