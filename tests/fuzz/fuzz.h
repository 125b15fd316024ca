/* What the fuzz targets share. */
#pragma once

#include "base/text.h"

struct target {
    const char *name;
    void (*run)(struct text input);
};

/* Each ends with an empty entry. */
extern const struct target trace_targets[], text_targets[], binary_targets[], runtime_targets[];

extern const char *target_name;
/* A directory of this process's own, and two names in it. */
extern char *fuzz_directory, *input_path, *db_path;

void write_file(const char *path, struct text content);
/* Takes the text up to the next `mark`, and that too. */
struct text take_part(struct text *input, struct text mark);

/* Opens `db_path` and asks it everything. One that the store wrote must never look damaged. */
void ask_database(bool is_ours);
/* A small sound trace, for the parsers that need one. */
struct db *sample_database(void);
