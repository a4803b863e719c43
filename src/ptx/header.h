/* The .version and .target that PTX text starts with. */
#pragma once

#include "splice/ptx.h"
