/* Native code of the user's own, which a script calls. */
__attribute__((visibility("default"))) int read_first(const int *values);

int read_first(const int *values)
{
    return *values; /* mark: extension */
}
