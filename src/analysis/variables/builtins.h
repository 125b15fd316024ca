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

/* Its work is plain to see, so that nothing is lost by not tracing it. */
static inline bool is_well_known(struct text name)
{
    return is_calculator(name) || is_copier(name) ||
           is_listed(name, "min max next get fetch pop abs round int float str repr to_i to_f to_s "
                           "format strip join sorted reversed set sort keys values items enumerate "
                           "zip map filter super type getattr defaultdict deque print puts");
}
