#include "feed.h"

struct feed feed_open(const struct settings *settings, const char *path)
{
    struct feed feed = {.settings = settings, .input = pcs_input_open(&settings->cli, path)};
    if (feed.input && !pcs_selection_takes_all(&settings->selection))
        feed.selector = (struct pcs_selector){.selection = &settings->selection,
                                              .dict = pcs_input_dict(feed.input)};
    return feed;
}

static void refuse(struct feed *feed, const struct pcs_error *error)
{
    pcs_cli_error(&feed->settings->cli, "%s: %s", pcs_input_name(feed->input), error->message);
    feed->refused = true;
}

static bool is_selected(struct feed *feed, const struct pcs_record *record)
{
    struct pcs_error error;
    if (!pcs_selection_check(feed->selector.selection, feed->selector.dict, record, &error))
        refuse(feed, &error);
    return !feed->refused && pcs_selector_takes_record(&feed->selector, record);
}

const struct pcs_record *feed_next(struct feed *feed)
{
    const struct pcs_record *record;
    while (feed->input && !feed->refused && (record = pcs_input_next(feed->input))) {
        feed->began = true;
        if (!feed->selector.selection)
            return record;
        if (is_selected(feed, record)) {
            feed->selected = *record;
            pcs_selector_trim(&feed->selector, &feed->selected);
            return &feed->selected;
        }
    }
    return NULL;
}

void feed_add(struct feed *feed, const struct pcs_record *record, struct pcs_profile *profile)
{
    struct pcs_error error;
    if (!feed->refused && !pcs_profile_add(profile, pcs_input_dict(feed->input), record, &error))
        refuse(feed, &error);
}

enum pcs_exit feed_close(struct feed *feed)
{
    pcs_selector_free(&feed->selector);
    enum pcs_exit status = pcs_input_close(feed->input);
    return feed->refused ? PCS_MAX(status, PCS_EXIT_TROUBLE) : status;
}
