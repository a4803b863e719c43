extern "C" __global__ void store_two(int *out)
{
    out[0] = 1;
    out[8] = 2;
}
