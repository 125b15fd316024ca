/* Compressed files and archives, through libarchive. gzip alone is left to zlib, which gives all
 * that is whole of a file that was cut short. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <zlib.h>

struct packing;

/* NULL if a file that starts with `head` is plain. The rest of it is read from `file`. */
struct packing *packing_open(struct text head, gzFile file, struct error *error);
void packing_close(struct packing *packing);

/* Whether it holds files with names, and not one stream of bytes. */
bool packing_is_archive(const struct packing *packing);
/* Moves to the first plain file of an archive, and then to each next. NULL after the last. The name
 * is as the archive has it, and lasts until the next call. */
const char *packing_next_file(struct packing *packing);
/* Reads the stream or the present file. It gives less than `size` only at the end. */
size_t packing_read(struct packing *packing, char *bytes, size_t size);
/* Whether it ended early, because it is cut or corrupt. */
bool packing_is_damaged(const struct packing *packing);
