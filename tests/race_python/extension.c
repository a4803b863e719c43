/* Native code of the user's own, which a script calls. */
__attribute__((visibility("default"))) int read_first(const int *values);
__attribute__((visibility("default"))) int sum_by_halves(const int *values, int count);

int read_first(const int *values)
{
    return *values; /* mark: extension */
}

static volatile int halves;

int sum_by_halves(const int *values, int count)
{
    if (count == 1)
        return *values;
    int sum = sum_by_halves(values, count / 2);

    sum += sum_by_halves(values + count / 2, count / 2);
    halves++;
    return sum;
}
