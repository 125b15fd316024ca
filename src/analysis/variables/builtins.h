/* What is known of the functions that Python and Ruby have built in, by their names. */
#pragma once

#include "base/words.h"

/* What it gives is new, even if it equals something that it was given. */
static inline bool is_calculator(struct text name)
{
    return is_listed(name,
                     "len sum range count index find rfind size length ord chr hash id divmod "
                     "pow any all bool isinstance times");
}

/* It gives a container with the same keys as the one that it was given. */
static inline bool is_copier(struct text name)
{
    return is_listed(name, "list tuple dict iter copy deepcopy dup clone to_a freeze");
}

/* It gives one of the items of what it was given. */
static inline bool is_picker(struct text name)
{
    return is_listed(name,
                     "min max next get fetch pop popleft popitem setdefault shift first last");
}

/* It gives the items of what it was given, or some of them, in any order. */
static inline bool is_arranger(struct text name)
{
    return is_copier(name) || is_listed(name, "sorted reversed set frozenset deque sort reverse "
                                              "keys values items");
}

/* Its work is plain to see, so that nothing is lost by not tracing it. */
static inline bool is_well_known(struct text name)
{
    return is_calculator(name) || is_picker(name) || is_arranger(name) ||
           is_listed(name, "abs round int float str bytes repr to_i to_f to_s format strip join "
                           "enumerate zip map filter super type getattr defaultdict print puts");
}

static inline bool is_printer(struct text name)
{
    return is_listed(name,
                     "print pprint puts p pp printf write writelines echo exit abort log debug "
                     "info warn warning error exception critical fatal");
}

static inline bool is_class_name(struct text name)
{
    name = text_after(name, has_shape(name, "_"));
    return name.size && *name.data >= 'A' && *name.data <= 'Z' && !text_find(name, TEXT("-"));
}
