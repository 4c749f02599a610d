# A thin front for CMake presets and pip. Each target installs what it lacks.

JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3
SAMPLE := examples/bert_finetune/sample

.PHONY: build demo test lint sanitize configure clean

build: configure
	cmake --build --preset release --parallel $(JOBS) --target bert_finetune

demo: build
	build/bin/bert_finetune train --model_name_or_path sentence-transformers/all-MiniLM-L6-v2 \
	  --train_file $(SAMPLE)/train.csv --validation_file $(SAMPLE)/validation.csv \
	  --learning_rate 1e-4 --num_train_epochs 4 --output_dir build/demo --overwrite_output_dir
	build/bin/bert_finetune predict --model_name_or_path build/demo --test_file - \
	  < $(SAMPLE)/new.txt > build/demo/predictions.jsonl
	@paste build/demo/predictions.jsonl $(SAMPLE)/new.txt

test: configure .venv/installed
	cmake --build --preset release --parallel $(JOBS)
	ctest --preset release
	.venv/bin/pytest -q

lint: configure .venv/installed
	@scripts/install-packages lint
	scripts/lint

sanitize:
	@scripts/install-packages build
	cmake --preset sanitize
	cmake --build --preset sanitize --parallel $(JOBS)
	ctest --preset sanitize

configure:
	@scripts/install-packages build
	cmake --preset release

.venv/installed: requirements-dev.txt
	@scripts/install-packages build
	@echo "Installing into .venv:" $$(cat $<)
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement $<
	@touch $@

clean:
	rm -rf build .venv
