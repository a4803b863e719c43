/* Giving a buffer an id, and opening one. */
#pragma once

#include "buffer/buffer.h"

/* Afterwards buffer->id is good. Does nothing to a buffer that has one. */
int share_export(struct wbee_buffer *buffer, struct error *error);

/* From now on the buffer cannot be opened, and those who have opened it get -ESTALE. */
void share_withdraw(struct wbee_buffer *buffer);

/* The buffer that this process shares under the entry, with a hold; or NULL. */
struct wbee_buffer *share_find_own(const struct ledger_entry *entry);

int share_open(const struct wbee_buffer_id *id, struct wbee_buffer **out, struct error *error);
