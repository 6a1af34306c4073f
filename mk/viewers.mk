# Checks our output in other people's programs: go tool pprof, Chromium and tmux.

.PHONY: check-viewers

check-viewers:
	@scripts/deps build test viewers
	@$(MAKE) --no-print-directory all
	@BUILD=$(BUILD) BATS_FOLDER=tests/viewers tests/run viewer
