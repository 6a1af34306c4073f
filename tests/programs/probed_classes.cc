// C++ names: a namespace, a template, overloads, and a function inside a function.
#include "probe.h"

namespace shop
{
int prices[4] = {1};

template <typename T> struct Cart {
    __attribute__((always_inline)) void add(T)
    {
        int *at = &prices[1];
        PROBE("shop::buy(int);shop::Cart<int>::add(int) shop::prices+0x4 probed_classes.cc", at);
    }
};

__attribute__((noinline, used)) void buy(int count)
{
    Cart<int>().add(count);
}

inline __attribute__((always_inline)) void weigh()
{
    PROBE("shop::buy(double)::Scale::run();shop::weigh() null probed_classes.cc", nullptr);
}

__attribute__((noinline, used)) void buy(double)
{
    struct Scale {
        __attribute__((noinline, used)) static void run()
        {
            weigh();
        }
    };
    Scale::run();
    PROBE("shop::buy(double) null probed_classes.cc", nullptr);
}
} // namespace shop

int main(int argc, char **)
{
    probe_begin();
    shop::buy(argc);
    shop::buy(argc / 2.0);
}
