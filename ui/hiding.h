/* The keys that fold calls into their callers, in every view. */
#pragma once

#include "ui/view.h"

void hide_libraries(struct view *view, int step);
void hide_function(struct view *view, int step);
void hide_module(struct view *view, int step);
void collapse_recursion(struct view *view, int step);
