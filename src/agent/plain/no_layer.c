#include "agent/layer.h"

const struct layer agent_layer = {0};
