/* What probes in PTX cost a module, which is known only once it is compiled. */
#pragma once

#include "splice/splice.h"

/* Fills in the image's registers, local and constant bytes from the module's cubins without and
 * with probes, and sorts its kernels by name. Those of the original that it lacks are added, as not
 * probed for the given reason. Fails with -ENOTSUP if the probed cubin has lost a kernel. */
int ptx_measure_resources(const struct splicer *splicer, struct bytes original, struct bytes probed,
                          const char *reason, struct spliced_image *image, struct error *error);
