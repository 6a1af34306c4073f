/* The live objects against a naive model, through adds, frees and forks. */
#include "heap/heap.h"
#include "heap/live.h"
#include "support/unit.h"

enum {
    SPACES = 3,
    SLOTS = 10000,
};

/* Slots of a few widths, so that objects lie at every level and cross the buckets' borders. */
static uint64_t width_of(size_t slot)
{
    return UINT64_C(1000) << 5 * (slot % 4);
}

static uint64_t start_of(size_t slot)
{
    return ((slot % 4 + 1) << 42) + slot / 4 * width_of(slot);
}

struct modelled {
    uint64_t size, caller;
};

static void assert_slot(const struct pcs_heap_live *live, size_t slot, struct modelled object)
{
    assert_null(pcs_heap_live_find(live, start_of(slot) + object.size));
    if (!object.size)
        return;
    const struct pcs_heap_object *found =
        pcs_heap_live_find(live, start_of(slot) + object.size - 1);
    assert_non_null(found);
    assert_int_equal(found->start, start_of(slot));
    assert_int_equal(live->sites->all.items[found->site].callers[0], object.caller);
}

TEST(live_objects_agree_with_a_model_and_memory_follows_them)
{
    static struct modelled model[SPACES][SLOTS];
    struct pcs_heap_sites sites = {0};
    struct pcs_heap_live live[SPACES] = {{.sites = &sites}, {.sites = &sites}, {.sites = &sites}};
    unsigned seed = 1;
    for (uint64_t step = 1; step <= 200000; step++) {
        size_t space = (size_t)rand_r(&seed) % SPACES, slot = (size_t)rand_r(&seed) % SLOTS;
        struct modelled *object = &model[space][slot];
        assert_slot(&live[space], slot, *object);
        if (step % 30000 == 0) {
            size_t child = (space + 1) % SPACES;
            pcs_heap_live_clear(&live[child]);
            pcs_heap_live_copy(&live[child], &live[space]);
            memcpy(model[child], model[space], sizeof *model);
        } else if (object->size) {
            pcs_heap_live_remove(&live[space], start_of(slot));
            object->size = 0;
        } else {
            *object = (struct modelled){1 + (uint64_t)rand_r(&seed) % (width_of(slot) - 1), step};
            struct pcs_heap_event event = {
                {.address = start_of(slot), .size = object->size, .depth = 1}, &step};
            pcs_heap_live_add(&live[space], &event);
        }
    }
    assert_true(sites.all.count < 2 * SPACES * SLOTS); /* of some 100,000 that were used */
    for (size_t space = 0; space < SPACES; space++) {
        for (size_t slot = 0; slot < SLOTS; slot++)
            pcs_heap_live_remove(&live[space], start_of(slot));
        assert_true(live[space].buckets.entries.count < SLOTS / 2);
        pcs_heap_live_clear(&live[space]);
    }
    for (size_t id = 0; id < sites.all.count; id++)
        assert_int_equal(sites.all.items[id].objects, 0);
    pcs_heap_sites_free(&sites);
}

struct scene {
    struct pcs_heap_reader *reader;
    struct pcs_heap *heap;
    uint64_t time;
};

/* Logs an event of process 1 on CPU 0, a millisecond after the last, and moves past it. */
static void put(struct scene *scene, enum pcs_heap_call call, uint64_t address, uint64_t caller)
{
    struct pcs_heap_log *log = pcs_heap_reader_log(scene->reader);
    struct pcs_heap_chunk *chunk = &log->chunks[0];
    const struct pcs_heap_head head = {scene->time += 1000000, address, 8, 1, 0, call, 1};
    memcpy(chunk->words + chunk->used, &head, sizeof head);
    chunk->words[chunk->used + PCS_HEAP_HEAD_WORDS] = caller;
    chunk->used += PCS_HEAP_HEAD_WORDS + 1;
    log->lanes_used = 1;
    pcs_heap_advance(scene->heap, scene->time += 1000);
}

static uint64_t caller_of(const struct scene *scene, uint64_t address, uint32_t cpu, bool writes)
{
    struct pcs_heap_found found;
    const struct pcs_heap_access access = {scene->time, address, 1, cpu, writes};
    return pcs_heap_find(scene->heap, &access, &found) ? found.callers[0] : 0;
}

TEST(an_object_in_doubt_has_no_site)
{
    struct pcs_error error;
    struct scene scene = {.reader = pcs_heap_reader_new(&error)};
    scene.heap = pcs_heap_new(scene.reader);

    /* Another CPU's write may be older than its stamp. */
    put(&scene, PCS_HEAP_MALLOC, 16, 100);
    assert_int_equal(caller_of(&scene, 16, 0, true), 100);
    assert_int_equal(caller_of(&scene, 16, 1, false), 100);
    assert_int_equal(caller_of(&scene, 16, 1, true), 0);

    /* A lost free costs only its own object. */
    put(&scene, PCS_HEAP_MALLOC, 32, 100);
    *pcs_heap_lost_free(pcs_heap_reader_log(scene.reader), 32) = scene.time;
    assert_int_equal(caller_of(&scene, 32, 0, false), 0);
    put(&scene, PCS_HEAP_MALLOC, 32, 200);
    assert_int_equal(caller_of(&scene, 32, 0, false), 200);
    assert_int_equal(caller_of(&scene, 16, 1, true), 100);

    /* One that nobody saw discredits the whole site. */
    put(&scene, PCS_HEAP_MALLOC, 48, 100);
    put(&scene, PCS_HEAP_MALLOC, 48, 300);
    assert_int_equal(caller_of(&scene, 48, 0, false), 300);
    assert_int_equal(caller_of(&scene, 16, 0, false), 0);

    /* The caller's library was replaced. */
    pcs_heap_map_code(scene.heap, 1, 250, 100);
    assert_int_equal(caller_of(&scene, 48, 0, false), 0);
    assert_int_equal(caller_of(&scene, 32, 0, false), 200);
    pcs_heap_free(scene.heap);
    pcs_heap_reader_free(scene.reader);
}

static void put_brief(struct scene *scene, uint64_t address, uint16_t slot)
{
    struct pcs_heap_chunk *chunk = &pcs_heap_reader_log(scene->reader)->chunks[0];
    const struct pcs_heap_brief brief = {(uint32_t)(scene->time += 1000000), 8,
                                         PCS_HEAP_BRIEF + slot, address};
    memcpy(chunk->words + chunk->used, &brief, sizeof brief);
    chunk->used += PCS_HEAP_BRIEF_WORDS;
}

TEST(a_brief_event_has_the_site_of_its_slot_and_the_right_time)
{
    struct pcs_error error;
    struct scene scene = {.reader = pcs_heap_reader_new(&error), .time = (5ULL << 32) - 2500000};
    scene.heap = pcs_heap_new(scene.reader);
    put(&scene, PCS_HEAP_MALLOC, 16, 100);
    put(&scene, PCS_HEAP_MALLOC, 32, 200);

    /* The low bits of the time wrap here. */
    put_brief(&scene, 48, pcs_heap_slot_of(pcs_heap_hash_caller(PCS_HEAP_MALLOC, 100)));
    pcs_heap_advance(scene.heap, scene.time - 1000);
    assert_int_equal(caller_of(&scene, 48, 0, false), 0);
    pcs_heap_advance(scene.heap, scene.time += 1000);
    assert_int_equal(caller_of(&scene, 48, 0, false), 100);

    put_brief(&scene, 48, PCS_HEAP_SLOT_OF_FREE);
    pcs_heap_advance(scene.heap, scene.time += 1000);
    assert_int_equal(caller_of(&scene, 48, 0, false), 0);
    assert_int_equal(caller_of(&scene, 32, 0, false), 200);
    pcs_heap_free(scene.heap);
    pcs_heap_reader_free(scene.reader);
}

RUN_TESTS(cmocka_unit_test(live_objects_agree_with_a_model_and_memory_follows_them),
          cmocka_unit_test(an_object_in_doubt_has_no_site),
          cmocka_unit_test(a_brief_event_has_the_site_of_its_slot_and_the_right_time))
