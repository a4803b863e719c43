/* The forms of each opcode map. The first row that matches applies. */
#pragma once

#include <stddef.h>

#include "hostwatch/x86_forms.h"

struct x86_table {
    const struct x86_form *forms;
    size_t count;
};

extern const struct x86_table x86_table_plain, x86_table_0f, x86_table_0f38, x86_table_0f3a;
