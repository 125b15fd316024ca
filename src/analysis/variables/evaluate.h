/* What a part of a statement stood for when it ran, and who had put that there. Nothing is run: a
 * name is looked up among the recorded changes, and a call among the recorded results. */
#pragma once

#include "analysis/variables/contents.h"
#include "analysis/variables/execution.h"

struct key {
    struct text name; /* of a field, or the spelling of an item's key */
    bool is_field;
    bool is_itself; /* the key is meant, and not its item */
    int position;   /* of a field among its object's, from 1; 0 if not known */
};

/* From a value to one of its parts. */
struct route {
    const struct key *keys;
    size_t count;
};

struct route route_join(struct arena *arena, struct route first, struct route second);
struct route route_of_key(struct arena *arena, struct key key);
struct route route_of_index(struct arena *arena, int64_t index);
/* As in .items[2]. */
struct text route_text(struct arena *arena, struct route route);

static inline struct route route_after(struct route route, size_t skipped)
{
    return skipped < route.count ? (struct route){route.keys + skipped, route.count - skipped}
                                 : (struct route){0};
}

struct held {
    struct spelled value; /* its spelling is NO_TEXT if it is not known */
    struct point point;   /* when it was read */

    /* It is what lies at the end of `route` in one of these three, or in none that is known. */
    int64_t change;          /* the value that a change gave */
    int64_t call;            /* what a call returned, or got as `argument` */
    const struct node *node; /* what the statement made itself */
    struct text argument;
    struct route route;
    bool is_guess;
    bool is_cut; /* it may exist, in a part of a spelling that was left out */

    /* Set if a container on the route has been sorted, shifted or the like. */
    struct {
        int64_t identity;
        size_t keys; /* of the route, that lead to it */
        struct spelled item;
    } moved;
};

struct held evaluate(const struct execution *execution, const struct node *node);
/* The side of an `or`, an `and` or a conditional that was taken; NULL if that cannot be told. */
const struct node *chosen_of(const struct execution *execution, const struct node *choice);
/* These are read at `point`. */
struct held held_of_change(struct inquiry *inquiry, const struct change *change,
                           struct point point);
struct held held_of_result(struct inquiry *inquiry, const struct call *call);
struct held held_part(struct inquiry *inquiry, struct held whole, struct key key);
bool is_string(struct text spelling);
/* Of a list; -1 if it is not known. */
int64_t length_of(struct inquiry *inquiry, struct held whole);
/* Its spelling as it was read, or NO_TEXT. */
struct text held_spelling(struct inquiry *inquiry, const struct held *held);

struct argument {
    struct text name, value;
};

const struct argument *arguments_of(struct inquiry *inquiry, int64_t call, size_t *count);
/* Its spelling, or NO_TEXT. */
struct text argument_named(struct inquiry *inquiry, int64_t call, struct text name);

/* The variable that a name in the statement stands for. */
bool find_variable(const struct execution *execution, struct text name, struct point point,
                   struct change *change);
/* Modules, classes and imports are not recorded as variables. These find by its name alone a global
 * of another module that the statement's file imports, and a member of a module or a class. */
bool find_imported(const struct execution *execution, struct text name, struct point point,
                   struct change *change);
bool find_member(struct inquiry *inquiry, struct text owner, struct text name, struct point point,
                 struct change *change);
/* Of an object, or of a class that is itself the value. */
struct text class_of(struct text spelling);
/* Python puts the class's name before that of a field such as __size. */
struct text mangled(const struct execution *execution, struct text name);
/* The object and the key of a field or an item. False if the key is not known. */
bool find_part(const struct execution *execution, const struct node *node, struct held *whole,
               struct key *key);
/* The name as the object's spelling has it, or else as it is. */
struct text field_in_any_case(struct inquiry *inquiry, const struct held *whole, struct text name);
/* The key as its changes spell it, which may be with other quotes. */
struct text recorded_key(struct inquiry *inquiry, int64_t identity, struct text key);
/* Whether a name in the source is that of a change, which may lack its sigil or its scope. */
bool names_variable(const struct syntax *syntax, struct text written, struct text recorded);
