/* Calls for managed memory that are only here to be found: the race checker answers them itself for
 * the memory that it serves. Their arguments are never read. */
_Noreturn void misuse(const char *rule);

#define UNMODELLED(symbol)                                   \
    __attribute__((visibility("default"))) int symbol(void); \
    int symbol(void)                                         \
    {                                                        \
        misuse(#symbol " is not modelled");                  \
    }

UNMODELLED(cuMemAdvise)
UNMODELLED(cuMemPrefetchAsync)
UNMODELLED(cuMemPrefetchBatchAsync)
UNMODELLED(cuMemDiscardBatchAsync)
UNMODELLED(cuMemRangeGetAttribute)
UNMODELLED(cuMemRangeGetAttributes)
