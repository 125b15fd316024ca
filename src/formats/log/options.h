/* What the user says about logs. */
#pragma once

#include <stdint.h>

enum date_order {
    DATE_ORDER_UNKNOWN,
    DAY_FIRST,
    MONTH_FIRST
};

/* All zero is the defaults. */
struct log_options {
    int64_t offset;          /* is added to their times */
    const char *time_member; /* of a JSON line; dots lead into objects */
    enum date_order date_order;
};
