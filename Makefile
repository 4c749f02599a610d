# A thin front for CMake presets and pip. Each target installs what it lacks.

JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3
# Its target exists only in a build with CUDA.
EMULATED = $(if $(wildcard build/tests/cuda),emulated_cuda)
LAYERS ?= core kernels autograd ops optim nn io data models tasks inference train $(EMULATED)
SAMPLE := examples/bert_finetune/sample
BUILD := cmake --build --preset release --parallel $(JOBS)
PEER := build/peer

# Makes the environment in $(1), with the requirements in $(2) and the package in build/python.
define environment
	@scripts/install-packages build
	@echo "Installing into $(1):" $$(cat $(2))
	$(PYTHON) -m venv $(1)
	$(1)/bin/pip install --quiet --use-pep517 $(addprefix --requirement ,$(2))
	@for site in $(1)/lib/python*/site-packages; do echo $(CURDIR)/build/python > $$site/tapegrad.pth; done
	@touch $@
endef

.PHONY: build demo test lint sanitize races stress parity bench bench-ops bench-ranks gpu-counts gpu-faults gpu-bundle pytorch-values stubs wheel test-install test-tools configure clean

build: configure
	$(BUILD) --target bert_finetune whisper_transcribe _C

demo: configure
	$(BUILD) --target bert_finetune
	build/bin/bert_finetune train --model_name_or_path sentence-transformers/all-MiniLM-L6-v2 \
	  --train_file $(SAMPLE)/train.csv --validation_file $(SAMPLE)/validation.csv \
	  --output_dir build/demo --overwrite_output_dir
	build/bin/bert_finetune predict --model_name_or_path build/demo --test_file - \
	  < $(SAMPLE)/new.txt > build/demo/predictions.jsonl
	@paste build/demo/predictions.jsonl $(SAMPLE)/new.txt

test: test-tools configure
	$(BUILD)
	ctest --preset release --parallel $(JOBS)
	.venv/bin/pytest -q --numprocesses 2

lint: test-tools configure
	@scripts/install-packages lint
	scripts/lint

# The ops cover each instruction set, so the models need only one.
sanitize: configure
	cmake --preset sanitize
	cmake --build --preset sanitize --parallel $(JOBS) --target $(LAYERS:=_test)
	ctest --preset sanitize --parallel $(JOBS) --exclude-regex 'models_(avx512|sse4)' --tests-regex "^($$(echo $(LAYERS) | xargs | tr ' ' '|'))"

# ThreadSanitizer, on the thread pool and the cache of packed weights. It cannot cope with all the
# address randomization of newer kernels.
races: configure
	cmake --preset races
	cmake --build --preset races --parallel $(JOBS)
	setarch -R build/races/tests/core_test --gtest_filter='ParallelFor.*' --gtest_repeat=20 --gtest_brief=1
	setarch -R build/races/tests/ops_test --gtest_filter='Memory.*:TunedOps.*ThreadCount' --gtest_brief=1

# DATA names a folder of public tables to read as well; see docs/reliability.md.
stress: test-tools races
	$(BUILD)
	$(if $(DATA),TAPEGRAD_DATA=$(DATA)) build/tests/io_test --gtest_filter='Stress*:PublicTables*'
	.venv/bin/pytest -q tests/reliability --stress
	scripts/fuzz $(FUZZ_SECONDS)

parity: build $(PEER)/installed
	TAPEGRAD_DATA=$(abspath $(DATA)) $(PEER)/bin/pytest -q -s tests/parity

bench: build $(PEER)/installed
	$(BUILD) --target fma_peak
	$(PEER)/bin/python benchmarks/bench.py $(ARGS)

bench-ops: build $(PEER)/installed
	PYTHONPATH=tests $(PEER)/bin/python benchmarks/ops.py $(ARGS)

bench-ranks: test-tools build $(PEER)/installed
	$(PEER)/bin/python benchmarks/ranks.py $(ARGS)

gpu-counts: configure
	$(BUILD) --target gpu_counts
	@build/bin/gpu_counts $(ARGS)

gpu-faults: build build/pretrained
	$(BUILD) --target emulated_cuda emulated_cuda_test emulated_model_test
	.venv/bin/python tests/cuda/plant_faults.py

gpu-bundle: build build/pretrained
	$(BUILD) --target gpu_steps gpu_test gpu_model_test
	scripts/gpu-bundle dist

pytorch-values: build $(PEER)/installed
	PYTHONPATH=tests $(PEER)/bin/python tests/parity/store_pytorch_values.py
	PYTHONPATH=tests $(PEER)/bin/python tests/parity/store_transformers_values.py

stubs: build
	.venv/bin/python scripts/stubs.py > build/_C.pyi
	.venv/bin/python scripts/keywords.py > build/_keywords.py
	mv build/_C.pyi build/_keywords.py python/tapegrad

wheel: .venv/installed
	rm -rf dist
	PATH="$(CURDIR)/.venv/bin:$$PATH" python scripts/wheel_with_notices.py dist

test-install: test-tools build wheel
	.venv/bin/pytest -q tests/packaging

# Before `configure`, which looks for Open MPI's header.
test-tools:
	@scripts/install-packages test

configure: .venv/installed
	@scripts/install-packages build
	cmake --preset release

.venv/installed: requirements-dev.txt
	$(call environment,.venv,$^)

# A real model that is small enough to travel in the bundle, and to be emulated.
build/pretrained: | build
	build/bin/bert_finetune train --model_name_or_path google/bert_uncased_L-2_H-128_A-2 \
	  --train_file $(SAMPLE)/train.csv --output_dir $@ --head_init random --max_steps 1 --learning_rate 0
	rm $@/*.h5

$(PEER)/installed: tests/parity/requirements.txt
	$(call environment,$(PEER),$^)

clean:
	rm -rf build dist .venv
