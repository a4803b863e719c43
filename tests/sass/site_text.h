/* Compares sites with nvdisasm's text for their instructions. */
#pragma once

#include "sass/analysis.h"

/* Names the part that disagrees, or gives NULL. */
const char *wrong_in_site(const struct sass_found_site *site, const char *text);

bool looks_like_access(const char *text);
