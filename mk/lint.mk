# Formatting, static analysis, both compilers' warnings, the folder levels and the man pages.

ALL_C = $(shell find lib tools $(wildcard tests bench examples) -name "*.[ch]" -o -name "*.cc")
SCRIPTS = $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?(sh|ts)|^. shellcheck shell=' \
                   .ci scripts tools $(wildcard tests bench examples))
LINT := $(BUILD)/lint

.PHONY: lint lint-format lint-tidy lint-warnings lint-levels lint-shell lint-python lint-man format

lint:
	@scripts/deps build test lint
	@$(MAKE) --no-print-directory -j$(shell nproc) \
	    lint-format lint-levels lint-shell lint-python lint-man lint-warnings lint-tidy

format:
	clang-format -i $(ALL_C)

lint-format:
	@clang-format --dry-run -Werror $(ALL_C)

lint-tidy: $(patsubst %,$(LINT)/%.tidy,$(filter %.c,$(ALL_C)))

$(LINT)/%.tidy: % .clang-tidy $(filter %.h,$(ALL_C))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(PCS_CPPFLAGS) -Itests -Itools -std=gnu11 2>$@.log || \
	    { cat $@.log; exit 1; }
	@touch $@

lint-warnings:
	@$(MAKE) -s all BUILD=$(LINT)/gcc CC=gcc CFLAGS='-O2 -Werror'
	@$(MAKE) -s all BUILD=$(LINT)/clang CC=clang CFLAGS='-O0 -Werror'

lint-levels:
	@scripts/check-levels

lint-shell:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SCRIPTS)

lint-python:
	@flake8 --max-line-length=100 $(wildcard tests bench)

lint-man:
	@mandoc -Tlint -Wwarning $(wildcard tools/*/*.1)
