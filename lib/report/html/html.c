/*
 * One page that needs no network. The scripts in page/ draw all of it from one JSON document, which
 * is compressed and in base64, so that no name can be taken for markup.
 */
#include <inttypes.h>
#include <libdeflate.h>

#include "base/escape.h"
#include "report/formats.h"
#include "report/html/samples.h"
#include "report/html/survey.h"
#include "report/stacks/graph.h"
#include "report/summary/changes.h"

static const char style[] = {
#include "page.css.inc"
    0};
static const char script[] = {
#include "page.js.inc"
    0};

enum {
    COMPARED_ROWS = 500,
    COMPRESSION_LEVEL = 6,
};

/* Lighter frames are left out of a comparison's flame graph. */
static const double least_percent = 0.02;

static void put_json(struct pcs_buffer *out, const char *name, const struct pcs_report *report)
{
    struct pcs_printer printer = {.sink = pcs_sink_of_buffer(out)};
    struct pcs_error error;
    pcs_buffer_printf(out, ",\"%s\":", name);
    pcs_print_json(&printer, report);
    (void)!pcs_printer_finish(&printer, &error); /* a buffer takes everything */
}

static void put_part(struct pcs_buffer *out, const struct pcs_html_part *part)
{
    if (!part->profile)
        return;
    struct pcs_result *result = pcs_profile_result(part->profile);
    put_json(out, part->name,
             &(struct pcs_report){
                 .result = result, .top = part->top, .annotates = true, .lists_longest = true});
    pcs_result_free(result);
}

/* In the words of the text report. */
static void put_verdict(struct pcs_buffer *out, const struct pcs_report *report)
{
    struct pcs_printer printer = {.sink = pcs_sink_of_buffer(out)};
    struct pcs_page page = {.printer = &printer, .is_json = true};
    struct pcs_error error;
    pcs_buffer_string(out, ",\"verdict\":[");
    pcs_page_verdict(&page, report);
    if (report->diff)
        pcs_page_changes(&page, report);
    pcs_page_free(&page);
    (void)!pcs_printer_finish(&printer, &error);
    pcs_buffer_byte(out, ']');
}

static bool is_heavy(const struct pcs_graph *graph, uint32_t node)
{
    const uint64_t *weight = graph->nodes.items[node].weight, *all = graph->nodes.items[0].weight;
    return pcs_percent(weight[PCS_GRAPH_NOW], all[PCS_GRAPH_NOW]) >= least_percent;
}

static void put_comparison(struct pcs_buffer *out, const struct pcs_report *report)
{
    struct pcs_report shown = *report;
    shown.top = report->top ? report->top : COMPARED_ROWS;
    shown.tree_order = PCS_TREE_NONE;
    put_json(out, "comparison", &shown);

    struct pcs_graph graph =
        pcs_graph_of(&(struct pcs_report){.result = report->result, .diff = report->diff});
    const struct pcs_keys *keys = &report->result->keys;
    for (size_t i = 0; i < keys->count; i++)
        pcs_buffer_printf(out, "%s\"%s\"", i ? "," : ",\"comparedKeys\":[",
                          pcs_key_name(keys->items[i]));
    pcs_buffer_string(out, "],\"comparedFrames\":[");
    const char *separator = "";
    uint32_t id = 0, depth = 0;
    do {
        const struct pcs_graph_node *node = &graph.nodes.items[id];
        if (!is_heavy(&graph, id))
            continue;
        pcs_buffer_printf(out, "%s[", separator);
        pcs_html_put_name(out, node->name ? node->name : "all");
        const double change =
            pcs_noise_delta(&graph.view.baseline->test, (double)node->weight[PCS_GRAPH_BASE],
                            (double)node->weight[PCS_GRAPH_NOW]);
        pcs_buffer_printf(out, ",%" PRIu32 ",%" PRIu64 ",%.4g]", depth, node->weight[PCS_GRAPH_NOW],
                          change);
        separator = ",";
    } while ((id = pcs_graph_next(&graph, id, is_heavy(&graph, id), &depth)));
    pcs_buffer_byte(out, ']');
    pcs_graph_free(&graph);
}

static void put_data(struct pcs_buffer *out, const struct pcs_report *report)
{
    const struct pcs_result *result = report->result;
    struct pcs_html_survey *survey = report->survey;
    pcs_buffer_printf(out,
                      "{\"complete\":%s,\"filtered\":%s,\"lost\":%" PRIu64 ",\"throttled\":%" PRIu64
                      ",\"unsampled\":%" PRIu64 ",\"doubtful\":%" PRIu64 ",\"event\":",
                      result->complete ? "true" : "false", survey->is_filtered ? "true" : "false",
                      result->lost, result->throttled, result->unsampled, result->doubtful);
    pcs_escape_json(out, result->table_count ? result->tables[0].name : NULL);
    pcs_timeline_finish(survey->timeline);
    pcs_html_put_samples(out, survey->timeline);
    for (size_t i = 0; i < survey->parts.count; i++)
        put_part(out, &survey->parts.items[i]);
    put_verdict(out, report);
    if (report->diff)
        put_comparison(out, report);
    pcs_buffer_byte(out, '}');
}

static void print_compressed(struct pcs_printer *printer, const struct pcs_buffer *data)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct libdeflate_compressor *gzip = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!gzip)
        pcs_out_of_memory(data->size);
    const size_t bound = libdeflate_gzip_compress_bound(gzip, data->size);
    uint8_t *bytes = pcs_alloc(bound + 2, 1);
    const size_t size = libdeflate_gzip_compress(gzip, data->bytes, data->size, bytes, bound);
    libdeflate_free_compressor(gzip);
    bytes[size] = bytes[size + 1] = 0;
    for (size_t at = 0; at < size; at += 3) {
        const uint32_t group = (uint32_t)bytes[at] << 16 | bytes[at + 1] << 8 | bytes[at + 2];
        for (size_t i = 0; i < 4; i++)
            pcs_buffer_byte(&printer->out,
                            at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
        pcs_printer_release(printer);
    }
    free(bytes);
}

void pcs_print_html(struct pcs_printer *printer, const struct pcs_report *report)
{
    struct pcs_buffer data = {0};
    put_data(&data, report);
    pcs_buffer_printf(
        &printer->out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>Profile</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n%s</style>\n<body>\n"
        "<p id=\"waiting\">This profile needs JavaScript. If a CI server blocks that, download the "
        "file and open it.</p>\n<script id=\"data\" type=\"application/octet-stream\">",
        style);
    print_compressed(printer, &data);
    pcs_buffer_printf(&printer->out, "</script>\n<script>\n'use strict';\n%s</script>\n</html>\n",
                      script);
    pcs_buffer_free(&data);
}
