/* pcap-inject: turns a recording's context switches into waits. */
#include "cli/options.h"
#include "cli/signals.h"
#include "filter/relay.h"
#include "injector.h"

static const struct pcs_option options[] = {
    {"sched-stat", 's', NULL, "add the waits: the default, accepted as in perf inject",
     pcs_take_flag, 0},
};

int main(int argc, char **argv)
{
    pcs_signals_for_filter();
    struct pcs_cli cli = {
        .tool = "pcap-inject",
        .synopsis = "[OPTION...] [FILE...]",
        .summary = "Adds the event off-cpu to a recording: one sample for each wait, with the\n"
                   "stack at which the thread left the CPU, and the wait in nanoseconds as its "
                   "period.",
        .epilogue = "Example:\n"
                    "  pcap-rec --off-cpu -p 4242 --duration=10 | pcap-inject | pcap-sym |\n"
                    "      pcap-agg --event=off-cpu --sort=state,callchain",
    };
    bool asked_for_default = false;
    struct pcs_option_group group = {"Waits", options, PCS_COUNT(options), &asked_for_default};
    pcs_cli_parse(&cli, &group, 1, PCS_OPERANDS_ANYWHERE, argc, argv);

    struct injector *injector = injector_new(&cli);
    struct pcs_relay relay = {.context = injector, .pass = injector_pass};
    enum pcs_exit status = pcs_relay_run(&cli, &relay);
    injector_free(injector);
    return (int)status;
}
