/* A library for plugin_host. -DNAME=... names its function. */
#ifndef NAME
#define NAME plugin
#endif

#define QUOTED(name) #name
#define TEXT(name) QUOTED(name)

typedef void probe_function(const char *expected, int line, const volatile void *data);

static volatile long calls[8];

__attribute__((noinline, visibility("hidden"))) void NAME(probe_function *probe)
{
    probe(TEXT(NAME) " calls+0x8 plugin.c", __LINE__, &calls[1]);
    calls[1]++;
}

void enter(probe_function *probe)
{
    NAME(probe);
}
