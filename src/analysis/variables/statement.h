/* A statement of Python, Ruby or PowerShell as a tree, so far as it tells where values go. Any text
 * has a tree: what is not understood is a group of whatever is understood inside it. */
#pragma once

#include "analysis/sources.h"
#include "base/arena.h"

/* Each comment gives the node's children. */
enum node_kind {
    NODE_GROUP,         /* any; also a condition with what it governs */
    NODE_LITERAL,       /* none */
    NODE_NAME,          /* none */
    NODE_FIELD,         /* the object; `word` is the field's name */
    NODE_INDEX,         /* the container and the key */
    NODE_CALL,          /* what is called, and the arguments */
    NODE_LIST,          /* the items, of a tuple or a set too */
    NODE_MAP,           /* pairs */
    NODE_PAIR,          /* the value; `key` is its key, or the name of an argument */
    NODE_TEXT,          /* the fields of a string */
    NODE_OPERATION,     /* one operand or two; `word` is the operator */
    NODE_CHOICE,        /* two values of which it is one, and then any condition */
    NODE_ASSIGNMENT,    /* the target and the value; `word` is the operator */
    NODE_LOOP,          /* the target, and what it goes through */
    NODE_COMPREHENSION, /* the item, and then loops and conditions */
    NODE_RETURN,        /* the value, which may be yielded */
    NODE_BLOCK,         /* the body of a lambda or a block; `key` is any parameters of a block */
};

struct node {
    enum node_kind kind;
    struct text text; /* a part of its statement's */
    struct text word;
    const struct node *key;
    struct node *first, *next;
};

#define FOR_EACH_CHILD(child, parent) \
    for (const struct node *child = (parent)->first; child; child = child->next)

struct statement {
    int64_t first_line, last_line;
    struct text text; /* on one line, without comments */
    const struct syntax *syntax;
    const struct node *root;
};

/* The one that this line is a part of. Without the source, it has no text and an empty group. */
const struct statement *statement_at(struct arena *arena, const struct source_file *file,
                                     int64_t line);
/* What a user typed, in the language of that syntax. */
const struct statement *statement_of_text(struct arena *arena, const struct syntax *syntax,
                                          struct text text);

/* These go by indentation. The second gives the line that this one is under, or 0. */
int64_t last_line_under(const struct source_file *file, const struct statement *head);
int64_t line_above(const struct source_file *file, int64_t line);

/* The last node of a kind, outside any other such. */
const struct node *last_of_kind(const struct node *node, enum node_kind kind);
/* Whether it is a name, or a field or an item of one. */
bool is_reference(const struct node *node);
/* As xs[1:3] is. */
bool is_slice(const struct node *node);
/* As *args and **options are. */
bool is_starred(const struct node *node);
/* Whether its text is over before that of the other begins. */
static inline bool node_precedes(const struct node *node, const struct node *other)
{
    return node->text.data + node->text.size <= other->text.data;
}

/* The name by which a call or a reference ends: `add` in cart.add(1). */
struct text node_name(const struct node *node);
bool is_python(const struct syntax *syntax);
bool is_ruby(const struct syntax *syntax);
