/*
 * --format=jsonl. A reader works out modules, regions and ancestors from the earlier lines. This
 * writer does the same, and spells one out only where that would give something else.
 */
#include "base/file.h"
#include "emit.h"
#include "printer.h"

struct line {
    struct printer *printer;
    struct emitter emitter;
};

static void close_with(const struct line *line, char bracket)
{
    pcs_buffer_byte(&line->printer->out, (uint8_t)bracket);
}

static void write_module(const struct line *line, pcs_module_id module)
{
    if (!module) {
        emit_string(&line->emitter, "module", NULL);
        return;
    }
    emit_open(&line->emitter, "module", '{');
    emit_members(&line->emitter, module_members, pcs_dict_module(line->printer->dict, module));
    close_with(line, '}');
}

static void write_source_line(const struct line *line, const struct pcs_source *source)
{
    emit_string(&line->emitter, "file", pcs_dict_string(line->printer->dict, source->file));
    emit_number(&line->emitter, "line", source->line);
}

/* The frame's own `file` and `line` lie in its symbol; `inlined` leads there from the innermost. */
static void write_source(const struct line *line, pcs_source_id id)
{
    const struct pcs_dict *dict = line->printer->dict;
    const struct pcs_source *source = pcs_dict_source(dict, id);
    if (source->caller) {
        emit_open(&line->emitter, "inlined", '[');
        for (; source->caller; source = pcs_dict_source(dict, source->caller)) {
            emit_open(&line->emitter, NULL, '{');
            emit_string(&line->emitter, "symbol", pcs_dict_string(dict, source->function));
            write_source_line(line, source);
            close_with(line, '}');
        }
        close_with(line, ']');
    }
    if (id)
        write_source_line(line, source);
}

/* Writes "ip" and "dso", and returns the ip. */
static uint64_t write_place(const struct line *line, pcs_thread_id thread, pcs_frame_id id)
{
    const struct pcs_dict *dict = line->printer->dict;
    uint64_t ip = printer_address(line->printer, thread, id);
    if (ip)
        emit_hex(&line->emitter, "ip", ip);
    else
        emit_string(&line->emitter, "ip", NULL);
    pcs_string_id path = pcs_dict_module(dict, pcs_dict_frame(dict, id)->module)->path;
    emit_string(&line->emitter, "dso", pcs_base_name(pcs_dict_string(dict, path)));
    return ip;
}

static void write_frame(const struct line *line, const char *name, pcs_thread_id thread,
                        pcs_frame_id id, bool is_innermost)
{
    const struct emitter *emitter = &line->emitter;
    if (!id && name)
        return;
    emit_open(emitter, name, '{');
    uint64_t ip = write_place(line, thread, id);
    const struct pcs_frame frame = *pcs_dict_frame(line->printer->dict, id);
    if (frame.symbol)
        emit_symbol(emitter, &function_names, frame.symbol);
    else
        emit_string(emitter, function_names.name, NULL);
    write_source(line, frame.source);
    if (frame.module)
        emit_hex(emitter, "offset", frame.offset);

    uint32_t unusual = frame.flags ^ usual_frame_flags(ip, is_innermost);
    if (unusual & PCS_FRAME_RETURN)
        emit_flag(emitter, "return_address", frame.flags & PCS_FRAME_RETURN);
    if (unusual & PCS_FRAME_KERNEL)
        emit_flag(emitter, "kernel", frame.flags & PCS_FRAME_KERNEL);

    uint32_t pid = printer_pid(line->printer, thread);
    if (frame.module !=
        (ip ? pcs_resolver_locate(line->printer->printed, pid, ip, frame.flags).module : 0))
        write_module(line, frame.module);
    close_with(line, '}');
}

/* `innermost` is the sampled frame, or 0 where the stack holds all the frames. */
static void write_stack(const struct line *line, pcs_thread_id thread, pcs_frame_id innermost,
                        pcs_stack_id stack)
{
    const struct pcs_dict *dict = line->printer->dict;
    emit_open(&line->emitter, "stack", '[');
    if (innermost)
        write_frame(line, NULL, thread, innermost, true);
    for (bool is_first = !innermost; stack >= PCS_FIRST_STACK; is_first = false) {
        write_frame(line, NULL, thread, pcs_dict_stack(dict, stack)->frame, is_first);
        stack = pcs_dict_stack(dict, stack)->parent;
    }
    close_with(line, ']');
    if (pcs_word(PCS_WORDS_STACK_END, stack))
        emit_string(&line->emitter, "stack_end", pcs_word(PCS_WORDS_STACK_END, stack));
}

static void write_thread(const struct line *line, pcs_thread_id id)
{
    const struct pcs_dict *dict = line->printer->dict;
    if (!id)
        return;
    const struct pcs_thread thread = *pcs_dict_thread(dict, id);
    emit_members(&line->emitter, thread_members, &thread);

    pcs_thread_id derived = pcs_resolver_thread(line->printer->printed, thread.pid, thread.tid);
    if (pcs_dict_thread(dict, derived)->parent == thread.parent)
        return;
    emit_open(&line->emitter, "ancestors", '[');
    for (id = thread.parent; id; id = pcs_dict_thread(dict, id)->parent) {
        emit_open(&line->emitter, NULL, '{');
        emit_members(&line->emitter, thread_members, pcs_dict_thread(dict, id));
        close_with(line, '}');
    }
    close_with(line, ']');
}

static void write_access(const struct line *line, const struct pcs_sample *sample)
{
    struct printer *printer = line->printer;
    emit_symbol(&line->emitter, &variable_names, sample->variable);
    uint64_t ip = printer_address(printer, sample->thread, sample->access);
    if (ip)
        emit_hex(&line->emitter, "access_ip", ip);
    else
        emit_string(&line->emitter, "access_ip", NULL);
    write_frame(line, "access", sample->thread, sample->access, true);

    uint32_t pid = printer_pid(printer, sample->thread);
    if (sample->region == pcs_resolver_region(printer->printed, pid, sample->addr))
        return;
    const struct pcs_region *region = pcs_dict_region(printer->dict, sample->region);
    emit_open(&line->emitter, "region", '{');
    emit_members(&line->emitter, region_members, region);
    if (region->module)
        write_module(line, region->module);
    close_with(line, '}');
}

static void write_branches(const struct line *line, const struct pcs_sample *sample)
{
    emit_open(&line->emitter, "branches", '[');
    for (pcs_branch_id id = sample->branches; id;) {
        const struct pcs_branch branch = *pcs_dict_branch(line->printer->dict, id);
        emit_open(&line->emitter, NULL, '{');
        write_frame(line, "from", sample->thread, branch.from, true);
        write_frame(line, "to", sample->thread, branch.to, true);
        emit_members(&line->emitter, branch_members, &branch);
        close_with(line, '}');
        id = branch.older;
    }
    close_with(line, ']');
}

static void write_sample(const struct line *line, const struct pcs_record *record)
{
    const struct pcs_dict *dict = line->printer->dict;
    const struct pcs_sample *sample = &record->sample;
    emit_number(&line->emitter, "event", sample->event);
    write_thread(line, sample->thread);
    emit_members(&line->emitter, record_members(record->type), record);
    write_place(line, sample->thread, sample->frame);
    pcs_symbol_id symbol = pcs_dict_frame(dict, sample->frame)->symbol;
    emit_string(&line->emitter, "symbol",
                pcs_dict_string(dict, pcs_dict_symbol(dict, symbol)->name));

    emit_sample_extras(&line->emitter, record);
    if (sample->origin != PCS_ORIGIN_NONE)
        write_access(line, sample);
    if (!sample->frame && sample->callers >= PCS_FIRST_STACK)
        emit_flag(&line->emitter, "callers_only", true);
    write_stack(line, sample->thread, sample->frame, sample->callers);
    if (sample->branches)
        write_branches(line, sample);
    if (sample->peer || sample->peer_stack) {
        emit_open(&line->emitter, "peer", '{');
        write_thread(line, sample->peer);
        write_stack(line, sample->peer, 0, sample->peer_stack);
        close_with(line, '}');
    }
}

void print_jsonl(struct printer *printer, const struct pcs_record *record)
{
    const struct line line = {printer, {.out = &printer->out, .dict = printer->dict, .json = true}};
    pcs_resolver_apply(printer->printed, record);
    pcs_buffer_printf(&printer->out, "{\"type\":\"%s\"", record_type_name(record->type));
    if (record->time || record->type > PCS_RECORD_EVENT)
        emit_number(&line.emitter, "time", record->time);

    if (record->type == PCS_RECORD_SAMPLE) {
        write_sample(&line, record);
    } else if (record->type == PCS_RECORD_NAME) {
        bool is_variable =
            pcs_dict_symbol(printer->dict, record->name.symbol)->flags & PCS_SYMBOL_VARIABLE;
        emit_symbol(&line.emitter, is_variable ? &variable_names : &function_names,
                    record->name.symbol);
        write_module(&line, record->name.module);
    } else {
        if (record->type == PCS_RECORD_SWITCH)
            write_thread(&line, record->context_switch.thread);
        emit_members(&line.emitter, record_members(record->type), record);
    }
    pcs_buffer_string(&printer->out, "}\n");
}
