#pragma once

#include "base/text.h"

/* From 404, "404 Not Found", HTTPStatus.NOT_FOUND or HttpStatusCode.NotFound; 0 for anything else.
 */
int http_status(struct text value);
