/* pcap-rec: makes a stream from the running kernel, or from a perf.data file. */
#include "cli/output.h"
#include "import.h"
#include "options.h"
#include "record.h"

static int list_events(const struct pcs_cli *cli)
{
    struct pcs_buffer text = {0};
    pcs_events_list(&(struct pcs_event_host){0}, &text);
    struct pcs_error error;
    struct pcs_output *output = pcs_output_open(cli, PCS_OUTPUT_TEXT, NULL, 0, &error);
    bool written = output && pcs_output_write(output, text.bytes, text.size, &error) &&
                   pcs_output_finish(output, &error);
    if (!written)
        pcs_cli_error(cli, "%s", error.message);
    pcs_output_free(output);
    pcs_buffer_free(&text);
    return written ? PCS_EXIT_OK : PCS_EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    struct pcs_cli cli;
    struct rec_options options;
    rec_options_parse(&options, &cli, argc, argv);
    int status = options.list          ? list_events(&cli)
                 : options.import_path ? rec_import(&cli, &options)
                                       : rec_record(&cli, &options);
    rec_options_free(&options);
    return status;
}
