/* Which file a mapping is taken for, when the path changes before the record is read. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/ingestion.h"
#include "support/unit.h"

static struct ingestion run;
static char folder[32], path[64];
static struct pcs_perf_mmap mapping;

/* Overwrites the file in place with a small binary. */
static void write_binary(void)
{
    struct pcs_buffer bytes = {0};
    assert_true(pcs_read_kernel_file("/bin/true", &bytes));
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    assert_true(pcs_write_all(fd, bytes.bytes, bytes.size));
    pcs_buffer_free(&bytes);

    struct stat status;
    long generation = 0;
    assert_int_equal(fstat(fd, &status), 0);
    ioctl(fd, FS_IOC_GETVERSION, &generation);
    close(fd);
    mapping = (struct pcs_perf_mmap){
        .start = 0x100000,
        .len = 0x100000,
        .inode = status.st_ino,
        .generation = (uint32_t)generation,
        .major = major(status.st_dev),
        .minor = minor(status.st_dev),
        .path = path,
    };
}

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/pcs-ingest.XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/p", folder);
    write_binary();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    unlink(path);
    return rmdir(folder);
}

static void begin(enum pcs_ingest_source source)
{
    ingestion_begin(&run, (struct pcs_ingest_options){.source = source, .start = pcs_clock_now()});
    ingestion_event(&run, "e",
                    (struct perf_event_attr){.use_clockid = 1, .clockid = CLOCK_MONOTONIC});
}

static void expect(const char *lines)
{
    assert_contains(ingestion_end(&run), lines);
    ingestion_free(&run);
}

static void expect_identity(enum pcs_ingest_source source, const char *line)
{
    begin(source);
    ingestion_map(&run, mapping);
    expect(line);
}

TEST(a_file_is_trusted_by_its_inode_only_on_its_own_machine)
{
    expect_identity(PCS_INGEST_LIVE, "mmap p build-id\n");
    expect_identity(PCS_INGEST_LOCAL, "mmap p build-id\n");
    expect_identity(PCS_INGEST_FOREIGN, "mmap p unverifiable\n");
    mapping.inode++;
    expect_identity(PCS_INGEST_LIVE, "mmap p unverifiable\n");
}

TEST(a_reused_inode_number_is_another_file)
{
    if (!mapping.generation)
        skip();
    mapping.generation ^= 0x100;
    expect_identity(PCS_INGEST_LIVE, "mmap p unverifiable\n");
}

TEST(a_file_overwritten_since_it_was_mapped_is_not_trusted)
{
    begin(PCS_INGEST_LIVE);
    ingestion_map(&run, mapping);
    usleep(30000); /* file times move in ticks */
    write_binary();
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    ingestion_map(&run, mapping);
    run.time = pcs_clock_now();
    ingestion_map(&run, mapping);
    expect("mmap p build-id\nmmap p unverifiable\nmmap p build-id\n");
}

TEST(a_fifo_in_its_place_is_never_opened)
{
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkfifo(path, 0600), 0);
    int writer = open(path, O_RDWR); /* so that a fault fails the test instead of hanging it */
    int watch = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watch, path, IN_OPEN) >= 0);
    expect_identity(PCS_INGEST_LIVE, "mmap p unverifiable\n");
    char events[256];
    assert_int_equal(read(watch, events, sizeof events), -1);
    close(watch);
    close(writer);
}

static size_t open_descriptors(void)
{
    size_t count = 0;
    DIR *list = opendir("/proc/self/fd");
    while (list && readdir(list))
        count++;
    if (list)
        closedir(list);
    return count;
}

TEST(few_files_are_held_open)
{
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, usual.rlim_max}), 0);
    size_t before = open_descriptors();
    begin(PCS_INGEST_LIVE);
    struct pcs_buffer alias = {0};
    for (int i = 0; i < 100; i++) {
        alias.size = 0;
        for (int slash = 0; slash < i; slash++)
            pcs_buffer_string(&alias, "/.");
        pcs_buffer_string(&alias, path);
        mapping.path = pcs_buffer_text(&alias);
        ingestion_map(&run, mapping);
    }
    assert_in_range(open_descriptors() - before, 1, 20);
    assert_null(strstr(ingestion_end(&run), "unverifiable"));
    ingestion_free(&run);
    pcs_buffer_free(&alias);
    assert_int_equal(open_descriptors(), before);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(CASE(a_file_is_trusted_by_its_inode_only_on_its_own_machine),
          CASE(a_reused_inode_number_is_another_file),
          CASE(a_file_overwritten_since_it_was_mapped_is_not_trusted),
          CASE(a_fifo_in_its_place_is_never_opened), CASE(few_files_are_held_open))
