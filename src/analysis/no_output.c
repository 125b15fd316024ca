#include "analysis/no_output.h"

#include <string.h>

#define NONE "This trace holds no console output."
#define OTHER_WAYS "\n'tracetui record' captures it all; 'tracetui load --log' adds a log."

static const struct {
    const char *format, *reason; /* the first as in the property loaded_from */
} reasons[] = {
    {"(uftrace)", NONE "\nuftrace has it only as arguments of puts, printf and their kin, when it"
                       "\nrecords with -a, and never what goes through std::cout." OTHER_WAYS},
    {"(strace)", NONE "\nstrace has it only if it traces write, and with -f for children."},
    {"(chrome)", NONE "\nviztracer has it only with --log_print." OTHER_WAYS},
};

const char *why_no_output(const struct summary *summary)
{
    const char *formats = NULL;
    if (summary->output_lines)
        return NULL;
    for (size_t i = 0; i < summary->notices.count; i++)
        if (strstr(summary->notices.items[i].kind, "(--wait)"))
            return NONE
                "\nThe program left processes running; 'tracetui record --wait' follows them.";
    for (size_t i = 0; i < summary->properties.count; i++)
        if (!strcmp(summary->properties.items[i].key, "loaded_from"))
            formats = summary->properties.items[i].value;
    for (size_t i = 0; formats && i < COUNT_OF(reasons); i++)
        if (strstr(formats, reasons[i].format))
            return reasons[i].reason;
    return formats && !strstr(formats, "(recording)") ? NONE OTHER_WAYS : NONE;
}

const char *why_no_logs(struct db *db, bool of_syslog)
{
    const char *logs = db_property(db, "logs_recorded");
    if (!logs)
        return "this trace holds no logs; 'tracetui record' keeps them, and 'tracetui load --log' "
               "adds one";
    if (strcmp(logs, "yes") != 0)
        return "logs were not recorded; record again without --no-logs";
    return of_syslog ? "the program sent nothing to syslog or the journal while it was recorded"
                     : "the program wrote no log while it was recorded; if its log is not named "
                       "like one, record with --log-file";
}
