/* The payload of a RAW_SYSTEM. Probes and the recorder share this. */
#pragma once

#include "probes/abi/raw.h"
#include "trace/system.h"

enum {
    /* The longest of each text that is kept. */
    SYSTEM_WORD_MOST = 32,
    SYSTEM_TARGET_MOST = 3000,
    SYSTEM_DETAIL_MOST = 1000,
};

size_t system_record_size(const struct system_event *event);
/* `to` has room for that size. The kind is taken from the event, and the rest from `head`. */
void system_record_write(void *to, struct raw_system head, const struct system_event *event);
/* False if the payload is damaged. */
bool system_record_read(struct text payload, struct raw_system *head, struct system_event *event);

/* Such as "SIGSEGV" or "SIG34". Safe in a signal handler. */
const char *signal_name(int number, char room[SYSTEM_WORD_MOST]);
