/* Reads the stacks that the checker published, and names their frames. */
#pragma once

#include "report/race/code.h"

struct stack_reader;

/* The places live in the report's arena, and problems become its notes. NULL without memory. */
struct stack_reader *stack_reader_new(struct report *report, const struct shared_memory *shared);
void stack_reader_free(struct stack_reader *reader);

/* The stack of that number, with no headline yet. False if its records are damaged. */
bool stack_reader_get(struct stack_reader *reader, uint32_t number, struct code_place *out);
