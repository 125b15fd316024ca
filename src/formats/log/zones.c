/* Time zones, by offset and by name. */
#include "formats/log/stamp.h"

#include <time.h>

enum {
    AMBIGUOUS = 9999,
    LONGEST_NAME = 5
};

/* Sorted. The offsets are in hours and minutes. */
static const struct abbreviation {
    char name[LONGEST_NAME + 1];
    short offset;
} abbreviations[] = {
    {"ACDT", 1030},     {"ACST", 930},  {"ADT", -300},      {"AEDT", 1100}, {"AEST", 1000},
    {"AKDT", -800},     {"AKST", -900}, {"AMT", AMBIGUOUS}, {"ART", -300},  {"AST", AMBIGUOUS},
    {"AWST", 800},      {"BRT", -300},  {"BST", AMBIGUOUS}, {"CAT", 200},   {"CDT", AMBIGUOUS},
    {"CEST", 200},      {"CET", 100},   {"CST", AMBIGUOUS}, {"EAT", 300},   {"EDT", -400},
    {"EEST", 300},      {"EET", 200},   {"EST", -500},      {"GMT", 0},     {"GST", AMBIGUOUS},
    {"HDT", -900},      {"HKT", 800},   {"HST", -1000},     {"ICT", 700},   {"IDT", 300},
    {"IST", AMBIGUOUS}, {"JST", 900},   {"KST", 900},       {"MDT", -600},  {"MESZ", 200},
    {"MEZ", 100},       {"MSK", 300},   {"MST", -700},      {"NDT", -230},  {"NPT", 545},
    {"NST", -330},      {"NZDT", 1300}, {"NZST", 1200},     {"PDT", -700},  {"PHT", 800},
    {"PKT", 500},       {"PST", -800},  {"SAST", 200},      {"SGT", 800},   {"SST", AMBIGUOUS},
    {"TRT", 300},       {"UTC", 0},     {"WAT", 100},       {"WEST", 100},  {"WET", 0},
    {"WIB", 700},       {"WIT", 900},   {"WITA", 800},
};

static int compare_name(const void *key, const void *item)
{
    return memcmp(key, item, LONGEST_NAME);
}

/* Hours alone could be any number in a message, so they count only where `is_expected`, or before
 * a bracket, which is how PostgreSQL writes them. */
static bool take_offset(struct text *rest, bool is_expected, struct zone *zone)
{
    bool is_behind = take_character(rest, '-') || take_prefix(rest, TEXT("\u2212"));
    if (!is_behind && !take_character(rest, '+'))
        return false;
    int hours = take_digits(rest, is_expected ? 1 : 2, 2), minutes = 0;
    if (first_character(*rest) == ':' && is_digit(first_character(text_after(*rest, 1))))
        take_bytes(rest, 1);
    if (is_digit(first_character(*rest)))
        minutes = take_digits(rest, 2, 2);
    else if (!is_expected && rest->size && *rest->data != ']' && !text_starts(*rest, TEXT(" [")))
        return false;
    if (hours < 0 || hours > 14 || minutes < 0 || minutes % 15 || minutes > 45 ||
        is_name_character(first_character(*rest)))
        return false;
    *zone = (struct zone){ZONE_FIXED, (is_behind ? -1 : 1) * (hours * 60 + minutes), NO_TEXT};
    return true;
}

static bool is_area(struct text name)
{
    static const char *const areas[] = {"Africa", "America", "Asia",    "Atlantic", "Australia",
                                        "Europe", "Indian",  "Pacific", "US"};
    for (size_t i = 0; i < COUNT_OF(areas); i++)
        if (text_equal(name, text_of(areas[i])))
            return true;
    return false;
}

/* The local zone's own names mean what they mean there. */
static bool look_up(struct text name, struct zone *zone)
{
    char key[LONGEST_NAME + 1] = {0};
    if (name.size < 3 || name.size > LONGEST_NAME)
        return false;
    memcpy(key, name.data, name.size);
    const struct abbreviation *found =
        bsearch(key, abbreviations, COUNT_OF(abbreviations), sizeof *abbreviations, compare_name);
    if (found && !found->offset)
        *zone = (struct zone){ZONE_FIXED, 0, name};
    else if (!strcmp(key, tzname[0]) || !strcmp(key, tzname[1]))
        *zone = (struct zone){strcmp(key, tzname[0]) ? ZONE_LOCAL_SUMMER : ZONE_LOCAL_STANDARD, 0,
                              name};
    else if (found && found->offset == AMBIGUOUS)
        *zone = (struct zone){ZONE_UNKNOWN, 0, name};
    else if (found)
        *zone = (struct zone){ZONE_FIXED, found->offset / 100 * 60 + found->offset % 100, name};
    else
        return false;
    return true;
}

bool take_zone(struct text *rest, struct zone *zone)
{
    bool is_apart = take_spaces(rest);
    bool is_bracketed = take_character(rest, '(') || take_character(rest, '[');
    if (!is_letter(first_character(*rest)))
        return take_offset(rest, !is_apart && !is_bracketed, zone);
    take_prefix(rest, TEXT("Etc/"));
    struct text name = take_while(rest, is_letter);
    if (first_character(*rest) == '/' && is_area(name)) {
        take_bytes(rest, 1);
        name.size += 1 + take_while(rest, is_name_character).size;
        const char *local = getenv("TZ");
        *zone = (struct zone){local && strstr(local, "/") && text_find(text_of(local), name)
                                  ? ZONE_NONE
                                  : ZONE_UNKNOWN,
                              0, name};
        return true;
    }
    if (is_name_character(first_character(*rest)) || first_character(*rest) == '=')
        return false;
    if (text_equal(name, TEXT("Z")) || (!is_apart && text_equal(name, TEXT("z"))))
        *zone = (struct zone){ZONE_FIXED, 0, name};
    else if (!look_up(name, zone))
        return false;
    /* GMT+1, or CST -0600. */
    struct text after = *rest;
    if (take_offset(&after, !take_spaces(&after), zone))
        *rest = after;
    return true;
}
