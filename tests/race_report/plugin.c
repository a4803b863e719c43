/* A library that is unloaded before its place is in a finding. It is built under two names. */
#include <stdint.h>

__attribute__((visibility("default"))) uint32_t PLUGIN_FUNCTION(uint32_t (*take_place)(void));

uint32_t PLUGIN_FUNCTION(uint32_t (*take_place)(void))
{
    volatile uint32_t place = take_place(); /* mark: plugin */

    return place;
}
