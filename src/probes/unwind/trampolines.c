#include "probes/unwind/trampolines.h"

static struct trampolines *_Atomic all;

void trampolines_add(struct trampolines *trampolines)
{
    trampolines->next = all;
    all = trampolines;
}

const struct trampoline *trampoline_around(uintptr_t address, struct module **module)
{
    for (const struct trampolines *some = all; some; some = some->next) {
        size_t index = (address - (uintptr_t)some->first) / sizeof *some->first;
        if (index < some->count) {
            *module = some->module;
            return some->first + index;
        }
    }
    return NULL;
}

uintptr_t trampoline_original(const struct trampoline *trampoline, uintptr_t instruction)
{
    uintptr_t past = 0, into = instruction - (uintptr_t)trampoline;
    for (size_t i = 0; i < sizeof trampoline->stretches / sizeof *trampoline->stretches; i++)
        if (trampoline->stretches[i].start && trampoline->stretches[i].start <= into)
            past = trampoline->stretches[i].past;
    return trampoline_origin(trampoline) + past;
}
