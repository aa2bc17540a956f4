/* The HTML format: one file that holds its own program, style and data. */
#pragma once

#include "render/render.h"

renderer render_html;
