/* The kinds of value that settings take, each with its parser. */
#pragma once

#include "base/settings.h"

extern const struct value_type words_type, size_type, text_type, path_type, file_type, toggle_type,
    step_mode_type, start_mode_type, frames_type, count_type, metrics_type, callers_type;
