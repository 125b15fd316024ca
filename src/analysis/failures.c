#include "analysis/failures.h"

#include "analysis/words.h"
#include "base/map.h"
#include "query/output.h"

enum {
    FARTHEST_EVENT = 20000, /* before the line; past that, any failure found so far will do */
    SHORTEST_NAME = 3
};

const char *why_no_system_events(const struct summary *summary)
{
#define NONE "This trace holds no system events."
    const char *formats = summary_property(summary, "loaded_from");
    if (summary->system_events)
        return NULL;
    if (formats && strstr(formats, "(strace)"))
        return NONE "\nThe log has no calls on files, processes or sockets; see strace's -e.";
    if (formats && !strstr(formats, "(recording)"))
        return NONE "\n'tracetui record' captures them, and so does strace.";
    return NONE "\n'tracetui record' captures them, unless it is given --no-system.";
}

static bool has_any(struct text text, const char *const *parts)
{
    while (*parts && !text_find(text, text_of(*parts)))
        parts++;
    return *parts;
}

bool is_routine_failure(const struct system_event *event)
{
    static const char *const places[] = {
        "/locale/",        "/locale-langpack/", "/gconv/",          "/glibc-hwcaps/",
        "/__pycache__",    "/nscd/socket",      "/etc/ld.so.",      "/etc/localtime",
        "/sys/fs/selinux", "/etc/selinux/",     "/proc/sys/crypto", "/systemd/userdb",
        "/sys/fs/cgroup/", "/sys/devices/",     "/pyvenv.cfg",      NULL};
    return (text_equal(event->operation, TEXT("readlink")) &&
            text_equal(event->error, TEXT("EINVAL"))) ||
           (text_equal(event->operation, TEXT("mkdir")) &&
            text_equal(event->error, TEXT("EEXIST"))) ||
           (text_equal(event->error, TEXT("ENOENT")) && has_any(event->target, places));
}

/* The system's own words for the error, as perror prints them, or its name. */
static bool tells_error(struct text line, struct text error)
{
    int number = errno_named(error);
    return find_word(line, error) || (number && text_find(line, text_of(strerrordesc_np(number))));
}

/* 2 if the line has all of the target; 1 if it has a file's own name, a port or a program's name.
 */
static int names_target(struct text line, const struct system_event *event)
{
    struct text name = event->target;
    if (name.size < SHORTEST_NAME)
        return 0;
    if (find_word(line, name))
        return 2;
    const char *space = memchr(name.data, ' ', name.size);
    if (event->kind == SYSTEM_PROCESS && space)
        name = text_between(name.data, space);
    else if (system_port(event).size)
        name = system_port(event);
    name = path_name(name);
    return name.size >= SHORTEST_NAME - 1 && find_word(line, name);
}

struct inquest {
    struct db *db;
    const char *pid;
    struct text line;
    struct map found; /* last components of what was found after all, later on */
};

/* Each piece of evidence outweighs all those after it. */
static int likelihood(const struct inquest *inquest, const struct system_row *row)
{
    const struct system_event *event = &row->event;
    const char *pid = db_thread(inquest->db, db_lane(inquest->db, row->lane)->thread)->pid;
    bool is_search = text_equal(event->error, TEXT("ENOENT")) &&
                     map_get(&inquest->found, text_hash(path_name(event->target)));
    bool matters = !is_search && !is_routine_failure(event);
    int naming = names_target(inquest->line, event);
    bool tells = matters && tells_error(inquest->line, event->error);
    return 1 + (naming == 2 || (naming && matters)) * 16 + matters * 8 + tells * 4 +
           (!strcmp(pid, inquest->pid) || event->kind == SYSTEM_PROCESS) * 2;
}

int64_t likeliest_failure(struct db *db, uint32_t lane, int64_t time, int64_t line)
{
    struct output_line printed = {0};
    struct system_row row = {0};
    query_line(db, line, &printed);
    struct inquest inquest = {.db = db,
                              .pid = lane ? db_thread(db, db_lane(db, lane)->thread)->pid : "",
                              .line = buffer_text(&printed.text)};
    int64_t last = query_system_event_at(db, time), best = 0;
    int most = 0;
    for (int64_t number = last;
         (!best || number > last - FARTHEST_EVENT) && query_system_event(db, number, &row);
         number--) {
        int odds = row.event.error.size ? likelihood(&inquest, &row) : 0;
        if (!odds && number > last - FARTHEST_EVENT)
            *map_at(&inquest.found, text_hash(path_name(row.event.target))) = 1;
        best = odds > most ? number : best;
        most = MAX(most, odds);
    }
    map_free(&inquest.found);
    system_row_free(&row);
    output_line_free(&printed);
    return best;
}
