/* Loads each library in turn, usually at the address that the one before has left. */
#include <dlfcn.h>

#include "probe.h"

typedef void probe_function(const char *expected, int line, const volatile void *data);

int main(int argc, char **argv)
{
    probe_begin();
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library)
            return 1;
        probe_mappings();
        ((void (*)(probe_function *))dlsym(library, "enter"))(probe);
        dlclose(library);
    }
    return 0;
}
