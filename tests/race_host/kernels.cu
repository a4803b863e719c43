extern "C" __global__ void store(int *out)
{
    *out = 1; /* STORE */
}

extern "C" __global__ void store_through(int **pointer)
{
    **pointer = 1; /* THROUGH */
}

extern "C" __global__ void raise_flag(volatile int *flag)
{
    *flag = 1;
}
