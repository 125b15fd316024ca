/* What is at each address of each process, in a .nettrace file that `dotnet-trace collect-linux`
 * wrote. Such a file has no rundown: events of one provider list its mapped files and symbols. */
#pragma once

#include "attach/languages/dotnet/nettrace.h"
#include "base/intern.h"

#define SYSTEM_PROVIDER "Universal.System"

typedef ARRAY(struct named_range) named_ranges;

/* All zero is empty. */
struct listed_symbols {
    named_ranges symbols, mappings;
    struct intern names;
};

void listed_symbols_note(struct listed_symbols *listed, const struct nettrace_event *event);
/* Call it after the last is noted. */
void listed_symbols_sort(struct listed_symbols *listed);
/* Sets `name` to the function's, or else to its file's in brackets. False if neither is known. */
bool listed_symbols_name(const struct listed_symbols *listed, uint32_t pid, uint64_t address,
                         struct buffer *name);
void listed_symbols_free(struct listed_symbols *listed);

/* The name of the process that the event announces, or nothing. */
struct text announced_process(const struct nettrace_event *event);
