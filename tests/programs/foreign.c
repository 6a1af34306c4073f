/* Needs no C library, so that clang can build it for any architecture. */
int first_import(int value);
int second_import(int value);

int total;

static inline __attribute__((always_inline)) int scaled(int value)
{
    return first_import(value) * total;
}

int sum(int count)
{
    for (int i = 0; i < count; i++)
        total += scaled(i) + second_import(i);
    return total;
}
